"""`indoubt scenario add` on the rows of a user's own job."""

import json
from pathlib import Path

import pytest
import yaml

PROGRAM = """
import pytest

@pytest.mark.explore(max_faults=1, only=["reply_lost", "request_lost"])
@pytest.mark.parametrize("attempts", [1, 3])
def test_pay(world, attempts):
    amount, currency = world.case.get("amount", 1500), world.case.get("currency", "usd")
    world.expect("pay", amount=amount)
    def job():
        for _ in range(2 if currency == "jpy" and attempts == 3 else 1):
            try:
                world.emit("pay", amount=amount)
            except TimeoutError:
                if not SWALLOWS:
                    raise
    world.run(job, attempts=attempts)

def test_raises(world):
    world.case["sku"]

SWALLOWS = {}
"""
ROWS = """Discrepancy;Order ID;Amount;Currency;Customer name
Duplicate;A-1;15,00;USD;Ana Example
duplicate;A-2;1.200,50;EUR;Ana Example
duplicate;A-3;300;JPY;Ana Example
Missing at vendor;A-4;7,00;USD;Ana Example
"""
ADD = ("scenario", "add", "rows.csv", "--test", "test_it.py::test_pay")


@pytest.fixture(autouse=True)
def program(project):
    project.makepyfile(test_it=PROGRAM.format(False))
    Path("rows.csv").write_text(ROWS, encoding="utf-16")


def by_keys(done):
    return {" ".join(each["keys"]): each for each in json.loads(done.stdout)["scenarios"]}


def test_rows_are_grouped_by_cause_and_a_draft_waits_for_its_cause(project, indoubt):
    project.makeini("[pytest]\naddopts = -p xdist.plugin -n 2 -m slow")
    done = indoubt(*ADD, "--json")

    found = by_keys(done)
    assert done.returncode == 1
    assert {keys: (each["outcome"], each.get("schedule")) for keys, each in found.items()} == {
        "A-1 A-2": ("reproduced", "pay#1:reply_lost"),
        "A-3": ("reproduced", ""),
        "A-4": ("draft", None),
    }
    assert "depth 1 complete" in found["A-4"]["report"]
    text = Path(found["A-1 A-2"]["file"]).read_text()
    saved = yaml.safe_load(text)
    assert (saved["test"], saved["case"]["amount"], saved["case"]["key"]) == ("test_it.py::test_pay[3]", 1500, "A-1")
    assert "Ana" not in text + done.stdout

    again = indoubt(*ADD)
    assert "missing-theirs A-4: no schedule reproduces it" in again.stdout
    assert "3 of 4 rows reproduced; 0 files written" in again.stdout

    project.makepyfile(test_it=PROGRAM.format("True  # now"))
    solved = indoubt(*ADD, "--only", "missing-theirs", "--xfail", "#12", "--json")
    assert solved.returncode == 0
    assert not Path(found["A-4"]["file"]).exists()
    project.makeini("[pytest]")
    project.runpytest_subprocess(by_keys(solved)["A-4"]["file"]).assert_outcomes(xfailed=1)


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("test_it.py::test_pays", "not found"),
        ("test_it.py", "must name one test function"),
        ("test_none.py::test_pay", "there is no file test_none.py"),
        ("test_it.py::test_raises", "rows.csv: row 2: the test raised"),
    ],
)
def test_a_test_that_cannot_be_searched_writes_nothing(indoubt, test, words):
    done = indoubt(*ADD[:-1], test)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not Path("scenarios").exists()


def test_another_symptom_is_not_a_cause(project, indoubt, monkeypatch):
    monkeypatch.delenv("PYTEST_PLUGINS")
    Path("rows.csv").write_text("type,key\n" + "".join(f"stuck,{number}\n" for number in range(5)))
    done = indoubt(*ADD[:-1], "test_it.py::test_pay[3]")
    assert done.returncode == 1
    assert "instead:  duplicate-effect with pay#1:reply_lost" in done.stdout
    assert "after 3 searches in vain, 2 more" in done.stdout
