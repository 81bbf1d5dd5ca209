"""What is alive in the process, leaving aside some threads and all that only they hold."""

import atexit
import contextvars
import gc
import sys
import threading
from collections.abc import Collection, Iterable
from itertools import count
from types import FunctionType, ModuleType
from typing import Any

from indoubt.runtime import stacks
from indoubt.runtime.scheduler import local

CODE = (type, ModuleType, FunctionType)
_EXIT_HANDLER_STEPS = 12
_MOST_NEAR = 2_000
_threadless: set[int] = set()  # the ids of exit handlers that hold no thread


def alive(*, without: Collection[threading.Thread], avoiding: Iterable[object]) -> set[int]:
    """Their ids. Exit handlers hold nothing, since a process that is killed never runs them."""
    others, tops = [each for each in threading.enumerate() if each not in without], stacks.current_frames()
    frames = [each for thread in others for each in stacks.stack(tops.get(thread.ident))]
    held = [list(each.f_locals.values()) for each in frames if each.f_globals.get("__package__") != __package__]
    level: list[Any] = [sys.modules, contextvars.copy_context(), others, held]
    seen = set(map(id, [*_registers_of_threads(), *avoiding]))
    while level:
        fresh = {key: each for each in level if (key := id(each)) not in seen}
        seen.update(fresh)
        level = list(filter(gc.is_tracked, gc.get_referents(*fresh.values())))
    return seen


def _registers_of_threads() -> list[Any]:
    """These know of a thread whether or not it is needed, so the walk must not enter them."""
    ours = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(f"{__package__}.")]
    private = [value for each in ours for name, value in each.items() if name[:1] == "_" and name[:2] != "__"]
    return [vars(threading)["_active"], local, *private]


def near(holders: Iterable[Any], steps: int) -> dict[int, Any]:
    """By id, these and what they lead to, though not through classes or globals. An object's dict may be a step."""
    found: dict[int, Any] = {}
    level = list(holders)
    for step in count():
        fresh = {id(each): each for each in level if gc.is_tracked(each) and id(each) not in found}
        found |= fresh
        if step == steps or not fresh or len(found) > _MOST_NEAR:
            break
        level = gc.get_referents(*(each for each in fresh.values() if not issubclass(type(each), CODE)))
        level += [each.__closure__ for each in fresh.values() if type(each) is FunctionType]
    return found


def drop_exit_handlers(dead: Collection[object]) -> None:
    """Those that hold one of these objects, and would keep it for good."""
    if dead:
        atexit.unregister(_LeadsTo(set(map(id, dead))))


class _LeadsTo:
    """Equal to each exit handler that holds one of these objects. `atexit` has no other way to show its handlers."""

    def __init__(self, ids: set[int]) -> None:
        self._ids = ids

    def __call__(self) -> None: ...

    def __eq__(self, handler: object) -> bool:
        held = {} if id(handler) in _threadless else near([handler], _EXIT_HANDLER_STEPS)
        if not any(issubclass(type(each), threading.Thread) for each in held.values()):
            _threadless.add(id(handler))
        return not self._ids.isdisjoint(held)
