"""What jobs change in the process itself: its environment, its working directory and libraries' context variables."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any

from indoubt.process.memory import cpython
from indoubt.process.memory.insides import are_values
from indoubt.process.memory.library_globals import LibraryGlobals

_State = dict[Any, Any]  # the variables, as `os.environ` encodes them, the directory, and the context's variables
_Changes = dict[Any, tuple[Any, Any]]  # each with its old value and its new one, or None where it is unset
_DIRECTORY = None
_ENVIRON: Any = os.environ


class Ambient:
    def __init__(self, is_applications: Callable[[ContextVar[Any]], bool]) -> None:
        self._is_applications = is_applications
        self._changes: _Changes = {}
        self._last_seen: _State | None = None  # while changes count
        self.globals = LibraryGlobals()

    @property
    def counts(self) -> bool:
        return self._last_seen is not None

    def count(self, counts: bool) -> bool:
        """Says whether changes are the jobs' from now on. Returns whether they were until now."""
        before = self._last_seen
        if before is None and not counts:
            return False
        now = _read()
        if before is not None and before != now:
            for name in before.keys() | now.keys():
                if before.get(name) != now.get(name):
                    self._changes[name] = self._changes.get(name, (before.get(name),))[0], now.get(name)
        self._last_seen = now if counts else None
        self.globals.count(counts)
        return before is not None

    @contextmanager
    def overlooking(self) -> Iterator[None]:
        """For an import, which will not happen again."""
        counted = self.count(False)
        try:
            yield
        finally:
            self.count(counted)

    def changed(self) -> list[str]:
        return list(map(_name_of, self._to_undo()))

    def _to_undo(self) -> _Changes:
        self.count(self.counts)
        changes = ((name, pair) for name, pair in self._changes.items() if pair[0] != pair[1])
        return {name: pair for name, pair in changes if type(name) is not ContextVar or self._holds_data(name, pair)}

    def _holds_data(self, variable: ContextVar[Any], pair: tuple[Any, Any]) -> bool:
        """Such as a request's id that a logging library keeps. A library's handle is left alone, as it is elsewhere."""
        values = [held[1] for held in pair if held and held[1] is not ...]  # structlog's mark for no value
        return not (variable.name.startswith("indoubt") or self._is_applications(variable)) and are_values(values)

    def undo(self) -> Callable[[], None]:
        """Returns what makes the changes again."""
        changes, self._changes = self._to_undo(), {}
        if changes:
            with self.overlooking():
                _make({name: (new, old) for name, (old, new) in changes.items()})
        return partial(_make, changes)


def _read() -> _State:
    """From the dict behind `os.environ`, since decoding every variable would cost more than a whole restore."""
    state: _State = _ENVIRON._data.copy()
    for variable, value in copy_context().items():
        state[variable] = id(value), value  # so that a comparison never asks the value
    try:
        state[_DIRECTORY] = os.getcwd()
    except OSError:
        return state
    return state


def _name_of(name: Any) -> str:
    if type(name) is ContextVar:
        return f"the context variable {name.name}"
    return "the working directory" if name is _DIRECTORY else f"${os.fsdecode(name)}"


def _make(changes: _Changes) -> None:
    now = _read()
    for name, (old, new) in changes.items():
        if now.get(name) != old:  # the test has set it since
            continue
        if name is _DIRECTORY:
            with suppress(OSError, TypeError):  # it has been removed
                os.chdir(new)
        elif type(name) is ContextVar:
            name.set(new[1]) if new else cpython.unset(name)
        elif new is None:
            os.environ.pop(os.fsdecode(name), None)
        else:
            os.environ[os.fsdecode(name)] = os.fsdecode(new)
