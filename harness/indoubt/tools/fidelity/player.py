"""Plays one recording's exchanges against one fake, in order.

Whether an exchange is supported is settled by its request, before any answer is compared.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime

from indoubt.core.http import Reply, Request
from indoubt.core.objects import Ref
from indoubt.formats.templates import template
from indoubt.recording.ids import IdMap
from indoubt.recording.model import Exchange
from indoubt.recording.placeholders import PLACEHOLDER
from indoubt.redact import mask_credentials
from indoubt.service import Call, Service, UnknownRoute
from indoubt.service.bench import Bench
from indoubt.service.failures import Failure
from indoubt.tools.fidelity.compare import Comparison, is_redacted
from indoubt.tools.fidelity.results import Difference, Evidence, Result

_PAUSE_S = 1.0  # between exchanges, where the recording has no times
# No request brings these about, so they are compared with the fake's form of the fault.
_FAULTS = {
    429: Failure.RATE_LIMIT,
    500: Failure.INTERNAL,
    502: Failure.GATEWAY,
    503: Failure.UNAVAILABLE,
    504: Failure.GATEWAY,
}


@dataclass(slots=True)
class _Played:
    call: Call
    comparison: Comparison
    assumed: bool  # `assume` changed the store for this exchange


class _Table:
    """A fake, with the ids that it has made. A `blind` one is told of each reply's headers and nothing else."""

    def __init__(self, service: Service, start: float | None, *, blind: bool = False) -> None:
        self.bench, self.ids, self._blind = Bench(service, start), IdMap(), blind
        self.written: set[Ref] = set()  # by the requests that were played

    def play(self, sent: Request, recorded: Reply, at: float | None, *, rebuilt: bool) -> _Played:
        bench, service = self.bench, self.bench.service
        bench.advance_to(at or bench.now() + _PAUSE_S)
        request, before = self.ids.translate(sent), len(bench.changes)
        service.assume(request, Reply(200, dict(recorded.headers)) if self._blind else self.ids.translate(recorded))
        assumed = len(bench.changes) > before
        call, fault = service.resolve(request), _FAULTS.get(recorded.status)
        answer = service.failure(fault, call) if fault else bench.driver.serve(call)
        self.written.update(change.ref for change in call.trace.changes)
        if answer.status == recorded.status:
            self.ids.learn(sent, recorded, answer)
        comparison = Comparison(request, self.ids.translate(recorded), answer, service.varies, fields=not rebuilt)
        return _Played(call, comparison, assumed)


class Player:
    def __init__(self, make: Callable[[], Service], start: float | None) -> None:
        self._make = make
        self._begin(start)

    def _begin(self, start: float | None) -> None:
        self._table, self._twin = _Table(self._make(), start), _Table(self._make(), start, blind=True)

    def play(self, exchange: Exchange, result: Result) -> None:
        """Fills in the result."""
        self._judge(exchange, result)
        if result.outcome == "unsupported" and self._left_us_behind(exchange):
            self._begin(self._table.bench.now())

    def _left_us_behind(self, exchange: Exchange) -> bool:
        """Whether a skipped exchange may have changed objects that the fake holds. They are then arranged afresh."""
        request, reply = exchange.request, exchange.reply
        if request.method in ("GET", "HEAD") or (reply and not self._table.bench.service.succeeded(reply)):
            return False
        text = f"{request.path} {request.body.decode('latin-1')}"
        return any(id_ in text for id_ in self._table.ids.pairs)

    def _judge(self, exchange: Exchange, result: Result) -> None:
        service, recorded = self._table.bench.service, exchange.reply
        if recorded is None or "reply-body" in exchange.gaps:
            result.reason = "the recording lacks the reply"
            return
        if placeholder := _breaks_json(recorded):
            result.reason = f"the value of {placeholder} cannot be worked out, and the reply is not JSON without it"
            return
        result.rebuilt, at = bool(exchange.gaps), vendors_time(exchange)
        try:
            request = service.rebuild(exchange.request, recorded) if result.rebuilt else exchange.request
            if request is None:
                result.reason = "the recording lacks part of the request"
                return
            request = _signed_in(service, request, recorded)
            played = self._table.play(request, recorded, at, rebuilt=result.rebuilt)
        except UnknownRoute as unknown:
            result.reason = _not_modelled(unknown, exchange.request)
            return
        except Exception as error:
            result.outcome = "disagree"
            result.differences = [Difference("status", "crash", str(recorded.status), f"raised {error!r:.200}")]
            return
        unaided = self._twin_agrees(request, recorded, at, rebuilt=result.rebuilt)
        comparison, result.operation = played.comparison, played.call.operation.name
        result.outcome = "disagree" if comparison.differences else "agree"
        result.differences, result.values_compared = comparison.differences, comparison.compared
        result.uncompared = dict(comparison.uncompared)
        if not comparison.differences:
            result.evidence = "unaided" if unaided else self._evidence(played, recorded)

    def _twin_agrees(self, request: Request, recorded: Reply, at: float | None, *, rebuilt: bool) -> bool:
        if recorded.status in _FAULTS:
            return False
        try:
            return not self._twin.play(request, recorded, at, rebuilt=rebuilt).comparison.differences
        except Exception:
            return False  # it only grades the evidence; the verdict is the other table's

    def _evidence(self, played: _Played, recorded: Reply) -> Evidence:
        if played.call.operation.writes and self._table.bench.service.succeeded(recorded):
            return "arranged"
        rests_on_a_write = not self._table.written.isdisjoint(played.call.trace.reads)
        return "arranged" if rests_on_a_write and not played.assumed else "copied"


def vendors_time(exchange: Exchange) -> float | None:
    """The recorder's own clock is second best: tests often freeze it."""
    with suppress(ValueError):
        return parsedate_to_datetime((exchange.reply and exchange.reply.header("date")) or "").timestamp()
    return exchange.at


def _breaks_json(reply: Reply) -> str | None:
    text = reply.body.decode(errors="replace")
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        found = PLACEHOLDER.match(text, error.pos) if error.pos else None
        return found[0] if found else None
    return None


def _signed_in(service: Service, request: Request, recorded: Reply) -> Request:
    """Recorders remove credentials. A working one stands in, unless the vendor turned the real one away."""
    if recorded.status == 401:
        return request
    samples = {name.lower(): value for name, value in service.sample_headers.items()}
    lost = {name: value for name, value in samples.items() if is_redacted(request.headers.get(name, "REDACTED"))}
    return replace(request, headers=request.headers | lost)


def _not_modelled(unknown: UnknownRoute, request: Request) -> str:
    text = str(unknown)
    if text and "Nearest routes" not in text:
        return mask_credentials(text)
    return mask_credentials(f"{request.method} {template(request.path)[0]} is not modelled")
