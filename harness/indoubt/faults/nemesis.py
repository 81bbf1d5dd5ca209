"""Matches a schedule against the points that a run reaches, and notes what else could have struck.

A point passes through one or more slots, such as "before the call" and "the send". At most one fault strikes in a slot.
Offers are kept only once every scheduled fault has fired, so extending a schedule by each of its offers reaches every
combination exactly once.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from indoubt.core.history import Attempt, Strike
from indoubt.core.schedule import OUTLAST, Fault, Schedule
from indoubt.core.verdict import Offer
from indoubt.faults.catalog import CATALOG, CRASHES

MOST_REPEATS = 20
Choice = tuple[str, str | None]  # a fault's name and argument


@dataclass(slots=True, eq=False)
class Armed:
    fault: Fault
    by_hand: bool
    outside_sends: int = 0  # since it was injected; the search's own faults ignore them
    strike: Strike | None = None
    request: str | None = None
    spent: bool = False


class Nemesis:
    def __init__(self, schedule: Schedule, offered: frozenset[str], record: Callable[[Strike], None]) -> None:
        self.sends: Counter[str] = Counter()
        self.offers: list[Offer] = []
        self.round = 0
        self.any_fired = False
        self.lists_offers = bool(offered)
        self._armed = [Armed(fault, by_hand=False) for fault in schedule]
        self._waiting = len(schedule)
        self._offered = offered
        self._record = record

    def inject(self, schedule: Schedule) -> None:
        self._armed.extend(Armed(fault, by_hand=True) for fault in schedule)

    def reach(self, point: str, *, in_job: bool = True) -> int:
        """Counts a send. Outside a job it has no number of its own, and the answer is 0."""
        if in_job:
            self.sends[point] += 1
            return self.sends[point]
        for armed in self._armed:
            armed.outside_sends += armed.by_hand and armed.fault.point == point
        return 0

    def due(
        self,
        point: str,
        n: int,
        names: Collection[str],
        *,
        request: str | None = None,
        attempt: Attempt | None = None,
        args: Collection[str | None] | None = None,
    ) -> Armed | None:
        """The fault for this slot, if any. It has not fired until `strike` says so."""
        repeating = None
        for armed in self._armed:
            fault = armed.fault
            if fault.point != point or fault.name not in names or armed.spent or not (n or armed.by_hand):
                continue
            if armed.strike is None:
                if fault.n == (n or self.sends[point]) + armed.outside_sends and (args is None or fault.arg in args):
                    return armed
            elif armed.request == request and (fault.times != OUTLAST or armed.strike.attempt is attempt):
                repeating = repeating or armed
        return repeating

    def strike(self, armed: Armed, attempt: Attempt | None = None, request: str | None = None) -> Fault:
        if armed.strike is None:
            armed.strike, armed.request = Strike(replace(armed.fault, times=1), attempt), request
            self._record(armed.strike)
            self._waiting -= not armed.by_hand
            self.any_fired = True
        else:
            armed.strike.fault = replace(armed.fault, times=armed.strike.fault.times + 1)
        armed.spent = armed.strike.fault.times >= (armed.fault.times or MOST_REPEATS)
        if attempt:
            attempt.in_force = True
        return armed.strike.fault

    def slot(self, point: str, n: int, choices: Iterable[Choice], attempt: Attempt | None = None) -> Fault | None:
        """A whole slot, for faults that need nothing more decided: strikes the one that is due, or offers them all."""
        choices = list(choices)
        for name, arg in choices:
            if armed := self.due(point, n, (name,), args=(arg,)):
                return self.strike(armed, attempt)
        self.offer(point, n, choices)
        return None

    @property
    def offering(self) -> bool:
        return self.lists_offers and not self._waiting

    def wants(self, name: str) -> bool:
        return name in self._offered

    def offer(self, point: str, n: int, choices: Iterable[Choice]) -> None:
        if n and self.offering:
            self.offers.extend(
                Offer(Fault(point, n, name, OUTLAST if CATALOG[name].repeats else 1, arg), self.round)
                for name, arg in choices
                if name in self._offered
            )

    def awaits(self, name: str) -> bool:
        return bool(self._armed) and any(each.fault.name == name and not each.spent for each in self._armed)

    def crash_by_hand_pending(self) -> bool:
        return any(each.by_hand and each.strike is None and each.fault.name in CRASHES for each in self._armed)

    def fired(self) -> Schedule:
        return tuple(each.strike.fault for each in self._armed if each.strike and not each.by_hand)

    def unfired(self, *, by_hand: bool) -> Schedule:
        return tuple(each.fault for each in self._armed if each.strike is None and each.by_hand == by_hand)
