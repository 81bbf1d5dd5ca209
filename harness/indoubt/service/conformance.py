"""The checks that a fake must pass for the verdicts built on it to be sound."""

import json
import re
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar
from unittest import mock

from indoubt.core.effect import Effect
from indoubt.core.errors import UsageError
from indoubt.core.http import Reply, Request
from indoubt.core.objects import Change
from indoubt.core.schedule import POINT_NAME
from indoubt.service import junk
from indoubt.service.base import Service
from indoubt.service.bench import Bench
from indoubt.service.call import Call, UnknownRoute
from indoubt.service.failures import Failure
from indoubt.service.takes import Takes
from indoubt.service.watching import Path, Watched, excuse, plain, unread, watched

_Service = TypeVar("_Service", bound=Service)
_MOST_SHOWN = 20


def check_service(make: Callable[[], _Service], example: Callable[[_Service, Callable[..., Any]], object]) -> None:
    """Raises an AssertionError that lists each way in which the fake breaks the kit's rules.

    `make` is its class. `example(service, send)` makes a few good requests with `send(method, path, body, headers)`,
    which returns the reply's JSON. A body is JSON data, or text for a form. The checks also repeat, refuse and spoil
    these requests.
    """
    __tracebackhide__ = True
    if isinstance(make, Service) or not callable(make):
        raise UsageError(f"check_service takes a fake's class, so that it can make several, not {make!r:.80}")
    problems = list(_declarations(make()))
    if not problems:
        first, second = _Trial(make(), problems), _Trial(make(), problems)
        for trial in (first, second):
            trial.run(example)
        if first.transcript != second.transcript:
            problems.append("two runs differ: use `now`, `new_id` and `random`, and keep no state on the class")
        first.spoil()
    if found := list(dict.fromkeys(problems)):
        more = [f"and {len(found) - _MOST_SHOWN} more"] if len(found) > _MOST_SHOWN else []
        raise AssertionError("\n- ".join([f"{type(make()).__name__} does not conform:", *found[:_MOST_SHOWN], *more]))


def _declarations(service: Service) -> Iterator[str]:
    kinds, types = [kind.name for kind in service.kinds], [type_.name for type_ in service.types]
    if not service.hosts or isinstance(service.hosts, str):
        yield "`hosts` must be a tuple of host names"
    if not service.operations():
        yield "it has no operation: mark its handlers with `route`"
    for name in (service.name, *kinds, *(operation.name for operation in service.operations())):
        if not POINT_NAME.fullmatch(name):
            yield f"{name!r} cannot be a name: it is empty, or has a space, a comma or '#'"
    for operation in service.operations():
        for kind in set(operation.effects) - set(kinds):
            yield f"{operation.name} lists the effect {kind!r}, which is not in `kinds`"
        if operation.subject not in (None, *types):
            yield f"{operation.name} has the subject {operation.subject!r}, which is not in `types`"


class _Trial:
    """One run of the example, on a fake of its own."""

    def __init__(self, service: Service, problems: list[str]) -> None:
        self.transcript: list[object] = []
        self._service, self._bench, self._problems = service, Bench(service), problems
        self._accepted: list[Request] = []
        self._versions: list[tuple[Change, Any]] = []
        self._given: list[tuple[str, Any]] = []  # the parameters of each accepted request, by its operation
        self._read: dict[str, set[Path]] = defaultdict(set)

    def run(self, example: Callable[..., object]) -> None:
        with self._watching("the example"):
            example(self._service, self._send)
            if not self._accepted:
                self._problems.append("the example must send at least one request that is accepted")
            if not self._bench.settle():
                self._problems.append("its lifecycles never end: give an endless step `awaited=False`")
            self._webhooks()
        self.transcript += [repr(effect) for effect in self._bench.effects]
        self._check_versions()
        self._check_parameters()

    def spoil(self) -> None:
        paths = [(each.method, re.sub(r"{.*?}", "unknown", each.path)) for each in self._service.operations()]
        bare = [self._request(method, path, None, None) for method, path in paths if path]
        for good in (*self._accepted, *bare):
            for how, request in junk.spoiled(good):
                with self._watching(f"{good.method} {good.path} with {how}"), suppress(UnknownRoute):
                    if (reply := self._serve(self._service.resolve(request))).status >= 500:
                        self._problems.append(f"{good.method} {good.path} with {how} got a {reply.status}")
        for request in self._accepted:
            with self._watching(f"`assume` of {request.method} {request.path}"):
                self._assume_junk(request)
        self._check_versions()

    def _send(self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        request = self._request(method, path, body, headers)
        before = self._activity()
        read: set[Path] = set()
        call = self._resolve_watched(request, read)
        given = watched(call.args, set())  # a handler may take from its own
        if self._activity() != before:
            self._problems.append(f"`resolve` changes something for {call.operation.name}, which may yet be lost")
        self._failures(call)
        reply = self._serve(call)
        self.transcript.append((reply.status, reply.body))
        if self._service.succeeded(reply):
            self._accepted.append(request)
            self._note_reading(call, given, read)
            self._repeat(call)
        else:
            self._problems.append(f"the example's {method} {path} was refused: {reply.status} {reply.body[:200]!r}")
        with suppress(ValueError):
            return json.loads(reply.body)
        return None

    def _resolve_watched(self, request: Request, read: set[Path]) -> Call:
        """What a fake's own `resolve` reads of the parameters counts too."""
        service, parse = self._service, self._service.parse
        with mock.patch.object(service, "parse", lambda request: watched(parse(request), read)):
            call = service.resolve(request)
        if not isinstance(call.args, Watched):
            call.args = watched(call.args, read)
        return call

    def _note_reading(self, call: Call, given: Any, read: set[Path]) -> None:
        trace, name = call.trace, call.operation.name
        plain([[each.fields for each in trace.effects], [each.after for each in trace.changes]])  # kept, and so read
        if isinstance(call.args, Watched):
            excuse(call.args, Takes.of(call.operation.takes or ""))
        self._given.append((name, given))
        self._read[name] |= read

    def _check_parameters(self) -> None:
        """One request of the example in which it is read is enough, as a parameter may matter only in some."""
        for operation, given in self._given:
            for name in unread(given, self._read[operation]):
                self._problems.append(
                    f"{operation} accepts `{name}` and never reads it: act on it, or in the route's `takes` leave it "
                    "out as not modelled, or mark it with `-` as having no bearing"
                )

    def _request(self, method: str, path: str, body: Any, headers: dict[str, str] | None) -> Request:
        service, is_form = self._service, isinstance(body, str)
        sent = {"Content-Type": "application/x-www-form-urlencoded" if is_form else "application/json"}
        if service.idempotency:
            sent[service.idempotency.header] = f"key-{len(self.transcript)}"
        raw = body.encode() if is_form else b"" if body is None else json.dumps(body).encode()
        url = f"https://{service.hosts[0].replace('*', 'example')}{path}"
        return Request.to(method, url, {**sent, **service.sample_headers, **(headers or {})}, raw)

    def _serve(self, call: Call) -> Reply:
        reply, name = self._bench.driver.serve(call), call.operation.name
        self._note_versions()
        if call.trace.effects and not call.operation.writes:
            self._problems.append(f"{name} commits an effect, so it needs `writes=True` to get the faults of a write")
        if call.trace.effects and reply.status >= 400 and reply.status != 402:  # a decline is an outcome
            self._problems.append(f"{name} commits an effect and then answers {reply.status}: validate before writing")
        for effect in call.trace.effects:
            self._check_effect(call, effect)
        return reply

    def _check_effect(self, call: Call, effect: Effect) -> None:
        kind = self._service.published_kinds()[effect.kind]
        if kind.name not in call.operation.effects:
            self._problems.append(f"{call.operation.name} commits {kind.name!r}, which its `effects` do not list")
        # An edit names only the fields that it changes.
        needed = set() if kind.repeatable else {*(kind.fields or ()), *(kind.identity or ()), *kind.text}
        for name in sorted(needed - set(effect.fields)):
            self._problems.append(f"{effect.kind} is committed without its field {name!r}")

    def _failures(self, call: Call) -> None:
        for fault in (each for each in Failure if each is not Failure.STORED):
            if self._bench.driver.can(fault, call) and not (fault is Failure.REFUSAL and call.operation.rejection):
                with self._watching(f"`failure` for {fault}"):
                    if self._service.succeeded(self._service.failure(fault, call)):
                        self._problems.append(f"its form of {fault} counts as a success: see `failure` and `succeeded`")

    def _repeat(self, first: Call) -> None:
        if self._bench.driver.key_of(first):
            again = self._service.resolve(first.request)
            if not self._service.succeeded(self._serve(again)) or again.trace.effects:
                self._problems.append(f"{first.operation.name} is not replayed when it comes again under its key")

    def _webhooks(self) -> None:
        service = self._service
        for event in self._bench.events:
            body = service.event_body(event)
            real, forged = (
                service.webhook(event, body, "https://app.example/hook", secret, 0)
                for secret in (service.webhook_secret, f"{service.webhook_secret[:-4]}ZmFr")
            )
            self.transcript.append(real.body)
            if real == forged:
                self._problems.append("its webhooks do not depend on the secret, so a forged one would pass for real")

    def _assume_junk(self, request: Request) -> None:
        before = len(self._bench.effects)
        for reply in junk.REPLIES:
            self._service.assume(request, replace(reply))
        if len(self._bench.effects) > before:
            self._problems.append("`assume` commits an effect")

    def _activity(self) -> object:
        bench = self._bench
        return len(bench.changes), len(bench.effects), len(bench.events), self._service.random.getstate()

    def _note_versions(self) -> None:
        self._versions += [(each, deepcopy(each.after)) for each in self._bench.changes[len(self._versions) :]]

    def _check_versions(self) -> None:
        for change, copy in self._versions:
            if change.after != copy:
                self._problems.append(f"a stored {change.ref[0]} was changed in place: use `store.update`")

    @contextmanager
    def _watching(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raised = f"raised {type(error).__name__} at {frame.filename}:{frame.lineno}"
            if not any(raised in problem for problem in self._problems):
                self._problems.append(f"{what} {raised}: {error!s:.200}")
