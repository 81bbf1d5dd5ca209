import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from indoubt.core.schedule import Fault
from indoubt.core.verdict import Offer
from indoubt.plugin.names import without_shard
from indoubt.search.ledger import Ledger
from indoubt.search.sharing import singles_of
from searching import results_of, run_pytest

PROGRAM = Path(__file__).parent / "programs" / "divided.py"
DYING = PROGRAM.with_name("dying.py")
PASSING = ["test_exhaustive", "test_budget", "test_budget_ends_at_depth_three", "test_a_budget_that_is_never_reached"]
FAILING = ["test_a_single_and_a_pair_fail[None]", "test_a_single_and_a_pair_fail[200]", "test_a_pair_fails"]
SERVER = """
import socket
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

socketserver.execmodel = get_execmodel("thread")
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener, loop=False)
"""


def runs_in(folder, test):
    lines = [line.partition(" ") for line in (folder / "runs.txt").read_text().splitlines()]
    return Counter(schedule for name, _, schedule in lines if name == test and schedule)


class Session:
    def __init__(self, folder, *arguments, program=PROGRAM):
        self.results = results_of(program, folder, *arguments)
        self.runs = partial(runs_in, folder)

    def of(self, test):
        return [result for name, result in self.results.items() if without_shard(name) == test]

    def findings(self, test):
        return {(each["code"], each["schedule"]) for part in self.of(test) for each in part.data.get("failures", ())}

    def tried(self, test):
        depths = [depth for part in self.of(test) for depth in part.data.get("depths", ())]
        return sum((Counter({depth["faults"]: depth["tried"]}) for depth in depths), Counter())


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return Session(tmp_path_factory.mktemp("whole"))


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    return Session(tmp_path_factory.mktemp("sharded"), "--indoubt-shards=3")


@pytest.mark.parametrize("test", PASSING)
def test_shards_try_the_schedules_of_one_process_and_each_once(whole, sharded, test):
    assert sharded.runs(test) == whole.runs(test)
    assert sharded.tried(test) == whole.tried(test)


def test_a_run_that_cannot_be_shared_is_made_by_each_shard(whole, sharded):
    test = "test_a_history_that_cannot_be_pickled"
    assert (set(sharded.runs(test)), sharded.tried(test)) == (set(whole.runs(test)), whole.tried(test))
    assert sharded.runs(test).total() > whole.runs(test).total()


def test_shards_in_separate_sessions_cover_the_search(whole, tmp_path_factory):
    parts = [
        Session(tmp_path_factory.mktemp("part"), "--indoubt-shards=2", f"test_it.py::test_budget[shard{n}of2]")
        for n in (1, 2)
    ]
    assert sum((part.tried("test_budget") for part in parts), Counter()) == whole.tried("test_budget")
    assert {run for part in parts for run in part.runs("test_budget")} == set(whole.runs("test_budget"))


def test_a_shard_whose_job_goes_in_another_order_makes_the_whole_search(sharded):
    parts = sharded.of("test_each_process_has_its_own_order")
    assert [part.outcome for part in parts] == ["passed", "failure", "passed"]
    assert "this shard made the whole search" in parts[1].text


def test_a_request_that_varies_from_run_to_run_does_not_stop_the_division(sharded):
    assert list(sharded.runs("test_a_fresh_folder_in_each_request").values()) == [1, 1, 1]


def test_an_expected_failure_is_not_divided(sharded):
    assert [part.outcome for part in sharded.of("test_a_known_bug")] == ["skipped"]


def test_no_shard_calls_a_depth_complete_that_the_budget_cut(sharded):
    assert {part.data["complete_depth"] for part in sharded.of("test_a_budget_one_short")} == {1}


def test_a_marker_on_one_parameter_divides_that_case_alone(sharded):
    assert [len(sharded.of(f"test_marked_by_a_parameter[{how}]")) for how in ("searched", "plain")] == [3, 1]


def test_an_exhaustive_search_runs_no_schedule_twice(sharded):
    assert list(sharded.runs("test_exhaustive").values()) == [1] * (4 + 6 + 4)


@pytest.mark.parametrize("test", FAILING)
def test_shards_find_what_one_process_finds(whole, sharded, test):
    assert len(whole.findings(test)) == 1
    assert sharded.findings(test) == whole.findings(test)


def test_a_shard_with_no_schedule_is_skipped(sharded):
    assert [part.outcome for part in sharded.of("test_one_fault")] == ["passed", "skipped", "skipped"]


@pytest.fixture
def remote_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "indoubt.plugin")
    command = [sys.executable, "-c", SERVER]
    servers = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        yield [f"--tx=socket=127.0.0.1:{int(server.stdout.readline())}//chdir={tmp_path}" for server in servers]
    finally:
        for server in servers:
            server.kill()
            server.communicate()


def test_shards_run_on_remote_workers(whole, remote_workers, tmp_path):
    xdist = "-p", "xdist.plugin", "--dist=loadgroup", "--max-worker-restart=0", *remote_workers
    remote = Session(tmp_path, *xdist, "--indoubt-shards=2")
    assert [remote.runs(test) for test in PASSING] == [whole.runs(test) for test in PASSING]
    assert [remote.tried(test) for test in PASSING] == [whole.tried(test) for test in PASSING]
    assert [remote.findings(test) for test in FAILING] == [whole.findings(test) for test in FAILING]


def test_each_worker_of_dist_each_makes_its_own_runs(whole, tmp_path):
    (tmp_path / "test_it.py").write_text(PROGRAM.read_text())
    arguments = "-p", "xdist.plugin", "--dist=each", "--tx=2*popen", "--indoubt-shards=2", "test_it.py::test_budget"
    assert run_pytest(tmp_path, *arguments).returncode == 0
    assert runs_in(tmp_path, "test_budget") == whole.runs("test_budget") + whole.runs("test_budget")


def test_the_run_of_a_worker_that_dies_is_made_by_another(tmp_path):
    dying = Session(tmp_path, "-p", "xdist.plugin", "-n2", "--indoubt-shards=2", program=DYING)
    assert sorted(part.outcome for part in dying.results.values()) == ["error", "passed"]
    assert {f"stripe.customers.create#{n}:slow" for n in (1, 2, 3)} <= set(dying.runs("test_dies_once"))


def test_single_faults_are_dealt_alike_in_whatever_order_they_came():
    offers = [Offer(Fault(point, 1, name), 0) for point in "abc" for name in ("slow", "outage", "throttled")]
    dealt = [*singles_of((0, 2), offers), *singles_of((1, 2), offers[3:] + offers[:3])]
    assert Counter(dealt) == Counter(offers)


def test_a_shard_that_is_run_again_is_not_handed_its_old_results():
    ask = partial(Ledger().answer, "worker")
    assert [ask("join", "search", shard, [])[0] for shard in (0, 1, 0)] == [True, True, False]
