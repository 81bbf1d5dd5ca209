"""How much real time an idle world gives to the threads, processes and sockets that it does not schedule.

Without it, the clock would jump while a real server was still answering, and the job would see a false timeout.
"""

import math
import threading
from collections.abc import Hashable
from typing import NamedTuple

from indoubt.runtime import foreign_threads, gates, inboxes, real, stacks, thread_kinds

_FOR_A_THREAD_S = 2.0
_ended_by_the_engine: set[Hashable] = set()  # places at which jobs have waited for a stranger in vain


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
    next_is_a_jobs_own: bool  # a wait for another thread, and not in background work

    @property
    def has_deadline(self) -> bool:
        return self.next_deadline_s < math.inf


class Patience:
    """A job is likelier to be waiting for its webhook than for a stranger. So the engine gets its turn early, and the
    strangers get the rest of their time only if it has nothing to start.
    """

    def __init__(self, most_s: float) -> None:
        self.is_extended = False  # the engine has had its turn
        self._most_s = most_s
        self._since: float | None = None
        self._quiet_looks = 0
        self._cut_short_at: Hashable = None

    def reset(self) -> None:
        self._since = None

    def waited_s(self) -> float:
        return 0.0 if self._since is None else real.monotonic() - self._since

    def extend(self) -> bool:
        """For when the engine has nothing to start. False if the strangers have had all their time."""
        self.is_extended, self._cut_short_at = self._cut_short_at is not None, None
        return self.is_extended

    def note_started(self) -> None:
        if self._cut_short_at is not None:
            _ended_by_the_engine.add(self._cut_short_at)
        self.reset()

    def others_need_time(self, world: Standstill) -> bool:
        if self._since is None:
            self._since, self._quiet_looks, self.is_extended, self._cut_short_at = real.monotonic(), 0, False, None
        if self.waited_s() > gates.LONGEST_STALL_S:
            gates.let_all_go()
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
        is_awaited = self._awaits_unseen_work(world, threads, waited_s)
        if is_awaited and not (world.on_socket or world.aborting):
            gates.let_all_go()
        if is_awaited or any(map(foreign_threads.is_running, tasks)):
            self._quiet_looks = 0
            return True
        # One quiet look is not enough: a thread may have finished between our last attempts and the look.
        self._quiet_looks += 1
        return bool(threads) and self._quiet_looks < (2 if foreign_threads.can_see_work() else 30)

    def _awaits_unseen_work(self, world: Standstill, threads: list[threading.Thread], waited_s: float) -> bool:
        if waited_s >= _for_unseen_work_s(world, threads):
            return False
        if self.is_extended or world.on_socket or world.aborting or not world.in_round:
            return True
        self._cut_short_at = self._cut_short_at or stacks.places_of(world.threads)
        is_known = self._cut_short_at in _ended_by_the_engine
        return not is_known and waited_s < _FOR_A_THREAD_S and _may_wake_unasked(threads)


def _may_wake_unasked(strangers: list[threading.Thread]) -> bool:
    tops = stacks.current_frames()
    workers = (each for each in strangers if not thread_kinds.is_telemetry(each))
    return not all(inboxes.only_waits(each, tops.get(each.ident)) for each in workers)


def _for_unseen_work_s(world: Standstill, strangers: list[threading.Thread]) -> float:
    """How long to wait for work that cannot be seen, such as a real server that is thinking."""
    if world.aborting:
        return 0 if world.has_deadline else 0.2
    if world.has_paused_job:
        return 0.05 if world.on_socket else 0
    if not world.has_deadline:
        return math.inf if world.on_socket or strangers else 0
    if world.next_is_sleep:
        return 0.02 if world.on_socket or not world.in_round else 0
    return _before_a_timeout_s(world, strangers)


def _before_a_timeout_s(world: Standstill, strangers: list[threading.Thread]) -> float:
    if world.on_socket:
        return 5
    if strangers and (not world.in_round or world.awaits_napping_thread):
        return _FOR_A_THREAD_S
    return _FOR_A_THREAD_S if strangers and world.next_is_a_jobs_own and _may_wake_unasked(_users(strangers)) else 0


def _users(threads: list[threading.Thread]) -> list[threading.Thread]:
    tops = stacks.current_frames()
    return [each for each in threads if stacks.users(stacks.stack(tops.get(each.ident)))]
