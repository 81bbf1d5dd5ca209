"""Code that looks at a replaced value: unchanged it is inconclusive, and a regression in it still shows."""

import enum
import os
import re
import sqlite3
import zlib
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import requests

import indoubt
from indoubt.core.errors import HarnessError
from indoubt.tools.shadow.running import Subject, shadow
from recordings.traffic import entry, har, run

HOST = "https://desk.example/v1"
TICKET = {
    "tags": ["vip", "quillon", "zapier"],
    "subject": "About my Zorblax order",
    "email": "ravi@kestrelwick.test",
    "keeper": "Zoltana Quibble",
    "zip": "94107",
    "login": "market",
    "patient_id": 20481177,
    "queues": [{"id": 7, "name": "tindra-desk"}, {"id": 8, "name": "marlowe-desk"}],
}


class Source(enum.Enum):
    ZAPIER = "zapier"


def in_a_database(ticket):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("create table queues (id, keeper); insert into queues values (8, 'Zoltana Quibble')")
        for number, _ in db.execute("select * from queues where keeper = ?", (ticket["keeper"],)):
            return number
    return None


def by_match(ticket):
    match ticket["tags"]:
        case [*_, "zapier"]:
            return 8


def by_two_conditions(ticket):
    is_partner, is_near = ticket["email"].endswith("@kestrelwick.test"), ticket["zip"] in {"94107", "94110"}
    return 8 if is_partner and is_near else None


# Each gives 8 for the real ticket.
QUEUE_OF = {
    "tags": lambda ticket: 8 * ("zapier" in ticket["tags"]),
    "tags in a set": lambda ticket: 8 * len(set(ticket["tags"]) & {"zapier"}),
    "tags as an enum": lambda ticket: {Source.ZAPIER: 8}[Source(ticket["tags"][2])],
    "tags matched": by_match,
    "subject by a pattern": lambda ticket: (
        (found := re.search(r"my (Zor\w+)", ticket["subject"])) and len(found[1]) + 1
    ),
    "email by its domain": lambda ticket: {"kestrelwick.test": 8}.get(ticket["email"].split("@")[1]),
    "email hashed": lambda ticket: zlib.crc32(ticket["email"].encode()) - zlib.crc32(TICKET["email"].encode()) + 8,
    "keeper in the environment": lambda ticket: 8 * (ticket["keeper"] == os.environ["KEEPER"]),
    "keeper in a database": in_a_database,
    "login in an everyday word": lambda ticket: 8 * (ticket["login"] == "market"),
    "patient_id among constants": lambda ticket: 8 * (ticket["patient_id"] in {20481177, 31009876}),
    "name as a key": lambda ticket: {each["name"]: each["id"] for each in ticket["queues"]}["marlowe-desk"],
    "zip and domain": by_two_conditions,
}


def read():
    return requests.get(f"{HOST}/ticket").json()


def pay(payee, queue=8, amount=1500):
    requests.post(f"{HOST}/credits", json={"payee": payee, "queue": queue, "amount": amount})


def settle(_, queue_of=QUEUE_OF["tags"], write=pay):
    if queue := queue_of(ticket := read()):
        write(ticket["keeper"], queue)


def halved(task):
    settle(task, write=partial(pay, amount=750))


def pays_once_ever(task):
    if not Path("done").exists():
        Path("done").touch()
        settle(task)
    elif "zapier" not in read()["tags"]:
        raise ValueError("done already")


def record(folder):
    credit = {"payee": TICKET["keeper"], "queue": 8, "amount": 1500}
    calls = entry(f"{HOST}/ticket", reply=TICKET), entry(f"{HOST}/credits", credit)
    run("import", har(folder / "a.har", *calls), "-o", folder / "a.jsonl", "--input", "{}")
    return folder / "a.jsonl"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return record(tmp_path_factory.mktemp("hidden"))


def shadowed(path, job):
    return shadow(path, Subject(f"{__name__}:{job.__name__}", {}, None, {}))


@pytest.mark.parametrize("way", QUEUE_OF)
def test_unchanged_code_is_inconclusive_and_the_field_is_named(path, replay, monkeypatch, way):
    monkeypatch.setenv("KEEPER", TICKET["keeper"])
    assert QUEUE_OF[way](TICKET) == 8
    with pytest.raises(
        HarnessError, match=rf"^inconclusive: .*`{way.split()[0]}` .*test_hidden_branches.py:\d+.*`keep`"
    ):
        replay(path, partial(settle, queue_of=QUEUE_OF[way]))


@pytest.mark.parametrize(
    ("way", "write", "message"),
    [
        ("keeper in a database", partial(pay, amount=750), r"recording: amount is 750, recorded 1500 \(allowing"),
        ("email hashed", lambda payee, queue: pay("Bartek Zielonka", queue), "recording: payee is Bartek Zielonka"),
        ("name as a key", lambda payee, queue: None, "lost-effect"),
        ("tags", lambda *args: (pay(*args), requests.post(f"{HOST}/gifts")), "gifts.* is not in the recording"),
    ],
)
def test_a_regression_behind_such_a_look_is_reported_alone(path, replay, way, write, message):
    with pytest.raises(AssertionError, match=message):
        replay(path, partial(settle, queue_of=QUEUE_OF[way], write=write))


def test_where_answers_are_too_many_to_try_only_what_none_moves_is_reported(path, replay, monkeypatch):
    monkeypatch.setattr("indoubt.replay.hidden.inquiry._MOST_TRIALS", 4)

    def queue_of(ticket):
        scores = {"abacus": 1, "my Zorb": 2, "gizmo": 9, "Zorblax": 5}
        return 1 + sum(score for word, score in scores.items() if word in ticket["subject"])

    with pytest.raises(AssertionError, match=r"recording: amount is 750, recorded 1500(?!;)"):
        replay(path, partial(settle, queue_of=queue_of, write=partial(pay, amount=750)))
    with pytest.raises(HarnessError, match="inconclusive"):
        replay(path, partial(settle, queue_of=queue_of))


def test_the_first_in_the_alphabet_may_have_been_any(path, replay):
    """One of these is right by chance."""
    outcomes = []
    for pick in (min, max):
        try:
            replay(
                path, partial(settle, queue_of=lambda t, pick=pick: pick(t["queues"], key=lambda e: e["name"])["id"])
            )
        except HarnessError as doubt:
            outcomes.append(str(doubt))
    assert len(outcomes) == 1 and "`name`" in outcomes[0]


def test_shadow_judges_alike_and_leaves_the_code_as_it_was(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = settle.__code__
    assert shadowed(path, settle).status == "inconclusive"
    assert [each.differences for each in shadowed(path, halved).findings] == [(("amount", "1500", "750"),)]
    assert "does something else when it is run again" in shadowed(path, pays_once_ever).doubt
    assert settle.__code__ is code


def test_the_remedy_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").write_text('[tool.indoubt.redact]\nkeep = ["tags"]')
    with indoubt.World() as world:
        world.run(settle, world.replay(record(tmp_path)).input)


def test_the_plugin_runs_the_test_again_with_fresh_fixtures_and_memory(pytester, path):
    pytester.makepyfile(
        app=f"""
        import requests
        done = set()

        def settle(rows, amount):
            ticket = requests.get("{HOST}/ticket").json()
            if rows.pop() not in done and {{"zapier": True}}[ticket["tags"][2]]:
                done.add(7)
                requests.post("{HOST}/credits", json={{"payee": ticket["keeper"], "queue": 8, "amount": amount}})
        """,
        test_app=f"""
        import app, pytest

        @pytest.fixture
        def rows():
            return [7]

        @pytest.mark.parametrize("amount", [1500, 750])
        @pytest.mark.parametrize("how", ["plain", pytest.param("explored", marks=pytest.mark.explore)])
        def test_it(world, rows, how, amount):
            world.replay({str(path)!r})
            world.run(app.settle, rows, amount)
        """,
    )
    result = pytester.runpytest()
    result.assert_outcomes(failed=4)
    for how in ("plain", "explored"):
        heading = rf"_+ test_it\[{how}-%d\] _+\n"
        assert re.search(heading % 1500 + r"error: inconclusive: .*`tags` .* at app.py:6", result.stdout.str())
        assert re.search(heading % 750 + r"unexpected-effect: .*amount is 750", result.stdout.str())
