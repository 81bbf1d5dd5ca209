"""Passes one baton round a ring of threads, so that only its holder runs."""

import _thread
import threading
from collections import deque
from typing import Generic, TypeVar

from indoubt.runtime import real


class Seat:
    """A thread's place in the ring, and what it is waiting for."""

    def __init__(self, thread: threading.Thread, *, helper: bool) -> None:
        self.thread = thread
        self.helper = helper  # started by the user's code, not by us for a job
        self.gate = _thread.allocate_lock()
        real.acquire(self.gate)
        self.tried = -1  # the epoch of its last failed attempt
        self.deadline_ns: int | None = None
        self.sleeping = False  # its deadline is a sleep, not a timeout
        self.on_socket = False
        self.waits_for = ""
        self.inside = False  # in the scheduler, where the baton cannot be taken from it
        self.away = False  # it blocked where we cannot see, and lost the baton


_Seat = TypeVar("_Seat", bound=Seat)


class Baton(Generic[_Seat]):
    def __init__(self, first: _Seat) -> None:
        self.seats = [first]
        self.holder: _Seat | None = first
        self.epoch = 0  # grows with each sign of progress
        self.breathing: deque[_Seat] = deque()  # they go on once the others are blocked
        self._mutex = _thread.allocate_lock()

    def claim(self, me: _Seat) -> bool:
        """False if the thread was away and another has the baton, so that it must wait at its gate."""
        real.acquire(self._mutex)
        me.inside, was_away, me.away = True, me.away, False
        self.holder = self.holder or me
        must_queue = was_away and self.holder is not me
        self._mutex.release()
        return not must_queue

    def next_after(self, me: _Seat) -> _Seat | None:
        """None if nobody has anything new to try."""
        start = self.seats.index(me) + 1
        ring = self.seats[start:] + self.seats[: start - 1]
        ready = (each for each in ring if each.tried != self.epoch and not each.away and each not in self.breathing)
        return next(ready, None) or (self.breathing.popleft() if self.breathing else None)

    def give(self, following: _Seat) -> None:
        self.holder = following
        following.gate.release()

    def hand_on(self, holder: _Seat, *, stealing: bool = False) -> None:
        """For a holder that has left the ring, or that the watchdog finds blocked."""
        real.acquire(self._mutex)
        try:
            if stealing and (holder.inside or self.holder is not holder):
                return
            holder.away = stealing
            self.epoch += 1
            self.holder = next((each for each in self.seats if not each.away), None)
            if self.holder:
                self.holder.gate.release()
        finally:
            self._mutex.release()
