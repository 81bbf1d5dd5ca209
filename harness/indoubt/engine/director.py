"""Decides what happens at each point.

The director holds the run's state and stays in the test's process. Jobs may be in a forked child, so everything that
they ask and are told is plain data, and the `Stage` on their side carries it out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from indoubt.core import history
from indoubt.core.effect import Effect
from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt, Ended, History, How, Local, Note
from indoubt.core.http import Outcome, Request
from indoubt.core.schedule import Schedule
from indoubt.core.verdict import Plan
from indoubt.engine.calls import Calls, Send
from indoubt.engine.journal import Acting, Journal
from indoubt.engine.messages import Answer, Detour, Launch, LocalAnswer, Site
from indoubt.engine.post import Delivery, Post
from indoubt.engine.services import Services
from indoubt.faults.catalog import CRASHES
from indoubt.faults.nemesis import Choice, Nemesis
from indoubt.runtime.points import LocalPoint

_PATIENT_REPEATS = 20
_MOST_IDLE_REPEATS = 5_000
_MOST_IDLE_REPEATS_AFTER_FAULT = 1_000
_MOST_POINTS = 500_000
_MOST_EXTRA_POINTS = 5_000
# What a stub of a remote tool can suffer, and whether its effect is recorded first.
_EMIT_FAULTS = {"reply_lost": "after", "request_lost": "before"}


class Endless(Exception):
    """The job will go on for ever."""


@dataclass(slots=True)
class _Pending:
    record: Local
    point: LocalPoint
    site: Site


class Director:
    def __init__(self, plan: Plan, journal: Journal, services: Services) -> None:
        self.journal, self.services = journal, services
        self.nemesis = Nemesis(plan.schedule, plan.offered, journal.add)
        self.calls = Calls(journal, self.nemesis)
        self.post = Post(journal, self.nemesis)
        self.calls.listens = self.post.listens_to
        self.running: list[Attempt] = []
        self.has_safety_net: Callable[[], bool] = lambda: False
        self._most_points = len(plan.baseline) * 20 + _MOST_EXTRA_POINTS if plan.baseline else _MOST_POINTS
        self._open: dict[int, Send | _Pending] = {}
        self._tickets = 0
        self._inner_points: dict[Attempt, int] = {}
        self._idle_repeats: dict[str, int] = {}
        self._has_written: set[Attempt] = set()

    # Attempts.

    def begin(self, attempt: Attempt) -> int:
        self.journal.catch_up()
        attempt.in_force = attempt.in_force or bool(self.calls.late)
        self.journal.add(attempt)
        self.running.append(attempt)
        self._idle_repeats.clear()
        return attempt.seq

    def end(
        self, seq: int, how: How, error: str | None = None, where: str | None = None, status: int | None = None
    ) -> bool:
        """Returns whether any fault has fired."""
        attempt = self._attempt(seq)
        if attempt is None or attempt.how:
            return self.nemesis.any_fired
        self.running.remove(attempt)
        attempt.how, attempt.error, attempt.where = how, error, where
        self.journal.add(ended := Ended(attempt))
        attempt.ended_seq = ended.seq
        if attempt.role == "webhook":
            self.post.finished(attempt, status)
        return self.nemesis.any_fired

    def end_all(self, how: How) -> None:
        for attempt in list(self.running):
            attempt.in_force = attempt.in_force or how == "crashed"
            self.end(attempt.seq, how)

    def dispatch(self, delivery: Delivery, *, faultable: bool = True) -> Launch:
        attempt = Attempt(f"{delivery.point}#{delivery.n}", "webhook", delivery.to.label, delivery.retry + 1)
        attempt.copy, attempt.forged, attempt.faultable = (
            delivery.copy,
            delivery.forged,
            faultable and not delivery.forged,
        )
        self.post.in_hand[attempt] = delivery
        attempt.request = self.post.request_for(delivery)
        return Launch(self.begin(attempt), delivery.to.index, attempt.request)

    def crash_at_edge(self, seq: int, strike: bool = False) -> str | None:
        """By hand, a job or a delivery is a point for a crash too: before it starts, or after it and before its ack."""
        attempt = self._attempt(seq)
        assert attempt is not None
        point, _, n = attempt.job.rpartition("#")
        armed = self.nemesis.due(point, int(n), CRASHES)
        if armed and strike:
            self.nemesis.strike(armed, attempt)
        return armed.fault.name if armed else None

    def next_early(self, call: int) -> Launch | None:
        delivery = self.post.take(faultable=True, cause=call)
        return self.dispatch(delivery) if delivery else None

    def next_awaited(self, before_ns: int | None) -> Launch | None:
        """The next delivery, for a job that is waiting and would wake at `before_ns`. The clock moves on to it."""
        while any(attempt.role == "job" for attempt in self.running) and not self.post.loop:
            self.journal.catch_up()
            if delivery := self.post.take(faultable=True):
                return self.dispatch(delivery)
            due_ns = self.post.next_due_ns()
            if due_ns is not None and (before_ns is None or due_ns < before_ns):
                self.journal.clock.advance_to(due_ns)
            elif before_ns is not None or not self.post.release_late():
                break
        return None

    # Calls.

    def call(self, site: Site, request: Request, timeout_s: float | None) -> Answer | Detour:
        """A `Detour` means that another job goes first. The caller then asks `resume_call`."""
        attempt = self._attempt_at(site)
        driver, call = self.services.resolve(request)
        point = f"{driver.service.name}.{call.operation.name}"
        n = self.nemesis.reach(point, in_job=attempt is not None)
        record = history.Call(point, n, attempt, request, call.operation.writes, call.args, driver.fingerprint(call))
        record.credential, record.where, record.path = call.credential, site.where, site.path
        record.service = driver.service.name
        record.key = key[1] if (key := driver.key_of(call)) else None
        record.target = (f"{driver.service.name}.{call.target[0]}", str(call.target[1])) if call.target else None
        send = Send(driver, call, record, can_branch=site.can_yield and not site.guest)
        send.can_crash = site.mortal or not site.guest
        return self._detour(send, site) or self._perform(send, timeout_s)

    def resume_call(self, ticket: int, timeout_s: float | None) -> Answer:
        send = self._open.pop(ticket)
        assert isinstance(send, Send)
        return self._perform(send, timeout_s)

    def _perform(self, send: Send, timeout_s: float | None) -> Answer:
        record = send.record
        self.journal.catch_up()
        send.can_crash = send.can_crash and self._can_crash()
        delay_s = self.calls.perform(send, timeout_s)
        self._count(record.fingerprint, record.point, progress=bool(record.changes or record.effects))
        if record.ending == "crash":
            return Answer(None)
        outcome = Outcome(record.ending, record.reply, delay_s)
        if (record.fault and record.fault.name == "webhook_early") or (
            send.call.trace.events and self.post.strikes_early(record.seq)
        ):
            self.journal.hasten(record)
            return Answer(outcome, early=record.seq)
        can_switch = record.attempt and send.can_branch and len(self.running) > 1
        return Answer(
            outcome, switch=bool(can_switch and self._switch(record.point, record.n, "after", record.attempt))
        )

    # Local points.

    def local(self, site: Site, point: LocalPoint, emitted: dict[str, Any] | None) -> LocalAnswer | Detour:
        """With `emitted`, the point is an effect with those fields, and is recorded here unless a fault comes first."""
        attempt = self._attempt_at(site)
        n = self.nemesis.reach(point.name, in_job=attempt is not None)
        record = Local(point.name, n, attempt, point.detail, site.where, site.path)
        pending = _Pending(record, point, site)
        return self._detour(pending, site) or self._decide(pending, emitted)

    def resume_local(self, ticket: int, emitted: dict[str, Any] | None) -> LocalAnswer:
        pending = self._open.pop(ticket)
        assert isinstance(pending, _Pending)
        return self._decide(pending, emitted)

    def _decide(self, pending: _Pending, emitted: dict[str, Any] | None) -> LocalAnswer:
        record, attempt = pending.record, pending.record.attempt
        self.journal.add(record)
        self._count(record.detail or record.point, record.point, progress=pending.point.writes or emitted is not None)
        names = [*(_EMIT_FAULTS if emitted is not None else ["store_error"]), *(CRASHES if attempt else ())]
        request = repr(emitted) if emitted is not None else record.detail
        answer = LocalAnswer()
        if armed := self.nemesis.due(record.point, record.n, names, request=request, attempt=attempt):
            record.fault = self.nemesis.strike(armed, attempt, request)
            answer = _local_answer(record.fault.name)
        elif attempt and attempt.faultable and self.nemesis.offering:
            self.nemesis.offer(record.point, record.n, self._local_choices(pending, emits=emitted is not None))
        if attempt and pending.point.commits:
            self._has_written.add(attempt)
        if emitted is not None and (answer.what is None or answer.when == "after"):
            self._emit(record, emitted)
        return answer

    def inject(self, schedule: Schedule) -> None:
        self.nemesis.inject(schedule)

    def refuse_host(self, host: str) -> None:
        raise HarnessError(self.services.no_fake(host, "a connection that is not HTTP through a library we know"))

    def cannot_judge(self, reason: str) -> None:
        raise HarnessError(reason)

    def note(self, note: Note) -> None:
        self.journal.catch_up()
        self.journal.add(note)

    def catch_up(self) -> None:
        self.journal.catch_up()

    def snapshot(self) -> History:
        self.journal.catch_up()
        return self.journal.history

    def _local_choices(self, pending: _Pending, *, emits: bool) -> list[Choice]:
        names = list(_EMIT_FAULTS) if emits else ["store_error"] if pending.point.writes else []
        if pending.point.commits and not pending.site.guest and self._can_crash():
            # No design survives dying before its very first write when nothing will call it again.
            hopeless = not emits and any(each.last and each not in self._has_written for each in self.running)
            names += CRASHES[1:] if hopeless else CRASHES
        return [(name, None) for name in names]

    def _emit(self, record: Local, fields: dict[str, Any]) -> None:
        outer, self.journal.acting = self.journal.acting, Acting("job", record)
        number = len(self.journal.history.of(Effect)) + 1
        effect = Effect(record.point, {"id": f"emitted_{number}", **fields})
        if match := effect.fields.pop("undoes", None):
            standing = [each for each in self.journal.history.of(Effect) if each.stands and match.matches(each)]
            effect.undoes = tuple(standing[-1:])
        self.journal.committed(effect)
        self.journal.acting = outer

    # What all points share.

    def _attempt(self, seq: int | None) -> Attempt | None:
        entry = None if seq is None else self.journal.history[seq]
        return entry if isinstance(entry, Attempt) else None

    def _attempt_at(self, site: Site) -> Attempt | None:
        if site.guest and not site.mortal and self.running:
            return self.running[-1]
        return self._attempt(site.attempt)

    def _detour(self, held: Send | _Pending, site: Site) -> Detour | None:
        record, attempt = held.record, held.record.attempt
        if attempt is None or site.guest:
            return None
        switches = site.can_yield and len(self.running) > 1 and self._switch(record.point, record.n, None, attempt)
        launch = None if switches else self._second_copy(attempt)
        if not (switches or launch):
            return None
        self._tickets += 1
        self._open[self._tickets] = held
        return Detour(self._tickets, launch)

    def _switch(self, point: str, n: int, arg: str | None, yielding: Attempt | None) -> bool:
        struck = self.nemesis.slot(point, n, [("switch", arg)], yielding) is not None
        for attempt in self.running if struck else ():
            attempt.in_force = True
        return struck

    def _second_copy(self, attempt: Attempt) -> Launch | None:
        name = "webhook_overlap" if attempt.role == "webhook" else "redelivered_early"
        if attempt.role == "sweep" or attempt.copy or attempt.last or attempt.number > 1 or not attempt.faultable:
            return None
        if (passed := self._inner_points.get(attempt, 0)) < 0:
            return None
        inner = self._inner_points[attempt] = passed + 1
        if not (self.nemesis.offering or self.nemesis.awaits(name)):
            return None
        point, _, n = attempt.job.rpartition("#")
        armed = self.nemesis.due(point, int(n), (name,), args=(None, "1") if inner == 1 else (str(inner),))
        delivery = self.post.in_hand.get(attempt)
        if armed is None:
            if delivery is None or delivery.to.driver.can(name):
                self.nemesis.offer(point, int(n), [(name, str(inner) if inner > 1 else None)])
            return None
        self.nemesis.strike(armed, attempt)
        self._inner_points[attempt] = -1
        if delivery:
            return self.dispatch(replace(delivery, copy=True))
        return Launch(self.begin(replace(attempt, copy=True)))

    def _can_crash(self) -> bool:
        return not any(attempt.last for attempt in self.running) or self.has_safety_net()

    def _count(self, request: str, point: str, *, progress: bool) -> None:
        if not self.running:
            return
        if progress:
            self._idle_repeats.clear()
        repeats = 0 if point.startswith("sql.") else self._idle_repeats.get(request, 0) + 1
        self._idle_repeats[request] = repeats
        # A call takes no virtual time, so a loop that polls without sleeping would never outlast an outage.
        if repeats > _PATIENT_REPEATS:
            self.journal.clock.advance(min(60, (repeats - _PATIENT_REPEATS) / 10))
        most = _MOST_IDLE_REPEATS_AFTER_FAULT if self.nemesis.any_fired else _MOST_IDLE_REPEATS
        if repeats > most:
            raise Endless(f"it sent the same {point} {most:,} times and nothing changed")
        if len(self.journal.history) > self._most_points:
            raise Endless(f"it is still calling {point} after {self._most_points:,} steps")


def _local_answer(fault: str) -> LocalAnswer:
    if fault in CRASHES:
        return LocalAnswer("crash", fault.removeprefix("crash_"))
    return LocalAnswer("timeout", _EMIT_FAULTS[fault]) if fault in _EMIT_FAULTS else LocalAnswer("error")
