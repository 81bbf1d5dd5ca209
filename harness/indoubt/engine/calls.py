"""One send, from the request to what the caller's socket sees."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from indoubt.core import history
from indoubt.core.history import Attempt
from indoubt.core.http import DEFAULT_TIMEOUT_S, Reply
from indoubt.core.objects import Ref
from indoubt.core.schedule import Fault
from indoubt.engine.journal import Acting, Journal
from indoubt.engine.services import no_route
from indoubt.faults import drift, transport
from indoubt.faults.catalog import CATALOG, CRASHES
from indoubt.faults.nemesis import Choice, Nemesis
from indoubt.service.call import Call, UnknownRoute
from indoubt.service.driver import Driver

# The faults that a service itself acts out while it answers.
_IN_SERVICE = frozenset({"rejected", "stored_error", "stale_read", "short_page", "enum_drift"}) | {
    name for name in CATALOG if name.startswith("llm_")
}
_AT_SEND = transport.NAMES | _IN_SERVICE | {"fails_later", "field_drift", "outside_edit", "webhook_early"}


@dataclass(slots=True, eq=False)
class Send:
    driver: Driver
    call: Call
    record: history.Call
    can_crash: bool = False
    can_branch: bool = False  # another job can be started here


class Calls:
    def __init__(self, journal: Journal, nemesis: Nemesis) -> None:
        self.late: list[Send] = []
        self.listens: Callable[[str], bool] = lambda service: False  # webhooks are declared for it
        self.watches: Callable[[str], bool] = lambda service: False  # the application could learn of a later failure
        self._journal, self._nemesis = journal, nemesis
        self._down_until_ns: dict[str, int] = {}
        self._down_for_all: set[str] = set()
        self._refused: set[str] = set()
        self._seen: set[tuple[Attempt | None, Ref]] = set()

    def perform(self, send: Send, timeout_s: float | None) -> float:
        """Fills in the record, and returns how long the reply takes."""
        record, name = send.record, send.driver.service.name
        armed = self._nemesis.due(record.point, record.n, _AT_SEND, request=record.fingerprint, attempt=record.attempt)
        fault = armed.fault if armed and self._possible(send, armed.fault) else None
        down = self._journal.now_ns() < self._down_until_ns.get(name, 0) and (record.n or name in self._down_for_all)
        directive = transport.directive_for(fault)
        if down:
            directive = replace(directive, commit="never")
        if fault and fault.name == "outside_edit":
            self._edit_first(send, fault)
        self._journal.add(record)
        if directive.commit == "now":
            self._serve(send, fault)
        elif directive.commit == "late":
            self._commit_late(send)
        if directive.vendor_failure or down:
            record.reply = send.driver.service.failure(fault.name if fault and not down else "outage", send.call)
        else:
            record.reply = record.answer
        if armed and fault and self._took_hold(send, fault):
            record.fault = self._nemesis.strike(armed, record.attempt, record.fingerprint)
            record.ending = directive.ending
        elif record.attempt and record.attempt.faultable and self._nemesis.offering:
            choices = self._crashes(send) if down else self._choices(send)
            self._nemesis.offer(record.point, record.n, choices)
        if record.ending not in ("reply", "short_body"):
            record.reply = None
        self._after(send, down=bool(down))
        return transport.slow_delay_s(timeout_s or DEFAULT_TIMEOUT_S) if fault and fault.name == "slow" else 0.0

    def _possible(self, send: Send, fault: Fault) -> bool:
        driver, call = send.driver, send.call
        if fault.name in CRASHES:
            return send.record.attempt is not None
        if fault.name == "stored_error":
            return driver.key_of(call) is not None and getattr(driver.service.idempotency, "keeps_errors", False)
        if fault.name == "outside_edit":
            editable = driver.editable(call)
            return editable is not None and bool(editable[1].edits) and fault.arg in (None, *editable[1].edits)
        return driver.can(fault.name, call)

    def _serve(self, send: Send, fault: Fault | None) -> None:
        record, trace, journal = send.record, send.call.trace, self._journal
        if fault and fault.name in _IN_SERVICE:
            trace.fault, trace.fault_arg = fault.name, fault.arg
        if record.fingerprint in self._refused:
            trace.fault = "rejected"
        outer, journal.acting = journal.acting, Acting("job" if record.attempt else "test call", record)
        try:
            record.answer = send.driver.serve(send.call)
        except UnknownRoute as unknown:
            raise no_route(send.driver, record.request, unknown) from None
        finally:
            journal.acting = outer
        record.accepted, record.replayed = send.driver.service.succeeded(record.answer), trace.replayed
        record.reads, record.changes, record.rows = trace.reads, trace.changes, trace.rows

    def _took_hold(self, send: Send, fault: Fault) -> bool:
        """Does what is left of the fault. False if this call turned out to have nothing for it to strike."""
        record, trace, driver, name = send.record, send.call.trace, send.driver, fault.name
        if name == "outage":
            self._down_until_ns[driver.service.name] = self._journal.now_ns() + round(transport.OUTAGE_S * 1e9)
            self._down_for_all |= set() if record.n else {driver.service.name}
        elif name == "token_expired":
            driver.expired.add(record.credential)
        elif name in ("stale_read", "short_page"):
            return trace.index_can_lag if name == "stale_read" else trace.page_can_be_short
        elif name in _IN_SERVICE:
            if name == "rejected" and trace.executed:
                self._refused.add(record.fingerprint)
            return trace.executed and trace.fault == name
        elif name == "fails_later":
            if (doom := driver.doomable(send.call)) is None:
                return False
            outer, self._journal.acting = self._journal.acting, Acting("vendor", record)
            doom()
            self._journal.acting = outer
        elif name == "field_drift":
            document = _document(record.reply)
            record.hidden = drift.apply(document, self._subjects(send), fault.arg)
            if record.hidden is None or record.reply is None:
                return False
            record.reply = replace(record.reply, body=json.dumps(document).encode())
        elif name == "webhook_early":
            return self._has_events(send)
        return True

    def _edit_first(self, send: Send, fault: Fault) -> None:
        editable = send.driver.editable(send.call)
        assert editable is not None
        ref, type_ = editable
        named = (field for field in type_.edits if f'"{field}' in send.record.fingerprint)
        self._journal.clock.advance(1)
        outer, self._journal.acting = self._journal.acting, Acting("outsider")
        try:
            send.driver.edit(ref, fault.arg or next(named, next(iter(type_.edits))))
        finally:
            self._journal.acting = outer

    def _commit_late(self, send: Send) -> None:
        send.record.late = True
        send.driver.hold_key(send.call)
        self.late.append(send)
        self._journal.later(transport.LATE_COMMIT_S, lambda: self._land(send))

    def _land(self, send: Send) -> None:
        if send in self.late:
            self.late.remove(send)
            self._serve(send, None)

    def _after(self, send: Send, *, down: bool) -> None:
        record = send.record
        if record.attempt and (down or self.late):
            record.attempt.in_force = True
        if record.heard:
            for ref in record.reads:
                self._seen.add((record.attempt, ref))
            for change in record.changes:
                self._seen.add((record.attempt, change.ref))
            for earlier in tuple(self.late):
                if earlier.driver is send.driver:
                    self._land(earlier)

    def _choices(self, send: Send) -> Iterator[Choice]:
        driver, call, record = send.driver, send.call, send.record
        candidates = [
            *transport.choices(writes=record.writes, has_body=bool(record.reply and len(record.reply.body) > 1)),
            *(self._write_choices(send) if record.writes and record.accepted and call.trace.executed else ()),
            *([("stale_read", None)] if call.trace.index_can_lag else ()),
            *([("short_page", None)] if call.trace.page_can_be_short else ()),
            *([("token_expired", None)] if record.credential and record.credential not in driver.expired else ()),
            *call.trace.choices,
        ]
        if self._nemesis.wants("field_drift") and record.accepted:
            candidates.extend(drift.choices(_document(record.reply), self._subjects(send)))
        yield from (choice for choice in candidates if driver.can(choice[0], call))
        yield from self._crashes(send)

    def _write_choices(self, send: Send) -> Iterator[Choice]:
        driver, call, record = send.driver, send.call, send.record
        yield "rejected", None
        if self.watches(driver.service.name) and driver.doomable(call):
            yield "fails_later", None
        if self._nemesis.wants("enum_drift") and record.answer and (last := driver.driftable(call, record.answer)):
            yield from (("enum_drift", status) for status in driver.drift_args(last.ref))
        if (editable := driver.editable(call)) and (record.attempt, editable[0]) in self._seen:
            written = {name for change in record.changes if change.ref == editable[0] for name in change.written}
            yield from (("outside_edit", name) for name in editable[1].edits if name in written)
        if send.can_branch and self._has_events(send):
            yield "webhook_early", None
        if self._possible(send, Fault(record.point, record.n, "stored_error")):
            yield "stored_error", None

    def _has_events(self, send: Send) -> bool:
        if not self.listens(send.driver.service.name):
            return False
        return bool(send.call.trace.events) or any(
            timer.cause is send.record and timer.awaited for timer in self._journal.timers
        )

    def _crashes(self, send: Send) -> list[Choice]:
        return [(name, None) for name in CRASHES if send.can_crash and send.driver.can(name, send.call)]

    def _subjects(self, send: Send) -> list[drift.Subject]:
        refs = [*(change.ref for change in send.record.changes), *send.record.reads]
        return [(send.driver.type_of(ref).id_field, ref[1]) for ref in refs]


def _document(reply: Reply | None) -> Any:
    try:
        return json.loads(reply.body) if reply else None
    except ValueError:
        return None
