"""How much real time an idle world gives to the threads, processes and sockets that it does not schedule.

Without it, the clock would jump while a real server was still answering, and the job would see a false timeout.
"""

import math
import threading
from typing import NamedTuple

from indoubt.runtime import foreign_threads, real


class Standstill(NamedTuple):
    """A world in which every actor is blocked."""

    threads: list[threading.Thread]  # the actors'
    in_round: bool
    aborting: bool
    has_paused_job: bool
    on_socket: bool
    next_deadline_s: float  # from now; infinite if nobody has one
    next_is_sleep: bool  # and not a timeout
    awaits_napping_thread: bool

    @property
    def has_deadline(self) -> bool:
        return self.next_deadline_s < math.inf


class Patience:
    def __init__(self, most_s: float) -> None:
        self._most_s = most_s
        self._since: float | None = None
        self._quiet_looks = 0

    def reset(self) -> None:
        self._since = None

    def waited_s(self) -> float:
        return 0.0 if self._since is None else real.monotonic() - self._since

    def others_need_time(self, world: Standstill) -> bool:
        if self._since is None:
            self._since, self._quiet_looks = real.monotonic(), 0
        if not (world.has_deadline or world.has_paused_job or world.in_round):
            return True  # outside a job, a wait with no end is the test's own business
        threads, processes = foreign_threads.strangers(world.threads), foreign_threads.children()
        if threads or processes or world.on_socket:
            return self._may_be_at_work(world, threads, processes)
        # The last stranger may have done its work and ended since our attempts, so try again before giving up.
        self._quiet_looks += 1
        return not world.has_paused_job and not world.next_is_sleep and self._quiet_looks < 2

    def _may_be_at_work(self, world: Standstill, threads: list[threading.Thread], processes: list[int]) -> bool:
        waited_s = self.waited_s()
        if waited_s >= min(self._most_s, math.inf if world.has_paused_job else world.next_deadline_s):
            return False  # never longer than really waiting would take
        tasks = [thread.native_id for thread in threads] + processes
        if waited_s < _for_unseen_work_s(world, bool(threads)) or any(map(foreign_threads.is_running, tasks)):
            self._quiet_looks = 0
            return True
        # One quiet look is not enough: a thread may have finished between our last attempts and the look.
        self._quiet_looks += 1
        return bool(threads) and self._quiet_looks < (2 if foreign_threads.can_see_work() else 30)


def _for_unseen_work_s(world: Standstill, has_strangers: bool) -> float:
    """How long to wait for work that cannot be seen, such as a real server that is thinking."""
    if world.aborting:
        return 0 if world.has_deadline else 0.2
    if world.has_paused_job:
        return 0.05 if world.on_socket else 0
    if not world.has_deadline:
        return math.inf if world.on_socket or has_strangers else 0
    if world.next_is_sleep:
        return 0.02 if world.on_socket or not world.in_round else 0
    return _before_a_timeout_s(world, has_strangers)


def _before_a_timeout_s(world: Standstill, has_strangers: bool) -> float:
    if world.on_socket:
        return 5
    awaits_thread = has_strangers and (not world.in_round or world.awaits_napping_thread)
    return 2 if awaits_thread else 0
