"""Answers from the recording itself, by index, for what no fake models.

A tape has no state. It counts the writes that came before each read, so that a read can be given the answer of its own
time, and so that it knows when it is giving an answer from before a write.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from indoubt.core.effect import Kind
from indoubt.core.http import Reply, Request
from indoubt.redact import is_pseudonym
from indoubt.replay.business import Business
from indoubt.replay.constants import Constants
from indoubt.replay.documents import arguments_of, key_of
from indoubt.replay.options import Options
from indoubt.replay.routes import operation_name
from indoubt.replay.sends import Sent, idempotency_key, is_read
from indoubt.service import Call, Service
from indoubt.service.call import Operation
from indoubt.service.failures import Failure

# The replay's own check judges repeats of it, because only that knows when the tape has misled the job.
WRITTEN = Kind("written", "rewritable")


@dataclass(slots=True)
class _Answers:
    """The recorded answers to one request, and the number of writes before each."""

    sends: list[Sent] = field(default_factory=list)
    epochs: list[int] = field(default_factory=list)


class Tape:
    """What one host answered. It is shared by all runs, and changes in none."""

    def __init__(self, sends: list[Sent], business: Business, options: Options) -> None:
        self.business, self.options = business, options
        self.writes: list[Sent] = []
        self._reads: list[tuple[Sent, int]] = []
        for sent in sends:
            if is_read(sent.request, options):
                self._reads.append((sent, len(self.writes)))
            else:
                self.writes.append(sent)

    def _index(self, key: Callable[[Request], Hashable]) -> dict[Hashable, _Answers]:
        index: dict[Hashable, _Answers] = defaultdict(_Answers)
        for sent, epoch in self._reads:
            if sent.reply is not None and "reply-body" not in sent.gaps:
                answers = index[key(sent.request)]
                answers.sends.append(sent)
                answers.epochs.append(epoch)
        return dict(index)

    @cached_property
    def _exact(self) -> dict[Hashable, _Answers]:
        return self._index(_exactly)

    @cached_property
    def _loose(self) -> dict[Hashable, _Answers]:
        return self._index(lambda request: key_of(self._asked(request.method, request.path, arguments_of(request))))

    @cached_property
    def _redacted(self) -> list[tuple[Any, _Answers]]:
        found = ((each.sends[0].request, each) for key, each in self._loose.items() if is_pseudonym(str(key)))
        return [(self._asked(sent.method, sent.path, arguments_of(sent)), each) for sent, each in found]

    def _asked(self, method: str, path: str, arguments: dict[str, Any]) -> Any:
        return self.business.fields({"method": method, "path": path, "arguments": arguments}, wording=True)

    def answers(self, request: Request, back: Callable[[Any], Any], constants: Constants) -> _Answers | None:
        if exact := self._exact.get(_exactly(request)):
            return exact
        asked = self._asked(request.method, back(request.path), back(arguments_of(request)))
        if loose := self._loose.get(key_of(asked)):
            return loose
        alike = [each for was, each in self._redacted if self.business.agree(was, asked)]
        return alike[constants.choose([each.sends[0].request for each in alike], request)] if alike else None

    def written(self, request: Request, back: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
        """A write's business fields."""
        fields: dict[str, Any] = self.business.fields({**back(arguments_of(request)), "url": back(request.path)})
        return fields

    @cached_property
    def writes_by_key(self) -> dict[str, list[Sent]]:
        index = defaultdict(list)
        for sent in self.writes:
            index[key_of([sent.request.method, self.written(sent.request)])].append(sent)
        return dict(index)

    @cached_property
    def writes_by_name(self) -> dict[str, list[Sent]]:
        index = defaultdict(list)
        for sent in self.writes:
            index[operation_name(sent.request)].append(sent)
        return dict(index)

    @cached_property
    def epoch_after(self) -> dict[Sent, int]:
        return {sent: place for place, sent in enumerate(self.writes, 1)}


def _exactly(request: Request) -> Hashable:
    return request.method, request.path, request.query, request.body


class Player:
    """One run's place in a tape."""

    def __init__(self, tape: Tape, back: Callable[[Any], Any], constants: Constants) -> None:
        self.tape, self._back, self._constants = tape, back, constants
        self.misled = False  # it gave an answer from before a write that the job has since made
        self._epoch = 0
        self._unrecorded_writes = False
        self._given: Counter[tuple[int, int]] = Counter()
        self._used: set[Sent] = set()
        self._first_unused: Counter[str] = Counter()
        self._by_key: dict[tuple[str, str], Reply] = {}

    def has(self, request: Request) -> bool:
        if is_read(request, self.tape.options):
            return self.tape.answers(request, self._back, self._constants) is not None
        fields, business = self.tape.written(request, self._back), self.tape.business
        alike = self.tape.writes_by_name.get(business.routes.name(request), ())
        return any(business.agree(self.tape.written(sent.request), fields) for sent in alike)

    def note_read_elsewhere(self) -> None:
        """A fake at the same host has answered a read, and knows nothing of the writes that the tape took."""
        self.misled = self.misled or bool(self._used) or self._unrecorded_writes

    def read(self, request: Request) -> Reply | None:
        """Repeats of a read, as in polling, get the recorded answers in turn and then the last."""
        answers = self.tape.answers(request, self._back, self._constants)
        if answers is None:
            return None
        epoch = answers.epochs[max(bisect_right(answers.epochs, self._epoch) - 1, 0)]
        first, end = bisect_left(answers.epochs, epoch), bisect_right(answers.epochs, epoch)
        self.misled = self.misled or self._unrecorded_writes or epoch != self._epoch
        self._given[id(answers), epoch] += 1
        self._constants.learn(answers.sends[0].request, request)
        return answers.sends[min(first + self._given[id(answers), epoch], end) - 1].reply

    def write(self, call: Call) -> Reply:
        """The recorded reply to the most similar write. How the two differ is judged when the run ends."""
        request, key = call.request, idempotency_key(call.request)
        if key and (kept := self._by_key.get((request.path, key))):
            call.trace.replayed = True
            return kept
        sent = self._most_similar(request)
        if sent:
            self._used.add(sent)
            self._constants.learn(sent.request, request)
            self._epoch = max(self._epoch, self.tape.epoch_after[sent])
        self._unrecorded_writes = self._unrecorded_writes or sent is None
        reply = sent.reply if sent and sent.reply and not sent.unresolved else Reply.json({})
        if key:
            self._by_key[request.path, key] = reply
        return reply

    def _most_similar(self, request: Request) -> Sent | None:
        fields, name = self.tape.written(request, self._back), self.tape.business.routes.name(request)
        if same := self.tape.writes_by_key.get(key := key_of([request.method, fields])):
            return self._unused(key, same, 1)[0]
        alike = self._unused(name, self.tape.writes_by_name.get(name, []), 20)
        if len(alike) < 2:
            return next(iter(alike), None)
        return min(alike, key=lambda sent: len(self.tape.business.differences(self.tape.written(sent.request), fields)))

    def _unused(self, group: str, sends: list[Sent], most: int) -> list[Sent]:
        while self._first_unused[group] < len(sends) and sends[self._first_unused[group]] in self._used:
            self._first_unused[group] += 1
        start = self._first_unused[group]
        return [sent for sent in sends[start : start + most] if sent not in self._used] or sends[-1:]


class Taped(Service):
    """Stands at a recorded host that has no fake. The replay resolves its calls."""

    kinds = (WRITTEN,)
    # Nothing is known of this vendor, so only the faults of the network and of the process are tried.
    without = (Failure.REFUSAL, Failure.EXPIRED, "field_drift")

    def __init__(self, name: str, hosts: tuple[str, ...], port: int | None = None) -> None:
        self.name, self.hosts, self.port = name, hosts, port


def taped_call(service: Service, request: Request, answer: Callable[[Service, Call], Reply], options: Options) -> Call:
    writes = not is_read(request, options)
    operation = Operation(
        operation_name(request), answer, method=request.method, writes=writes, without=(*Taped.without, "enum_drift")
    )
    return Call(request, operation, {"path": request.path}, arguments_of(request), service.credential(request))
