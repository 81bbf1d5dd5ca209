"""`indoubt scenario`."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indoubt.cli.common import PATH, json_option, print_json, print_lines
from indoubt.core.errors import BadInput, UsageError, near_misses
from indoubt.core.wording import counted
from indoubt.tools.regression.scenario import TYPES

if TYPE_CHECKING:
    from indoubt.tools.regression.adding import Request
    from indoubt.tools.regression.discrepancies import Discrepancy

_JSON_VERSION = 1
_MOST_KEYS = 5
_MOST_OUTPUT_LINES = 25
_EXIT = {"reproduced": 0, "draft": 1, "error": 2}


@click.group()
def command() -> None:
    """Turn discrepancies into regression scenarios."""


@command.command(epilog="Arguments after -- go to pytest.")
@click.argument("file", type=PATH)
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
@click.option("--test", required=True, metavar="NODEID", help="The test that gets each row as world.case.")
@click.option("--only", multiple=True, metavar="KEY|TYPE", help="Take only the rows with this key or type.")
@click.option("--xfail", metavar="TICKET", help="Write the scenarios as known open bugs.")
@click.option("--dir", "folder", type=PATH, help="Where to write [default: scenarios/].")
@click.option("--max-faults", type=click.IntRange(0), help="The most faults in one run; overrides the marker.")
@click.option("--max-runs", metavar="N|none", help="The most combinations for one row; overrides the marker.")
@click.option("--key", metavar="COLUMN", help="For your own job's rows: the column that names a row.")
@click.option("--type", "kind", type=click.Choice(TYPES), help="For your own job's rows: the type of those with none.")
@click.option("--money", multiple=True, metavar="COLUMN:UNIT", help="An amount's column, and minor or major.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="Settles an amount such as 1,234.")
@json_option
def add(file: Path, pytest_args: tuple[str, ...], test: str, as_json: bool, **flags: Any) -> None:
    """Search for a cause of each discrepancy in FILE, and write it as a regression file.

    FILE is the output of `indoubt reconcile --json`, or your own job's rows as JSON, JSON Lines, CSV or Excel.
    """
    from indoubt.report.masking import Mask
    from indoubt.tools.regression.adding import Request
    from indoubt.tools.regression.discrepancies import Hints, read_discrepancies

    if flags["xfail"] is not None and flags["xfail"].strip().lower() in ("", "true", "yes", "on", "no", "off"):
        raise UsageError("--xfail takes the bug's ticket, as in --xfail PAY-123")
    hints = Hints(flags["key"], flags["kind"], dict(map(_unit, flags["money"])), flags["decimal"])
    limits = [
        f"--indoubt-{name.replace('_', '-')}={flags[name]}"
        for name in ("max_faults", "max_runs")
        if flags[name] is not None
    ]
    try:
        rows, notes = read_discrepancies(file, hints)
        rows = _chosen(file, rows, flags["only"])
        request = Request(rows, file.name, flags["folder"] and flags["folder"].absolute(), flags["xfail"])
        scenarios = _in_pytest(request, test, [*limits, *pytest_args]) if rows else []
    except UsageError as error:
        raise UsageError(Mask()(str(error))) from None
    if as_json:
        print_json({"version": _JSON_VERSION, "rows": len(rows), "notes": notes, "scenarios": scenarios})
    else:
        _print(scenarios, notes)
    for each in scenarios:
        if each["outcome"] == "error":
            click.echo(f"error: {each['report']}", err=True)
    sys.exit(max((_EXIT[each["outcome"]] for each in scenarios), default=0))


def _unit(text: str) -> tuple[str, str]:
    name, _, unit = text.rpartition(":")
    if not name or unit.lower() not in ("minor", "major"):
        raise UsageError(f"--money takes COLUMN:minor or COLUMN:major, not {text!r}")
    return name, unit.lower()


def _chosen(file: Path, rows: "list[Discrepancy]", only: tuple[str, ...]) -> "list[Discrepancy]":
    known = {name for row in rows for name in (row.key, row.type)}
    for name in only:
        if name not in known and name not in TYPES:
            raise BadInput(file, f"no row has the key or type {name!r}. {near_misses(name, known)}")
    return [row for row in rows if not only or row.key in only or row.type in only]


def _in_pytest(request: "Request", test: str, options: list[str]) -> list[dict[str, Any]]:
    from indoubt.tools.regression.adding import ANSWER, EXCHANGE, REQUEST

    if not os.path.exists(path := test.partition("::")[0]):
        raise UsageError(f"--test: there is no file {path}; write it as in tests/test_refund.py::test_refund")
    with tempfile.TemporaryDirectory(prefix="indoubt-add-") as name:
        exchange = Path(name)
        (exchange / REQUEST).write_bytes(pickle.dumps(request))
        arguments = [sys.executable, "-m", "pytest", "-p", "indoubt.plugin.adding", "-q", "--tb=line", *options, test]
        ran = subprocess.run(arguments, env={**os.environ, EXCHANGE: name}, stdout=subprocess.PIPE, check=False)
        if not (exchange / ANSWER).exists():
            output = ran.stdout.decode(errors="replace").strip().splitlines()[-_MOST_OUTPUT_LINES:]
            raise UsageError("\n".join([f"--test: pytest could not run {test}", *output]))
        answer = json.loads((exchange / ANSWER).read_text(encoding="utf-8"))
    if "error" in answer:
        raise UsageError(answer["error"])
    scenarios: list[dict[str, Any]] = answer["scenarios"]
    return scenarios


def _print(scenarios: list[dict[str, Any]], notes: list[str]) -> None:
    from indoubt.report.masking import Mask

    print_lines(*(Mask()(f"note: {note}") for note in notes), err=True)
    lines = [line for each in scenarios for line in _told(each)]
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(Mask()("\n".join([*lines, _total(scenarios)])).encode(encoding, "backslashreplace").decode(encoding))


def _told(scenario: dict[str, Any]) -> list[str]:
    keys, outcome = [" ".join(key.split()) for key in scenario["keys"]], scenario["outcome"]
    more = f" and {len(keys) - _MOST_KEYS:,} more" if len(keys) > _MOST_KEYS else ""
    rows = f"{scenario['type']} {', '.join(keys[:_MOST_KEYS])}{more}"
    if outcome == "error":
        return [f"{rows}: the test cannot be judged, so nothing is written", ""]
    title = "one possible cause" if outcome == "reproduced" else "no schedule reproduces it"
    what = "a draft that cannot pass, " if outcome == "draft" else ""
    filed = f"wrote {what}{scenario['file']}" if scenario["written"] else f"already in {what}{scenario['file']}"
    report = [f"  {line}".rstrip() for line in scenario["report"].splitlines()]
    return [f"{rows}: {title}", "", *report, "", *(f"  note: {note}" for note in scenario["notes"]), f"  {filed}", ""]


def _total(scenarios: list[dict[str, Any]]) -> str:
    rows = sum(len(each["keys"]) for each in scenarios)
    if not rows:
        return "no discrepancies, so nothing is written"
    reproduced = sum(len(each["keys"]) for each in scenarios if each["outcome"] == "reproduced")
    files = sum(each["written"] for each in scenarios)
    return f"{reproduced:,} of {counted(rows, 'row')} reproduced; {counted(files, 'file')} written"
