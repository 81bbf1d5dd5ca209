"""A log in CSV that went through a spreadsheet verifies, and no edit passes for such a change."""

import csv
import json

import pytest

from audit_logs.test_command import run
from audit_logs.writers import chained

AMOUNTS = (1.5, 20.0, 7.25, 1500.0)
BODIES = [
    {"seq": n, "action": "void" if n == 2 else "refund", "amount": amount, "release": f"1.{n + 7}"}
    for n, amount in enumerate(AMOUNTS, 1)
]
LOG = chained(BODIES)


def column(name, write, only=None):
    def change(rows):
        return [
            row | {name: write(row.get(name))} if only in (None, n) else {**row, name: row.get(name, "")}
            for n, row in enumerate(rows, 1)
        ]

    return change


def names(write):
    return lambda rows: [{write(name): cell for name, cell in row.items()} for row in rows]


def cells(write):
    return lambda rows: [{name: write(str(cell)) for name, cell in row.items()} for row in rows]


def verify(tmp_path, *changes, flags=(), log=LOG):
    for change in changes:
        log = change(log)
    with (tmp_path / "log").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([log[0], *(row.values() for row in log)])
    return run(tmp_path / "log", *flags)


REMARKS = column("Remarks", lambda _: "checked")
SAVED = {
    "upper case": ([names(str.upper)], "in lower case"),
    "words": ([names(lambda name: name.replace("_", " ").title())], "in snake_case"),
    "margins": ([column("action", " {} ".format)], "spaces were put around"),
    "widths": ([cells(lambda cell: cell.ljust(64))], "spaces were put around"),
    "exponent": ([column("seq", "{:.0E}".format)], "numbers in 'seq'"),
    "no point": ([column("amount", "{:g}".format)], "numbers in 'amount'"),
    "comma": ([column("amount", lambda amount: f"{amount:.2f}".replace(".", ","))], "numbers in 'amount'"),
    "first hash": ([column("prev_hash", lambda _: 0, only=1)], "saved as 0"),
    "column": ([REMARKS], "'Remarks' was added: no hash covers it"),
    "several": ([REMARKS, column("amount", "{:.2f}".format), names(str.upper)], "'REMARKS' was added"),
}


@pytest.mark.parametrize(("changes", "note"), SAVED.values(), ids=SAVED)
def test_the_report_is_the_clean_file_s_and_an_edit_still_shows(tmp_path, changes, note):
    clean, saved = verify(tmp_path), verify(tmp_path, *changes)
    assert (saved.exit_code, saved.stdout, clean.stderr) == (0, clean.stdout, "")
    assert note in saved.stderr and len(saved.stderr.splitlines()) == len(changes)
    edited = verify(tmp_path, column("amount", lambda _: 7.5, only=3), *changes, flags=["--json"])
    assert [(each["kind"], each["position"]) for each in json.loads(edited.stdout)["findings"]] == [("edit", 3)]


HIDDEN = {
    "one padded": ([column("action", " {} ".format, only=3)], 1, "spaces were put around the 'action' of some"),
    "padded to a width": ([column("action", "{:6}".format)], 1, "spaces were put around the 'action' of some"),
    "one respelled": ([column("amount", lambda _: "15E2", only=4)], 1, "'amount' of some records was respelled"),
    "as thousands": ([column("amount", "{:.3f}".format)], 2, "1.500 may be read as thousands"),
    "another release": ([column("release", lambda _: "1.1", only=3)], 1, "'release' was hashed as text"),
    "rounded": ([column("amount", "{:.1f}".format)], 1, "edit at record 3"),
    "one filled in": ([column("approver", lambda _: "cfo", only=2)], 1, "'approver' of some records was filled in"),
    "a shadow": ([column("Amount EUR", lambda _: 1)], 2, "'Amount EUR', which could pass for 'amount'"),
    "a twin": ([names(str.upper), column("amount", lambda _: 1)], 2, "'amount', which could pass for 'AMOUNT'"),
    "a look-alike": ([column("\u0430mount", lambda _: 1)], 2, "could pass for 'amount'"),
}


@pytest.mark.parametrize(("changes", "code", "cause"), HIDDEN.values(), ids=HIDDEN)
def test_a_change_that_could_hide_an_edit_is_named(tmp_path, changes, code, cause):
    result = verify(tmp_path, *changes)
    assert result.exit_code == code and cause in result.output


def test_a_field_that_other_records_hashed_is_no_added_column(tmp_path):
    log = chained([BODIES[0], *(body | {"approver": "cfo"} for body in BODIES[1:])])
    log = [{name: record.get(name, "cfo") for name in log[1]} for record in log]
    report = json.loads(verify(tmp_path, log=log, flags=["--json"]).stdout)
    assert ([each["position"] for each in report["findings"]], report["assumed"]) == ([1], [])


def test_whole_numbers_with_a_point_do_not_make_an_accent_an_edit(tmp_path):
    log = chained([{"seq": 1, "by": "Ann"}, {"seq": 2, "by": "Zo\u00eb"}, {"seq": 3, "by": "Bo"}])
    result = verify(tmp_path, column("seq", float), log=log)
    assert result.exit_code == 0 and "sorted compact JSON" in result.stdout


def test_json_says_what_is_not_covered_and_flags_may_use_the_file_s_names(tmp_path):
    result = verify(tmp_path, names(str.upper), REMARKS, flags=["--json", "--hash-field", "HASH"])
    report = json.loads(result.stdout)
    assert (report["verified"], report["unprotected"], len(report["assumed"])) == (True, ["Remarks"], 2)
