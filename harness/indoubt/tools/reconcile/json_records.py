"""The records of a JSON export, each flattened to names and text."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from indoubt.audit.files import entries_in
from indoubt.audit.jsonstream import DECODER
from indoubt.core.errors import BadInput
from indoubt.formats.limits import MIB, Malformed
from indoubt.formats.pasted import read_json, unfenced
from indoubt.formats.text import decode, open_text
from indoubt.formats.values import Place
from indoubt.tools.reconcile.json_grids import grid_records, records_by_id
from indoubt.tools.reconcile.unpacking import Open

Records = Callable[[], Iterator[dict[str, str]]]
Hits = Callable[[list[str]], int]

_NEXT = re.compile(r"\S")
_BSON_TYPE = re.compile(r"\$(?:oid|date|uuid|number[A-Z]\w+)")  # as MongoDB exports a typed value
# A larger file is streamed, so it must be JSON Lines or have its list at its top.
_LARGEST_REPLIES = 4 * MIB


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else format(Decimal(repr(value)), "f")
    if isinstance(value, datetime | date | time):
        return str(value)
    return value.hex() if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False, default=str)


def json_records(path: Path, open_bytes: Open, hits: Hits) -> tuple[Records, str | None]:
    """With a note, if there was a choice. `hits` counts the wanted columns among some names."""

    def streamed() -> Iterator[Mapping[str, Any]]:
        with open_text(open_bytes()) as file:
            for number, entry in enumerate(entries_in(path, file), 1):
                if entry.record is None:
                    raise BadInput(path, entry.damage, entry.place or f"record {number}")
                yield entry.record

    with open_bytes() as file:
        data = file.read(_LARGEST_REPLIES + 1)
    listed, note = _in_replies(unfenced(decode(data)), hits) if len(data) <= _LARGEST_REPLIES else ([], None)
    return (lambda: (dict(_flat(record.items())) for record in listed or streamed())), note


def _in_replies(text: str, hits: Hits) -> tuple[list[Any], str | None]:
    """The records of an API's replies, saved one after another. Nothing for a file that streaming reads or refuses."""
    try:
        if text.lstrip().startswith("["):
            is_grid = re.match(r"\s*\[\s*\[", text)
            return (_records_in(read_json(DECODER.decode, text), {}) or []) if is_grid else [], None
        first = read_json(lambda plain: next(_objects(plain)), text)
        lists_in = _lists_in if _has_columns(first, hits) else records_by_id
        lists = dict(lists_in(first))
        place = _best_place(first, lists, hits)
        if not place and re.match(r"\s*\{.*\}\s*\n\s*\{", text):
            return [], None  # JSON Lines
        replies = read_json(lambda plain: list(_objects(plain)), text)
    except (ValueError, RecursionError, StopIteration):
        return [], None
    if not place:
        return replies if len(replies) > 1 else [], None
    pages = [dict(lists_in(reply)).get(place) for reply in replies]
    if None in pages:
        raise Malformed(f"has no list {'.'.join(place)!r}, as the first has", f"document {pages.index(None) + 1}")
    note = (
        f"has {filled} lists; {'.'.join(place)!r} is read" if (filled := sum(map(bool, lists.values()))) > 1 else None
    )
    return [record for page in pages for record in page or ()], note


def _objects(text: str) -> Iterator[dict[str, Any]]:
    end = 0
    while start := _NEXT.search(text, end):
        value, end = DECODER.raw_decode(text, start.start())
        if not isinstance(value, dict):
            raise ValueError("not an object")
        yield value


def _has_columns(reply: dict[str, Any], hits: Hits) -> bool:
    """Or has a list, which may be an empty page, or be where a column's name is mistyped."""
    return any(True for _ in _lists_in(reply)) or bool(hits([name for name, _ in _flat(reply.items())]))


def _best_place(reply: dict[str, Any], lists: dict[Place, list[Any]], hits: Hits) -> Place:
    """The empty place stands for the reply itself: a lone charge is the record, whatever refunds it lists."""
    samples = {(): reply} | {place: each[0] for place, each in lists.items() if each}
    return max(samples, key=lambda place: (hits([name for name, _ in _flat(samples[place].items())]), -len(place)))


def _lists_in(members: dict[str, Any], place: Place = ()) -> Iterator[tuple[Place, list[Any]]]:
    for name, value in members.items():
        if isinstance(value, dict):
            yield from _lists_in(value, (*place, name))
        elif (records := _records_in(value, members)) is not None:
            yield (*place, name), records


def _records_in(value: Any, beside: dict[str, Any]) -> list[Any] | None:
    if not isinstance(value, list):
        return None
    if all(isinstance(item, dict) for item in value):
        return value
    # `jq -s` makes a list of the pages.
    if all(isinstance(page, list) and all(isinstance(item, dict) for item in page) for page in value):
        return [item for page in value for item in page]
    return grid_records(value, beside)


def _flat(items: Iterable[tuple[str, Any]], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in items:
        if isinstance(value, dict) and len(value) == 1 and _BSON_TYPE.fullmatch(tag := next(iter(value))):
            yield from _flat([(name, value[tag])], prefix)
        elif isinstance(value, dict):
            yield from _flat(value.items(), f"{prefix}{name}.")
        else:
            # JSON can spell half a surrogate pair, which is not text.
            yield prefix + name, as_text(value).encode("utf-8", "replace").decode()
