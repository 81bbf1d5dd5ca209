"""Runs threads one at a time, and moves the clock when none of them can go on.

The test's thread, each racing job and every thread that a job starts is an actor. One actor holds the `baton`. An actor
that would block calls `wait`, which passes the baton round until its attempt succeeds. When every actor has tried and
failed since the last sign of progress, the world is idle, and `idling` says what happens then. The watchdog is the
fallback for an actor that blocks where we cannot see: it marks the actor as away and hands the baton on.
"""

import _thread
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, NamedTuple

from indoubt.runtime import foreign_threads, gates, inboxes, real, stacks, thread_kinds
from indoubt.runtime.aborts import Abort, Released, Stuck, interrupt
from indoubt.runtime.baton import Baton, Seat
from indoubt.runtime.clock import Clock
from indoubt.runtime.idling import Idling, StartAwaited

__all__ = ["Abort", "Actor", "Alarm", "Released", "Scheduler", "Stuck", "invitations", "lane", "local", "unscheduled"]
_MOST_ABORTS_SWALLOWED = 100


class Alarm(NamedTuple):
    """A time limit. What `ring` returns is raised in its actor, if that is waiting then or later."""

    due_ns: int
    ring: Callable[[], BaseException]


class Actor(Seat):
    def __init__(self, scheduler: "Scheduler", thread: threading.Thread, *, helper: bool) -> None:
        super().__init__(thread, helper=helper)
        self.scheduler = scheduler
        self.round = scheduler.rounds
        scheduler.clock.is_observed |= helper  # its waits end at their own times
        self.inbox: object = None  # of a borrowed thread
        self.may_only_poll = False  # it was woken by a signal that carried no work, and has yet to write
        self.starter = threading.current_thread()
        self.is_a_librarys = helper and thread_kinds.is_a_librarys(thread)
        self.makes_calls = self.done = False
        self.is_doomed = False  # an abort ends it even at rest
        self.aborts_felt = 0
        self.alarms: list[Alarm] = []

    def next_alarm(self) -> Alarm | None:
        """The one that cuts its present wait short."""
        first = min(self.alarms, key=lambda each: each.due_ns)
        return first if self.deadline_ns is None or first.due_ns < self.deadline_ns else None

    def is_at_rest(self, top: FrameType | None) -> bool:
        """Whether it has none of the run's work in hand. `top` is its innermost frame."""
        idler = inboxes.idler_at(self.thread, top)
        if self.inbox is not None:
            return idler is not None and idler.inbox is self.inbox
        if idler and idler.queue is not None:
            return True  # whatever started it may outlast a crash too, and would not start another
        if not self.is_a_librarys or stacks.users(stacks.stack(top)):
            return False
        if thread_kinds.is_pooled(self.thread):
            return idler is not None
        return not (self.makes_calls and self.sleeping and not self.waits_for)  # between two tries of a call


invitations: dict[int | None, Actor] = {}  # by thread id; see `borrowing`


class _Local(threading.local):
    actor: Actor | None
    guest: "Scheduler | None" = None  # set on a stranger thread that has made a call for a job

    def __getattr__(self, name: str) -> Actor | None:
        """Reached only on a thread that has no `actor`. Every hook asks for that, so an invitation is soon found."""
        if name != "actor":
            raise AttributeError(name)
        gates.wait_if_held()
        if invited := invitations.pop(_thread.get_ident(), None):
            invited.scheduler.arrive(invited)
        actor: Actor | None = vars(self).get(name)
        return actor

    @property
    def is_unscheduled(self) -> bool:
        return vars(self).get("actor", self) is None

    def forget_actor(self) -> None:
        vars(self).pop("actor", None)


local = _Local()
lane: ContextVar[Any] = ContextVar("indoubt_lane", default=None)  # the attempt that this code runs for


@contextmanager
def unscheduled() -> Iterator[None]:
    """The calling thread's waits are real for a moment. It keeps the baton."""
    actor, local.actor = local.actor, None
    try:
        yield
    finally:
        local.forget_actor()
        if actor:
            local.actor = actor


class Scheduler:
    current: "Scheduler | None" = None

    def __init__(self, clock: Clock, stuck_after_s: float) -> None:
        self.clock = clock
        self.stuck_after_s = stuck_after_s
        self.rounds = 0
        self.in_round = False
        self.serving_child = False
        self.aborting: Abort | None = None
        self.beat = 0  # grows with each point; the watchdog reads it
        self.napping: set[int] = set()  # stranger threads in a real sleep
        self.started_by_test: list[threading.Thread] = []
        self.closed = False
        self.idling = Idling(clock, stuck_after_s)
        self.reset()

    def reset(self) -> None:
        """Leaves the calling thread as the only actor, as it is at the start and after a fork."""
        self.main = local.actor = Actor(self, threading.current_thread(), helper=False)
        self.baton = Baton(self.main)
        self.actors = self.baton.seats
        self.idlers: list[inboxes.Idler] = []  # the strangers that this round may borrow
        invitations.clear()

    def close(self) -> None:
        self.closed = True
        local.forget_actor()
        invitations.clear()
        for actor in self.actors:
            if actor is not self.main and actor.gate.locked():
                actor.gate.release()

    def begin_round(self, start_awaited: StartAwaited) -> None:
        self.idlers = inboxes.survey(foreign_threads.strangers([actor.thread for actor in self.actors]))
        self.rounds += 1
        self.in_round, self.aborting = True, None
        self.idling = Idling(self.clock, self.stuck_after_s, start_awaited)

    def end_round(self) -> None:
        self.in_round, self.aborting, self.idlers = False, None, []
        self.idling = Idling(self.clock, self.stuck_after_s)

    @property
    def paused(self) -> bool:
        return bool(self.idling.paused)

    # Waiting.

    def wait(
        self,
        attempt: Callable[[], object],
        timeout_s: float | None,
        waits_for: str,
        *,
        sleeping: bool = False,
        on_socket: bool = False,
        abortable: bool = True,
    ) -> bool:
        """Blocks the calling actor until `attempt()` is true, or until the timeout in virtual time."""
        me = self._enter()
        me.deadline_ns = self.idling.deadline_ns(timeout_s, sleeping)
        alarm = me.next_alarm() if me.alarms and abortable else None
        me.deadline_ns = alarm.due_ns if alarm else me.deadline_ns
        me.sleeping, me.on_socket, me.waits_for = sleeping, on_socket, waits_for
        try:
            while not attempt():
                if self.aborting and abortable and self._is_ended_by_abort(me):
                    self._raise_abort(me, self.aborting)
                if me.deadline_ns is not None and self.clock.elapsed_ns >= me.deadline_ns:
                    if alarm:
                        me.alarms.remove(alarm)
                        raise alarm.ring()
                    return False
                me.tried = self.baton.epoch
                if not self._pass_baton(me) and not self._idle() and me is self.main:
                    return False
            return True
        finally:
            me.deadline_ns, me.on_socket, me.tried, me.inside = None, False, -1, False
            self.idling.patience.reset()

    def _is_ended_by_abort(self, me: Actor) -> bool:
        is_jobs_own_loop = me.inbox is None and me.round == self.rounds and me.waits_for == "a task"
        return not me.helper or me.is_doomed or is_jobs_own_loop or not me.is_at_rest(sys._getframe())

    def _raise_abort(self, me: Actor, reason: Abort) -> None:
        me.aborts_felt += me.helper
        if me.aborts_felt > _MOST_ABORTS_SWALLOWED:
            self.leave()
            foreign_threads.park()  # nothing else stops a loop with a bare `except`
        raise reason

    def breathe(self) -> None:
        """Lets the other actors run until they block, as they would during a call to a real service."""
        if len(self.actors) == 1 or local.actor is None:
            return
        me, breathing = self._enter(), self.baton.breathing
        try:
            breathing.append(me)
            self._pass_baton(me)
        finally:
            if me in breathing:
                breathing.remove(me)
            me.inside = False

    def pause(self, *, first: bool = False) -> Callable[[], None]:
        """Takes a place in the queue of paused jobs, and returns the way to wait for that turn."""
        turn: list[bool] = []
        self.enqueue(lambda: turn.append(True), first=first)

        def wait_for_turn() -> None:
            self.wait(lambda: turn, None, "its turn")

        return wait_for_turn

    def enqueue(self, wake: Callable[[], object], *, first: bool = False) -> None:
        paused = self.idling.paused
        (paused.appendleft if first else paused.append)(wake)

    def abort(self, reason: Abort) -> None:
        self.aborting = self.aborting or reason
        self.baton.epoch += 1
        for actor in self.actors:
            if actor.away and (
                actor.is_doomed or not actor.is_at_rest(stacks.current_frames().get(actor.thread.ident))
            ):
                interrupt(actor.thread)

    def _idle(self) -> bool:
        """False if nothing can change, even after an abort."""
        self.baton.epoch += 1
        stuck = self.idling.step(self.actors, aborting=self.aborting is not None, napping=bool(self.napping))
        if stuck and self.aborting:
            return False
        if stuck:
            self.abort(stuck)
        return True

    # Coming and going.

    def adopt(self, thread: threading.Thread, *, helper: bool) -> Actor:
        actor = Actor(self, thread, helper=helper)
        self.actors.append(actor)
        return actor

    def arrive(self, actor: Actor) -> None:
        """The first thing that an adopted thread does."""
        real.acquire(actor.gate)
        if not self.closed:
            local.actor = actor

    def leave(self) -> None:
        """The last thing that an adopted thread does."""
        if local.actor is None or self.closed:
            return
        me = self._enter()
        local.forget_actor()
        me.done = True
        self.actors.remove(me)
        self.baton.hand_on(me)

    def _enter(self) -> Actor:
        me = local.actor
        assert me is not None
        if not self.baton.claim(me):
            self._park(me)
        self.baton.epoch += 1
        self.idling.patience.reset()
        return me

    def _pass_baton(self, me: Actor) -> bool:
        """False if no actor has anything new to try."""
        following = self.baton.next_after(me)
        if following and following is not me:
            self.baton.give(following)
            self._park(me)
        return following is not None

    def _park(self, me: Actor) -> None:
        real.acquire(me.gate)
        if self.closed:
            local.forget_actor()
            if me.tried == -1 and me.makes_calls:
                foreign_threads.park()  # it has swallowed the abort, and its next call would reach the real vendor
            raise Released
