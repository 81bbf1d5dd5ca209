"""Reads from a thread's stack whether it is waiting for work, and where that work would arrive."""

import asyncio
import queue
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from indoubt.runtime import foreign_threads, real, stacks, thread_kinds

_WAIT, _GET = threading.Condition.wait.__code__, queue.Queue.get.__code__
_LOOK_S = 0.0002
_MOST_BUSY_S = 1.0
_resting_at: WeakKeyDictionary[threading.Thread, tuple[CodeType, int]] = WeakKeyDictionary()
_restless: WeakSet[threading.Thread] = WeakSet()


@dataclass(eq=False)
class Idler:
    """A thread that waits for work, and what it takes to start it again."""

    thread: Any
    inbox: Any  # a Condition, a SimpleQueue or an event loop
    queue: Any = None  # the one that it reads, if it is not waiting for an event or in a loop
    is_lost: bool = False  # left out of a fork, and not started again yet

    def __post_init__(self) -> None:
        # A thread forgets these when it ends.
        self._start = {name: vars(self.thread).get(f"_{name}") for name in ("target", "args", "kwargs")}

    @property
    def runs_a_loop(self) -> bool:
        return isinstance(self.inbox, asyncio.AbstractEventLoop)

    def renewed(self) -> threading.Thread:
        """The same object, which has ended or was left out of a fork, ready to be started from the top."""
        thread: threading.Thread = self.thread
        threading.Thread.__init__(thread, name=thread.name, daemon=thread.daemon, **self._start)
        return thread

    def drop_work(self) -> None:
        with suppress(queue.Empty):
            while self.queue is not None:
                self.queue.get_nowait()
        for _ in range(getattr(self.queue, "unfinished_tasks", 0)):
            self.queue.task_done()


def survey(threads: Collection[threading.Thread]) -> list[Idler]:
    """Those of the threads that a job could hand work to."""
    return idlers_among(list(filter(thread_kinds.can_be_borrowed, threads)))


def idlers_among(threads: Collection[threading.Thread]) -> list[Idler]:
    """Those of the threads that wait for work. One that is busy gets real time to finish first."""
    give_up_at = real.monotonic() + _MOST_BUSY_S
    while threads:
        frames = stacks.current_frames()
        tops = {thread: frames[thread.ident] for thread in threads if thread.ident in frames}
        found = {thread: idler_at(thread, frame) for thread, frame in tops.items()}
        unsure = [thread for thread, idler in found.items() if idler is None or not _is_plainly_idle(idler)]
        busy = [thread for thread in unsure if _is_busy(thread, tops[thread])]
        if real.monotonic() > give_up_at:
            _restless.update(busy)
        elif busy:
            real.sleep(_LOOK_S)
            continue
        return [idler for idler in found.values() if idler and not thread_kinds.listens(idler.inbox)]
    return []


def await_rest(threads: Collection[threading.Thread]) -> None:
    """One whose wait has just ended still looks idle, until it gets the interpreter's lock."""
    give_up_at, busy = real.monotonic() + _MOST_BUSY_S, list(threads)
    while busy:
        if real.monotonic() > give_up_at:
            _restless.update(busy)
        real.sleep(_LOOK_S)
        tops = stacks.current_frames()
        busy = [each for each in busy if each.ident in tops and _is_busy(each, tops[each.ident])]


def _is_plainly_idle(idler: Idler) -> bool:
    return isinstance(idler.inbox, threading.Condition)


def _is_busy(thread: threading.Thread, top: FrameType) -> bool:
    """A thread that waits for the interpreter's lock looks asleep, so it must also be where it was last seen."""
    last, _resting_at[thread] = _resting_at.get(thread), (top.f_code, top.f_lasti)
    return thread not in _restless and (last != _resting_at[thread] or foreign_threads.is_running(thread.native_id))


def idler_at(thread: threading.Thread, top: FrameType | None) -> Idler | None:
    """The thread with this innermost frame, if it is waiting now where work could arrive."""
    frame = next((each for each in stacks.stack(top) if each.f_globals.get("__package__") != __package__), None)
    if frame and frame.f_code.co_name == "_acquire_restore":  # it is held at the end of its wait
        frame = frame.f_back
    if frame is None:
        return None
    if frame.f_code is _WAIT:
        condition, caller = frame.f_locals["self"], frame.f_back
        read = caller.f_locals["self"] if caller and caller.f_code is _GET else None
        return Idler(thread, condition, read) if frame.f_locals.get("waiter") in condition._waiters else None
    if frame.f_code.co_name in ("select", "_run_once") and (loop := stacks.loop_at(frame)):
        return Idler(thread, loop)
    simple = _simple_queue_at(frame)
    return None if simple is None else Idler(thread, simple, simple)


def only_waits(thread: threading.Thread, top: FrameType | None) -> bool:
    """Whether it does nothing until it is given work, as by a queue or by a request."""
    if top and top.f_back and top.f_back.f_code.co_name == "serve_forever":
        return top.f_code.co_name == "select"
    if (idler := idler_at(thread, top)) is None:
        return False
    if idler.runs_a_loop:
        return not (idler.inbox._scheduled or asyncio.all_tasks(idler.inbox))
    return all(frame.f_locals["timeout"] is None for frame in stacks.stack(top) if frame.f_code is _WAIT)


def _simple_queue_at(frame: FrameType) -> Any:
    """`SimpleQueue.get` has no frame of its own, so the queue is looked for among what its caller can name."""
    names = frame.f_code.co_names
    if "get" not in names:
        return None
    values = [*frame.f_locals.values(), *(frame.f_globals.get(name) for name in names)]
    values += [_attributes(value).get(name) for value in values for name in names]
    return next((value for value in values if type(value) is queue.SimpleQueue and value.empty()), None)


def _attributes(value: object) -> Any:
    """A lazy proxy would evaluate itself if it were asked in the usual way."""
    try:
        return object.__getattribute__(value, "__dict__")
    except Exception:
        return {}
