"""The one path of every point: strike it with the fault that is due, or note what could have struck.

A step passes through several points, such as "before the call" and "the send". At most one fault strikes at each.
Offers are kept only once every scheduled fault has fired, so extending a schedule by each of its offers reaches every
combination exactly once.
"""

from dataclasses import replace
from functools import cache

from indoubt.core.schedule import OUTLAST, Fault
from indoubt.core.verdict import Offer
from indoubt.faults.catalog import CATALOG
from indoubt.faults.kind import FaultKind
from indoubt.points.base import Point, Step
from indoubt.state.armed import Armed
from indoubt.state.run_state import RunState
from indoubt.state.sightings import Moment


def visit(point: Point) -> Fault | None:
    faults = point.state.faults
    armed = due(point) if faults.armed else None
    if armed:
        kind, arg = CATALOG[armed.fault.name], armed.fault.arg
        kind.prepare(point, arg)
    moment = _moment(point) if point.state.is_watched and faults.offering else None
    point.happen()
    if armed and kind.took_hold(point, arg):
        point.fault = faults.strike(armed, point.request, point.attempt)
        # Whatever runs beside the struck attempt may be waiting for it.
        for attempt in point.state.running:
            attempt.in_force = True
        kind.apply(point, arg)
    elif faults.offering and point.is_offered:
        first = len(faults.offers)
        _offer(point)
        if moment and (offers := faults.offers[first:]):
            _sight(point, moment, offers)
    point.record()
    return point.fault


def due(point: Point) -> Armed | None:
    for armed in point.state.faults.aimed_at(point.name, point.n, point.request, point.attempt):
        kind = CATALOG[armed.fault.name]
        if isinstance(point, kind.at) and kind.can_strike(point, armed.fault.arg):
            return armed
    return None


def variants(state: RunState) -> list[Fault]:
    """Those of the plan's last fault."""
    last = next((each for each in reversed(state.faults.armed) if not each.by_hand), None)
    if last is None or last.strike is None:
        return []
    return CATALOG[last.fault.name].variants(last.fault, last.strike, state)


def _moment(point: Point) -> Moment:
    state = point.state
    now_ns, late = state.writer.now_ns(), len(state.conditions.yet_to_land)
    ends_ns = [*state.conditions.down_until_ns.values(), *(each.due_ns for each in state.webhooks.pending)]
    is_calm = not late and all(each <= now_ns for each in ends_ns)
    return Moment(len(state.history), isinstance(point, Step), point.name, (), now_ns // 10**6, late, is_calm)


def _sight(point: Point, moment: Moment, offers: list[Offer]) -> None:
    if isinstance(point, Step):
        moment = replace(moment, position=point.entry.seq, names=(offers[0].fault.place,), is_aside=point.site.is_aside)
    else:
        moment = replace(moment, names=tuple(offer.fault for offer in offers))
    point.state.sightings.moments.append(moment)


def _offer(point: Point) -> None:
    faults, points = point.state.faults, point.state.plan.points
    if points and not points.allows(point.name):
        return
    type_: type = type(point)
    for kind in _chosen_at(type_, point.state.plan.offered):
        if point.is_down and not kind.kills:
            continue
        for arg in kind.offers(point):
            if point.allows(kind.name, kind.family):
                fault = Fault(point.name, point.n, kind.name, OUTLAST if kind.repeats else 1, arg)
                faults.offers.append(Offer(fault, faults.round))


@cache
def _chosen_at(type_: type, offered: frozenset[str]) -> list[FaultKind]:
    return [kind for kind in CATALOG.values() if kind.name in offered and issubclass(type_, kind.at)]
