"""Snapshots of the user's values that later changes cannot reach, and that cross a pipe."""

import dataclasses
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from io import IOBase
from types import ModuleType
from typing import Any
from uuid import UUID

_ATOMS: tuple[Any, ...] = (str, int, float, bool, bytes, type(None))
_MOST_DEPTH = 30
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)")  # it differs from run to run


def plain(value: Any, inside: tuple[int, ...] = ()) -> Any:
    """Dicts, lists and simple values. Rows, dataclasses and models become dicts. `inside` has its holders' ids."""
    if type(value) in _ATOMS:
        return value
    if len(inside) > _MOST_DEPTH or id(value) in inside:
        return "..."
    inside = (*inside, id(value))
    if (fields := _fields_of_double(value)) is not None:  # first, since a mock passes for whatever its spec is
        return plain(fields, inside)
    if isinstance(value, Enum):
        return plain(value.value, inside)
    if isinstance(value, Decimal | date | time | timedelta | UUID):
        return value
    if atom := next((each for each in _ATOMS if isinstance(value, each)), None):
        return atom(value)
    if isinstance(value, type | ModuleType | IOBase):
        return _text(value)
    if (items := _items(value)) is not None:
        return {key if type(key) in _ATOMS else str(key): plain(item, inside) for key, item in items}
    if isinstance(value, set | frozenset):
        return sorted((plain(item, inside) for item in value), key=repr)
    if isinstance(value, Iterable):
        return [plain(item, inside) for item in value]
    return _text(value)


def _text(value: Any) -> str:
    return _ADDRESS.sub("", str(value))


def _fields_of_double(value: Any) -> dict[str, Any] | None:
    """For a mock, or a call on one."""
    if (mock := sys.modules.get("unittest.mock")) is None:
        return None
    if issubclass(type(value), mock.NonCallableMock):
        return {name: each for name, each in _attributes(value) if name != "method_calls"}
    if type(value) is type(mock.call):
        *method, args, kwargs = value
        return {name: each for name, each in (("method", "".join(method)), ("args", args)) if each} | dict(kwargs)
    return None


def _items(value: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, list | set | frozenset) or type(value) is tuple:
        return None
    if dataclasses.is_dataclass(value):
        return [(each.name, getattr(value, each.name)) for each in dataclasses.fields(value)]
    owner = value if _admits_what_it_lacks(value) else type(value)
    for method in ("_asdict", "model_dump", "to_dict"):
        if callable(getattr(owner, method, None)):
            return dict(getattr(value, method)()).items()
    if callable(getattr(owner, "keys", None)) and hasattr(type(value), "__getitem__"):
        return [(key, value[key]) for key in value.keys()]  # noqa: SIM118 - an sqlite3.Row iterates over its values
    if isinstance(value, BaseException | Iterable):
        return None
    return _attributes(value) or None


def _admits_what_it_lacks(value: Any) -> bool:
    """A `__getattr__` may answer to every name, or raise an error of its own."""
    try:
        value.no_such_attribute  # noqa: B018
    except Exception as error:
        return isinstance(error, AttributeError)
    return False


def _attributes(value: Any) -> list[tuple[str, Any]]:
    """The public ones that it holds. Slots are read unless it has a text of its own, as an id's wrapper does."""
    kinds = type(value).__mro__[:-1]
    kinds = () if any("__str__" in vars(kind) for kind in kinds) else kinds
    slots = (each for kind in kinds for each in vars(kind).get("__slots__", ()))
    found = {}
    for name in ("__dict__", *slots):
        with suppress(AttributeError):
            found[name] = object.__getattribute__(value, name)
    found = found.pop("__dict__", {}) | found
    return [(name, each) for name, each in found.items() if not name.startswith("_")]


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
