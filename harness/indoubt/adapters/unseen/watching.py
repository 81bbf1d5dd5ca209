"""What the detectors share. They only look: no call is changed."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from indoubt.adapters import methods
from indoubt.runtime import stacks
from indoubt.runtime.patching import Patch, Wrap

POINT_REMEDY = "No crash or race was tried at those calls. Mark the functions that make them with world.point."


@dataclass
class Watcher:
    is_in_job: Callable[[], bool]
    progress: Callable[[], int]  # it grows whenever the job reaches the world
    doubles: dict[int, tuple[Any, str]] = field(default_factory=dict)  # by id: a mock, and what it stands in for
    undo: ExitStack = field(default_factory=ExitStack)  # it unwinds when the watching ends


watchers: list[Watcher] = []  # the open world's
Around = Callable[[Watcher, tuple[Any, ...], dict[str, Any]], AbstractContextManager[None] | None]


def watched(function: Callable[..., Any], around: Around) -> Callable[..., Any]:
    def block(args: tuple[Any, ...], kwargs: dict[str, Any]) -> AbstractContextManager[None]:
        return (around(watchers[-1], args, kwargs) if watchers else None) or nullcontext()

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with block(args, kwargs):
            return await function(*args, **kwargs)

    @functools.wraps(function)
    def called(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with block(args, kwargs):
            return function(*args, **kwargs)

    return awaited if inspect.iscoroutinefunction(function) else called


def watch(library: ModuleType, paths: str, around: Around) -> list[Patch]:
    """`paths` are such as "Client.get Client.set". One that this version of the library lacks is passed over."""
    patches: list[Patch] = []
    for path in paths.split():
        holder, _, name = path.rpartition(".")
        owner = getattr(library, holder, None) if holder else library
        if inspect.isroutine(getattr(owner, name, None)):
            patches.append(Wrap(owner, name, functools.partial(watched, around=around)))
    return patches


def is_inside_a_point() -> bool:
    return any(frame.f_globals is vars(methods) for frame in stacks.stack(sys._getframe()))
