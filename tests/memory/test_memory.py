import random
import shutil
from pathlib import Path

import pytest
import requests
from sqlalchemy import orm

from indoubt.adapters.unseen.registering_calls import Calls
from indoubt.process.memory import generators
from indoubt.process.memory.insides import Mentions
from indoubt.process.memory.snapshot import Snapshot
from searching import results_of, wrong_verdicts

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for name in ("shop.py", "lazy.py"):
        shutil.copy(PROGRAMS / name, folder)
    return results_of(PROGRAMS / "remembering.py", folder)


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    folder = tmp_path_factory.mktemp("held")
    shutil.copy(PROGRAMS / "service.py", folder)
    return results_of(PROGRAMS / "holding.py", folder)


@pytest.mark.parametrize("programs", ["results", "held"])
def test_each_program_gets_its_verdict(programs, request):
    results = request.getfixturevalue(programs)
    assert len(results) > 20
    wrong = {}
    for name, result in results.items():
        ending = name.partition("[")[0].rpartition("__")[2].replace("_", "-")
        expected = {"clean": ("passed", []), "error": ("failure", [])}.get(ending, ("failure", [ending]))
        if (result.outcome, list(result.found)) != expected:
            wrong[name] = result.text
    assert not wrong, "\n\n".join(f"{name}\n{text}" for name, text in wrong.items())


def test_runs_are_forked_only_where_a_restore_is_not_enough(results):
    forked = {name for name, result in results.items() if "was forked" in str(result.data.get("notes"))}
    assert {name.split("_")[1] for name in forked} == {"library", "generator"}


def test_what_cannot_be_restored_is_named(results):
    text = results["test_generator_in_a_crash__error"].text
    assert "shop.NUMBERS cannot be put back" in text
    assert "world.on_restart" in text


def test_a_failure_names_what_the_crash_took(results):
    assert "the restart reset shop.PENDING." in results["test_records_in_the_applications_dict__diverged"].text


def test_only_what_no_restore_reaches_is_a_blind_spot(results):
    spots = {name: result.data["blind_spots"] for name, result in results.items() if result.data.get("blind_spots")}
    (remembered,) = spots.pop("test_library_that_remembers_between_jobs__clean")
    assert "a library's memory" in remembered["what"]
    ((name, (spot,)),) = spots.items()
    assert (name, spot["kind"]) == ("test_key_from_import__clean[BOOT_ID]", "import")
    assert "shop.BOOT_ID" in spot["what"]


@pytest.mark.parametrize("seed", [0, 42, -(2**200), "a seed in words " * 8, 1.5])
def test_a_chosen_seed_is_told_from_the_systems(seed):
    chosen, unseeded = random.Random(seed), random.Random()
    before = unseeded.getstate()
    for each in (chosen, unseeded):
        generators.reseed(each, if_unsure=True)
    assert chosen.getstate() == random.Random(seed).getstate()
    assert unseeded.getstate() != before


def test_calls_that_may_register_are_found_in_functions_alone(tmp_path):
    (file := tmp_path / "app.py").write_text(
        "bus.subscribe_at_import(print)\n"
        "def boot(): jobs.add_job(print)\n"
        "def start(engine, row):\n"
        "    # bus.listen_in_a_comment()\n"
        "    bus.once('paid', lambda: None)\n"
        "    saved.connect(\n"
        "        boot,\n"
        "    )\n"
        "    session.add(row)\n"
        "    app.event('message')(print)\n"
        "    @app.before_request\n"
        "    def check(): ...\n"
    )
    decorators = {"event", "before_request"}
    assert Calls.in_files([str(file)]) == ({"add_job", "once", "connect", *decorators}, decorators)


def test_set_up_is_made_once_in_each_life_of_the_application(tmp_path):
    shutil.copy(PROGRAMS / "setting_up.py", tmp_path)
    (library := tmp_path / "site-packages").mkdir()
    shutil.copy(PROGRAMS / "odd_bus.py", library)
    results = results_of(PROGRAMS / "registering.py", tmp_path, "-o", f"pythonpath=. {library}")
    assert len(results) > 20
    assert {name: each.text for name, each in results.items() if each.outcome != "passed"} == {}
    assert not any(each.data.get("notes") or each.data["blind_spots"] for each in results.values())


def test_what_an_orm_keeps_on_a_class_is_not_entered():
    class Base(orm.DeclarativeBase):
        pass

    class Row(Base):
        __tablename__ = "rows"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        session = requests.Session()

    snapshot = Snapshot({}, []).updated([Row]).entered(Mentions(named=frozenset({"session"})))
    assert id(Row.session) in snapshot.nodes
    assert id(orm.attributes.manager_of_class(Row)) not in snapshot.nodes


def test_a_restart_needs_no_hook(tmp_path):
    shutil.copy(PROGRAMS / "shop.py", tmp_path)
    assert wrong_verdicts(PROGRAMS / "restarting.py", tmp_path) == {}


def test_only_what_may_be_either_memory_or_a_store_is_a_blind_spot(held):
    named = {
        "test_key_of_an_earlier_job__duplicate_effect[cache]": "LocMemCache",
        "test_restart__duplicate_effect[cache]": "LocMemCache",
        "test_what_the_test_arranges_stays__clean": "LocMemCache",
        "test_store_on_a_file__clean": "shelve",
        "test_key_in_a_private_part__clean": "kept in test_it.SESSION",
        "test_key_in_a_local__clean": "outlived a crash in a dict of the test's",
        "test_object_at_work__duplicate_effect": "a Worker of the test's",
    }
    spots = {name: result.data["blind_spots"] for name, result in held.items() if result.data["blind_spots"]}
    assert spots.keys() == named.keys()
    for name, (spot,) in spots.items():
        assert named[name] in spot["what"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("test_key_of_an_earlier_job__duplicate_effect[environment]", "the restart reset $KEY."),
        ("test_key_of_an_earlier_job__duplicate_effect[headers]", "the restart reset test_it.SESSION.headers"),
        ("test_claim_in_a_local__lost_effect", "a set of the test's kept what the killed attempt wrote."),
    ],
)
def test_a_failure_says_what_the_crash_did_to_memory(held, name, words):
    assert words in held[name].text
