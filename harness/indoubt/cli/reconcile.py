"""`indoubt reconcile`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TextIO

import click

from indoubt.cli.common import PATH, json_option
from indoubt.core.errors import BadInput, UsageError
from indoubt.core.wording import printable
from indoubt.tools.reconcile.mapping import OPTIONS, SIDE_OPTIONS, Plan, plan_from, repeats
from indoubt.tools.reconcile.mapping_file import read_mapping
from indoubt.tools.reconcile.sources import INSTALL

_LARGE_BYTES = 10_000_000


@click.command(
    epilog="Every option from --currency on holds for both files. Put ours- or theirs- before its name for one file, "
    "as in --theirs-decimal comma."
)
@click.argument("ours", type=PATH)
@click.argument("theirs", type=PATH)
@click.option("--mapping", type=PATH, help="A YAML or TOML file of the options below. Flags override it.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Report as CSV.")
@click.option("-o", "--output", type=PATH, help="Write the report to this file.")
@click.option("--limit", type=click.IntRange(0), default=20, help="Discrepancies of each type in the table; 0 for all.")
@click.option("--progress/--no-progress", default=None, help="Show progress on stderr [default: for large files].")
def command(
    ours: Path,
    theirs: Path,
    mapping: Path | None,
    as_json: bool,
    as_csv: bool,
    output: Path | None,
    limit: int,
    progress: bool | None,
    **flags: Any,
) -> None:
    """Compare OURS with THEIRS, each CSV, TSV, Excel, JSON, JSON Lines or SQLite.

    \b
    indoubt reconcile ours.csv stripe.csv --key id=Source --field status=Status --money cents:minor=Amount:major
    """
    if as_json and as_csv:
        raise UsageError("choose one of --json and --csv")
    _protect_inputs(output, ours, theirs, mapping)
    plan = _plan(mapping, {name.replace("_", "-"): value for name, value in flags.items() if value not in (None, ())})
    if missing := [name for name in ("polars", "babel", "dateutil") if find_spec(name) is None]:
        raise UsageError(f"indoubt reconcile needs {', '.join(missing)}; {INSTALL}")
    from indoubt.tools.reconcile import output as writers
    from indoubt.tools.reconcile.run import paused_collector, reconcile

    large = ours.stat().st_size + theirs.stat().st_size > _LARGE_BYTES
    try:
        with _Meter(large if progress is None else progress) as meter:
            result = reconcile(ours, theirs, plan, meter.show)
    except UsageError as error:
        raise UsageError(printable(str(error))) from None
    with _destination(output, as_csv) as out, paused_collector():
        if as_json:
            writers.write_json(result, out)
        elif as_csv:
            writers.write_csv(result, out)
            for line in writers.remarks(result):
                click.echo(line, err=True)
        else:
            writers.write_table(result, out, limit, aside=out if output else sys.stderr)
    sys.exit(1 if result.found.height else 0)


for _name, (_placeholder, _help) in (OPTIONS | SIDE_OPTIONS).items():
    for _prefix in ("", "ours-", "theirs-") if _name in SIDE_OPTIONS else ("",):
        _settings: dict[str, Any] = {"metavar": _placeholder, "multiple": repeats(_name), "hidden": bool(_prefix)}
        command.params.append(click.Option([f"--{_prefix}{_name}"], help=_help, **_settings))


def _protect_inputs(output: Path | None, *inputs: Path | None) -> None:
    if output and output.exists() and any(path and output.samefile(path) for path in inputs):
        raise UsageError(f"{output} is an input; write the report elsewhere")


def _plan(mapping: Path | None, flags: dict[str, Any]) -> Plan:
    stored = read_mapping(mapping) if mapping else {}
    try:
        plan_from({"key": ["any"], **stored})
    except UsageError as error:
        raise BadInput(mapping, str(error).removeprefix("--")) from None
    # A flag for both files also overrides what the mapping says about one.
    kept = {name: value for name, value in stored.items() if name.partition("-")[2] not in flags.keys() & SIDE_OPTIONS}
    return plan_from(kept | flags)


@contextmanager
def _destination(path: Path | None, as_csv: bool) -> Iterator[TextIO]:
    if path is None:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(
                errors="backslashreplace", **({"encoding": "utf-8", "newline": ""} if as_csv else {})
            )
        yield sys.stdout
        return
    # Excel takes a CSV file for UTF-8 only if it starts with a byte order mark.
    with path.open("w", encoding="utf-8-sig" if as_csv else "utf-8", newline="") as file:
        yield file


class _Meter:
    """One line that is rewritten on a terminal; in a log, a line a second."""

    def __init__(self, wanted: bool) -> None:
        self._wanted, self._live, self._next_s = wanted, sys.stderr.isatty(), 0.0

    def __enter__(self) -> "_Meter":
        return self

    def show(self, text: str) -> None:
        if self._wanted and time.monotonic() >= self._next_s:
            self._next_s = time.monotonic() + (0.1 if self._live else 1)
            click.echo(f"\r{text}\x1b[K" if self._live else text, nl=not self._live, err=True)

    def __exit__(self, *error: object) -> None:
        if self._wanted and self._live:
            click.echo("\r\x1b[K", nl=False, err=True)
