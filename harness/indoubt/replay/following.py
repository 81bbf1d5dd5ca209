"""Keeps the fakes in step with the recording while a job runs.

What existed before the job is arranged at once. An exchange that shows the job's own work waits until the job has done
that work again, and then only adds what the vendor or an outsider had brought about in the meantime.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from indoubt.core.http import Reply, Request
from indoubt.core.objects import Change
from indoubt.faults.catalog import kind_of
from indoubt.redact import is_pseudonym
from indoubt.replay.business import Business
from indoubt.replay.constants import Constants
from indoubt.replay.documents import (
    arguments_of,
    document_of,
    id_of,
    in_order_of,
    intent_of,
    key_of,
    objects_in,
    text_of,
    without,
)
from indoubt.replay.lookups import Lookups
from indoubt.replay.pairing import Pairing
from indoubt.replay.sends import Sent
from indoubt.service import Call
from indoubt.service.driver import Driver
from indoubt.state.history_writer import Acting, HistoryWriter
from indoubt.state.rules import Rules
from indoubt.state.services import Services

_MOST_COMPARED = 20


@dataclass(slots=True, eq=False)
class Step:
    """A recorded call that a fake can answer."""

    sent: Sent
    service: str
    point: str
    writes: bool
    fields: dict[str, Any]
    target: str | None
    needs: set["Step"] = field(default_factory=set)  # the writes whose work it shows
    repeats: bool = False  # the same read came before

    @property
    def key(self) -> str:
        return key_of([self.point, self.fields])


@dataclass
class Score:
    """What a recording asks of the fakes."""

    steps: list[Step] = field(default_factory=list)
    upfront: list[tuple[str, Request, Reply]] = field(default_factory=list)
    made: dict[str, Step] = field(default_factory=dict)  # by recorded id
    by_key: dict[str, list[Step]] = field(default_factory=lambda: defaultdict(list))
    by_point: dict[str, list[Step]] = field(default_factory=lambda: defaultdict(list))
    by_pseudonym: dict[str, list[Step]] = field(default_factory=dict)  # reads that hold one, by point
    hidden_routes: dict[str, dict[str, None]] = field(default_factory=dict)  # paths that hold one, by point
    route_parts: set[str] = field(default_factory=set)

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.by_key[step.key].append(step)
        self.by_point[step.point].append(step)
        if not step.writes and is_pseudonym(step.key):
            self.by_pseudonym.setdefault(step.point, []).append(step)
        self.route_parts.update((path := step.sent.request.path).split("/"))
        if is_pseudonym(path):
            self.hidden_routes.setdefault(step.point, {})[path] = None


class Follower:
    def __init__(
        self, score: Score, business: Business, writer: HistoryWriter, services: Services, rules: Rules
    ) -> None:
        self.score, self._business, self._writer, self._services = score, business, writer, services
        self.pairing = Pairing(writer, rules)
        self.constants = Constants(business)
        self.done: set[Step] = set()
        self.on_write: Callable[[], None] = lambda: None
        self._assumed: set[Step] = set()
        self._first_undone: Counter[str] = Counter()
        self._lookups, self._arranged = Lookups(), 0

    def arrange(self) -> None:
        for service, request, reply in self.score.upfront:
            self.assume(self._services.named(service), request, reply)
        self._arranged = len(self._writer.history.of(Change))

    def assume(self, driver: Driver, request: Request, reply: Reply) -> None:
        changes = len(self._writer.history.of(Change))
        request, reply = self.pairing.ids.translate(request), self.pairing.ids.translate(reply)
        with self._as_vendor():
            driver.service.assume(request, reply)
        self.pairing.note_invented(list(self._writer.history.of(Change)[changes:]), text_of(request) + text_of(reply))

    @contextmanager
    def _as_vendor(self) -> Iterator[None]:
        outer = self._writer.acting
        self._writer.acting = Acting("vendor") if outer.step else outer
        try:
            yield
        finally:
            self._writer.acting = outer

    def fields_of(self, driver: Driver, call: Call) -> dict[str, Any]:
        intent = self.pairing.back(intent_of(driver.fingerprint(call)))
        fields: dict[str, Any] = self._business.fields(intent, wording=not call.operation.writes)
        return fields

    def rerouted(self, driver: Driver, call: Call) -> Request | None:
        """For a route with a constant of the code, such as a repository's owner, which the fake knows only by its
        pseudonym."""
        recorded = self.score.hidden_routes.get(f"{driver.service.name}.{call.operation.name}", {})
        if recorded and (path := self.pairing.back(self.constants.routed(call.request.path))) not in recorded:
            self.constants.learn_route(recorded, path, self.score.route_parts)
        path = self.constants.routed(call.request.path)
        return None if path == call.request.path else replace(call.request, path=path)

    def as_recorded(self, driver: Driver, call: Call) -> Request | None:
        """For a read by a constant of the code, such as an address, which the fake knows only by its pseudonym."""
        point = f"{driver.service.name}.{call.operation.name}"
        if call.operation.writes or point not in self.score.by_pseudonym:
            return None
        if key_of([point, fields := self.fields_of(driver, call)]) in self.score.by_key:
            return None
        alike = [e.sent.request for e in self.score.by_pseudonym[point] if self._business.agree(e.fields, fields)]
        if not alike:
            return None
        recorded = self.pairing.ids.translate(alike[self.constants.choose(alike, call.request)])
        self.constants.learn(recorded, call.request)
        return replace(call.request, path=recorded.path, query=recorded.query, body=recorded.body)

    def serve(self, driver: Driver, call: Call, serve: Callable[[Call], Reply]) -> tuple[Reply, Step | None]:
        """Returns the fake's answer, and the recorded call that this one stands for."""
        fields = self.fields_of(driver, call)
        step = self._step_for(f"{driver.service.name}.{call.operation.name}", fields, call)
        if step and (step.needs or step.repeats) and step.needs <= self.done and step not in self._assumed:
            self._catch_up(driver, call, step)
        if step and step.writes and not step.needs and is_pseudonym(step.key):
            self._introduce(driver, call, step)
        answer = serve(call)
        if step is None:
            return answer, None
        if not (step.writes or call.target or call.trace.is_bent) and driver.service.succeeded(answer):
            answer = self._with_all_found(step, call.request, answer)
        if not step.writes and step.needs <= self.done:
            self.done.add(step)
            if step.needs and step.sent.reply:
                self.pairing.learn_from_read(step.sent.reply, answer)
            answer = self._as_sorted_in_clear(step, fields, answer)
        elif step.writes and driver.service.succeeded(answer):
            self.done.add(step)
            self.constants.learn_write(step.sent.request, call.request)
            if step.sent.reply and not call.trace.replayed:
                self.pairing.learn_from_write(step.sent.request, step.sent.reply, answer)
            self.on_write()
        return answer, step

    def _with_all_found(self, step: Step, request: Request, answer: Reply) -> Reply:
        """Only for the very request that was recorded, and from a reply that shows none of the job's own work."""
        step = self.score.by_key[step.key][0] if step.needs else step
        recorded, reply = step.sent.request, step.sent.reply
        if step.needs or not reply or (recorded.path, arguments_of(recorded)) != (request.path, arguments_of(request)):
            return answer
        return self._lookups.completed(request, reply, answer, self._writer.history.of(Change)[self._arranged :])

    def _as_sorted_in_clear(self, step: Step, fields: dict[str, Any], answer: Reply) -> Reply:
        """Pseudonyms do not sort as the values did that they replace."""
        reply = step.sent.reply
        if reply and is_pseudonym(text_of(reply)) and self._business.agree(step.fields, fields):
            return in_order_of(self.pairing.ids.translate(reply), answer)
        return answer

    def _introduce(self, driver: Driver, call: Call, step: Step) -> None:
        """Tells the fake the real name of what the recording has under a pseudonym, such as a channel."""
        if step.sent.reply and self.constants.learn_names(step.sent.request, call.request):
            self.assume(driver, call.request, self.constants.restore(step.sent.reply))

    def _step_for(self, point: str, fields: dict[str, Any], call: Call) -> Step | None:
        if same := self.score.by_key.get(key := key_of([point, fields])):
            return self._undone(key, same, 1)[0]
        alike = self.score.by_point.get(point, [])
        if not call.operation.writes:
            return self._next_read(alike, fields, call)
        alike = list(dict.fromkeys([*self._undone(point, alike, _MOST_COMPARED), *alike[:_MOST_COMPARED]]))
        agreeing = (each for each in alike if self._business.agree(each.fields, fields))
        if len(alike) < 2:
            return next(iter(alike), None)
        if step := next(agreeing, None):
            return step
        return min(alike, key=lambda each: len(self._business.differences(each.fields, fields)))

    def _next_read(self, steps: list[Step], fields: dict[str, Any], call: Call) -> Step | None:
        target = call.target and self.pairing.back(call.target[1], "id")
        alike = [e for e in steps if (target and e.target == target) or self._business.agree(e.fields, fields)]
        return next((each for each in alike if each not in self.done), alike[-1] if alike else None)

    def _undone(self, group: str, steps: list[Step], most: int) -> list[Step]:
        while self._first_undone[group] < len(steps) and steps[self._first_undone[group]] in self.done:
            self._first_undone[group] += 1
        start = self._first_undone[group]
        return [step for step in steps[start : start + most] if step not in self.done] or steps[-1:]

    def _catch_up(self, driver: Driver, call: Call, step: Step) -> None:
        reply = step.sent.reply
        diverted = any(kind_of(fault).diverts for fault in self._writer.history.faults)
        if reply is None or step.sent.unresolved or (diverted and not step.writes):
            return
        self._assumed.add(step)
        if not step.writes:
            reply = without(reply, lambda id_: id_ in self.score.made and id_ not in self.pairing.forward)
        self.assume(driver, step.sent.request, reply)
        if step.repeats and not step.needs:
            self._move_status(driver, call, reply)

    def _move_status(self, driver: Driver, call: Call, reply: Reply) -> None:
        """The job polls an object that someone else moves on."""
        if (editable := driver.editable(call)) is None:
            return
        ref, type_ = editable
        shown = next((each for each in objects_in(document_of(reply)) if id_of(each) == ref[1]), {})
        status = shown.get(type_.status_field)
        if status and status != (driver.current(ref) or {}).get(type_.status_field):
            with self._as_vendor():
                driver.service.store.update(type_.name, ref[1], {type_.status_field: status})
