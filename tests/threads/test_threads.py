import asyncio
import shutil
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from indoubt.core.history import History
from indoubt.core.schedule import Fault
from indoubt.core.trail import Call, Spot, Trail
from indoubt.core.verdict import Plan, Verdict
from indoubt.runtime import sleepers
from indoubt.runtime.head_start import is_aside_from
from indoubt.search.merging import Merger
from searching import results_of, run_pytest

PROGRAMS = Path(__file__).parent / "programs"
CLEAN = None
VERDICTS = {
    "wrapped": {
        "test_sentry_starts_inside_a_world": CLEAN,
        "test_sentry_still_hands_its_scope_to_a_thread": CLEAN,
        "test_race_under_sentry": CLEAN,
        "test_unkeyed_pool_under_sentry": "duplicate-effect",
        "test_race_under_a_tracer_that_replaces_run": CLEAN,
    },
    "anyio_workers": {
        "test_keyed_def_endpoint": CLEAN,
        "test_unkeyed_def_endpoint": "duplicate-effect",
        "test_worker_older_than_the_job[order-7]": CLEAN,
        "test_worker_older_than_the_job[None]": "duplicate-effect",
    },
}


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    return cache(lambda program: results_of(PROGRAMS / f"{program}.py", tmp_path_factory.mktemp(program)))


@pytest.mark.parametrize("program", VERDICTS)
def test_each_program_gets_its_verdict(results, program):
    found = results(program)
    assert found.keys() == VERDICTS[program].keys()
    for name, code in VERDICTS[program].items():
        result = found[name]
        if code is CLEAN:
            assert result.outcome == "passed", f"{name}: {result.text}"
            assert result.data["runs"] > 2, f"{name} met no fault"
        else:
            assert code in result.found, f"{name}: {result.text}"


@pytest.mark.parametrize("program", ["pools", "bystanders", "web", "lifespans", "unwinding", "handed_off", "pollers"])
def test_each_verdict_is_the_one_in_its_name(results, program):
    for name, result in results(program).items():
        code = name.partition("[")[0].rpartition("__")[2].replace("_", "-")
        if code == "clean":
            assert result.outcome == "passed", f"{name}: {result.text}"
            assert result.data["runs"] > 1, f"{name} met no fault"
        else:
            assert result.found.get(code) or ("out_of_reach" in name and code in result.found), f"{name}: {result.text}"


def test_work_lost_after_a_reply_is_not_blamed_on_a_swallowed_error(results):
    text = " ".join(results("handed_off")["test_after_the_reply__lost_effect[webhook task]"].text.split())
    assert "had already returned when the process died at stripe.refunds.create" in text
    assert "swallows" not in text


def test_the_report_shows_the_error_of_a_background_task(results):
    text = results("handed_off")["test_a_background_task_that_raises__lost_effect[client]"].text
    assert "a background task raised after the reply: APIConnectionError" in " ".join(text.split())


@pytest.mark.parametrize(
    ("program", "mark", "what"),
    [
        ("pollers", "out_of_reach", "the thread 'relay' wakes by itself"),
        ("lifespans", "blind_spot", "did not start again after a crash"),
    ],
)
def test_only_what_is_out_of_reach_is_a_blind_spot(results, program, mark, what):
    for name, result in results(program).items():
        assert [what in spot["what"] for spot in result.data["blind_spots"]] == [True] * (mark in name), name


@pytest.mark.parametrize("is_aside", [False, True])
def test_a_crash_that_gives_a_head_start_is_not_merged_with_one_that_ends_the_attempt(is_aside):
    """Each leaves the services in state 7. But only an attempt that has not returned is tried again."""
    call = Call(0, (), True, False, False, 200, if_dropped=7, if_served=7, if_hidden=0, is_aside=False)
    parent = SimpleNamespace(spots={"a#1": Spot(1, 1, call), "b#1": Spot(2, 2, call._replace(is_aside=is_aside))})
    merger = Merger(Plan())
    merger.learn(parent, Fault("a", 1, "crash_after"), Verdict(History(), trail=Trail(outcome=0, is_timed=False)))
    assert (merger.known(parent, Fault("b", 1, "crash_before")) is None) == is_aside


def test_a_task_is_aside_unless_its_attempt_plainly_waits_for_it():
    async def attempt():
        flow, found = asyncio.current_task(), {}

        async def look(way):
            found[way] = is_aside_from(flow)

        await look("inline")
        await asyncio.create_task(look("await"))
        await asyncio.gather(look("gather"), asyncio.wait_for(look("wait_for"), 60))
        async with asyncio.TaskGroup() as group:
            group.create_task(look("group"))
        left = asyncio.gather(look("left"))
        await asyncio.wait([left, asyncio.create_task(look("raced"))], return_when=asyncio.FIRST_COMPLETED)
        return found

    found = asyncio.run(attempt())
    assert found == {
        way: way in ("left", "raced") for way in ("inline", "await", "gather", "wait_for", "group", "left", "raced")
    }


def test_what_cannot_be_judged_says_why(results):
    causes = {
        "test_a_thread_that_never_ends[polls]": "the thread 'poller', which a job started, never ends",
        "test_a_thread_that_never_ends[wait]": "give it daemon=True",
        "test_a_pool_that_never_ends": "the thread 'mailer_0'",
        "test_a_wrong_secret": "handle refused every delivery",
        "test_a_lifespan_that_fails": "KeyError: 'DATABASE_URL'",
        "test_an_app_on_a_servers_thread": 'explore(exclude=["crash_after"])',
    }
    for name, cause in causes.items():
        assert cause in results("unjudgeable")[name].text, name


def test_a_librarys_thread_lasts_as_long_as_what_it_serves(tmp_path):
    found = results_of(PROGRAMS / "set_up_lazily.py", tmp_path, "--indoubt-strict")
    assert "duplicate-effect" in found.pop("test_unkeyed__duplicate_effect").found
    assert found["test_keyed__clean"].data["runs"] > 1
    assert {name: each.text for name, each in found.items() if each.outcome != "passed"} == {}


def test_no_thread_works_for_an_object_that_is_gone(tmp_path):
    (installed := tmp_path / "site-packages").mkdir()
    shutil.copy(PROGRAMS / "background_library.py", installed)
    found = results_of(PROGRAMS / "left_over.py", tmp_path, "-o", "pythonpath=site-packages")
    assert "'library', which each run starts, cannot be" in found.pop("test_a_thread_that_refuses_to_end__error").text
    assert {name: each.text for name, each in found.items() if each.outcome != "passed"} == {}
    assert [name for name, each in found.items() if each.data.get("notes")] == [
        "test_the_first_runs_memory_comes_back_with_its_thread__clean"
    ]


def test_waking_a_thread_that_died_with_its_lock_does_not_hang():
    condition = threading.Condition(lock := threading.Lock())
    lock.acquire()
    sleepers._wake(condition)
    assert lock.locked()


def test_threads_are_ended_under_a_tracer(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import logging.handlers, pytest, queue, sys, threading\n"
        "@pytest.mark.explore(only=['crash_before'], max_faults=1)\n"
        "def test_it(world):\n"
        "    world.run(lambda: [logging.handlers.QueueListener(queue.Queue()).start() for _ in 'ab'] and None)\n"
        "    world.run(world.emit, 'sent')\n"
        "    sys.settrace(lambda *event: None)\n"
        "def test_none_is_left():\n"
        "    assert not [each for each in threading.enumerate() if '_monitor' in each.name]\n"
    )
    assert "2 passed" in run_pytest(tmp_path).stdout
