"""What happens when every thread is blocked. It is the first of these that can:

1. Threads, processes and sockets that we do not schedule get real time to finish, so that a jump is no false timeout.
2. The job that has been paused longest goes on. A `switch` is just "pause me until the world is idle".
3. The engine starts what a job may be waiting for, such as a webhook's handler.
4. The clock jumps to the nearest deadline.
5. It is a deadlock.

Nothing here depends on real time unless step 1 does, so a run repeats exactly.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence

from indoubt.runtime import gates, real
from indoubt.runtime.aborts import Stuck
from indoubt.runtime.baton import Seat
from indoubt.runtime.clock import Clock
from indoubt.runtime.patience import Patience, Standstill

MOST_JUMPS = 30_000
_EXACT_JUMPS = 1_000
_POLL_S = 0.0003

StartAwaited = Callable[[Seat | None], bool]  # it gets the thread that would wake first, and says if it started work


class Idling:
    """Lasts for one round, or for the time between two. Only a round has `start_awaited`."""

    def __init__(self, clock: Clock, stuck_after_s: float, start_awaited: StartAwaited | None = None) -> None:
        self.paused: deque[Callable[[], object]] = deque()
        self.patience = Patience(stuck_after_s)
        self.beat = 0  # grows as time passes; the watchdog reads it
        self.spins = 0  # of event loops that had no need to wait
        self.start_awaited = start_awaited
        self.has_timed_out = False
        self._clock, self._jumps = clock, 0

    def deadline_ns(self, timeout_s: float | None, sleeping: bool) -> int | None:
        if timeout_s is None or timeout_s >= 1e9:
            return None
        if sleeping and timeout_s and self._jumps > _EXACT_JUMPS:
            # Sleeps grow, so that a loop which polls every few milliseconds still outlasts a long fault.
            timeout_s = max(timeout_s, (self._jumps - _EXACT_JUMPS) / 1000)
        return self._clock.elapsed_ns + math.ceil(timeout_s * 1e9)

    def step(self, seats: Sequence[Seat], *, aborting: bool, napping: bool) -> Stuck | None:
        """Makes something change, or says why the round can never end. `napping`: a stranger is in a real sleep."""
        timed = [each for each in seats if each.deadline_ns is not None and not each.away]
        nearest = min(timed, key=lambda each: each.deadline_ns or 0, default=None)
        if self.patience.others_need_time(self._standstill(seats, nearest, aborting, napping)):
            self.beat += 1
            real.sleep(_POLL_S)
            return None
        if not (aborting or self.patience.is_extended) and self._resume_or_start(nearest):
            self.patience.note_started()
            return None
        if self.patience.extend():
            return None
        waited_s = self.patience.waited_s()
        self.patience.reset()
        if nearest is None:
            return Stuck(_describe_deadlock(seats), slow=waited_s > 1)
        self.has_timed_out |= not nearest.sleeping
        self.jump_to(nearest.deadline_ns or 0)
        if self._jumps > _EXACT_JUMPS:
            gates.let_all_go()
        if self._jumps > MOST_JUMPS:
            return Stuck(f"it has slept {MOST_JUMPS:,} times and is still waiting")
        return None

    def jump_to(self, elapsed_ns: int) -> None:
        self.beat += 1
        self._jumps += self.start_awaited is not None
        self._clock.advance_to(elapsed_ns)

    def _standstill(self, seats: Sequence[Seat], nearest: Seat | None, aborting: bool, napping: bool) -> Standstill:
        return Standstill(
            threads=[each.thread for each in seats],
            in_round=self.start_awaited is not None,
            aborting=aborting,
            has_paused_job=bool(self.paused),
            on_socket=any(each.on_socket or each.away for each in seats),
            next_deadline_s=((nearest.deadline_ns or 0) - self._clock.elapsed_ns) / 1e9 if nearest else math.inf,
            next_is_sleep=bool(nearest and nearest.sleeping),
            awaits_napping_thread=bool(napping and nearest and nearest.waits_for != "a task"),
            next_is_a_jobs_own=bool(nearest and not nearest.helper and nearest.waits_for in ("a lock", "a queue")),
        )

    def _resume_or_start(self, nearest: Seat | None) -> bool:
        if self.paused:
            self.paused.popleft()()
            return True
        return self.start_awaited is not None and self.start_awaited(nearest)


def _describe_deadlock(seats: Sequence[Seat]) -> str:
    waits = sorted({each.waits_for for each in seats if each.waits_for and not each.away})
    return f"deadlock: every thread and task is blocked, on {' and '.join(waits) or 'the operating system'}"
