"""Recovery sweeps as a source of work.

They come once all else has settled, and go on until one changes nothing. While something is overdue, they go on for
longer: an outbox may need several tries before it hands a row to a person, and its count of them cannot be seen.
Nor can its backoff, so a frequent sweep is followed for as long as an hourly one, at growing intervals.

What one sweep leaves in the database for another is hidden too. A step that no sweep has taken before is the sign of
it: it counts as a change, and faults are offered there.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from indoubt.core.effect import Effect
from indoubt.core.history import Attempt, Observation, Strike, Voided
from indoubt.core.places import name_of
from indoubt.engine.agenda import Agenda, Source, Worker
from indoubt.engine.protocol import Launch
from indoubt.faults.nemesis import visit
from indoubt.points.moments import Wait
from indoubt.runtime.sweeping import LONGEST_GAP_S, MOST_SWEEPS, gap_s
from indoubt.state.run_state import RunState

__tracebackhide__ = True  # a job's own exception passes through here


@dataclass(slots=True)
class _Cycle:
    """The recoveries that share a period."""

    every_s: float
    recoveries: list[int] = field(default_factory=list)
    made: int = 0
    changing: int = 0  # how many sweeps in a row have followed a change
    progress_before: list[int] = field(default_factory=list)
    strikes_before: int = 0

    def has_news(self, progress: list[int]) -> bool:
        return self.made < 2 or progress != self.progress_before


class Sweeps(Source):
    """Those of one settling. Only if `is_news` are faults offered: in each recovery's first, and at new steps."""

    def __init__(self, state: RunState, agenda: Agenda, *, is_news: bool, is_overdue: Callable[[], bool]) -> None:
        self._state, self._agenda, self._is_news, self._is_overdue = state, agenda, is_news, is_overdue
        self._due_ns = 0
        self._is_first = False  # this sweep is its cycle's first
        self._has_been_struck = False
        self._faster: list[_Cycle] = []  # than the one that is sweeping
        self._left: deque[int] = deque()  # the recoveries that this sweep has yet to run
        cycles: dict[float, _Cycle] = {}
        for index, recovery in enumerate(state.recoveries):
            cycles.setdefault(recovery.every_s, _Cycle(recovery.every_s)).recoveries.append(index)
        self._cycles = [cycles[every_s] for every_s in sorted(cycles)]

    def take(self) -> list[Launch]:
        state = self._state
        if not self._left or state.clock.elapsed_ns < self._due_ns:
            return []
        label = name_of(state.recoveries[index := self._left.popleft()].sweep)
        attempt = Attempt(
            f"sweep#{state.faults.reach('sweep')}", "sweep", label, faultable=self._is_news and self._is_first
        )
        attempt.faultable_where_new = self._is_news and not self._has_been_struck
        return [Launch(state.begin(attempt), "sweep", index)]

    def next_due_ns(self) -> int | None:
        return self._due_ns if self._left else None

    def release(self) -> bool:
        """The most frequent recovery that has news goes next, after any that wait and would be due before it."""
        progress = [len(self._state.history.of(type_)) for type_ in (Effect, Voided, Observation, Strike)]
        progress += [self._state.webhooks.news_for_sweeps, len(self._state.first_sweep_at)]
        ready = []
        for cycle in self._cycles:
            if cycle.has_news(progress):
                ready.append(cycle)
                break
            if self._is_worth_waiting_for(cycle):
                ready.append(cycle)
        if ready:
            self._begin(min(ready, key=lambda cycle: (self._periods_past(cycle) + 1) * cycle.every_s), progress)
        return bool(ready)

    def _periods_past(self, cycle: _Cycle) -> int:
        return self._state.periods_since_job[cycle.every_s]

    def _is_worth_waiting_for(self, cycle: _Cycle) -> bool:
        """An event that is held back comes first: it may be what is missing, and it is not days late."""
        if self._state.webhooks.held_back:
            return False
        waited_s = self._periods_past(cycle) * cycle.every_s
        return waited_s < MOST_SWEEPS * max(cycle.every_s, LONGEST_GAP_S) and self._is_overdue()

    def _periods_to_wait(self, cycle: _Cycle) -> int:
        past = self._periods_past(cycle)
        if cycle.changing or past < MOST_SWEEPS:
            return 1
        return max(1, int(gap_s(past * cycle.every_s) / cycle.every_s))

    def _begin(self, cycle: _Cycle, progress: list[int]) -> None:
        state = self._state
        cycle.changing = cycle.changing + 1 if cycle.has_news(progress) else 0
        if cycle.changing > MOST_SWEEPS + 1:
            names = " and ".join(name_of(state.recoveries[index].sweep) for index in cycle.recoveries)
            state.never_ends(f"the recovery {names} still changes things on each of {MOST_SWEEPS} sweeps")
        periods = self._periods_to_wait(cycle)
        self._due_ns = state.clock.elapsed_ns + round(max(self._delay_s(cycle), periods * cycle.every_s) * 1e9)
        self._is_first, self._faster = not cycle.made, self._cycles[: self._cycles.index(cycle)]
        self._agenda.faultable = self._is_news and self._is_first
        cycle.made, cycle.progress_before = cycle.made + 1, progress
        state.periods_since_job[cycle.every_s] += periods
        state.is_sweeping = True
        self._left.extend(cycle.recoveries)

    def _delay_s(self, cycle: _Cycle) -> float:
        """A delay is offered for the first sweep, and for the one that follows a fault in the first."""
        state = self._state
        wait, strikes = Wait(state, "sweep", state.faults.sends["sweep"] + 1), len(state.history.faults)
        wait.is_offered = self._is_news and (not cycle.made or strikes > cycle.strikes_before)
        visit(wait)
        cycle.strikes_before = len(state.history.faults)
        return wait.wait_s

    def worker(self, launch: Launch) -> Worker:
        return Worker(launch.attempt, self._state.recoveries[launch.payload].sweep)

    def played(self, workers: list[Worker]) -> None:
        if workers[0].error and not self._state.faults.any_fired:
            raise workers[0].error
        state, attempt = self._state, self._state.attempt(workers[0].attempt)
        assert attempt is not None
        self._has_been_struck |= any(strike.seq > attempt.seq for strike in state.history.of(Strike))
        if attempt in state.first_sweep_at.values():
            self._agenda.faultable |= attempt.faultable_where_new  # for the events that it set off
            for cycle in self._faster:
                state.periods_since_job[cycle.every_s] = 0  # it may have work at last, after it gave up waiting
