"""Recovery sweeps as a source of work. Each comes once all else has settled, until one changes nothing."""

from collections import deque

from indoubt.core.effect import Effect
from indoubt.core.history import Attempt, Observation, Voided
from indoubt.core.places import name_of
from indoubt.engine.agenda import Agenda, Source, Worker
from indoubt.engine.protocol import Launch
from indoubt.state.run_state import RunState

__tracebackhide__ = True  # a job's own exception passes through here
_EVERY_S = 3600
_MOST_SWEEPS = 48


class Sweeps(Source):
    """Those of one settling. Faults are offered in the first alone, and only if `is_news`."""

    def __init__(self, state: RunState, agenda: Agenda, *, is_news: bool) -> None:
        self._state, self._agenda, self._is_news = state, agenda, is_news
        self._due_ns = self._made = 0
        self._left: deque[int] = deque()  # the recoveries that this sweep has yet to run
        self._progress_before: list[int] = []

    def take(self) -> list[Launch]:
        state = self._state
        if not self._left or state.clock.elapsed_ns < self._due_ns:
            return []
        label = name_of(state.recoveries[index := self._left.popleft()])
        attempt = Attempt(f"sweep#{state.faults.reach('sweep')}", "sweep", label, faultable=self._agenda.faultable)
        return [Launch(state.begin(attempt), "sweep", index)]

    def next_due_ns(self) -> int | None:
        return self._due_ns if self._left else None

    def release(self) -> bool:
        state = self._state
        progress = [len(state.history.of(type_)) for type_ in (Effect, Voided, Observation)]
        if not state.recoveries or (self._made > 1 and progress == self._progress_before):
            return False
        if self._made > _MOST_SWEEPS:
            names = " and ".join(map(name_of, state.recoveries))
            state.never_ends(f"the recovery {names} still changes things on each of {_MOST_SWEEPS} sweeps")
        self._agenda.faultable = self._is_news and not self._made
        self._made, self._progress_before = self._made + 1, progress
        self._due_ns = state.clock.elapsed_ns + round(_EVERY_S * 1e9)
        self._left.extend(range(len(state.recoveries)))
        return True

    def worker(self, launch: Launch) -> Worker:
        return Worker(launch.attempt, self._state.recoveries[launch.payload])

    def played(self, workers: list[Worker]) -> None:
        if workers[0].error and not self._state.faults.any_fired:
            raise workers[0].error
