"""Decides which schedules need no run, because they lead to a state that a run has passed from.

A schedule has up to two keys, each a state and what then happens to it. The exact key is the state at the fault's
point, times included. The loose key leaves the time out, and holds only if the run that stands for it turns out not to
depend on the time. Where the single faults have shown that a library hides a fault, or lets it end the attempt, the
loose key is the state that follows the fault, which many points and faults share.

A run in which work overlapped may also stand for its twins, which differ only in an order that nothing can tell.

Only the last depth is merged, so every other schedule is run, and lists its own offers.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from indoubt.core.schedule import OUTLAST, Fault, Schedule, spell
from indoubt.core.trail import Call, Reaction, Spot, digest
from indoubt.core.verdict import Plan, Verdict
from indoubt.faults.catalog import kind_of, needs_fork
from indoubt.points.base import Step
from indoubt.search.ordering import Combination
from indoubt.search.prefixes import Prefix

_Forms = tuple[tuple[int, str | None], ...]  # `times` and `arg` of each variant
_DENSEST_SAMPLE, _SAMPLES_AS_IT_TRIPLES = 8, 4
_LOTS = 2**32
_ORDERS_ON_TRIAL = 16


class Disagreement(Exception):
    """A schedule that would have been merged went otherwise than the run that stood for it."""


class Known(NamedTuple):
    outcome: int
    forms: _Forms

    def variants(self, fault: Fault) -> list[Fault]:
        return [replace(fault, times=times, arg=arg) for times, arg in self.forms]


class _Key(NamedTuple):
    state: Hashable
    forms: _Forms | None = None  # if they are not those of the run that stands for it


class Merger:
    def __init__(self, plan: Plan) -> None:
        self._seed, self._kills = plan.seed, plan.crash == "kill"
        self._reactions: dict[tuple[int, str, str | None, int], Reaction] = {}
        self._known: dict[Hashable, Known] = {}
        self.takes_twins, self._orders_watched = False, 0
        self._twins: dict[Schedule, Known] = {}
        self._named: set[str] = set()  # by the application's code
        self._timed: set[Hashable] = set()  # loose keys that do not hold

    def study(self, fault: Fault, verdict: Verdict) -> None:
        """Learns from a run that faults will be added to."""
        self._named |= verdict.trail.named if verdict.trail else set()
        if verdict.trail and (reaction := verdict.trail.reaction):
            self._reactions[reaction.site, fault.name, fault.arg, fault.times] = reaction

    def known(self, parent: Prefix, fault: Fault) -> Known | None:
        """What a run would come to, if that is settled. It changes nothing."""
        for key in self._keys(parent, fault):
            if known := self._known.get(key.state):
                return known if key.forms is None else known._replace(forms=key.forms)
        return self._twins.get((*parent.schedule, fault)) if self._twins else None

    def is_sampled(self, parent: Prefix, fault: Fault, merged: int) -> bool:
        """The sample only thins out as more are merged, so other workers can be given it ahead of time."""
        one_in = max(_DENSEST_SAMPLE, merged // _SAMPLES_AS_IT_TRIPLES)
        return digest(self._seed, parent.schedule, fault) % _LOTS * one_in < _LOTS

    def to_run(self, coming: Iterable[Combination], merged: int) -> Iterator[Combination]:
        """Those that are likely to need a run, since one run usually settles all that have the same first key."""
        taken: set[Hashable] = set()
        for parent, offer in coming:
            keys = self._keys(parent, offer.fault)
            if not (self.known(parent, offer.fault) or any(key.state in taken for key in keys)):
                taken.update(key.state for key in keys[:1])
                yield parent, offer
            elif self.is_sampled(parent, offer.fault, merged):
                yield parent, offer

    def learn(self, parent: Prefix, fault: Fault, verdict: Verdict) -> None:
        trail, expected = verdict.trail, self.known(parent, fault)
        found = Known(trail.outcome, tuple((each.times, each.arg) for each in verdict.variants)) if trail else None
        if expected and found != expected:
            raise Disagreement(
                f"merging was turned off for this test: {spell(verdict.fired)} was run as a check, and went otherwise "
                "than the schedule that it would have been merged with"
            )
        if trail is None or found is None or verdict.violations:
            return
        self._twins |= dict.fromkeys(trail.twins if self.takes_twins else (), found)
        if not (keys := self._keys(parent, fault)):
            return
        *loose, exact = (key.state for key in keys)
        # Only its last fault may have led to the call in which a service wrote the time.
        if is_timed := trail.is_timed or not self._named.isdisjoint(trail.stamps):
            self._timed.update(loose)
        for state in [exact] if is_timed else [*loose, exact]:
            self._known.setdefault(state, found)

    def note_watched_order(self) -> None:
        """Watching slows a run, so it stops if the first few have shown hardly any twins."""
        self._orders_watched += 1
        if self._orders_watched == _ORDERS_ON_TRIAL and len(self._twins) < _ORDERS_ON_TRIAL // 2:
            self.takes_twins, self._twins = False, {}

    def _keys(self, parent: Prefix, fault: Fault) -> list[_Key]:
        """The exact one comes last."""
        if (spot := _spot(parent, fault)) is None:
            return []
        what = fault.name, fault.arg, fault.times
        exact = _Key((spot.exact, what))
        if spot.loose is None:
            return [exact]
        loose = (spot.call and self._foreseen(spot.call, fault)) or _Key((spot.loose, what))
        return [exact] if loose.state in self._timed else [loose, exact]

    def _foreseen(self, call: Call, fault: Fault) -> _Key | None:
        commits = kind_of(fault).commits == "now"
        ended = call.if_served if commits else call.if_dropped
        if needs_fork(fault):
            how = "failed" if call.is_crash_like_failure else "crashed"
            return _Key((ended, how), ()) if (self._kills or call.is_bare) and not call.is_aside else None
        reaction = self._reactions.get((call.site, fault.name, fault.arg, fault.times))
        if reaction is None or not self._has_tries_left(call, fault):
            return None
        forms: _Forms = ((1, fault.arg),) if fault.times == OUTLAST and reaction.strikes > 1 else ()
        # Beyond its first, each send must find the service as if it had never come.
        if commits and not call.is_idle and (reaction.served != 1 or reaction.status != call.status):
            return None
        if reaction.gave_up:
            how = "failed" if kind_of(fault).is_momentary else f"{fault.name} {fault.point.partition('.')[0]}"
            return _Key((ended, how), forms) if call.is_bare else None
        return _Key(call.if_hidden, forms) if call.status and not (call.earlier and forms) else None

    def _has_tries_left(self, call: Call, fault: Fault) -> bool:
        """For a resend: a library that outlives two of each of some failures outlives any two of them."""
        if not call.earlier:
            return True
        failures = [*call.earlier, *([(fault.name, fault.arg)] if kind_of(fault).repeats else [])]
        reactions = [self._reactions.get((call.site, name, arg, OUTLAST)) for name, arg in failures]
        return all(each and each.gave_up and each.strikes > len(failures) for each in reactions)


def _spot(parent: Prefix, fault: Fault) -> Spot | None:
    strikes_steps = any(issubclass(each, Step) for each in kind_of(fault).at)
    return parent.spots.get(fault) or (parent.spots.get(fault.place) if strikes_steps else None)
