"""Event loops on the virtual clock, and running one from synchronous code.

The engine is synchronous. To run an async job from an async test, it turns the test's own loop from inside the test's
task, so that the job can use whatever the test's fixtures have bound to that loop.
"""

import asyncio
import atexit
import heapq
import math
import selectors
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

from indoubt.core.private_names import require
from indoubt.runtime import blocking, own_time, stacks, thread_kinds
from indoubt.runtime.patching import Patch, SetAttribute
from indoubt.runtime.scheduler import Abort, Released, Scheduler, lane, local

_SPINS_BETWEEN_BREATHS = 50
_SLACK_NS = 100_000  # a loop's timers are floats


def _select(selector: Any, timeout: float | None = None) -> Any:
    actor, loop, select = local.actor, running_loop(), _SELECT.original
    if actor is None:
        if timeout and local.guest and local.guest.in_round and loop and _skip_sleep(loop, local.guest):
            timeout = 0
        if timeout is None and loop and not asyncio.all_tasks(loop) and len(selector.get_map()) == 1:
            return select(selector, None)  # with no task and only its wake-up pipe, it owes nobody any work
        return blocking.nap(select, selector, timeout)
    if getattr(loop, "_selector", None) is not selector:
        return select(selector, timeout)
    ready: list[Any] = select(selector, 0)
    if timeout is not None and timeout <= 0:
        idling = actor.scheduler.idling
        idling.spins += 1
        if idling.spins % _SPINS_BETWEEN_BREATHS == 0:
            with suppress(Released):
                actor.scheduler.breathe()
        return ready

    def poll() -> object:
        ready.extend(select(selector, 0))
        return ready or loop._ready

    with suppress(Released):
        if not ready:
            sleeping, on_socket = _next_is_sleep(loop), is_on_socket(loop)
            if not (timeout and sleeping and not on_socket and own_time.skips(actor, timeout)):
                actor.scheduler.wait(poll, timeout, "a task", sleeping=sleeping, on_socket=on_socket)
    return ready


def is_sleep(timer: Any) -> bool:
    return getattr(timer._callback, "__name__", "").startswith("_set_result")


def timers(loop: Any, now_ns: int) -> Iterator[tuple[int, Any]]:
    """Each with the time on the world's clock by which it is due."""
    now_s = loop.time()
    for timer in loop._scheduled:
        if not timer.cancelled() and timer.when() < math.inf:
            yield now_ns + round((timer.when() - now_s) * 1e9) + _SLACK_NS, timer


def _next_is_sleep(loop: Any) -> bool:
    return bool(loop._scheduled) and is_sleep(loop._scheduled[0])


def _skip_sleep(loop: Any, scheduler: Scheduler) -> bool:
    """In a real server's loop, ends at once the sleep of a task that is working for a job."""
    timer = min((each for each in loop._scheduled if is_sleep(each) and each._context.get(lane)), default=None)
    if timer is None:
        return False
    scheduler.clock.advance(timer._when - loop.time())
    timer._when = loop.time()
    heapq.heapify(loop._scheduled)
    return True


def end_real_sleeps(loop: Any) -> None:
    """For a loop that joins the run. How much is left of its sleeps depends on real time, and must not show."""
    tasks = asyncio.all_tasks(loop)
    for timer in loop._scheduled:
        if is_sleep(timer) or _paces_a_poller(timer, tasks):
            timer._when = 0
    heapq.heapify(loop._scheduled)


def _paces_a_poller(timer: Any, tasks: set[asyncio.Task[Any]]) -> bool:
    task = timed_out_by(timer, tasks)
    return task is not None and stacks.is_in_a_loop(stacks.task_stack(task))


def timed_out_by(timer: Any, tasks: set[asyncio.Task[Any]]) -> asyncio.Task[Any] | None:
    """The task that has set it, with `wait`, `wait_for`, `timeout` or one of anyio's scopes."""
    scope = getattr(timer._callback, "__self__", None)
    owner = getattr(scope, "_task", None) or getattr(scope, "_host_task", None)
    waiter = timer._args[0] if timer._args else timer
    return next((task for task in tasks if task is owner or getattr(task, "_fut_waiter", None) is waiter), None)


def is_on_socket(loop: Any) -> bool:
    """Whether the loop watches anything but its own wake-up pipe and listening sockets."""
    watched = loop._selector.get_map().values()
    return len(watched) > 1 and any(
        key.fd != loop._ssock.fileno() and not thread_kinds.is_listener(key) for key in watched
    )


def _trio_events(manager: Any, timeout: float) -> Any:
    actor, get_events = local.actor, _trio_patch().original
    if actor is None or timeout <= 0:
        return get_events(manager, timeout)
    events: list[Any] = []

    def poll() -> list[Any]:
        events.extend(get_events(manager, 0))
        return events

    with suppress(Released):
        on_socket = manager.statistics().tasks_waiting_read > 1
        actor.scheduler.wait(poll, timeout if timeout < 86_400 else None, "a task", sleeping=True, on_socket=on_socket)
    return events


@cache
def _trio_patch() -> SetAttribute:
    trio = sys.modules["trio"]
    require(trio, "_core._run.TheIOManager")
    return SetAttribute(trio._core._run.TheIOManager, "get_events", _trio_events)


_SELECT = SetAttribute(selectors.DefaultSelector, "select", _select)
# freezegun replaces time.monotonic with a clock that stands still.
_TIME = SetAttribute(asyncio.BaseEventLoop, "time", lambda loop: blocking.monotonic())


def patches() -> list[Patch]:
    return [_SELECT, _TIME, *([_trio_patch()] if "trio.lowlevel" in sys.modules else [])]


def running_loop() -> Any:
    return asyncio.events._get_running_loop()


def in_trio() -> bool:
    lowlevel = sys.modules.get("trio.lowlevel")
    try:
        return lowlevel is not None and lowlevel.current_trio_token() is not None
    except RuntimeError:
        return False


@cache
def own_loop() -> Any:
    """One loop for the async jobs of all sync tests: a client or lock made at import time stays bound to it."""
    loop = asyncio.SelectorEventLoop()
    atexit.register(_close, loop)
    return loop


def _close(loop: Any) -> None:
    """A pool may start a task as the last run's connections are closed, when nothing turns the loop any more."""
    if left := asyncio.all_tasks(loop):
        cancel(loop, left)
    loop.close()


def run_alone(awaitable: Awaitable[Any], *, trio: bool) -> Any:
    """Runs on a new loop in this thread."""

    async def main() -> Any:
        return await awaitable

    return sys.modules["trio"].run(main) if trio else asyncio.run(main())


@contextmanager
def outside_loop() -> Iterator[None]:
    """Hides the test's running loop from a sync job, which may well call `asyncio.run`."""
    loop = running_loop()
    # Since Python 3.14 a thread has one current task, whatever the loop, and no other can start beside it.
    task = asyncio.current_task(loop) if loop else None
    if loop and task:
        asyncio.tasks._leave_task(loop, task)
    asyncio.events._set_running_loop(None)
    try:
        yield
    finally:
        asyncio.events._set_running_loop(loop)
        if loop and task:
            asyncio.tasks._enter_task(loop, task)


def turn(loop: Any, until: Callable[[], bool]) -> None:
    """Runs the loop until the condition holds, whether or not this code is already running in it."""
    with nullcontext() if running_loop() is loop else outside_loop():
        _turn(loop, until)


def _turn(loop: Any, until: Callable[[], bool]) -> None:
    outer_loop, outer_thread = running_loop(), loop._thread_id
    task = asyncio.current_task(loop)
    promised = len(loop._ready) if outer_thread else 0
    hooks = sys.get_asyncgen_hooks()
    if task:
        asyncio.tasks._leave_task(loop, task)
    sys.set_asyncgen_hooks(loop._asyncgen_firstiter_hook, loop._asyncgen_finalizer_hook)
    asyncio.events._set_running_loop(loop)
    loop._thread_id = local.actor.thread.ident if local.actor else outer_thread
    try:
        while not until():
            loop._run_once()
    finally:
        # The outer `_run_once` has already counted the callbacks that it will pop.
        for _ in range(promised - len(loop._ready)):
            loop.call_soon(bool)
        loop._thread_id = outer_thread
        asyncio.events._set_running_loop(outer_loop)
        sys.set_asyncgen_hooks(*hooks)
        if task:
            asyncio.tasks._enter_task(loop, task)


def complete(loop: Any, awaitable: Awaitable[Any]) -> Any:
    """The result of an awaitable. With no loop to turn, it runs on a thread with a loop of its own."""
    if loop is None:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(run_alone, awaitable, trio=in_trio()).result()
    task = asyncio.ensure_future(awaitable, loop=loop)
    turn(loop, task.done)
    run_callbacks(loop)
    return task.result()


def cancel(loop: Any, tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    turns = iter(range(100))

    def over() -> bool:
        loop.call_soon(bool)  # never block: a task that ignores its cancellation is left behind
        return all(task.done() for task in tasks) or next(turns, None) is None

    with suppress(Abort):
        turn(loop, over)
    run_callbacks(loop)


def run_callbacks(loop: Any) -> None:
    """Runs what finished tasks have left ready. anyio stops its worker threads in such a callback."""
    turns = iter(range(10))
    with suppress(Abort):
        turn(loop, lambda: not loop._ready or next(turns, None) is None)


def suspended_at(task: asyncio.Task[Any]) -> str | None:
    """The innermost line of the user's at which a task is waiting."""
    return stacks.place(stacks.task_stack(task))


def after_fork(loop: Any) -> None:
    """Gives the child's loop a selector and a wake-up pipe of its own. The inherited ones are the parent's too."""
    _inherited.append((loop._selector, loop._ssock, loop._csock))
    loop._selector = selectors.DefaultSelector()
    loop._ssock, loop._csock = socket.socketpair()
    loop._ssock.setblocking(False)
    loop._csock.setblocking(False)
    loop._add_reader(loop._ssock.fileno(), loop._read_from_self)


def run_after_fork(loop: Any) -> Callable[[], None]:
    """For a loop whose thread was left out of a fork. Its tasks are still there, and go on where this is called."""
    after_fork(loop)
    loop._thread_id = None
    run: Callable[[], None] = loop.run_forever
    return run


_inherited: list[object] = []
