"""What jobs and lifespans register with a library, such as a log handler, a metric or a signal's receiver.

The application does that once, and notes in its memory that it has. When the note goes, so must the registration, or
the second one is refused or takes effect twice.
"""

import asyncio
import os
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, replace
from functools import partial
from types import FrameType
from typing import Any

from indoubt.process.memory import owners
from indoubt.process.memory.journal import Change
from indoubt.runtime import stacks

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

    def add(self, registry: Any, callers: list[FrameType], changes: list[Change]) -> None:
        """`callers` are the application's frames, from the innermost."""
        makers = list(map(stacks.self_at, callers))
        codes = [frame.f_code for frame in callers]
        names = {name for code in codes for name in (code.co_name, *code.co_names)}
        names.update(CLOSURE for code in codes if code.co_freevars)
        self.made += [Registration(registry, changes, makers, names)] if changes else []

    def undo(self, is_remembered: Callable[[Registration], bool] = lambda each: False) -> Callable[[], object]:
        """Returns what makes them again."""
        undone = [each for each in self.made if not is_remembered(each)]
        self.made = [each for each in self.made if each not in undone]
        return partial(_undo, _undo(undone))


# By the calls that led to them, and then by the lifespan's task and its process. A search starts the same one anew.
_of_lifespans: dict[object, dict[tuple[asyncio.Task[Any], int], Registrations]] = {}


def of_lifespan(callers: list[FrameType], task: asyncio.Task[Any]) -> Registrations:
    """They replace what the same calls registered in a lifespan that has ended, which may have had no flag."""
    made = _of_lifespans.setdefault(tuple((frame.f_code, frame.f_lasti) for frame in callers), {})
    for ended in [(each, pid) for each, pid in made if each.done() or pid != os.getpid()]:
        made.pop(ended).undo()
    return made.setdefault((task, os.getpid()), Registrations())


def _undo(registrations: list[Registration]) -> list[Registration]:
    """The latest first. Returns what it did, which can be undone in turn."""
    done = []
    for each in reversed(registrations):
        done.append(replace(each, changes=[change.undo() for change in each.changes]))
        # It has been filled since, from what was registered.
        for name, value in owners.attributes_of(each.registry).items():
            if name.endswith("_cache") and isinstance(value, MutableMapping):
                value.clear()
    return done
