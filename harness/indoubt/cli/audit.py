"""`indoubt audit verify`."""

import os
import pkgutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from indoubt.audit.anchors import anchors_from
from indoubt.audit.chain import CHOICES, AuditChain
from indoubt.audit.detect import NotALog
from indoubt.audit.files import read_anchors, read_log
from indoubt.audit.resaved import examine_file
from indoubt.audit.verify import Report
from indoubt.cli.common import PATH, json_option, print_json, print_lines
from indoubt.core.errors import BadInput, UsageError
from indoubt.core.wording import counted, printable

_KEY_VARIABLE = "INDOUBT_AUDIT_KEY"
_SHOWN = 50


@click.group()
def command() -> None:
    """Check hash-chained audit logs."""


@command.command()
@click.argument("log", type=PATH)
@click.option("--anchor", multiple=True, metavar="[COUNT:]HASH", help="A hash kept outside the log. Repeatable.")
@click.option("--anchors", "anchor_file", type=PATH, help="A file of anchors.")
@click.option("--key-env", metavar="NAME", help=f"The variable that holds the HMAC key [default: {_KEY_VARIABLE}].")
@click.option("--table", help="The SQLite table.")
@click.option("--query", help="An SQLite query that gives the records, oldest first.")
@click.option("--hash-field", help="The field with a record's hash.")
@click.option("--prev-field", help="The field with the previous record's hash.")
@click.option("--seq-field", help="A counter that rises by one; '' for none.")
@click.option("--per", metavar="FIELD", help="The field whose every value has its own chain; '' for one chain.")
@click.option("--first", help="The first record's previous hash.")
@click.option("--canonical", type=click.Choice(CHOICES["canonical"]), help="The JSON form that is hashed.")
@click.option("--ascii/--no-ascii", default=None, help="Whether that JSON escapes non-ASCII.")
@click.option("--own-hash", type=click.Choice(CHOICES["own_hash"]), help="The hash field in what is hashed.")
@click.option("--link", type=click.Choice(CHOICES["link"]), help="How the previous hash joins it.")
@click.option("--separator", help="What stands between a prefix or suffix and the JSON.")
@click.option("--exclude", multiple=True, metavar="FIELD", help="A field that is not hashed. Repeatable.")
@click.option("--body-field", help="The one field that is hashed.")
@click.option("--algorithm", help="A name from hashlib.")
@click.option("--encoding", type=click.Choice(CHOICES["encoding"]), help="How a hash is spelled.")
@click.option("--digest", metavar="MODULE:FUNCTION", help="Your own hash function, in place of a recipe.")
@json_option
def verify(
    log: Path,
    anchor: tuple[str, ...],
    anchor_file: Path | None,
    key_env: str | None,
    table: str | None,
    query: str | None,
    exclude: tuple[str, ...],
    digest: str | None,
    as_json: bool,
    **stated: Any,
) -> None:
    """Verify LOG (JSON Lines, JSON, CSV or SQLite). What the options leave out is worked out from the records."""
    key = None if digest and not key_env else _key(key_env)
    chain = AuditChain(**stated, exclude=exclude or None, key=key, digest=_function(digest) if digest else None)
    try:
        report = examine_file(lambda: read_log(log, table, query), chain, _anchors(anchor, anchor_file))
    except NotALog as error:
        raise BadInput(log, f"{printable(str(error)).rstrip('.')}. See `indoubt audit verify --help`.") from None
    if not report.records and not report.findings:
        raise BadInput(log, "no records, so nothing is verified")
    print_lines(*(f"note: assumed that {change}" for change in report.assumed), err=True)
    if as_json:
        print_json(_document(log, report))
    else:
        print_lines(*_lines(log, report))
    sys.exit(1 if report.findings else 0)


def _key(variable: str | None) -> bytes | None:
    value = os.environ.get(variable or _KEY_VARIABLE)
    if variable and not value:
        # The name is not repeated: it may be the key itself, given by mistake.
        raise UsageError("--key-env names an environment variable that is not set, or is empty")
    return os.fsencode(value) if value else None


def _function(name: str) -> Any:
    sys.path.insert(0, os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise UsageError(f"--digest {name}: {error}") from None


def _anchors(flags: tuple[str, ...], path: Path | None) -> Any:
    parts = [(text, *text.partition(":")) for text in flags]
    given = [(int(count), rest) if count.isdecimal() and rest else text for text, count, _, rest in parts]
    if path is None:
        return given
    stored = read_anchors(path)
    if not stored:
        raise BadInput(path, "holds no anchors")
    try:
        checked = anchors_from(stored, "hash", "")
    except UsageError as error:
        raise BadInput(path, str(error)) from None
    # Left as they are stored, they can still be read by tenant once the log has shown its tenant field.
    return [*given, *checked] if given else stored


def _tail(report: Report) -> str:
    if not report.anchors:
        return "tail not verified: with no anchor, records removed from the end leave no trace (see --anchor)"
    if _tail_verified(report):
        return "tail verified: the log ends on an anchor"
    chains = f" of {', '.join(map(str, list(report.unanchored)[:10]))}" if report.per and report.unanchored else ""
    return f"tail not verified: the last record{chains} is not the last anchor"


def _tail_verified(report: Report) -> bool:
    return bool(report.anchors) and not report.unanchored and all(f.kind != "cut-tail" for f in report.findings)


def _lines(log: Path, report: Report) -> list[str]:
    count = len(report.findings)
    verdict = f"{'at least ' * report.truncated}{counted(count, 'finding')}" if count else "chain verified"
    lines = [f"{log}: {counted(report.records, 'record')}, {verdict}"]
    lines += [f"  {finding}" for finding in report.findings[:_SHOWN]]
    if count > _SHOWN:
        lines.append(f"  ... and {count - _SHOWN} more, which --json lists")
    if recipe := report.recipe:
        fields = f"hash in {recipe.hash_field}, previous in {recipe.prev_field}"
        fields += f", counter in {report.seq_field}" if report.seq_field else ""
        fields += f", a chain per {report.per} ({report.chains})" if report.per else ""
        lines += [f"recipe: {recipe}", f"fields: {fields}"]
    if report.unprotected:
        lines.append(f"not hashed, so not verified: {', '.join(report.unprotected)}")
    return [*lines, _tail(report)]


def _document(log: Path, report: Report) -> dict[str, Any]:
    recipe = None
    if report.recipe:
        recipe = {name: value for name, value in vars(report.recipe).items() if name not in ("key", "digest")}
        if report.recipe.digest:
            recipe = {name: recipe[name] for name in ("hash_field", "prev_field")}
        recipe |= {"keyed": bool(report.recipe.key), "seq_field": report.seq_field or None, "per": report.per or None}
        recipe["description"] = str(report.recipe)
    return {
        "version": 1,
        "log": str(log),
        "verified": not report.findings,
        "records": report.records,
        "chains": report.chains,
        "recipe": recipe,
        "unprotected": [*report.unprotected, *report.added],
        "assumed": report.assumed,
        "anchors": report.anchors,
        "tail_verified": _tail_verified(report),
        "tail": _tail(report),
        "findings": [asdict(finding) for finding in report.findings],
        "truncated": report.truncated,
    }
