"""An event's handler runs in the middle of other work.

There are far more pairs of a step and a pending event than runs to spend, and most touch nothing in common. What a
handler shares through memory or the database cannot be seen beforehand, so no pair of a line of code and a type of
event is left out altogether. Of the pairs that look alike, one is tried if they are about different objects, and
several if they may be about the same.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from indoubt.core.history import Attempt, CallRecord, Strike
from indoubt.core.objects import Event
from indoubt.core.plain import leaves
from indoubt.core.schedule import Fault
from indoubt.faults.jobs import SecondCopy
from indoubt.faults.kind import Arg, Args
from indoubt.points.base import Step
from indoubt.points.delivery import Arrival
from indoubt.points.http import Send
from indoubt.points.moments import Inside, Opening
from indoubt.state.run_state import RunState
from indoubt.state.webhooks import Delivery

_Place = Inside | Opening | Arrival
_SWEEP = "sweep."
_MOST_RELATED, _MOST_UNRELATED, _MOST_HELD_FOR_SWEEP = 10, 1, 3


class Overlap(SecondCopy):
    """a handler runs in the middle of other work. At an event: a second copy starts at the first point inside its
    handler (`=K`: the Kth), or the event waits for the Kth point of the next sweep (`=sweep.K`). At a point of a job, a
    sweep or a handler: a pending event is delivered just before it (`=TYPE`, or `=TYPE#2` for the second such)"""

    name, rank = "webhook_overlap", 150
    at = (Inside, Opening, Arrival)
    needs, argument = "no webhook that can suffer it", "which point inside the handler, or which event"
    role = "webhook"
    advice = {
        "duplicate-effect": "A handler and other work passed the check together. Claim the work, by business object, "
        "with one insert under a unique constraint, and act only if yours won."
    }

    def can_strike(self, point: _Place, arg: Arg) -> bool:
        if isinstance(point, Opening):
            return arg in _pending(point.state)
        if isinstance(point, Arrival):
            return _step_of_sweep(arg) is not None and bool(point.state.recoveries)
        return super().can_strike(point, arg)

    def apply(self, point: _Place, arg: Arg) -> None:
        if isinstance(point, Opening):
            point.lets_in = _pending(point.state)[arg]
        elif isinstance(point, Arrival):
            point.delivery.meets_sweep_at, point.arrives = _step_of_sweep(arg), None
            point.state.webhooks.held_back.append(point.delivery)

    def offers(self, point: _Place) -> Args:
        if isinstance(point, Opening):
            return self._events_worth_letting_in(point)
        if isinstance(point, Arrival):
            state = point.state
            can_wait = state.recoveries and not state.running and not state.is_sweeping
            return [f"{_SWEEP}1"] if can_wait and _is_among_first(state, point.name, _MOST_HELD_FOR_SWEEP) else []
        return super().offers(point)

    def _events_worth_letting_in(self, point: Opening) -> Iterator[Arg]:
        state, step = point.state, point.step
        for arg, delivery in _pending(state).items():
            if delivery.to.driver.can(self.name, None, self.family):
                is_related = _may_be_related(step, delivery.event)
                look = step.name, step.site.path, _host(step), delivery.point
                if is_worth_trying(state, look, is_related=is_related):
                    yield arg

    def variants(self, planned: Fault, strike: Strike, state: RunState) -> list[Fault]:
        """How many points a sweep has while the event is outstanding is found by trying one after another."""
        nth = _step_of_sweep(planned.arg)
        has_met_it = (strike.fault.point, strike.fault.n) in state.webhooks.met_a_sweep
        return [replace(planned, arg=f"{_SWEEP}{nth + 1}")] if nth and has_met_it else []

    def moved(self, fault: Fault, point: str, n: int, *, is_after: bool, steps_later: int) -> Fault | None:
        if self.is_plain(fault.arg):
            return super().moved(fault, point, n, is_after=is_after, steps_later=steps_later)
        return None if is_after or self.counts_steps(fault.arg) else replace(fault, point=point, n=n)

    def counts_steps(self, arg: Arg) -> bool:
        return self.is_plain(arg) or _step_of_sweep(arg) is not None

    def first_form(self, arg: Arg) -> Arg:
        return f"{_SWEEP}1" if _step_of_sweep(arg) else arg

    def is_plain(self, arg: Arg) -> bool:
        return arg is None or arg.isdecimal()


def _step_of_sweep(arg: Arg) -> int | None:
    digits = arg.removeprefix(_SWEEP) if arg and arg.startswith(_SWEEP) else ""
    return int(digits) if digits.isdecimal() else None


def _pending(state: RunState) -> dict[Arg, Delivery]:
    """By the argument that names each."""
    seen: Counter[str] = Counter()
    named: dict[Arg, Delivery] = {}
    for delivery in state.webhooks.outstanding(state.writer.now_ns()):
        type_ = f"{delivery.event.service}.{delivery.event.type}"
        seen[type_] += 1
        named[type_ if seen[type_] == 1 else f"{type_}#{seen[type_]}"] = delivery
    return named


def is_worth_trying(state: RunState, look: object, *, is_related: bool) -> bool:
    """`look` is the same for overlaps that are alike."""
    return _is_among_first(state, (look, is_related), _MOST_RELATED if is_related else _MOST_UNRELATED)


def _is_among_first(state: RunState, look: object, most: int) -> bool:
    state.conditions.overlaps_offered[look] += 1
    return state.conditions.overlaps_offered[look] <= most


def _host(step: Step) -> str | None:
    """One line of a handler can serve several types of event."""
    delivery = step.state.webhooks.in_hand.get(step.attempt) if step.attempt else None
    return delivery.point if delivery else None


def _may_be_related(step: Step, event: Event) -> bool:
    """False only if the step is known to be at work on objects of that service, and neither side mentions the other."""
    subjects, mentioned = _at_work_on(step, event.service)
    if not subjects or event.about is None:
        return True
    return event.about[1] in subjects | mentioned or not subjects.isdisjoint(_values(event.object))


def _at_work_on(step: Step, service: str) -> tuple[set[str], set[str]]:
    """The ids of its own event and of the objects of its latest call; and all else that those mention."""
    subjects: set[str] = set()
    mentioned: set[str] = set()
    delivery = step.state.webhooks.in_hand.get(step.attempt) if step.attempt else None
    if delivery and delivery.event.service == service and delivery.event.about:
        subjects.add(delivery.event.about[1])
        mentioned |= _values(delivery.event.object)
    if (call := _latest_call(step.state, step.attempt, service)) and not call.rows:
        refs = [change.ref for change in call.changes] or call.reads
        subjects |= {ref[1] for ref in refs}
        mentioned |= _values([call.args, *(change.after for change in call.changes)])
    if subjects and isinstance(step, Send) and step.service == service:
        subjects |= {*step.call.params.values()}
        mentioned |= _values(step.call.args)
    return subjects, mentioned


def _latest_call(state: RunState, attempt: Attempt | None, service: str) -> CallRecord | None:
    for call in reversed(state.history.of(CallRecord)):
        if attempt is None or call.seq < attempt.seq:
            break
        if call.attempt is attempt and call.service == service:
            return call
    return None


def _values(document: object) -> set[str]:
    return {str(value) for _, value in leaves(document)}
