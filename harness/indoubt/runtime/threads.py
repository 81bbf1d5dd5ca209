"""Threads and pools that a job starts become actors, so that their order repeats and their sleeps are virtual."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from indoubt.runtime.patching import Patch, Wrap
from indoubt.runtime.scheduler import Abort, Actor, Released, Scheduler, lane, local, unscheduled

_DRAIN_S = 600.0
_actors: WeakKeyDictionary[threading.Thread, Actor] = WeakKeyDictionary()
_leaving: WeakSet[threading.Thread] = WeakSet()  # done as actors, and about to end for real
_stand_ins: dict[ThreadPoolExecutor, ThreadPoolExecutor] = {}


def start_actor(scheduler: Scheduler, thread: threading.Thread, *, helper: bool) -> None:
    _start_actor(scheduler, thread, thread.start, helper=helper)


def _start_actor(scheduler: Scheduler, thread: Any, start: Callable[[], None], *, helper: bool) -> None:
    actor, inherited = scheduler.adopt(thread, helper=helper), lane.get()

    def bootstrap() -> None:
        """Runs on the new thread, when every library that wraps `start` has done what it does to `run`."""
        del thread._bootstrap
        thread.run = partial(run_as_actor, thread.run)
        thread._bootstrap()

    def run_as_actor(run: Callable[[], None]) -> None:
        del thread.run
        scheduler.arrive(actor)
        lane.set(inherited)
        try:
            with suppress(Abort, Released):
                run()
        finally:
            _end(actor)

    thread._bootstrap = bootstrap
    _actors[thread] = actor
    try:
        with unscheduled():  # `start` waits for the new thread
            start()
    except BaseException:
        scheduler.actors.remove(actor)
        raise


def start_unscheduled(thread: threading.Thread) -> None:
    with unscheduled():
        thread.start()


def watch_end(actor: Actor) -> None:
    """For a thread that is already running, whose `run` it is too late to wrap."""
    thread: Any = actor.thread

    def delete() -> None:
        del thread._delete
        _end(actor)
        thread._delete()

    thread._delete = delete
    _actors[thread] = actor


def _end(actor: Actor) -> None:
    _leaving.add(actor.thread)
    with suppress(Abort, Released):
        actor.scheduler.leave()
    actor.done = True
    _actors.pop(actor.thread, None)


def _starting(original: Callable[..., None]) -> Callable[..., None]:
    def start(thread: threading.Thread, *args: Any, **kwargs: Any) -> None:
        actor = local.actor
        # asyncio's child watcher blocks in waitpid, and belongs with the process that it watches.
        if actor and actor.scheduler.in_round and thread.ident is None and "waitpid-" not in thread.name:
            _start_actor(actor.scheduler, thread, partial(original, thread, *args, **kwargs), helper=True)
        else:
            original(thread, *args, **kwargs)

    return start


def _joining(original: Callable[..., None]) -> Callable[..., None]:
    def join(thread: threading.Thread, timeout: float | None = None) -> None:
        me = local.actor
        with suppress(Released):
            if me and thread is not me.thread and thread.ident is not None and not _await_end(me, thread, timeout):
                return
        with unscheduled():
            original(thread, timeout)

    return join


def _await_end(me: Actor, thread: threading.Thread, timeout_s: float | None) -> bool:
    other = _actors.get(thread)
    if other and other in me.scheduler.actors:
        return me.scheduler.wait(lambda: other.done, timeout_s, "a thread")
    # A thread leaves `enumerate` a moment before it ends, and the scheduler would not wait for that.
    if thread in _leaving or len(me.scheduler.actors) == 1:
        return True
    return me.scheduler.wait(lambda: thread not in threading.enumerate(), timeout_s, "a thread")


class _StandIn(ThreadPoolExecutor):
    """Does a pool's work for one round. The pool's own threads may be strangers, or gone after a fork."""


def _initializer_of(pool: Any) -> tuple[Any, tuple[Any, ...]]:
    if hasattr(pool, "_initializer"):
        return pool._initializer, pool._initargs
    context = pool._create_worker_context()  # from Python 3.14
    return getattr(context, "initializer", None), getattr(context, "initargs", ())


def _submitting(original: Callable[..., Future[Any]]) -> Callable[..., Future[Any]]:
    def submit(pool: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        actor = local.actor
        if actor is None or not actor.scheduler.in_round or pool._shutdown or isinstance(pool, _StandIn):
            return original(pool, function, *args, **kwargs)
        if pool not in _stand_ins:
            _stand_ins[pool] = _StandIn(pool._max_workers, pool._thread_name_prefix, *_initializer_of(pool))
        submitter = lane.get()

        def work() -> Any:
            lane.set(submitter)
            return function(*args, **kwargs)

        return original(_stand_ins[pool], work)

    return submit


def _shutting_down(original: Callable[..., None]) -> Callable[..., None]:
    def shutdown(pool: ThreadPoolExecutor, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if stand_in := _stand_ins.pop(pool, None):
            original(stand_in, wait, cancel_futures=cancel_futures)
        original(pool, wait, cancel_futures=cancel_futures)

    return shutdown


def drain(scheduler: Scheduler) -> None:
    """Lets the background work of a round land, as it would in a process that lives on."""
    pooled = [thread for stand_in in _stand_ins.values() for thread in stand_in._threads]
    while _stand_ins:
        _stand_ins.popitem()[1].shutdown(False, cancel_futures=scheduler.aborting is not None)
    end_ns = scheduler.clock.elapsed_ns + _DRAIN_S * 1e9
    while len(scheduler.actors) > 1 and not scheduler.aborting:
        scheduler.pause()()  # until every thread is blocked
        # A process waits for its pools and its threads, but not for its daemons.
        due_ns = [
            each.deadline_ns
            for each in scheduler.actors
            if each.round == scheduler.rounds and each.deadline_ns and (each.thread in pooled or not each.thread.daemon)
        ]
        if not due_ns or min(due_ns) > end_ns:
            return
        scheduler.wait(bool, (min(due_ns) - scheduler.clock.elapsed_ns) / 1e9, "", sleeping=True)
    scheduler.breathe()  # so that they see the abort


PATCHES: list[Patch] = [
    Wrap(threading.Thread, "start", _starting),
    Wrap(threading.Thread, "join", _joining),
    Wrap(ThreadPoolExecutor, "submit", _submitting),
    Wrap(ThreadPoolExecutor, "shutdown", _shutting_down),
]
