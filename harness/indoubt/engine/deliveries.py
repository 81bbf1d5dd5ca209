"""Webhooks as a source of work: first deliveries, and the vendor's retries."""

from collections import Counter
from dataclasses import replace
from functools import partial

from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt, Local, all_steps
from indoubt.core.http import Reply
from indoubt.engine.agenda import Agenda, Source, Worker
from indoubt.engine.protocol import Launch
from indoubt.faults.nemesis import visit
from indoubt.points.base import Step
from indoubt.points.delivery import Announcement, Arrival
from indoubt.points.moments import Opening
from indoubt.service.call import UnknownRoute
from indoubt.state.history_writer import Acting
from indoubt.state.run_state import RunState
from indoubt.state.webhooks import Delivery


class Deliveries(Source):
    def __init__(self, state: RunState, agenda: Agenda) -> None:
        self._state, self._agenda, self._queue = state, agenda, state.webhooks

    def take(self, cause: int | None = None) -> list[Launch]:
        """With `cause`, only an event that this call set off."""
        state = self._state
        if self._queue.loop and not state.running:
            state.never_ends(self._queue.loop)
        while due := self._queue.pop_due(state.writer.now_ns(), cause):
            if delivery := due if due.n else self._arrive(due, faultable=self._agenda.faultable):
                if delivery.forged and not state.running:
                    state.observer.observe(before_job=True)
                return [self._begin(delivery)]
        return []

    def next_due_ns(self) -> int | None:
        """A service's next step counts too, since it may announce an event."""
        due = [self._state.timers.next_awaited_ns(), *(each.due_ns for each in self._queue.pending)]
        return min((each for each in due if each is not None), default=None)

    def release(self) -> bool:
        return self._queue.release()

    def worker(self, launch: Launch) -> Worker:
        subscription, request, faulted = launch.payload
        receiver = self._queue.subscriptions[subscription].receiver
        judge = partial(receiver.judge, request=request, faulted=faulted)
        return Worker(launch.attempt, partial(receiver.deliver, request), judge)

    def copy(self, attempt: Attempt) -> Launch:
        return self._begin(replace(self._queue.in_hand[attempt], copy=True))

    def answered(self, attempt: Attempt, answer: Reply) -> None:
        delivery, writer = self._queue.in_hand[attempt], self._state.writer
        service = delivery.to.driver.service
        if delivery.forged:  # the answer goes to the forger
            return
        try:
            action = service.answered(delivery.event, answer, late=self._is_late(attempt))
        except UnknownRoute as unknown:
            raise HarnessError(f"{attempt.label} answered {delivery.point} with something unknown. {unknown}") from None
        if action:
            writer.add(step := Local(f"{service.name}.answer", 0, attempt, "the handler's answer"))
            writer.act(Acting("job", step), action)

    def _is_late(self, attempt: Attempt) -> bool:
        return self._state.writer.now() - attempt.at > self._queue.in_hand[attempt].to.driver.service.webhook_timeout_s

    def ended(self, attempt: Attempt, status: int | None) -> None:
        delivery = self._queue.in_hand[attempt]
        service = delivery.to.driver.service
        if delivery.then and self._was_entertained_in_vain(attempt):
            self._queue.pending.insert(0, delivery.then)
        if self._is_late(attempt):
            status = None  # the vendor had hung up
        if attempt.how == "stopped" or (attempt.how == "ok" and status) or delivery.forged:
            return
        if delivery.retry < len(service.webhook_retries_s) and service.retries_webhook(delivery.event, status):
            due_ns = self._state.writer.now_ns() + round(service.webhook_retries_s[delivery.retry] * 1e9)
            self._queue.pending.append(replace(delivery, due_ns=due_ns, retry=delivery.retry + 1))
        elif attempt.how != "ok":
            self._queue.never_accepted.append(attempt)

    def overlapping(self, step: Step) -> Launch | None:
        """Begins the delivery that a fault lets in just before this step, if there is one."""
        queue = self._queue
        if not (queue.pending or queue.held_back):
            return None
        due = self._held_for(step)
        if due is None:
            visit(opening := Opening(step))
            due = opening.lets_in
        if due is None:
            return None
        queue.remove(due)
        delivery = due if due.n else self._arrive(due, faultable=False)
        return self._begin(delivery) if delivery else None

    def _held_for(self, step: Step) -> Delivery | None:
        if step.attempt is None or step.attempt.role != "sweep":
            return None
        waiting = [each for each in self._queue.held_back if each.meets_sweep_at]
        for delivery in waiting:
            delivery.meets_sweep_at = (delivery.meets_sweep_at or 1) - 1
            if not delivery.meets_sweep_at:
                self._queue.met_a_sweep.add((delivery.point, delivery.n))
                step.attempt.in_force = True
                return delivery
        return None

    def _was_entertained_in_vain(self, attempt: Attempt) -> bool:
        """The handler did not turn the delivery away before any step, and yet it made no effect."""
        steps = [step for step in all_steps(self._state.history) if step.attempt is attempt]
        return bool(attempt.how == "ok" or steps) and not any(step.effects for step in steps)

    def is_hurried(self, cause: int) -> bool:
        """Whether a fault that names one of this call's events brings them all before its reply."""
        ahead: Counter[str] = Counter()
        for delivery in (each for each in self._queue.pending if not each.n):
            ahead[name := delivery.point] += 1
            n = self._state.faults.sends[name] + ahead[name]
            if delivery.cause == cause and visit(Announcement(self._state, name, n)):
                return True
        return False

    def _arrive(self, delivery: Delivery, *, faultable: bool) -> Delivery | None:
        visit(arrival := Arrival(self._state, delivery, faultable=faultable))
        return arrival.arrives

    def _begin(self, delivery: Delivery) -> Launch:
        attempt = Attempt(f"{delivery.point}#{delivery.n}", "webhook", delivery.to.receiver.label, delivery.retry + 1)
        attempt.copy, attempt.forged = delivery.copy, delivery.forged
        attempt.faultable = self._agenda.faultable and not delivery.forged
        self._queue.in_hand[attempt] = delivery
        seq = self._state.begin(attempt)
        attempt.request = delivery.request()
        payload = self._queue.subscriptions.index(delivery.to), attempt.request, self._state.faults.any_fired
        return Launch(seq, "webhook", payload)
