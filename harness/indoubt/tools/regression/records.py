"""The records of a file of discrepancies: the report of `indoubt reconcile`, or the rows of the user's own job."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput
from indoubt.formats.limits import MIB, Malformed
from indoubt.formats.pasted import read_json
from indoubt.formats.text import glimpse, tidy_text
from indoubt.tools.reconcile.mapping import Side
from indoubt.tools.reconcile.sources import OPENING, open_source
from indoubt.tools.reconcile.unpacking import Open, openers
from indoubt.tools.regression.scenario import fold

_REPORT_VERSION = 1
_LARGEST = 1024 * MIB
_LISTS = ("discrepancies", "rows", "results", "items", "data", "records")


@dataclass
class Records:
    rows: list[tuple[str, dict[str, Any]]]  # each with its place
    money: list[str] = field(default_factory=list)  # the columns that a report compared as amounts
    notes: list[str] = field(default_factory=list)


def read_records(path: Path, is_heading: Callable[[str], bool]) -> Records:
    if not path.is_file():
        raise BadInput(path, "not a regular file" if path.exists() else "no such file")
    try:
        open_bytes, *others = openers(path).values()
        with open_bytes() as file:
            head = file.read(4096)
        is_json = not others and _is_json(path, head)
        return _from_json(path, _text(path, open_bytes)) if is_json else _from_table(path, is_heading)
    except Malformed as error:
        raise BadInput(path, error.cause, error.place) from None


def _is_json(path: Path, head: bytes) -> bool:
    start = glimpse(head).lstrip("\ufeff \t\r\n")
    if not start:
        raise BadInput(path, "the file is empty")
    return bool(re.match(r'\{|\[\s*[{\[\]"\d]', start)) or path.suffix.lower() in (".json", ".jsonl", ".ndjson")


def _text(path: Path, open_bytes: Open) -> str:
    if path.stat().st_size > _LARGEST:
        raise Malformed(f"is larger than the limit of {_LARGEST // MIB:,} MiB")
    with open_bytes() as file:
        return tidy_text(file.read())


def _from_json(path: Path, text: str) -> Records:
    documents = read_json(lambda plain: _documents_in(plain, path), text, BadInput)
    if len(documents) > 1:
        return Records(_objects(path, [(f"line {line}", each) for line, each in documents]))
    document, money = documents[0][1], []
    if isinstance(document, dict):
        members = {fold(name): value for name, value in document.items()}
        listed = next((members[name] for name in _LISTS if isinstance(members.get(name), list)), None)
        if "discrepancies" in members and not isinstance(members["discrepancies"], list):
            raise BadInput(path, "must be a list", "discrepancies")
        if listed is not None and isinstance(compared := members.get("compared"), dict):
            money = _money_compared(path, members.get("version"), compared)
        document = [document] if listed is None else listed
    if not isinstance(document, list):
        raise BadInput(path, "must hold a list of discrepancies", "line 1")
    return Records(_objects(path, [(f"record {number}", each) for number, each in enumerate(document, 1)]), money)


def _money_compared(path: Path, version: Any, compared: dict[str, Any]) -> list[str]:
    if version not in (_REPORT_VERSION, str(_REPORT_VERSION)):
        raise BadInput(path, f"this release reads version {_REPORT_VERSION}, not {version}", "version")
    return [str(name) for name in compared["money"]] if isinstance(compared.get("money"), list) else []


def _documents_in(text: str, path: Path) -> list[tuple[int, Any]]:
    """One JSON value, or several in a row as in JSON Lines, each with the line on which it starts."""
    documents = []
    decoder = json.JSONDecoder(parse_float=Decimal, parse_constant=_constant, strict=False)
    at, line = 0, 1
    while start := re.compile(r"[^\s\ufeff\x1a]").search(text, at):
        line += text.count("\n", at, start.start())
        try:
            document, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise BadInput(path, f"not valid JSON: {error.msg}", f"line {error.lineno}, column {error.colno}") from None
        except (RecursionError, ValueError):
            raise BadInput(path, "nested too deeply, or has a number that is too long", f"line {line}") from None
        documents.append((line, document))
        line += text.count("\n", start.start(), at)
    if not documents:
        raise BadInput(path, "the file is empty")
    return documents


def _constant(name: str) -> Decimal | None:
    return None if name == "NaN" else Decimal(name)


def _objects(path: Path, rows: list[tuple[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    for place, row in rows:
        if not isinstance(row, dict):
            raise BadInput(path, f"a discrepancy is an object with a `type` and a `key`, not {row!r:.40}", place)
    return rows


def _from_table(path: Path, is_heading: Callable[[str], bool]) -> Records:
    def score(row: list[str]) -> tuple[int, int]:
        return sum(map(is_heading, set(row))), len({cell.strip() for cell in row} - {""})

    side = Side(name="", keys=(), fields=(), money=(), time=None, map=(), where=())
    try:
        source = open_source(path, side, lambda rows: max(map(score, rows), default=(0, 0)))
        rows = list(source.rows())
    except BadInput as error:
        # The reader's advice is about flags that only `indoubt reconcile` has.
        cause = re.sub(r"(; name the encoding)? with ---\w+", "; or save the rows alone as UTF-8 CSV", error.args[1])
        raise BadInput(path, cause, error.args[2]) from None
    top = max(range(min(len(rows), OPENING)), key=lambda index: score(rows[index]))
    header = _header(path, rows[top], f"row {top + 1}")
    records = Records([])
    for number, row in enumerate(rows, 0 if source.keyed else 1):
        cells = [cell.strip() for cell in row]
        if not any(cells) or row == rows[top]:
            continue
        if reason := "above the header" if number <= top and not source.keyed else _not_data(cells, len(header)):
            records.notes.append(f"{path.name}: row {number} is set aside: {reason}")
        elif any(cells[len(header) :]):
            cause = f"{len(cells)} cells where the header has {len(header)}; is a separator inside a value not quoted?"
            raise BadInput(path, cause, f"row {number}")
        else:
            named = zip(header, cells + [""] * len(header), strict=False)
            records.rows.append((f"row {number}", {name: cell for name, cell in named if name}))
    return records


def _header(path: Path, row: list[str], place: str) -> list[str]:
    header = [cell.strip().lstrip("\ufeff") for cell in row]
    if twice := next((name for at, name in enumerate(header) if name and name in header[:at]), None):
        raise BadInput(path, f"two columns are named {twice!r}; rename one", place)
    return header


def _not_data(cells: list[str], width: int) -> str | None:
    filled = [cell for cell in cells if cell]
    if not any(map(str.isalnum, "".join(filled))):
        return "it has no letter or digit"
    if re.fullmatch(r"(grand |sub-?)?totals?:?|sum:?", filled[0], re.IGNORECASE):
        return "a total"
    is_prose = filled[0].startswith("# ") or (len(filled) == 1 and " " in filled[0])
    return "a remark" if is_prose and len(cells) < width else None
