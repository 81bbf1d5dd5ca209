"""A result as a table for people, as JSON and as CSV. Each is written a discrepancy at a time."""

import csv
import json
from decimal import Decimal
from typing import Any, TextIO

import polars as pl

from indoubt.core.money import exponent
from indoubt.core.wording import printable
from indoubt.tools.reconcile.currencies import UNNAMED
from indoubt.tools.reconcile.result import Result

_WIDEST_KEY = 48
# Rows that have no amount of their own.
_LAYOUT = ("above the header", "the header again", "a ruled line", "a remark", "a total")


def write_json(result: Result, out: TextIO) -> None:
    out.write("{\n")
    for name, value in result.summary().items():
        out.write(f'  "{name}": {json.dumps(value)},\n')
    out.write('  "discrepancies": [')
    for number, discrepancy in enumerate(result.discrepancies()):
        out.write(f"{',' if number else ''}\n    {json.dumps(discrepancy)}")
    out.write("\n  ]\n}\n")


def write_csv(result: Result, out: TextIO) -> None:
    """A line for each row of each discrepancy, with that row's own columns."""
    sides = {"ours": result.ours.table.columns, "theirs": result.theirs.table.columns}
    writer = csv.writer(out, lineterminator="\r\n")
    originals = [(side, name) for side, names in sides.items() for name in names]
    writer.writerow(["key", "type", "fields", "currency", "at_stake", "side", "row", *map(".".join, originals)])
    for found in result.discrepancies():
        texts = [_inert(text) for text in (found["key"], found["type"], " ".join(found["fields"]), found["currency"])]
        # It stands on a discrepancy's first line alone, so that the column adds up.
        stake = "" if found["at_stake"] is None else _major(found["at_stake"], found["currency"])
        for side in sides:
            for row in found[side]:
                cells = [_inert(row["columns"][name]) if owner == side else "" for owner, name in originals]
                writer.writerow([*texts, stake, side, row["row"], *cells])
                stake = ""


def _inert(text: str | None) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = text or ""
    is_number = text[1:].replace(".", "").replace(",", "").isdecimal() and text[0] == "-"
    risky = text.lstrip()[:1] in tuple("=+-@＝＋－＠") or text[:1] in tuple("\t\r\n")
    return f"'{text}" if risky and not is_number else text


def _major(amount: int, currency: str | None) -> Decimal:
    digits = exponent(currency) if currency else 0
    return Decimal(amount).scaleb(-(2 if digits is None else digits))


def _money(amount: int | None, currency: str | None) -> str:
    unit = "" if currency == UNNAMED else f" {(currency or '').upper() or 'minor units'}"
    return "" if amount is None else f"{_major(amount, currency):,f}{unit}"


def _totals(amounts: dict[str, int]) -> str:
    return ", ".join(_money(amount, currency) for currency, amount in amounts.items())


def _rows(numbers: list[int]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:5]))}{', ...' * (len(numbers) > 5)}"


def remarks(result: Result) -> dict[str, bool]:
    """What was set aside or assumed, each with whether it tells only how a file was saved."""
    ledgers = (result.ours, result.theirs)
    lines = {
        f"set aside: {len(rows):,} in {ledger.table.path} ({_rows(rows)}): {reason}": reason in _LAYOUT
        for ledger in ledgers
        for reason, rows in ledger.table.set_aside.rows.items()
    }
    of_form = [note for ledger in ledgers for note in ledger.form_notes]
    lines |= {f"note: {note}": note in of_form for note in result.notes}
    return {printable(line): is_form for line, is_form in lines.items()}


def write_table(result: Result, out: TextIO, limit: int, aside: TextIO) -> None:
    """How the files were saved is told to `aside`, so that the same records give the same report."""
    summary = result.summary()
    lines = []
    for side in ("ours", "theirs"):
        file = summary[side]
        preset = f", read as {file['preset']}" if file["preset"] else ""
        lines.append(f"{side + ':':8}{file['file']}, {file['rows']:,} row{'s' * (file['rows'] != 1)}{preset}")
    total = result.found.height
    if total:
        lines += ["", *_listing(result, limit), ""]
        counts = [(kind, count) for kind, count in summary["counts"].items() if count]
        lines += _aligned([[kind, f"{count:,}", _totals(result.at_stake(kind))] for kind, count in counts])
    stake = f", {_totals(summary['at_stake'])} at stake" if summary["at_stake"] else ""
    verdict = f"{total:,} discrepanc{'y' if total == 1 else 'ies'}" if total else "no discrepancies"
    told = remarks(result)
    aside.write("".join(f"{line}\n" for line, is_form in told.items() if is_form))
    lines += [
        "",
        *(line for line, is_form in told.items() if not is_form),
        f"{result.matched:,} matched, {verdict}{stake}",
    ]
    out.write("".join(f"{printable(line)}\n" for line in lines))


def _listing(result: Result, limit: int) -> list[str]:
    largest = pl.col("at_stake").fill_null(0).rank("ordinal", descending=True).over("type") <= limit
    shown = result.found.filter(largest) if limit else result.found
    table = [["type", "key", "at stake", "detail"]]
    for found in result.discrepancies(shown, originals=False):
        key = found["key"] if len(found["key"]) <= _WIDEST_KEY else found["key"][: _WIDEST_KEY - 3] + "..."
        table.append([found["type"], key or "(no key)", _money(found["at_stake"], found["currency"]), _detail(found)])
    hidden = result.found.height - shown.height
    more = [f"... and {hidden:,} more; --limit 0, --json and --csv list them all"] if hidden else []
    return [*_aligned(table), *more]


def _detail(found: dict[str, Any]) -> str:
    places = "; ".join(
        f"{side} {_rows([row['row'] for row in found[side]])}" for side in ("ours", "theirs") if found[side]
    )
    if found["type"] == "stuck":
        values = [row["values"] for row in (*found["ours"], *found["theirs"])]
        return f"still {' / '.join(dict.fromkeys(each['status'] for each in values if each['status']))} ({places})"
    if found["type"] != "differs":
        return places
    changes = [f"{name}: {_value(found['ours'], name)} vs {_value(found['theirs'], name)}" for name in found["fields"]]
    return f"{', '.join(changes)} ({places})"


def _value(rows: list[dict[str, Any]], name: str) -> str:
    values = [row["values"][name] for row in rows if row["values"][name] not in (None, "")]
    if values and isinstance(values[0], int):
        return _money(sum(values), rows[0]["values"]["currency"])
    return str(values[0])[:60] if values else "blank"


def _aligned(table: list[list[str]]) -> list[str]:
    table = [list(map(printable, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
