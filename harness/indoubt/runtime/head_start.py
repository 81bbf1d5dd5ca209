"""A crash in a thread, task or callback that an attempt has started waits for that attempt to go as far as it can.

A call takes no virtual time, so the crash would otherwise always come first, and the attempt would be tried again.
A real call outlasts a handler's reply, and nothing brings the work back. If the attempt turns out to wait for the
work, the server has the run repeated with no head start.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from indoubt.runtime import loops
from indoubt.runtime.scheduler import Scheduler

# A dispatcher may poll for its listener's ack, as Bolt does. It gives that up after three seconds.
_MOST_SLEEPS, _MOST_SLEEP_S = 10, 2.5
_DEEPEST_WAIT = 50  # tasks that wait for each other would be followed for ever


class HeadStart:
    current: "HeadStart | None" = None
    on_begin: list[Callable[[], object]] = []  # for a test client, which waits where a real caller would not

    def __init__(self, scheduler: Scheduler, is_over: Callable[[], bool]) -> None:
        self.blocked: threading.Thread | None = None  # its loop is being turned from inside a blocking call
        self._scheduler, self._is_over = scheduler, is_over
        self._loop = loops.running_loop()

    def give(self) -> None:
        """From a blocking call. A test client needs its app's loop to read a reply that has already been sent."""
        with self._begun():
            for _ in self._turns():
                if isinstance(self._loop, asyncio.SelectorEventLoop):
                    self.blocked = threading.current_thread()
                    loops.turn(self._loop, self._idleness().is_set)
                else:
                    self._scheduler.pause(first=True)()

    async def agive(self) -> None:
        if self._loop is None:
            self.give()
            return
        with self._begun(), suppress(asyncio.CancelledError):  # the crash comes all the same
            for _ in self._turns():
                await self._idleness().wait()

    def _idleness(self) -> asyncio.Event:
        """It is set once all else is blocked."""
        idle = asyncio.Event()
        self._scheduler.enqueue(lambda: self._loop.call_soon_threadsafe(idle.set), first=True)
        return idle

    @contextmanager
    def _begun(self) -> Iterator[None]:
        HeadStart.current = self
        try:
            for release in list(self.on_begin):
                release()
            yield
        finally:
            HeadStart.current = None

    def _turns(self) -> Iterator[None]:
        """Short sleeps end, but no timeout does: whoever has set one is waiting."""
        latest_ns = self._scheduler.clock.elapsed_ns + round(_MOST_SLEEP_S * 1e9)
        for _ in range(_MOST_SLEEPS):
            yield
            due_ns, is_sleep = min(self._deadlines(), default=(0, False))
            if self._is_over() or not is_sleep or due_ns > latest_ns:
                return
            self._scheduler.idling.jump_to(due_ns)

    def _deadlines(self) -> Iterator[tuple[int, bool]]:
        yield from ((each.deadline_ns, each.sleeping) for each in self._scheduler.actors if each.deadline_ns)
        if isinstance(self._loop, asyncio.SelectorEventLoop):
            timers = loops.timers(self._loop, self._scheduler.clock.elapsed_ns)
            yield from ((due_ns, loops.is_sleep(timer)) for due_ns, timer in timers)


def is_aside_from(flow: Any) -> bool:
    """False if the calling code is on this thread or task, or on a task that this one is plainly waiting for."""
    if flow is threading.current_thread():
        return False
    loop = loops.running_loop()
    future = asyncio.current_task(loop) if loop else None
    for _ in range(_DEEPEST_WAIT):
        if future is None or future is flow:
            break
        callbacks = (callback for callback, _ in getattr(future, "_callbacks", None) or ())
        future = next(filter(None, map(_waiter, callbacks)), None)
    return future is None or future is not flow


def _waiter(callback: Any) -> Any:
    """What a future's callback wakes, if it is that of an `await`, a `TaskGroup`, `wait_for` or `gather`."""
    owner = getattr(callback, "__self__", None)
    if isinstance(owner, asyncio.Task):
        return owner
    if isinstance(owner, asyncio.TaskGroup):
        return getattr(owner, "_parent_task", None)
    function = getattr(callback, "func", callback)
    if getattr(function, "__module__", None) != "asyncio.tasks":
        return None
    if function.__name__ == "_release_waiter":
        return callback.args[0]
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    outer = cells.get("outer") if function.__qualname__.startswith("gather.") else None
    return outer and outer.cell_contents
