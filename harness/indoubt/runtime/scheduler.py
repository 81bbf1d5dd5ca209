"""Runs threads one at a time, and moves the clock when none of them can go on.

The test's thread, each racing job and every thread that a job starts is an actor. One actor holds the baton. An actor
that would block calls `wait`, which passes the baton round until its attempt succeeds. When every actor has tried and
failed since the last sign of progress, the world is idle, and the first of these happens:

1. Threads, processes and sockets that we do not schedule get real time to finish, so that a jump is no false timeout.
2. The job that has been paused longest goes on. A `switch` is just "pause me until the world is idle".
3. The engine starts what a job may be waiting for, such as a webhook's handler.
4. The clock jumps to the nearest deadline.
5. It is a deadlock.

Nothing here depends on real time unless step 1 does, so a run repeats exactly. The watchdog is the fallback for an
actor that blocks where we cannot see: it marks the actor as away and hands the baton on.
"""

import _thread
import ctypes
import math
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from indoubt.runtime import foreign_threads, inboxes, real
from indoubt.runtime.clock import Clock
from indoubt.runtime.patience import Patience, Standstill

MOST_JUMPS = 30_000
_EXACT_JUMPS = 1_000
INTERRUPT = getattr(signal, "SIGURG", None)
_POLL_S = 0.0003


class Abort(BaseException):
    """Unwinds every job of a round. Not an Exception, so that the user's retry loops let it through."""


class Stuck(Abort):
    """The round can never end. `slow` says that it took real time to find that out."""

    def __init__(self, reason: str = "", *, slow: bool = False) -> None:
        super().__init__(reason)
        self.slow = slow
        self.where: str | None = None


class Released(Exception):
    """The world closed while this thread was waiting in it."""


class Actor:
    def __init__(self, scheduler: "Scheduler", thread: threading.Thread, *, helper: bool) -> None:
        self.scheduler = scheduler
        self.thread = thread
        self.helper = helper  # started by the user's code, not by us for a job
        self.round = scheduler.rounds
        self.inbox: object = None  # of a borrowed thread
        self.gate = _thread.allocate_lock()
        real.acquire(self.gate)
        self.tried = -1  # the epoch of its last failed attempt
        self.deadline_ns: int | None = None
        self.sleeping = False  # its deadline is a sleep, not a timeout
        self.on_socket = False
        self.waits_for = ""
        self.makes_calls = False
        self.inside = self.away = self.done = False


invitations: dict[int | None, Actor] = {}  # by thread id; see `borrowing`


class _Local(threading.local):
    actor: Actor | None
    guest: "Scheduler | None" = None  # set on a stranger thread that has made a call for a job

    def __getattr__(self, name: str) -> Actor | None:
        """Reached only on a thread that has no `actor`. Every hook asks for that, so an invitation is soon found."""
        if name != "actor":
            raise AttributeError(name)
        if invited := invitations.pop(_thread.get_ident(), None):
            invited.scheduler.arrive(invited)
        actor: Actor | None = vars(self).get(name)
        return actor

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
        self.beat = 0  # grows with each point and jump; the watchdog reads it
        self.epoch = 0
        self.napping: set[int] = set()  # stranger threads in a real sleep
        self.start_awaited: Callable[[Actor | None], bool] = lambda nearest: False
        self.closed = False
        self.reset()

    def reset(self) -> None:
        """Leaves the calling thread as the only actor, as it is at the start and after a fork."""
        self.main = local.actor = Actor(self, threading.current_thread(), helper=False)
        self.actors = [self.main]
        self.holder: Actor | None = self.main
        self.paused: deque[Callable[[], object]] = deque()
        self._breathing: deque[Actor] = deque()
        self._mutex = _thread.allocate_lock()
        self._patience = Patience(self.stuck_after_s)
        self._jumps = 0
        self.idlers: list[inboxes.Idler] = []  # the strangers that this round may borrow
        invitations.clear()

    def close(self) -> None:
        self.closed = True
        local.forget_actor()
        invitations.clear()
        for actor in self.actors:
            if actor is not self.main and actor.gate.locked():
                actor.gate.release()

    def begin_round(self) -> None:
        self.idlers = inboxes.survey(foreign_threads.strangers([actor.thread for actor in self.actors]))
        self.rounds += 1
        self.in_round, self.aborting, self._jumps = True, None, 0

    def end_round(self) -> None:
        self.in_round, self.aborting, self._jumps = False, None, 0
        self.paused.clear()
        self.idlers = []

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
        me.deadline_ns = self._deadline_ns(timeout_s, sleeping)
        me.sleeping, me.on_socket, me.waits_for = sleeping, on_socket, waits_for
        try:
            while not attempt():
                if self.aborting and abortable and self._belongs_to_round(me):
                    raise self.aborting
                if me.deadline_ns is not None and self.clock.elapsed_ns >= me.deadline_ns:
                    return False
                me.tried = self.epoch
                if not self._pass_baton(me) and not self._idle() and me is self.main:
                    return False
            return True
        finally:
            me.deadline_ns, me.on_socket, me.tried, me.inside = None, False, -1, False
            self._patience.reset()

    def _deadline_ns(self, timeout_s: float | None, sleeping: bool) -> int | None:
        if timeout_s is None or timeout_s >= 1e9:
            return None
        if sleeping and timeout_s and self._jumps > _EXACT_JUMPS:
            # Sleeps grow, so that a loop which polls every few milliseconds still outlasts a long fault.
            timeout_s = max(timeout_s, (self._jumps - _EXACT_JUMPS) / 1000)
        return self.clock.elapsed_ns + math.ceil(timeout_s * 1e9)

    def _belongs_to_round(self, me: Actor) -> bool:
        if me.inbox is not None:
            return inboxes.inbox_at(sys._getframe()) is not me.inbox
        return not me.helper or me.round == self.rounds

    def breathe(self) -> None:
        """Lets the other actors run until they block, as they would during a call to a real service."""
        if len(self.actors) == 1 or local.actor is None:
            return
        me = self._enter()
        try:
            self._breathing.append(me)
            self._pass_baton(me)
        finally:
            if me in self._breathing:
                self._breathing.remove(me)
            me.inside = False

    def pause(self, *, first: bool = False) -> Callable[[], None]:
        """Takes a place in the queue of paused jobs, and returns the way to wait for that turn."""
        turn: list[bool] = []
        self.enqueue(lambda: turn.append(True), first=first)

        def wait_for_turn() -> None:
            self.wait(lambda: turn, None, "its turn")

        return wait_for_turn

    def enqueue(self, wake: Callable[[], object], *, first: bool = False) -> None:
        (self.paused.appendleft if first else self.paused.append)(wake)

    def abort(self, reason: Abort) -> None:
        self.aborting = self.aborting or reason
        self.epoch += 1
        for actor in self.actors:
            if actor.away:
                self.interrupt(actor)

    def interrupt(self, actor: Actor) -> None:
        """Raises the abort in an actor that is not going to ask."""
        if actor.thread is threading.main_thread() and INTERRUPT:
            signal.pthread_kill(actor.thread.ident or 0, INTERRUPT)
        else:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(actor.thread.ident or 0), ctypes.py_object(Abort))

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
        self.hand_on(me)

    def hand_on(self, holder: Actor, *, stealing: bool = False) -> None:
        real.acquire(self._mutex)
        try:
            if stealing and (holder.inside or self.holder is not holder):
                return
            holder.away = stealing
            self.epoch += 1
            self.holder = next((actor for actor in self.actors if not actor.away), None)
            if self.holder:
                self.holder.gate.release()
        finally:
            self._mutex.release()

    def _enter(self) -> Actor:
        me = local.actor
        assert me is not None
        real.acquire(self._mutex)
        me.inside, was_away, me.away = True, me.away, False
        self.holder = self.holder or me
        must_queue = was_away and self.holder is not me
        self._mutex.release()
        if must_queue:
            self._park(me)
        self.epoch += 1
        self._patience.reset()
        return me

    def _park(self, me: Actor) -> None:
        real.acquire(me.gate)
        if self.closed:
            local.forget_actor()
            # Left to go on, a thread in the middle of its retries would reach the real vendor.
            raise Abort if me.makes_calls and (me.sleeping or me.tried == -1) else Released

    def _pass_baton(self, me: Actor) -> bool:
        """False if no actor has anything new to try."""
        start = self.actors.index(me) + 1
        ring = self.actors[start:] + self.actors[: start - 1]
        ready = (each for each in ring if each.tried != self.epoch and not each.away and each not in self._breathing)
        following = next(ready, None) or (self._breathing.popleft() if self._breathing else None)
        if following is None:
            return False
        if following is not me:
            self.holder = following
            following.gate.release()
            self._park(me)
        return True

    def _idle(self) -> bool:
        """Makes something change, by the steps at the top of this file. False if nothing can, even after an abort."""
        self.epoch += 1
        timed = [actor for actor in self.actors if actor.deadline_ns is not None and not actor.away]
        nearest = min(timed, key=lambda actor: actor.deadline_ns or 0, default=None)
        if self._patience.others_need_time(self._standstill(nearest)):
            self.beat += 1
            real.sleep(_POLL_S)
            return True
        waited_s = self._patience.waited_s()
        self._patience.reset()
        if not self.aborting and self._resume_or_start(nearest):
            return True
        if nearest:
            self._jump_to(nearest)
        elif self.aborting:
            return False
        else:
            self.abort(Stuck(self._describe_deadlock(), slow=waited_s > 1))
        return True

    def _standstill(self, nearest: Actor | None) -> Standstill:
        return Standstill(
            threads=[actor.thread for actor in self.actors],
            in_round=self.in_round,
            aborting=self.aborting is not None,
            has_paused_job=bool(self.paused),
            on_socket=any(actor.on_socket or actor.away for actor in self.actors),
            next_deadline_s=((nearest.deadline_ns or 0) - self.clock.elapsed_ns) / 1e9 if nearest else math.inf,
            next_is_sleep=bool(nearest and nearest.sleeping),
            awaits_napping_thread=bool(self.napping and nearest and nearest.waits_for != "a task"),
        )

    def _resume_or_start(self, nearest: Actor | None) -> bool:
        if self.paused:
            self.paused.popleft()()
            return True
        return self.in_round and self.start_awaited(nearest)

    def _jump_to(self, nearest: Actor) -> None:
        self.beat += 1
        self._jumps += self.in_round
        if self._jumps > MOST_JUMPS:
            self.abort(Stuck(f"it has slept {MOST_JUMPS:,} times and is still waiting"))
        self.clock.advance_to(nearest.deadline_ns or 0)

    def _describe_deadlock(self) -> str:
        waits = sorted({each.waits_for for each in self.actors if each.waits_for and not each.away})
        return f"deadlock: every thread and task is blocked, on {' and '.join(waits) or 'the operating system'}"
