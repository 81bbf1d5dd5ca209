"""What jobs and lifespans register with a library, such as a log handler, a metric or a signal's receiver.

The application does that once, and notes in its memory that it has. When the note goes, so must the registration, or
the second one is refused or takes effect twice.
"""

import asyncio
import os
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any

from indoubt.process.memory import owners
from indoubt.process.memory.journal import Change, Journal

CLOSURE = "<closure>"  # for any of its variables, since a cell does not know its name


@dataclass(frozen=True, slots=True, eq=False)
class Registration:
    registry: Any
    changes: list[Change]
    makers: list[Any]  # the objects whose methods made it, any of which may hold the note
    names: set[str]  # that the code which made it uses, one of which may be the note's


class Registrations:
    def __init__(self) -> None:
        self.made: list[Registration] = []

    def noting(self, registry: Any, callers: list[FrameType]) -> AbstractContextManager[None]:
        """`callers` are the application's frames, from the innermost."""
        return _noting(registry, callers, self.made)

    def undo(self, is_remembered: Callable[[Registration], bool]) -> Callable[[], None]:
        """Returns what makes them again."""
        undone = [each for each in self.made if not is_remembered(each)]
        self.made = [each for each in self.made if each not in undone]
        _move(undone[::-1], Change.undo)
        return partial(_move, undone, Change.redo)


# By the calls that led to them, and then by the lifespan's task and its process. A search starts the same one anew.
_of_lifespans: dict[object, dict[tuple[asyncio.Task[Any], int], list[Registration]]] = {}


def noting_in_lifespan(
    registry: Any, callers: list[FrameType], task: asyncio.Task[Any]
) -> AbstractContextManager[None]:
    """It takes the place of what the same calls registered in a lifespan that has ended, which may have had no flag."""
    made = _of_lifespans.setdefault(tuple((frame.f_code, frame.f_lasti) for frame in callers), {})
    for ended in [(each, pid) for each, pid in made if each.done() or pid != os.getpid()]:
        _move(made.pop(ended)[::-1], Change.undo)
    return _noting(registry, callers, made.setdefault((task, os.getpid()), []))


@contextmanager
def _noting(registry: Any, callers: list[FrameType], made: list[Registration]) -> Iterator[None]:
    journal = Journal()
    with journal.kept():
        yield
    if callers and type(registry).__name__ in callers[0].f_code.co_names:
        return  # it was made here, so the next set-up makes another. A library may keep this one, as OpenTelemetry does
    makers = [frame.f_locals.get("self") for frame in callers if frame.f_code.co_varnames[:1] == ("self",)]
    codes = [frame.f_code for frame in callers]
    names = {
        name for code in codes for name in (code.co_name, *code.co_names, *(CLOSURE for _ in code.co_freevars[:1]))
    }
    if changes := journal.changes():
        made.append(Registration(registry, changes, makers, names))


def _move(registrations: list[Registration], move: Callable[[Change], None]) -> None:
    for each in registrations:
        for change in each.changes:
            move(change)
        # It has been filled since, from what was registered.
        for name, value in owners.attributes_of(each.registry).items():
            if name.endswith("_cache") and isinstance(value, MutableMapping):
                value.clear()
