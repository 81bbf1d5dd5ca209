"""Faults in how events reach the application."""

from dataclasses import replace

from indoubt.faults.kind import Arg, Args, FaultKind, once_if
from indoubt.points.delivery import Announcement, Arrival
from indoubt.points.http import Send

_NO_WEBHOOK = "no webhook that can suffer it"


class OnArrival(FaultKind):
    at = (Arrival,)
    needs = _NO_WEBHOOK


class Duplicate(OnArrival):
    """the same event comes again"""

    name, rank = "webhook_duplicate", 130
    advice = {
        "duplicate-effect": "Webhooks come at least once. Record what was handled, by business object, and key the "
        "call that it makes."
    }

    def apply(self, point: Arrival, arg: Arg) -> None:
        point.state.webhooks.pending.insert(0, replace(point.delivery, copy=True))


class Reissued(OnArrival):
    """the same fact comes again under a new event id"""

    name, rank = "webhook_reissued", 140
    advice = {
        "duplicate-effect": "The same fact can come under a new event id. Deduplicate on the business object, not on "
        "the event."
    }

    def apply(self, point: Arrival, arg: Arg) -> None:
        event = point.driver.service.reissue(point.delivery.event)
        point.state.webhooks.pending.insert(0, replace(point.delivery, copy=True, event=event))

    def offers(self, point: Arrival) -> Args:
        return once_if(point.driver.service.reissues_events)


class Late(OnArrival):
    """an event arrives after all that follow it"""

    name, rank = "webhook_late", 160
    reorders = True
    advice = {"diverged": "Events come in any order. Read the object again, or only ever move a record forward."}

    def apply(self, point: Arrival, arg: Arg) -> None:
        point.state.webhooks.held_back.append(point.delivery)
        point.arrives = None

    def offers(self, point: Arrival) -> Args:
        state = point.state
        return once_if(state.webhooks.pending or state.running or state.timers.next_awaited_ns() is not None)


class Dropped(OnArrival):
    """an event never arrives"""

    name, rank = "webhook_dropped", 170
    advice = {
        "lost-effect": "Webhooks can be lost. Poll for what is overdue in a recovery sweep.",
        "diverged": "Webhooks can be lost. Poll for unfinished records in a recovery sweep.",
    }

    def apply(self, point: Arrival, arg: Arg) -> None:
        point.arrives = None


class Early(FaultKind):
    """at a call: its events, and the first status change that it sets off, arrive before its reply"""

    name, rank = "webhook_early", 240
    at = (Send, Announcement)  # by hand, it may name one of the call's events in place of the call
    needs = _NO_WEBHOOK
    advice = {
        "diverged": "An event can beat the reply. Save without overwriting a newer state, or read the object again."
    }

    def took_hold(self, point: Send | Announcement, arg: Arg) -> bool:
        if isinstance(point, Announcement):
            return True
        if not (point.state.webhooks.listens_to(point.service) and point.allows(self.name, self.family)):
            return False
        wanted = any(map(point.state.webhooks.is_wanted, point.call.trace.events))
        return wanted or bool(point.state.timers.first_set_off_by(point.entry))

    def apply(self, point: Send | Announcement, arg: Arg) -> None:
        if isinstance(point, Send):
            point.events_come_first = True

    def offers(self, point: Send) -> Args:
        return once_if(point.was_carried_out and point.can_branch and self.took_hold(point, None))
