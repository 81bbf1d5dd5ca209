"""A worker thread that is older than the job joins the run when the job hands it work.

It is asleep where the scheduler cannot reach it. So the job leaves an invitation as it wakes the thread, and the thread
finds that at its next lock, sleep or point. From then on it is an actor, until the world closes.
"""

import queue
import threading
from collections.abc import Callable
from typing import Any

from indoubt.runtime import foreign_threads, inboxes, real, threads
from indoubt.runtime.inboxes import Idler
from indoubt.runtime.patching import Patch, SetMethod, Wrap
from indoubt.runtime.scheduler import Actor, Scheduler, invitations, local

_LOOK_S = 0.0001
_MOST_ARRIVING_S = 1.0
_queue_put = queue.SimpleQueue.put


def _idlers_at(inbox: object) -> list[Idler]:
    actor = local.actor
    return [idler for idler in actor.scheduler.idlers if idler.inbox is inbox] if actor else []


def _invite(idler: Idler) -> Actor:
    assert Scheduler.current is not None
    actor = invitations[idler.thread.ident] = Actor(Scheduler.current, idler.thread, helper=True)
    actor.inbox = idler.inbox
    threads.watch_end(actor)
    return actor


def _admit(idler: Idler, actor: Actor) -> None:
    actor.scheduler.idlers.remove(idler)
    actor.scheduler.actors.append(actor)


def _notifying(original: Callable[..., None]) -> Callable[..., None]:
    def notify(condition: Any, n: int = 1) -> None:
        for idler in _idlers_at(condition):
            _admit(idler, _invite(idler))
            n = len(condition._waiters)  # only a thread that wakes can find its invitation
        original(condition, n)

    return notify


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


def before_fork() -> list[Idler]:
    return inboxes.survey(foreign_threads.strangers([threading.current_thread()]))


def after_fork(scheduler: Scheduler, idlers: list[Idler]) -> None:
    """A fork copies no threads, so the workers start again from the top, which is no part of the job."""
    for idler in idlers:
        if isinstance(idler.inbox, threading.Condition):
            idler.inbox._at_fork_reinit()  # type: ignore[attr-defined]
    in_round, scheduler.in_round = scheduler.in_round, False
    try:
        for idler in idlers:
            threads.start_unscheduled(idler.renewed())
        scheduler.idlers = inboxes.survey([idler.thread for idler in idlers])
    finally:
        scheduler.in_round = in_round


PATCHES: list[Patch] = [
    Wrap(threading.Condition, "notify", _notifying),
    SetMethod(queue.SimpleQueue, put=_put, put_nowait=_put),
]
