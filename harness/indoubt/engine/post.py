"""Webhooks on their way: the queue, the vendor's retries, and the faults that strike a delivery."""

import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from indoubt.core.history import Attempt
from indoubt.core.http import Request
from indoubt.core.objects import Event
from indoubt.engine.journal import Journal
from indoubt.faults import drift
from indoubt.faults.nemesis import Choice, Nemesis
from indoubt.service.driver import Driver

_MOST_DEPTH = 25
_MOST_DEEP_EVENTS = 500
_FAULTS = frozenset(
    {"webhook_duplicate", "webhook_reissued", "webhook_late", "webhook_dropped", "webhook_forged"}
    | {"enum_drift", "field_drift"}
)


@dataclass(frozen=True, slots=True)
class Subscription:
    index: int
    driver: Driver
    label: str
    url_for: Callable[[Event], str]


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
    drifted: str | None = None

    @property
    def point(self) -> str:
        return f"webhook.{self.event.service}.{self.event.type}"


class Post:
    def __init__(self, journal: Journal, nemesis: Nemesis) -> None:
        self.subscriptions: list[Subscription] = []
        self.queue: list[Delivery] = []
        self.in_hand: dict[Attempt, Delivery] = {}
        self.loop: str | None = None
        self.never_accepted: list[Attempt] = []
        self._late: list[Delivery] = []
        self._journal, self._nemesis = journal, nemesis
        self._deep_events = 0
        journal.on_event = self._announce

    def listens_to(self, service: str) -> bool:
        return any(each.driver.service.name == service for each in self.subscriptions)

    def _announce(self, event: Event) -> None:
        step = self._journal.acting.step
        parent = self.in_hand.get(step.attempt) if step and step.attempt else None
        depth = parent.depth + 1 if parent else 0
        for subscription in self.subscriptions:
            if subscription.driver.service.name == event.service:
                self.queue.append(
                    Delivery(event, subscription, self._journal.now_ns(), step.seq if step else None, depth)
                )
                self._deep_events += depth > 3
        if parent and step and (depth > _MOST_DEPTH or self._deep_events > _MOST_DEEP_EVENTS):
            self.loop = f"a webhook loop: the handler of {parent.point} calls {step.point}, which causes the next event"

    def strikes_early(self, cause: int) -> bool:
        """By hand, `webhook_early` may name one of the call's events in place of the call."""
        if not self._nemesis.awaits("webhook_early"):
            return False
        ahead: Counter[str] = Counter()
        for delivery in (each for each in self.queue if not each.n):
            ahead[point := delivery.point] += 1
            n = self._nemesis.sends[point] + ahead[point]
            if delivery.cause == cause and (armed := self._nemesis.due(point, n, ("webhook_early",))):
                self._nemesis.strike(armed)
                return True
        return False

    def next_due_ns(self) -> int | None:
        """When the next delivery is due, or the next step of a service that may announce one."""
        due = [self._journal.next_awaited_ns(), *(each.due_ns for each in self.queue)]
        return min((each for each in due if each is not None), default=None)

    def release_late(self) -> bool:
        late, self._late = self._late, []
        self.queue.extend(late)
        return bool(late)

    def take(self, *, faultable: bool, cause: int | None = None) -> Delivery | None:
        """The next delivery that is due, after its faults have had their say."""
        while due := [each for each in self.queue if each.due_ns <= self._journal.now_ns()]:
            wanted = [each for each in due if cause is None or each.cause == cause]
            if not wanted:
                break
            delivery = min(wanted, key=lambda each: each.due_ns)
            self.queue.remove(delivery)
            if ready := delivery if delivery.n else self._reach(delivery, faultable=faultable):
                return ready
        return None

    def _reach(self, delivery: Delivery, *, faultable: bool) -> Delivery | None:
        nemesis, driver, event = self._nemesis, delivery.to.driver, delivery.event
        delivery.n = nemesis.reach(delivery.point)
        armed = nemesis.due(delivery.point, delivery.n, _FAULTS)
        if armed is None:
            if faultable and nemesis.offering:
                nemesis.offer(delivery.point, delivery.n, self._choices(delivery))
            return delivery
        name = armed.fault.name
        if name == "enum_drift" and not (event.about and driver.can_drift(event.about)):
            return delivery
        if name == "field_drift" and not drift.apply(self._body(delivery), self._subjects(delivery), armed.fault.arg):
            return delivery
        nemesis.strike(armed)
        if name == "webhook_duplicate":
            self.queue.insert(0, replace(delivery, copy=True))
        elif name == "webhook_reissued":
            self.queue.insert(0, replace(delivery, copy=True, event=driver.service.reissue(event)))
        elif name == "webhook_forged":
            self.queue.insert(0, delivery)
            return replace(delivery, forged=True)
        elif name == "field_drift":
            delivery.drifted = armed.fault.arg or "new"
        elif name == "enum_drift" and event.about:
            queued = [each.event for each in self.queue if each.event.about == event.about]
            driver.drift(event.about, [event, *queued], armed.fault.arg)
        else:
            self._late.extend([delivery] if name == "webhook_late" else [])
            return None
        return delivery

    def _choices(self, delivery: Delivery) -> list[Choice]:
        driver, about = delivery.to.driver, delivery.event.about
        names = ["webhook_duplicate", "webhook_reissued", "webhook_dropped", "webhook_forged"]
        if self.queue or self._journal.next_awaited_ns() is not None or self.in_flight():
            names.insert(2, "webhook_late")
        choices: list[Choice] = [(name, None) for name in names]
        if about and driver.can_drift(about):
            choices.extend(("enum_drift", status) for status in driver.drift_args(about))
        if self._nemesis.wants("field_drift"):
            choices.extend(drift.choices(self._body(delivery), self._subjects(delivery)))
        return [choice for choice in choices if driver.can(choice[0])]

    def in_flight(self) -> bool:
        return any(attempt.how is None for attempt in self._journal.history.of(Attempt))

    def _body(self, delivery: Delivery) -> object:
        return copy.deepcopy(delivery.to.driver.service.event_body(delivery.event))

    def _subjects(self, delivery: Delivery) -> list[drift.Subject]:
        about = delivery.event.about
        return [(delivery.to.driver.type_of(about).id_field, about[1])] if about else []

    def request_for(self, delivery: Delivery) -> Request:
        service = delivery.to.driver.service
        body = self._body(delivery) if delivery.drifted else service.event_body(delivery.event)
        if delivery.drifted:
            drift.apply(body, self._subjects(delivery), delivery.drifted)
        secret = _another(service.webhook_secret) if delivery.forged else service.webhook_secret
        return service.webhook(delivery.event, body, delivery.to.url_for(delivery.event), secret, delivery.retry)

    def finished(self, attempt: Attempt, status: int | None) -> None:
        delivery = self.in_hand[attempt]
        service = delivery.to.driver.service
        if attempt.how in ("ok", "stopped") or delivery.forged:
            return
        if delivery.retry < len(service.webhook_retries_s) and service.retries_webhook(delivery.event, status):
            due_ns = self._journal.now_ns() + round(service.webhook_retries_s[delivery.retry] * 1e9)
            self.queue.append(replace(delivery, due_ns=due_ns, retry=delivery.retry + 1))
        else:
            self.never_accepted.append(attempt)


def _another(secret: str) -> str:
    """A wrong secret of the same form, since some vendors decode theirs."""
    middle = (len(secret) + secret.find("_") + 1) // 2
    return secret[:middle] + ("A" if secret[middle : middle + 1] != "A" else "B") + secret[middle + 1 :]
