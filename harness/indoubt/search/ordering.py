"""The order in which combinations are tried. It never drops one.

A job of ten calls has about 30,000 pairs of faults and the default budget is 200, so the order decides what is found.
Each combination is described by a few weighted traits, such as "a lost reply at this line" or "a crash at the end,
after the job dealt with a refusal". A trait's weight falls steeply each time a run has it, and the next run is always
the one whose traits weigh most. So code that only a first fault exposes is struck first, once in each way; then come
second strikes at the same call, and failures after a fault that the job handled; near-repeats come last.
A line that moves money or sends a message weighs more than one that reads.
"""

import heapq
from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Protocol

from indoubt.core.schedule import OUTLAST, Fault
from indoubt.core.verdict import Offer
from indoubt.search.prefixes import Prefix

Combination = tuple[Prefix, Offer]
_Traits = list[tuple[Hashable, float]]

# Faults that leave the caller and the service in the same state, and how often each family is behind a real bug.
_FAMILIES = {
    **dict.fromkeys(("reply_lost", "reply_cut", "error_after_commit"), "in doubt"),
    **dict.fromkeys(("connect_failed", "request_lost", "server_error", "throttled"), "not done"),
}
_PRIOR = {"in doubt": 1.0, "crash_after": 0.95, "not done": 0.8, "rejected": 0.7, "late_commit": 0.5}
_PRIOR |= {"crash_before": 0.45, "outage": 0.3, "slow": 0.3, "enum_drift": 0.4}
_SAME_CALL = {"handled": 30, "failed": 14, "resent": 7, "unmoved": 0}
_AFTERWARDS = {"handled": 22, "failed": 5, "resent": 2, "unmoved": 1}
_UNKNOWN_STAKE = 0.7  # of a job or a delivery as a whole
_DECAY = 0.15
_RANKED_RUNS = 2_000  # beyond these the order matters too little to pay for


class Frontier(Protocol):
    def __len__(self) -> int: ...

    def pop(self) -> Combination: ...

    def add(self, parent: Prefix, offer: Offer) -> None: ...


class Listed:
    def __init__(self, combinations: Iterable[Combination]) -> None:
        self._left = deque(combinations)

    def __len__(self) -> int:
        return len(self._left)

    def pop(self) -> Combination:
        return self._left.popleft()

    def add(self, parent: Prefix, offer: Offer) -> None:
        self._left.appendleft((parent, offer))


class InTurn:
    """A frontier that makes each combination only when it is due."""

    def __init__(self, parents: list[Prefix]) -> None:
        self._coming = ((parent, offer) for parent in parents for offer in parent.offers)
        self._left = sum(len(parent.offers) for parent in parents)
        self._added: list[Combination] = []

    def __len__(self) -> int:
        return self._left

    def pop(self) -> Combination:
        self._left -= 1
        return self._added.pop() if self._added else next(self._coming)

    def add(self, parent: Prefix, offer: Offer) -> None:
        self._left += 1
        self._added.append((parent, offer))


@dataclass(slots=True, eq=False)
class _Likeness:
    """What combinations with the same traits share. Its `worth` holds until the next pop."""

    traits: list[tuple[int, float]]
    worth: float = 0.0
    as_of: int = -1


class MostNovelFirst:
    def __init__(self, baseline: Prefix, parents: list[Prefix]) -> None:
        self._usual = set(baseline.sites.values())
        self._numbers: dict[Hashable, int] = {}  # of the traits
        self._uses: list[int] = []  # by number
        self._likenesses: dict[Hashable, _Likeness] = {}
        self._heap: list[tuple[float, int, Prefix, Offer, _Likeness]] = []
        self._added = self._popped = 0
        for parent in parents:
            for offer in parent.offers:
                self.add(parent, offer)

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, parent: Prefix, offer: Offer) -> None:
        self._added += 1
        likeness = self._likeness(parent, offer.fault)
        heapq.heappush(self._heap, (-self._worth(likeness), self._added, parent, offer, likeness))

    def pop(self) -> Combination:
        """Worth only falls, so the top of the heap is the best once its own worth is up to date."""
        while True:
            stale, number, parent, offer, likeness = heapq.heappop(self._heap)
            if self._popped >= _RANKED_RUNS:
                return parent, offer
            if (worth := self._worth(likeness)) >= -stale * 0.9 or not self._heap or worth > -self._heap[0][0]:
                self._popped += 1
                for trait, _ in likeness.traits:
                    self._uses[trait] += 1
                return parent, offer
            heapq.heappush(self._heap, (-worth, number, parent, offer, likeness))

    def _worth(self, likeness: _Likeness) -> float:
        if likeness.as_of != self._popped:
            likeness.worth = sum([weight * _DECAY ** self._uses[trait] for trait, weight in likeness.traits])
            likeness.as_of = self._popped
        return likeness.worth

    def _likeness(self, parent: Prefix, fault: Fault) -> _Likeness:
        traits = tuple(self._traits(parent, fault))
        if traits not in self._likenesses:
            numbered = [(self._numbers.setdefault(trait, len(self._numbers)), weight) for trait, weight in traits]
            self._uses += [0] * (len(self._numbers) - len(self._uses))
            self._likenesses[traits] = _Likeness(numbered)
        return self._likenesses[traits]

    def _traits(self, parent: Prefix, fault: Fault) -> _Traits:
        first, reaction = parent.schedule[-1], parent.reaction
        here, there = parent.sites[fault.place], parent.sites[first.place]
        family, cause, kills = _family(fault), _family(first), _kills(fault)
        at_here, at_there = parent.stakes.get(here, _UNKNOWN_STAKE), parent.stakes.get(there, _UNKNOWN_STAKE)
        is_new = here not in self._usual
        traits: _Traits = [
            (("families", cause, family, reaction), 6 * at_here * at_there),
            (("after", here, family, cause), 3 * at_here),
            (("pair", there, here), 3 * at_here * at_there),
        ]
        if is_new:
            traits += [
                (("new", here, family), 100),
                (("new after", here, family, cause), 15),
                (("new form", here, fault.name, fault.arg), 10),
                (("new on", here, family, parent.route), 8),
            ]
        if here == there or (is_new and fault.point == first.point):
            weight = _SAME_CALL[reaction] * at_there
            traits += [
                (("again", there, family, reaction), weight),
                (("again after", there, family, cause), weight / 2),
            ]
        if fault.name == "webhook_late" and not is_new and self._brings_new_events(parent):
            traits.append((("overtaken", here, cause), 30))  # a usual event now comes after one that outdates it
        if fault.place == parent.next_place and family == cause:
            traits.append((("in a row", there, family), 20 if family == "slow" else 3 * at_here))  # delays add up
        if fault.place == parent.last_place or fault.point == "job":
            # Whatever the first fault left behind, a failure at the very end makes the job meet all of it again.
            weight = _AFTERWARDS[reaction] * (1 if reaction == "handled" else at_there)
            traits += [(("end", there, cause, reaction, kills), weight), (("end by", there, family), weight / 3)]
        elif reaction == "handled":
            traits.append((("then", there, here, kills), 10 * at_here))
        prior = _PRIOR.get(family, 0.9)
        # A single strike is a case of its own. The client's resend usually hides it, unless the job does the resending.
        once = fault.times != OUTLAST and family in ("in doubt", "not done", "late_commit")
        if once:
            prior *= 0.7 if reaction == "handled" else 0.25
        return [((trait, once), weight * prior) for trait, weight in traits]

    def _brings_new_events(self, parent: Prefix) -> bool:
        return any(place.startswith("webhook.") and site not in self._usual for place, site in parent.sites.items())


def _family(fault: Fault) -> str:
    return _FAMILIES.get(fault.name, fault.name)


def _kills(fault: Fault) -> bool:
    return fault.name.startswith("crash_") or fault.name == "restart"
