"""Reading where threads and tasks are, and whose code that is."""

import asyncio
import dis
import gc
import sys
import threading
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from indoubt.core.places import is_users

_RUN_FOREVER = asyncio.BaseEventLoop.run_forever.__code__


def current_frames() -> dict[int | None, FrameType]:
    """The innermost frame of each thread, by its id."""
    # CPython 3.11 can deadlock if the collector runs inside this call.
    threshold = gc.get_threshold()
    gc.set_threshold(0)
    try:
        frames: dict[Any, FrameType] = sys._current_frames()
        return frames
    finally:
        gc.set_threshold(*threshold)


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    """From the innermost call outwards."""
    while frame:
        yield frame
        frame = frame.f_back


def task_stack(task: "asyncio.Task[Any]") -> list[FrameType]:
    """From the innermost `await` outwards."""
    frames = []
    awaited: object = task.get_coro()
    while frame := getattr(awaited, "cr_frame", None):
        frames.append(frame)
        awaited = getattr(awaited, "cr_await", None)
    return frames[::-1]


def users(frames: Iterable[FrameType]) -> list[FrameType]:
    return [frame for frame in frames if is_users(frame.f_code.co_filename)]


def place(frames: Iterable[FrameType]) -> str | None:
    """The innermost line of the user's."""
    return next((f"{frame.f_code.co_filename}:{frame.f_lineno}" for frame in users(frames)), None)


def places_of(threads: Iterable[threading.Thread]) -> Hashable:
    """Where in the user's code these threads are, and the tasks of the loops that they turn."""
    tops = current_frames()
    frames = [frame for thread in threads for frame in stack(tops.get(thread.ident))]
    loops = [frame.f_locals["self"] for frame in frames if frame.f_code.co_name == "_run_once"]
    frames += [frame for loop in loops for task in asyncio.all_tasks(loop) for frame in task_stack(task)]
    return frozenset((frame.f_code, frame.f_lasti) for frame in users(frames))


@lru_cache(maxsize=256)
def operations(code: CodeType) -> frozenset[str]:
    return frozenset(each.opname for each in dis.get_instructions(code))


def is_in_a_loop(frames: Iterable[FrameType]) -> bool:
    """Whether any of the user's functions among them has one."""
    names = (name for frame in users(frames) for name in operations(frame.f_code))
    return any("JUMP_BACKWARD" in name and "NO_INTERRUPT" not in name for name in names)  # an `await` has that one


def module_at(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def self_at(frame: FrameType) -> Any:
    """None unless it is a method's."""
    return frame.f_locals.get("self") if frame.f_code.co_varnames[:1] == ("self",) else None


def loop_at(top: FrameType | None) -> Any:
    """The asyncio loop that a thread is running, if any."""
    return next((frame.f_locals["self"] for frame in stack(top) if frame.f_code is _RUN_FOREVER), None)
