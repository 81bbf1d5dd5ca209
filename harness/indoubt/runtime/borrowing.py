"""A thread that is older than the job joins the run when the job hands it work: by a queue, an event or its loop.

It is asleep where the scheduler cannot reach it. So the job leaves an invitation as it wakes the thread, and the thread
finds that at its next lock, sleep or point. From then on it is an actor, until the world closes.
"""

import asyncio
import queue
import sys
import threading
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any
from weakref import WeakSet

from indoubt.runtime import foreign_threads, gates, inboxes, loops, real, stacks, thread_kinds, threads
from indoubt.runtime.aborts import Abort
from indoubt.runtime.inboxes import Idler
from indoubt.runtime.patching import Patch, SetMethod, Wrap
from indoubt.runtime.scheduler import Actor, Scheduler, invitations, local, unscheduled

_LOOK_S = 0.0001
_MOST_ARRIVING_S = 1.0
_queue_put = queue.SimpleQueue.put
_fallen: list[Idler] = []  # an abort caught them at work
felled: WeakSet[threading.Thread] = WeakSet()  # those of them that were not started again
_loops_of_actors: list[Idler] = []  # at the last fork


def _idlers_at(inbox: object) -> list[Idler]:
    actor = local.actor
    return [idler for idler in actor.scheduler.idlers if idler.inbox is inbox] if actor else []


def _invite(idler: Idler) -> Actor:
    assert Scheduler.current is not None
    actor = invitations[idler.thread.ident] = Actor(Scheduler.current, idler.thread, helper=True)
    _tie(actor, idler)
    threads.watch_end(actor)
    _catch_aborts(idler)
    gates.let_go(idler.thread)
    return actor


def _tie(actor: Actor, idler: Idler) -> None:
    actor.inbox, actor.may_only_poll = idler.inbox, idler.queue is None and not idler.runs_a_loop


def _catch_aborts(idler: Idler) -> None:
    """It is too late to wrap the thread's `run`."""
    report = getattr(idler.thread._invoke_excepthook, "__wrapped__", idler.thread._invoke_excepthook)

    @wraps(report)
    def report_unless_aborted(thread: threading.Thread) -> None:
        if isinstance(sys.exception(), Abort):
            _fallen.append(idler)
        else:
            report(thread)

    idler.thread._invoke_excepthook = report_unless_aborted


def _admit(idler: Idler, actor: Actor) -> None:
    actor.scheduler.idlers.remove(idler)
    actor.scheduler.actors.append(actor)


def _enlist(idler: Idler) -> None:
    """The caller then wakes the thread."""
    assert Scheduler.current is not None
    if not idler.is_lost:
        _admit(idler, _invite(idler))
        return
    Scheduler.current.idlers.remove(idler)
    if idler.runs_a_loop:
        thread = threading.Thread(target=loops.run_after_fork(idler.inbox), name=idler.thread.name, daemon=True)
    else:
        thread = idler.renewed()
    _tie(threads.start_actor(Scheduler.current, thread, helper=True), idler)


def adopt(thread: threading.Thread) -> None:
    """For a thread with no inbox to rest at, which a crash ends as it would a job's own. The caller then wakes it."""
    scheduler = Scheduler.current
    assert scheduler is not None
    scheduler.idlers = [each for each in scheduler.idlers if each.thread is not thread]
    scheduler.actors.append(_invite(Idler(thread, None)))


def _let_go_at(condition: Any) -> None:
    """A signal from outside any job, such as the test's own, is not kept from a poller."""
    for thread in gates.held() if condition._waiters else ():
        idler = inboxes.idler_at(thread, stacks.current_frames().get(thread.ident))
        if idler and idler.inbox is condition:
            gates.let_go(thread)


def _notifying(original: Callable[..., None]) -> Callable[..., None]:
    def notify(condition: Any, n: int = 1) -> None:
        for idler in _idlers_at(condition):
            _enlist(idler)
            n = len(condition._waiters)  # only a thread that wakes can find its invitation
        _let_go_at(condition)
        original(condition, n)

    return notify


def _calling_soon(original: Callable[..., Any]) -> Callable[..., Any]:
    def call_soon_threadsafe(loop: Any, *args: Any, **kwargs: Any) -> Any:
        for idler in _idlers_at(loop):
            loops.end_real_sleeps(loop)
            _enlist(idler)
        return original(loop, *args, **kwargs)

    return call_soon_threadsafe


def _put(inbox: Any, item: Any, block: bool = True, timeout: float | None = None) -> None:
    invited = {idler: _invite(idler) for idler in _idlers_at(inbox)}
    _queue_put(inbox, item)
    if not invited:
        return
    # Which of several workers wakes is the queue's choice.
    give_up_at = real.monotonic() + _MOST_ARRIVING_S
    while all(idler.thread.ident in invitations for idler in invited) and real.monotonic() < give_up_at:
        real.sleep(_LOOK_S)
    for idler, actor in invited.items():
        if invitations.pop(idler.thread.ident, None) is None:
            _admit(idler, actor)


def restart_fallen(*, but: Collection[threading.Thread] = ()) -> None:
    """Between rounds. Nothing else would start these workers again, and their queued work dies with the process."""
    while _fallen:
        idler = _fallen.pop()
        is_worker = idler.queue is not None or (thread_kinds.is_a_librarys(idler.thread) and not idler.runs_a_loop)
        with unscheduled():
            idler.thread.join()
            idler.drop_work()
        if is_worker and idler.thread not in but:
            threads.start_unscheduled(idler.renewed())
        else:
            felled.add(idler.thread)


def doom(scheduler: Scheduler, workers: Collection[threading.Thread]) -> None:
    """Makes the next abort end these threads, even if they are only waiting at a queue."""
    for idler in [each for each in scheduler.idlers if each.thread in workers and isinstance(each.queue, queue.Queue)]:
        with idler.inbox:
            idler.inbox.notify_all()
    for actor in scheduler.actors:
        if actor.thread in workers:
            actor.is_doomed = True


def _parked(scheduler: Scheduler) -> list[Idler]:
    others = [actor.thread for actor in scheduler.actors if actor is not scheduler.main]
    frames = stacks.current_frames() if others else {}
    found = (inboxes.idler_at(each, frames.get(each.ident)) for each in others if thread_kinds.can_be_borrowed(each))
    return [idler for idler in found if idler]


# Forks.


def before_fork() -> list[Idler]:
    scheduler = Scheduler.current
    actors = [actor.thread for actor in scheduler.actors] if scheduler else []
    parked = _parked(scheduler) if scheduler else []
    _loops_of_actors[:] = [idler for idler in parked if idler.runs_a_loop]
    return parked + inboxes.survey(foreign_threads.strangers([threading.current_thread(), *actors]))


def after_fork(scheduler: Scheduler, idlers: list[Idler]) -> None:
    """A fork copies no threads. A queue's workers start again from the top, which is no part of the job.

    Any other thread may act before it waits, so it is started only if the job wakes it.
    """
    for idler in idlers:
        idler.is_lost = idler.queue is None
        if isinstance(idler.inbox, threading.Condition):
            idler.inbox._at_fork_reinit()  # type: ignore[attr-defined]
    workers = [idler.renewed() for idler in idlers if not idler.is_lost]
    in_round, scheduler.in_round = scheduler.in_round, False
    try:
        for worker in workers:
            threads.start_unscheduled(worker)
        scheduler.idlers = inboxes.survey(workers) + [idler for idler in idlers if idler.is_lost]
    finally:
        scheduler.in_round = in_round
    for idler in _loops_of_actors:
        _enlist(idler)


PATCHES: list[Patch] = [
    Wrap(threading.Condition, "notify", _notifying),
    Wrap(asyncio.BaseEventLoop, "call_soon_threadsafe", _calling_soon),
    SetMethod(queue.SimpleQueue, put=_put, put_nowait=_put),
]
