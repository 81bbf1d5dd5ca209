"""Plays one recording's exchanges against one fake, in order.

Whether an exchange is supported is settled by its request, before any answer is compared. It agrees only if the fake
gives the recorded reply without having been shown it.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from functools import partial

from indoubt.core.http import Reply, Request
from indoubt.formats.templates import template
from indoubt.recording.ids import IdMap
from indoubt.recording.model import Exchange
from indoubt.recording.placeholders import PLACEHOLDER
from indoubt.redact import mask_credentials
from indoubt.service import Call, Service, UnknownRoute
from indoubt.service.bench import Bench
from indoubt.service.failures import Failure
from indoubt.tools.fidelity.compare import Comparison, is_among, is_redacted
from indoubt.tools.fidelity.results import Difference, Result

_PAUSE_S = 1.0  # between exchanges, where the recording has no times
# What a fake is told in place of a reply's body. From the second it can infer only that what the request names exists.
_NOTHING, _BARE_SUCCESS = b"", b"{}"
# No request brings these about, so they are compared with the fake's form of the fault.
_FAULTS = {
    429: Failure.RATE_LIMIT,
    500: Failure.INTERNAL,
    502: Failure.GATEWAY,
    503: Failure.UNAVAILABLE,
    504: Failure.GATEWAY,
}


@dataclass(frozen=True, slots=True)
class _Turn:
    request: Request
    recorded: Reply
    at: float | None
    rebuilt: bool


class _Table:
    """A fake, with the ids that it has made."""

    def __init__(self, service: Service, start: float | None) -> None:
        self.bench, self.ids = Bench(service, start), IdMap()

    def play(self, turn: _Turn, told: bytes | None = None) -> tuple[Call, Comparison]:
        """The fake is shown the recorded reply first, or else a success with its headers and `told` as the body."""
        bench, service, recorded = self.bench, self.bench.service, turn.recorded
        bench.advance_to(turn.at or bench.now() + _PAUSE_S)
        request = self.ids.translate(turn.request)
        shown = self.ids.translate(recorded) if told is None else Reply(200, dict(recorded.headers), told)
        service.assume(request, shown)
        call, fault = service.resolve(request), _FAULTS.get(recorded.status)
        answer = service.failure(fault, call) if fault else bench.driver.serve(call)
        if answer.status == recorded.status:
            self.ids.learn(turn.request, recorded, answer)
        return call, Comparison(request, self.ids.translate(recorded), answer, service.varies, fields=not turn.rebuilt)

    def agrees(self, turn: _Turn, told: bytes) -> bool:
        if turn.recorded.status in _FAULTS:
            return False
        try:
            return not self.play(turn, told)[1].differences
        except Exception:
            return False  # the play with the recorded reply reports it


def _in_a_copy(question: Callable[[], bool]) -> bool:
    """Asked in a fork, which leaves the fake as it was. A fake's timers are closures, which no deep copy would part."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    answer = False
    try:
        answer = question()
    finally:
        os._exit(not answer)


class Player:
    def __init__(self, make: Callable[[], Service], start: float | None) -> None:
        self._make = make
        self._begin(start)

    def _begin(self, start: float | None) -> None:
        """The twin is never shown a recorded reply."""
        self._table, self._twin = _Table(self._make(), start), _Table(self._make(), start)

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
            self._compare(_Turn(_signed_in(service, request, recorded), recorded, at, result.rebuilt), result)
        except UnknownRoute as unknown:
            result.reason = _not_modelled(unknown, exchange.request)
        except Exception as error:
            result.outcome = "disagree"
            result.differences = [Difference("status", "crash", str(recorded.status), f"raised {error!r:.200}")]

    def _compare(self, turn: _Turn, result: Result) -> None:
        service = self._table.bench.service
        unaided = self._twin.agrees(turn, _NOTHING)
        # A request for a route that the fake lacks is not worth a fork.
        service.resolve(turn.request)
        foreseen = unaided or _in_a_copy(partial(self._table.agrees, turn, _BARE_SUCCESS))
        call, comparison = self._table.play(turn)
        result.operation = call.operation.name
        result.differences = [
            replace(each, of_account=is_among(each.place, service.account_fields)) for each in comparison.differences
        ]
        if not foreseen and not comparison.differences:
            result.outcome = "copied"
            return
        result.values_compared, result.uncompared = comparison.compared, dict(comparison.uncompared)
        if comparison.differences:
            result.outcome = "disagree"
        else:
            result.outcome, result.evidence = "agree", "unaided" if unaided else "arranged"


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
