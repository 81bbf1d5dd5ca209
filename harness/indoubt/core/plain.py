"""Snapshots of the user's values that later changes cannot reach, and that cross a pipe."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

_ATOMS: tuple[Any, ...] = (str, int, float, bool, bytes, type(None))
_MOST_DEPTH = 30


def plain(value: Any, depth: int = 0) -> Any:
    """Dicts, lists and simple values. Rows, dataclasses and models become dicts."""
    if type(value) in _ATOMS:
        return value
    if isinstance(value, Enum):
        return plain(value.value, depth)
    if isinstance(value, Decimal | date | time | timedelta | UUID):
        return value
    if atom := next((each for each in _ATOMS if isinstance(value, each)), None):
        return atom(value)
    if depth >= _MOST_DEPTH:
        return "..."
    if (items := _items(value)) is not None:
        return {key if type(key) in _ATOMS else str(key): plain(item, depth + 1) for key, item in items}
    if isinstance(value, set | frozenset):
        return sorted((plain(item, depth + 1) for item in value), key=repr)
    if isinstance(value, Iterable):
        return [plain(item, depth + 1) for item in value]
    return str(value)


def _items(value: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, list | set | frozenset) or type(value) is tuple:
        return None
    if dataclasses.is_dataclass(value):
        return [(each.name, getattr(value, each.name)) for each in dataclasses.fields(value)]
    for method in ("_asdict", "model_dump", "to_dict"):
        if callable(getattr(value, method, None)):
            return dict(getattr(value, method)()).items()
    if callable(getattr(value, "keys", None)):
        return [(key, value[key]) for key in value.keys()]  # noqa: SIM118 - an sqlite3.Row iterates over its values
    if isinstance(value, BaseException | Iterable):
        return None
    return [(key, item) for key, item in getattr(value, "__dict__", {}).items() if not key.startswith("_")] or None


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every simple value inside, with the name that it is nearest under."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, name)
    elif value is not None:
        yield name, value


def dig(fields: Any, path: str) -> Any:
    if isinstance(fields, Mapping) and path in fields:
        return fields[path]
    for name in path.split("."):
        fields = fields.get(name) if isinstance(fields, Mapping) else None
    return fields
