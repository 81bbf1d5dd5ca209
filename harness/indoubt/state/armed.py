"""How far a run has come through its schedule: the points counted, the faults still armed, and the offers made."""

from collections import Counter
from dataclasses import dataclass, replace

from indoubt.core.history import Attempt, Strike
from indoubt.core.schedule import OUTLAST, Fault, Schedule
from indoubt.core.verdict import Offer
from indoubt.state.history_writer import HistoryWriter

_MOST_REPEATS = 20


@dataclass(slots=True, eq=False)
class Armed:
    fault: Fault
    by_hand: bool
    outside_sends: int = 0  # since it was injected; the search's own faults ignore them
    strike: Strike | None = None
    request: str | None = None
    spent: bool = False

    def repeats_on(self, request: str | None, attempt: Attempt | None) -> bool:
        if self.strike is None or self.request != request:
            return False
        return self.fault.times != OUTLAST or self.strike.attempt is attempt


class ArmedFaults:
    def __init__(self, schedule: Schedule, offered: frozenset[str], writer: HistoryWriter) -> None:
        self.armed = [Armed(fault, by_hand=False) for fault in schedule]
        self.sends: Counter[str] = Counter()
        self.offers: list[Offer] = []
        self.dropped: dict[str, str] = {}  # by fault: why it was not offered, where that is not the user's choice
        self.round = 0
        self.any_fired = False
        self.offering = bool(offered) and not schedule
        self._waiting = len(schedule)
        self._offered, self._writer = offered, writer

    @property
    def are_idle(self) -> bool:
        """Whether nothing can strike, and nothing is offered."""
        return not (self.armed or self.offering)

    def inject(self, schedule: Schedule) -> None:
        self.armed.extend(Armed(fault, by_hand=True) for fault in schedule)

    def reach(self, point: str, *, in_job: bool = True) -> int:
        """Counts a send. Outside a job it has no number of its own, and the answer is 0."""
        if in_job:
            self.sends[point] += 1
            return self.sends[point]
        for armed in self.armed:
            armed.outside_sends += armed.by_hand and armed.fault.point == point
        return 0

    def aimed_at(self, point: str, n: int, request: str | None, attempt: Attempt | None) -> list[Armed]:
        """Those that name this send, then those that struck the same request before and repeat."""
        live = [each for each in self.armed if each.fault.point == point and not each.spent and (n or each.by_hand)]
        if not live:
            return live
        number = n or self.sends[point]
        named = [each for each in live if each.strike is None and each.fault.n == number + each.outside_sends]
        return named + [each for each in live if each.repeats_on(request, attempt)]

    def strike(self, armed: Armed, request: str | None, attempt: Attempt | None) -> Fault:
        if armed.strike is None:
            armed.strike, armed.request = Strike(replace(armed.fault, times=1), attempt), request
            self._writer.add(armed.strike)
            self._waiting -= not armed.by_hand
            self.any_fired, self.offering = True, bool(self._offered) and not self._waiting
        else:
            armed.strike.fault = replace(armed.fault, times=armed.strike.fault.times + 1)
        armed.spent = armed.strike.fault.times >= (armed.fault.times or _MOST_REPEATS)
        if attempt:
            attempt.in_force = True
        return armed.strike.fault

    def fired(self) -> Schedule:
        return tuple(each.strike.fault for each in self.armed if each.strike and not each.by_hand)

    def unfired(self, *, by_hand: bool) -> Schedule:
        return tuple(each.fault for each in self.armed if each.strike is None and each.by_hand == by_hand)
