"""Reads from a thread's stack whether it is waiting for work, and where that work would arrive."""

import gc
import queue
import sys
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from indoubt.runtime import foreign_threads, real

_WAIT, _GET = threading.Condition.wait.__code__, queue.Queue.get.__code__
_LIBRARIES = ("anyio.", "aiosqlite.")
_LOOK_S = 0.0002
_MOST_BUSY_S = 1.0
_resting_at: WeakKeyDictionary[threading.Thread, tuple[CodeType, int]] = WeakKeyDictionary()
_restless: WeakSet[threading.Thread] = WeakSet()


@dataclass(eq=False)
class Idler:
    """A thread that waits for work, and what it takes to start it again."""

    thread: Any
    inbox: Any  # a queue's Condition, or a SimpleQueue

    def __post_init__(self) -> None:
        # A thread forgets these when it ends.
        self._start = {name: vars(self.thread).get(f"_{name}") for name in ("target", "args", "kwargs")}

    def renewed(self) -> threading.Thread:
        """The same object, which has ended or was left out of a fork, ready to be started from the top."""
        thread: threading.Thread = self.thread
        threading.Thread.__init__(thread, name=thread.name, daemon=thread.daemon, **self._start)
        return thread


def survey(threads: Collection[threading.Thread]) -> list[Idler]:
    """Those of the threads that wait for work. One that is busy gets real time to finish first."""
    threads = [thread for thread in threads if module_of(thread).startswith(_LIBRARIES)]
    give_up_at = real.monotonic() + _MOST_BUSY_S
    while threads:
        frames = current_frames()
        tops = {thread: frames[thread.ident] for thread in threads if thread.ident in frames}
        inboxes = {thread: inbox_at(frame) for thread, frame in tops.items()}
        busy = [thread for thread, inbox in inboxes.items() if inbox is None and _is_busy(thread, tops[thread])]
        if real.monotonic() > give_up_at:
            _restless.update(busy)
        elif busy:
            real.sleep(_LOOK_S)
            continue
        return [Idler(thread, inbox) for thread, inbox in inboxes.items() if inbox is not None]
    return []


def _is_busy(thread: threading.Thread, top: FrameType) -> bool:
    """A thread that waits for the interpreter's lock looks asleep, so it must also be where it was last seen."""
    last, _resting_at[thread] = _resting_at.get(thread), (top.f_code, top.f_lasti)
    return thread not in _restless and (last != _resting_at[thread] or foreign_threads.is_running(thread.native_id))


def module_of(thread: threading.Thread) -> str:
    return getattr(vars(thread).get("_target"), "__module__", None) or type(thread).__module__


def current_frames() -> dict[int, FrameType]:
    # CPython 3.11 can deadlock if the collector runs inside this call.
    threshold = gc.get_threshold()
    gc.set_threshold(0)
    try:
        return sys._current_frames()
    finally:
        gc.set_threshold(*threshold)


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    """From the innermost call outwards."""
    while frame:
        yield frame
        frame = frame.f_back


def inbox_at(top: FrameType) -> Any:
    """What the thread with this innermost frame takes its work from, if it is waiting there now."""
    frame = next(each for each in stack(top) if each.f_globals.get("__package__") != __package__)
    if frame.f_code is not _WAIT:
        return _simple_queue_at(frame)
    condition, caller = frame.f_locals["self"], frame.f_back
    is_asleep = frame.f_locals.get("waiter") in condition._waiters
    return condition if is_asleep and caller and caller.f_code is _GET else None


def _simple_queue_at(frame: FrameType) -> Any:
    """`SimpleQueue.get` has no frame of its own, so the queue is looked for among what its caller can name."""
    names = frame.f_code.co_names
    if "get" not in names:
        return None
    values = [*frame.f_locals.values(), *(frame.f_globals.get(name) for name in names)]
    values += [getattr(value, "__dict__", {}).get(name) for value in values for name in names]
    return next((value for value in values if type(value) is queue.SimpleQueue and value.empty()), None)
