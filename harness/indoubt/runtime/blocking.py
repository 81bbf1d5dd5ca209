"""Sleeps, locks, queues and the monotonic clock, made to go through the scheduler.

Each replacement behaves as the original does on a thread that is not an actor.
"""

import _queue
import _thread
import subprocess
import time
from collections.abc import Callable
from typing import Any, TypeVar

from indoubt.runtime import gates, own_time, real, sleepers
from indoubt.runtime.patching import Patch, Redirect, SetAttribute, SetMethod
from indoubt.runtime.scheduler import Released, Scheduler, local

_Result = TypeVar("_Result")
_RLock: Any = _thread.RLock
_queue_get = _queue.SimpleQueue.get
_timed_out: set[int] = set()


def _sleep(seconds: float, /) -> None:
    if not isinstance(seconds, int | float) or not seconds >= 0:
        real.sleep(seconds)  # for its own error, or for a number type of its own
    elif actor := local.actor:
        try:
            if seconds == 0:
                actor.scheduler.breathe()
            if not own_time.skips(actor, seconds):
                actor.scheduler.wait(bool, seconds, "", sleeping=True)
        except Released:
            sleepers.sleep(min(seconds, 1))
    elif (scheduler := local.guest) and scheduler.in_round:
        scheduler.clock.advance(seconds)
    else:
        _on_waking(nap(sleepers.sleep, seconds))


def nap(really_wait: Callable[..., Any], *args: Any) -> Any:
    """A stranger thread's real wait, noted so that an actor which waits for that thread is patient."""
    napping = Scheduler.current.napping if Scheduler.current else set()
    napping.add(_thread.get_ident())
    try:
        return really_wait(*args)
    finally:
        napping.discard(_thread.get_ident())


def monotonic() -> float:
    return actor.scheduler.clock.monotonic_ns() / 1e9 if (actor := local.actor) else real.monotonic()


def _monotonic_ns() -> int:
    return actor.scheduler.clock.monotonic_ns() if (actor := local.actor) else real.monotonic_ns()


def _perf_counter() -> float:
    return actor.scheduler.clock.monotonic_ns() / 1e9 if (actor := local.actor) else real.perf_counter()


def _perf_counter_ns() -> int:
    return actor.scheduler.clock.monotonic_ns() if (actor := local.actor) else real.perf_counter_ns()


def _acquiring(original: Callable[..., bool]) -> Callable[..., bool]:
    def acquire(lock: Any, blocking: bool = True, timeout: float = -1) -> bool:
        actor = local.actor
        if timeout == -1 and original(lock, False):
            return True
        if actor is None or actor.inside or not blocking or (timeout < 0 and timeout != -1):
            # A thread that was held as it woke may have been signalled since.
            is_taken = _on_waking(original(lock, blocking, timeout)) or (timeout > 0 and original(lock, False))
            return is_taken and not _was_timed_out(lock)
        try:
            return actor.scheduler.wait(lambda: original(lock, False), None if timeout < 0 else timeout, "a lock")
        except Released:
            return _on_waking(original(lock, blocking, timeout))

    return acquire


def time_out(lock: Any) -> None:
    """Ends a stranger thread's real wait for this lock, as its timeout would."""
    _timed_out.add(id(lock))
    lock.release()


def _was_timed_out(lock: Any) -> bool:
    if found := id(lock) in _timed_out:
        _timed_out.remove(id(lock))
    return found


def _on_waking(result: _Result) -> _Result:
    """A job may have invited this thread while it really waited."""
    local.actor  # noqa: B018
    gates.wait_if_held()
    return result


_acquire_lock = _acquiring(_thread.LockType.acquire)
_acquire_rlock = _acquiring(_RLock.acquire)


def _restore_rlock(lock: Any, state: tuple[int, int], restore: Any = _RLock._acquire_restore) -> None:
    """The end of `Condition.wait`, which would otherwise block in C."""
    if local.actor:
        _acquire_rlock(lock)
        lock.release()
    restore(lock, state)


def _get(queue: Any, block: bool = True, timeout: float | None = None) -> Any:
    actor = local.actor
    if actor and block and queue.empty() and (timeout is None or timeout > 0):
        try:
            actor.scheduler.wait(queue.qsize, timeout, "" if actor.helper else "a queue")
            block = False
        except Released:
            pass
    return _on_waking(_queue_get(queue, block, timeout))


class _RealTime:
    sleep = staticmethod(real.sleep)


PATCHES: list[Patch] = [
    Redirect(real.builtin(time, "sleep"), _sleep),
    Redirect(real.builtin(time, "monotonic"), monotonic),
    Redirect(real.builtin(time, "monotonic_ns"), _monotonic_ns),
    Redirect(real.builtin(time, "perf_counter"), _perf_counter),
    Redirect(real.builtin(time, "perf_counter_ns"), _perf_counter_ns),
    SetMethod(_thread.LockType, acquire=_acquire_lock, __enter__=_acquire_lock),
    SetMethod(_RLock, acquire=_acquire_rlock, __enter__=_acquire_rlock, _acquire_restore=_restore_rlock),
    SetMethod(_queue.SimpleQueue, get=_get),
    # Another process lives in real time, and so must the timeouts of whoever waits for it.
    SetAttribute(subprocess, "_time", real.monotonic),
    SetAttribute(subprocess, "time", _RealTime),
]
