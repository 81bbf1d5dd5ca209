"""What jobs register by writing to a library's globals, as in `litellm.callbacks.append(audit)` or a monkey patch.

Only the globals that the application's functions write to are watched. The rest are the library's own affair.
"""

import functools
import random
import re
import sys
from collections.abc import Callable, Container, Iterator
from types import ModuleType
from typing import Any, NamedTuple

from indoubt.process.memory import owners, shapes
from indoubt.process.memory.journal import Change
from indoubt.process.memory.nodes import is_atom
from indoubt.process.memory.shapes import Namespace, Shape
from indoubt.process.memory.writing import MUTATORS

_ASSIGNS = r" *[-+|]?=(?!=)"
_WRITES_INSIDE = rf"(?:\[[^\]\n]*\])*\.(?:{'|'.join(MUTATORS)})\(|\[.*\]{_ASSIGNS}"
_WRITE = re.compile(rf"(?<![\w.])(?!self\b)([A-Za-z_]\w*+(?:\.\w++)*)(?:({_WRITES_INSIDE})|{_ASSIGNS})")
_SETATTR = re.compile(r"(?<![\w.])setattr\(([\w.]+),\s*[\"'](\w+)")
_SHARED = (dict, list, set, random.Random)


class _Place(NamedTuple):
    name: str
    subject: Any
    shape: Shape


class _Write(NamedTuple):
    module: dict[str, Any]
    names: tuple[str, ...]  # of a dotted path


class _OneName(Namespace):
    def __init__(self, name: str) -> None:
        self._name = name

    def read(self, subject: Any) -> dict[str, Any]:
        return {self._name: names[self._name]} if self._name in (names := _names_of(subject)) else {}

    def put(self, subject: Any, name: str, value: Any) -> None:
        setattr(subject, name, value)

    def remove(self, subject: Any, name: str) -> None:
        delattr(subject, name)


class LibraryGlobals:
    def __init__(self) -> None:
        self._seen: list[tuple[_Place, Any]] = []
        self.changes: list[tuple[str, Change]] = []  # each with the global's name

    def count(self, counts: bool) -> None:
        """Says whether changes are the jobs' from now on. A plain setting alone stays: made twice, it does no harm."""
        found = [(at.name, Change(at.subject, at.shape, state, at.shape.read(at.subject))) for at, state in self._seen]
        changes = [(name, each) for name, each in found if not each.shape.same(each.before, each.after)]
        if not all(is_atom(part) for _, each in changes for part in each.added()):
            self.changes += changes
        places = [place for each in _writes(len(sys.modules)) for place in _places_at(each)] if counts else []
        self._seen = [(each, each.shape.read(each.subject)) for each in places]

    def undo(self, *, but: Container[str] = ()) -> Callable[[], object]:
        """Returns what makes the changes again."""
        self.count(bool(self._seen))
        done = [change.undo() for name, change in reversed(self.changes) if name not in but]
        self.changes = [(name, change) for name, change in self.changes if name in but]
        self._seen = [(each, each.shape.read(each.subject)) for each, _ in self._seen]
        return lambda: [each.undo() for each in reversed(done)]


@functools.lru_cache(maxsize=1)
def of_libraries(module_count: int) -> dict[int, Any]:
    """After `from sys import path`, the list is still not the application's."""
    theirs = (each for each in owners.module_namespaces() if not owners.is_application_namespace(each))
    values = (value for namespace in theirs for value in list(namespace.values()))
    return {id(value): value for value in values if type(value) in _SHARED}


@functools.lru_cache(maxsize=1)
def _writes(module_count: int) -> list[_Write]:
    modules = [each for each in list(sys.modules.values()) if issubclass(type(each), ModuleType)]
    writes = (write for each in modules for write in _writes_in(each))
    return list({(id(root), each.names): each for each in writes if (root := _root_of(each)) is not None}.values())


@functools.lru_cache(maxsize=50_000)
def _writes_in(module: ModuleType) -> list[_Write]:
    if not owners.is_application_namespace(namespace := owners.attributes_of(module)):
        return []
    writes = (_Write(namespace, names) for names in _paths_in(namespace["__file__"]))
    return [each for each in writes if _is_librarys(namespace.get(each.names[0])) or _is_imported_later(each)]


def _is_imported_later(write: _Write) -> bool:
    return write.names[0] not in write.module and f"import {write.names[0]}" in owners.function_bodies_in(
        write.module["__file__"]
    )


@functools.cache
def _paths_in(file: str) -> set[tuple[str, ...]]:
    bodies = owners.function_bodies_in(file)
    paths = [path for path, is_inside in _WRITE.findall(bodies) if is_inside or "." in path]
    return {tuple(path.split(".")) for path in (*paths, *map(".".join, _SETATTR.findall(bodies)))}


def _root_of(write: _Write) -> Any:
    if (name := write.names[0]) in write.module:
        return write.module[name]
    return module if _is_librarys(module := sys.modules.get(name)) else None


def _is_librarys(root: Any) -> bool:
    if issubclass(type(root), ModuleType):
        return owners.is_library(root)
    if issubclass(type(root), type):
        return not owners.is_application_class(root)
    return type(root) in _SHARED and id(root) in of_libraries(len(sys.modules))


def _places_at(write: _Write) -> Iterator[_Place]:
    name, holder, value = write.names[0], None, _root_of(write)
    for name in write.names[1:]:
        holder, value = value, _names_of(value).get(name)
    if issubclass(type(holder), type | ModuleType):
        yield _Place(name, holder, _OneName(name))
    if value is not sys.modules and issubclass(type(value), dict | list | set):
        lists = [each for each in dict.values(value) if type(each) is list] if issubclass(type(value), dict) else []
        yield from (_Place(name, each, shapes.contents_of(type(each))[0]) for each in (value, *lists))


def _names_of(subject: Any) -> Any:
    return vars(subject) if issubclass(type(subject), type) else owners.attributes_of(subject)
