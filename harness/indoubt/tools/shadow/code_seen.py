"""The names and constants in those of the user's functions that ran, and what the job wrote."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, EnumType
from types import CodeType, FrameType
from typing import Any

from indoubt.core.history import CallRecord, History
from indoubt.core.places import is_users
from indoubt.replay.documents import text_of

_DEEPEST = 3  # as in `settings.ROUTING = {"tags": ["zapier"]}`
_MOST_ITEMS = 1_000


class CodeSeen:
    def __init__(self) -> None:
        self.written = ""
        self._functions: dict[CodeType, dict[str, Any]] = {}  # with their globals

    @contextmanager
    def watching(self, history: History) -> Iterator[None]:
        usual, usual_for_threads = sys.gettrace(), threading.gettrace()
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(usual)
            threading.settrace(usual_for_threads)
        writes = (call for call in history.of(CallRecord) if call.writes and call.service != "llm")
        self.written = " ".join(text_of(call.request) for call in writes)

    def _on_call(self, frame: FrameType, event: str, arg: object) -> None:
        if is_users(frame.f_code.co_filename):
            self._functions.setdefault(frame.f_code, frame.f_globals)

    @property
    def names(self) -> set[str]:
        """By which the code may ask for a field: as a key, an attribute or a parameter."""
        return {*self.constants(), *(name for code in self._functions for name in code.co_names + code.co_varnames)}

    def constants(self) -> list[str]:
        found: list[str] = []
        for code, module in self._functions.items():
            for value in (*code.co_consts, *map(module.get, code.co_names)):
                found += _constants_in(value, code.co_names, _DEEPEST)
        return list(dict.fromkeys(found))


def _constants_in(value: Any, attributes: tuple[str, ...], depth: int) -> Iterator[str]:
    """By type, since `isinstance` would wake a lazy object."""
    if type(value) in (str, int):
        yield str(value)
    elif issubclass(type(value), Enum):
        yield str(value.value)
    elif depth:
        for part in _parts_of(value, attributes)[:_MOST_ITEMS]:
            yield from _constants_in(part, attributes, depth - 1)


def _parts_of(value: Any, attributes: tuple[str, ...]) -> list[Any]:
    if issubclass(type(value), dict):
        return [*value, *value.values()]
    if issubclass(type(value), set | frozenset):
        return sorted(value, key=repr)
    if issubclass(type(value), list | tuple | EnumType):
        return list(value)
    try:
        members: Mapping[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return []
    return [members[name] for name in attributes if name in members]
