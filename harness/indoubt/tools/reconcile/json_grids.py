"""Records that JSON holds otherwise than in a list of objects: as lists of cells, or as the members of an object."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from indoubt.formats.values import Place

_NAMES = ("name", "label", "title")


def grid_records(rows: Any, beside: dict[str, Any]) -> list[dict[str, Any]] | None:
    """None if `rows` is no list of lists. The names are in a list `beside` it, or else in its first row."""
    if not (isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows)):
        return None
    width = max(map(len, rows))
    header = next((names for each in _values_in(beside) if len(names := _names(each)) == width), None)
    if header is None:
        header, rows = _names(rows[0]), rows[1:]
    if not header:
        return None
    names = distinct([*header, *[""] * (width - len(header))])
    return [dict(zip_longest(names, row)) for row in rows]


def _values_in(members: dict[str, Any]) -> list[Any]:
    """And those one level down, where an API describes its result."""
    return [
        *members.values(),
        *(each for value in members.values() if isinstance(value, dict) for each in value.values()),
    ]


def records_by_id(members: dict[str, Any], place: Place = ()) -> Iterator[tuple[Place, list[dict[str, Any]]]]:
    """Each object whose members may be the records, as Firebase keeps them. A member's name is its `_key`."""
    objects = {name: each for name, each in members.items() if isinstance(each, dict)}
    if objects and len(objects) == len(members):
        yield (*place, "*"), [{"_key": name} | record for name, record in objects.items()]
    for name, each in objects.items():
        yield from records_by_id(each, (*place, name))


def _names(columns: Any) -> list[str]:
    if not isinstance(columns, list):
        return []
    named = [next((c[key] for key in _NAMES if key in c), None) if isinstance(c, dict) else c for c in columns]
    return [str(name) for name in named] if all(isinstance(name, str) for name in named) else []


def distinct(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = cell.strip().lstrip("\ufeff")
        names.append(name if name and name not in names else f"{name} (column {position})".strip())
    return names
