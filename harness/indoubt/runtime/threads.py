"""Threads and pools that a job starts become actors, so that their order repeats and their sleeps are virtual."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures.thread import _threads_queues
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from indoubt.runtime import gates, inboxes, orphans, thread_kinds
from indoubt.runtime.patching import Patch, Wrap
from indoubt.runtime.scheduler import Abort, Actor, Released, Scheduler, lane, local, unscheduled

_actors: WeakKeyDictionary[threading.Thread, Actor] = WeakKeyDictionary()
_leaving: WeakSet[threading.Thread] = WeakSet()  # done as actors, and about to end for real
started_by_imports: WeakSet[threading.Thread] = WeakSet()
_stand_ins: dict[ThreadPoolExecutor, ThreadPoolExecutor] = {}


def start_actor(scheduler: Scheduler, thread: threading.Thread, *, helper: bool) -> Actor:
    return _start_actor(scheduler, thread, thread.start, helper=helper)


def _start_actor(scheduler: Scheduler, thread: Any, start: Callable[[], None], *, helper: bool) -> Actor:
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
        with unscheduled(), _not_awaited_at_exit(thread):  # `start` waits for the new thread
            start()
    except BaseException:
        scheduler.actors.remove(actor)
        raise
    return actor


@contextmanager
def _not_awaited_at_exit(thread: Any) -> Iterator[None]:
    """The interpreter asks only as a thread starts. A run can be cut short before the code that would stop it."""
    daemon, thread._daemonic = thread.daemon, True
    try:
        yield
    finally:
        thread._daemonic = daemon


def start_unscheduled(thread: threading.Thread) -> None:
    with unscheduled(), _not_awaited_at_exit(thread):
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
    if not actor.scheduler.closed:
        orphans.forget(actor.thread)
    with suppress(Abort, Released):
        actor.scheduler.leave()
    actor.done = True
    _actors.pop(actor.thread, None)


def _starting(original: Callable[..., None]) -> Callable[..., None]:
    def start(thread: threading.Thread, *args: Any, **kwargs: Any) -> None:
        actor, really_start = local.actor, partial(original, thread, *args, **kwargs)
        if actor:
            orphans.watch(thread, by_a_job=actor.scheduler.in_round)
        # asyncio's child watcher blocks in waitpid, and belongs with the process that it watches.
        if not actor or thread.ident is not None or "waitpid-" in thread.name or thread_kinds.is_telemetry(thread):
            really_start()
        elif thread_kinds.is_importing():  # it happens once in a process, so the thread counts as older than the run
            started_by_imports.add(thread)
            really_start()
            if actor.scheduler.in_round:
                actor.scheduler.idlers += inboxes.survey([thread])
        elif actor.scheduler.in_round:
            _start_actor(actor.scheduler, thread, really_start, helper=True)
        else:
            actor.scheduler.started_by_test.append(thread)
            with _not_awaited_at_exit(thread):
                really_start()

    return start


def _joining(original: Callable[..., None]) -> Callable[..., None]:
    def join(thread: threading.Thread, timeout: float | None = None) -> None:
        me = local.actor
        gates.let_go(thread)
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


def retire_stand_ins(*, cancel: bool) -> None:
    """At the end of a round. Their threads end once they have no work."""
    while _stand_ins:
        stand_in = _stand_ins.popitem()[1]
        stand_in.shutdown(False, cancel_futures=cancel)
        for thread in stand_in._threads:
            _threads_queues.pop(thread, None)  # type: ignore[attr-defined]  # the interpreter's exit would join it


PATCHES: list[Patch] = [
    Wrap(threading.Thread, "start", _starting),
    Wrap(threading.Thread, "join", _joining),
    Wrap(ThreadPoolExecutor, "submit", _submitting),
    Wrap(ThreadPoolExecutor, "shutdown", _shutting_down),
]
