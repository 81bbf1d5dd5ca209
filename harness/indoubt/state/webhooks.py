"""Webhooks on their way."""

import copy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Protocol

from indoubt.core.errors import UsageError
from indoubt.core.history import Attempt, CallRecord, Judgement, Local
from indoubt.core.http import Request
from indoubt.core.objects import Change, Event
from indoubt.service.driver import Driver

_MOST_DEPTH = 25
_MOST_DEEP_EVENTS = 500


class Receiver(Protocol):
    """The application's handler."""

    label: str
    handler: object  # as the test gave it

    def url_for(self, event: Event) -> str: ...

    def deliver(self, request: Request) -> Any: ...

    def judge(self, result: Any, request: Request, *, faulted: bool) -> Judgement: ...


@dataclass(frozen=True, slots=True, eq=False)
class Subscription:
    driver: Driver
    receiver: Receiver
    types: tuple[str, ...] = ("*",)  # patterns

    def wants(self, event: Event) -> bool:
        return self.driver.service.name == event.service and any(fnmatchcase(event.type, each) for each in self.types)


@dataclass(slots=True, eq=False)
class Delivery:
    event: Event
    to: Subscription
    due_ns: int
    cause: int | None  # the `seq` of the call that set it off
    depth: int  # how many handlers in a row led to it
    n: int = 0  # 0 until its point has been reached
    retry: int = 0
    copy: bool = False
    forged: bool = False
    meets_sweep_at: int | None = None  # it is held back until this point of the next sweep
    then: "Delivery | None" = None  # it comes next, if the handler looks into this one and makes no effect
    altered_body: Any = None  # sent in place of the event's own

    @property
    def point(self) -> str:
        return f"webhook.{self.event.service}.{self.event.type}"

    def copy_of_body(self) -> Any:
        return copy.deepcopy(self.to.driver.service.event_body(self.event))

    def request(self) -> Request:
        service = self.to.driver.service
        body = service.event_body(self.event) if self.altered_body is None else self.altered_body
        secret = _another(service.webhook_secret) if self.forged else service.webhook_secret
        return service.webhook(self.event, body, self.to.receiver.url_for(self.event), secret, self.retry)


class WebhookQueue:
    def __init__(self) -> None:
        self.subscriptions: list[Subscription] = []
        self.announced: list[Event] = []
        self.pending: list[Delivery] = []
        self.held_back: list[Delivery] = []  # until nothing else is due
        self.in_hand: dict[Attempt, Delivery] = {}
        self.never_accepted: list[Attempt] = []
        self.loop: str | None = None  # why the events will never end
        self.met_a_sweep: set[tuple[str, int]] = set()  # of those held back for a sweep's point: each point and number
        self.is_holding = False  # every event is held back, while a forged one has the sweeps to itself
        self.foretold: Change | None = None  # a forged delivery announces it, as if it were yet to come
        self.news_for_sweeps = 0  # counts the deliveries after which sweeps that were at rest run again
        self._deep_events = 0

    def listens_to(self, service: str) -> bool:
        return any(each.driver.service.name == service for each in self.subscriptions)

    def is_wanted(self, event: Event) -> bool:
        return any(each.wants(event) for each in self.subscriptions)

    def announce(self, event: Event, cause: CallRecord | Local | None, now_ns: int) -> None:
        self.announced.append(event)
        parent = self.in_hand.get(cause.attempt) if cause and cause.attempt else None
        depth = parent.depth + 1 if parent else 0
        for subscription in self.subscriptions:
            if subscription.wants(event):
                queue = self.held_back if self.is_holding else self.pending
                queue.append(Delivery(event, subscription, now_ns, cause.seq if cause else None, depth))
                self._deep_events += depth > 3
        if parent and cause and (depth > _MOST_DEPTH or self._deep_events > _MOST_DEEP_EVENTS):
            self.loop = (
                f"a webhook loop: the handler of {parent.point} calls {cause.point}, which causes the next event"
            )

    def outstanding(self, now_ns: int) -> list[Delivery]:
        """Those that could arrive at any moment."""
        return [*(each for each in self.pending if each.due_ns <= now_ns), *self.held_back]

    def remove(self, delivery: Delivery) -> None:
        (self.pending if delivery in self.pending else self.held_back).remove(delivery)

    def hold_for_sweeps(self, forged: Delivery, real: Delivery) -> None:
        self.held_back += [forged, real, *self.pending]
        self.pending.clear()
        self.is_holding = True

    def hidden_from(self, attempt: Attempt | None) -> Change | None:
        """A change that this attempt's reads do not show yet."""
        return self.foretold if attempt and (attempt.forged or self.is_holding) else None

    def release(self) -> bool:
        """What was held back becomes due. A forged delivery does so by itself."""
        late = [each for each in self.held_back if each.forged] or self.held_back
        self.held_back = [each for each in self.held_back if each not in late]
        self.pending.extend(late)
        self.news_for_sweeps += self.is_holding
        self.is_holding = self.is_holding and bool(self.held_back)
        return bool(late)

    def pop_due(self, now_ns: int, cause: int | None = None) -> Delivery | None:
        due = (each for each in self.pending if each.due_ns <= now_ns and cause in (None, each.cause))
        if delivery := min(due, key=lambda each: each.due_ns, default=None):
            self.pending.remove(delivery)
        return delivery


def event_patterns(events: object) -> tuple[str, ...]:
    """What a test gave as `events`."""
    if events is None:
        return ("*",)
    patterns = tuple(events) if isinstance(events, list | tuple | set | frozenset) else (events,)
    if not patterns or not all(each and isinstance(each, str) for each in patterns):
        raise UsageError(f'`events` lists the types to deliver, as in ["invoice.*"], not {events!r}')
    return patterns


def _another(secret: str) -> str:
    """A wrong secret of the same form, since some vendors decode theirs."""
    middle = (len(secret) + secret.find("_") + 1) // 2
    return secret[:middle] + ("A" if secret[middle : middle + 1] != "A" else "B") + secret[middle + 1 :]
