"""All that is worked out from a recording once, however many runs replay it."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property, lru_cache
from typing import Any

from indoubt.checks.sameness import Identities
from indoubt.core.errors import BadInput
from indoubt.core.history import CallRecord
from indoubt.core.http import Request
from indoubt.recording import load
from indoubt.recording.model import Recording
from indoubt.recording.placeholders import FILTERED_FORMATS, restore
from indoubt.replay.actions import Deed, deed_of_request, deeds_of_call
from indoubt.replay.business import Business
from indoubt.replay.documents import (
    arguments_of,
    document_of,
    id_of,
    key_of,
    objects_in,
    swap_tokens,
    text_of,
)
from indoubt.replay.events import Inbound, inbound_of
from indoubt.replay.options import Options
from indoubt.replay.reading import first_reading
from indoubt.replay.rehearsal import Rehearsal
from indoubt.replay.sends import Origin, Sent, idempotency_key, is_read, origin_of, route_of, sends_of
from indoubt.replay.tape import Tape
from indoubt.state.services import installed

_MOST_RANKED = 2_000


class Source:
    """A loaded file, and its studies."""

    def __init__(self, path: str) -> None:
        self.recording = load(path)
        if self.recording.provenance.format in FILTERED_FORMATS:
            restore(self.recording, (fake.module for fake in installed().values()))
        self.origins = frozenset(origin_of(exchange.request) for exchange in self.recording.exchanges)
        self._studies: dict[Hashable, Study] = {}

    def study(self, options: Options, own_hosts: frozenset[Origin], start_s: float) -> "Study":
        key = options, own_hosts, start_s
        if key not in self._studies:
            self._studies[key] = Study(self.recording, options, own_hosts, start_s)
        return self._studies[key]


def source_at(path: str | os.PathLike[str]) -> Source:
    try:
        status = os.stat(path)
    except OSError as error:
        raise BadInput(os.fspath(path), error.strerror or "cannot be read") from None
    return _source(os.fspath(path), (os.path.abspath(path), status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _source(path: str, version: Hashable) -> Source:
    return Source(path)


class Study:
    """`own_hosts` are served by the test's own fakes, of which there is no second copy to rehearse on."""

    def __init__(self, recording: Recording, options: Options, own_hosts: frozenset[Origin], start_s: float) -> None:
        self.recording, self.options = recording, options
        self.business = Business(recording, options)
        self.sends = sends_of(recording, self.business)
        self.own = [sent for sent in self.sends if origin_of(sent.request) in own_hosts]
        others = [sent for sent in self.sends if origin_of(sent.request) not in own_hosts]
        reading = first_reading(others, self.business, start_s)
        self.score, self._twins = reading.score, reading.twins
        self._taped = sorted([*reading.unmodelled, *reading.disputed, *self.own], key=lambda sent: sent.number)
        self._rehearsal = Rehearsal(self.score, self.business, start_s)
        self._rehearsal.perform()
        by_origin = defaultdict(list)
        for sent in self._taped:
            by_origin[origin_of(sent.request)].append(sent)
        self.tapes = {origin: Tape(sends, self.business, options) for origin, sends in by_origin.items()}
        # A route that the test adds to a fake was not there to rehearse on, so the tape keeps answering it.
        self.routes = {route_of(sent.request) for sent in reading.unmodelled if sent.request.method != "GET"}
        self.routes -= {route for route in self.routes if "graphql" in route}

    @cached_property
    def inbound(self) -> list[Inbound]:
        return inbound_of(self.recording, self.score, self._rehearsal.events, self._rehearsal.follower.pairing)

    @cached_property
    def shown(self) -> set[str]:
        """The objects whose state before the job the recording shows, and does not just name."""
        return {str(id_of(each)) for _, _, reply in self.score.upfront for each in objects_in(document_of(reply))}

    @cached_property
    def expected(self) -> list[Deed]:
        """A recorded duplicate is among them, with `repeat_of` set."""
        return sorted([*self._rehearsed(), *self._written()], key=lambda deed: deed.number)

    @cached_property
    def recorded_duplicates(self) -> list[tuple[str, str]]:
        """Each one's kind and description."""
        repeats = [(each, each.repeat_of) for each in self.expected if each.repeat_of]
        found = [(first.kind, f"{first} twice, in calls {first.number} and {each.number}") for each, first in repeats]
        doubled = {step.sent.number for step in self._twins}
        twins = [each for each in self.expected if each.number in doubled and not each.repeatable]
        return found + [
            (each.kind, f"{each} twice: call {each.number} and its retry both went through") for each in twins
        ]

    @cached_property
    def cut_short(self) -> Sent | None:
        """A call that failed for good. The recorded task went on from a failure that its replay does not meet."""
        proven = {step.sent for step in self.score.made.values()}
        unresolved = (sent for sent in self.sends if sent.unresolved and sent not in proven)
        writes = {step.sent for step in self.score.steps if step.writes}.union(*(t.writes for t in self.tapes.values()))
        return next((sent for sent in unresolved if sent in writes), None)

    @cached_property
    def holds_a_refusal(self) -> bool:
        return any(map(self._was_refused, self.sends))

    def _rehearsed(self) -> list[Deed]:
        rehearsal, deeds = self._rehearsal, []
        identities, back = Identities(rehearsal.writer.history, rehearsal.rules), rehearsal.follower.pairing.back
        firsts: dict[Hashable, Deed] = {}
        aliases: dict[str, str] = {}
        for call in rehearsal.writer.history.of(CallRecord):
            if not call.writes or not call.accepted or call.replayed:
                continue
            sent = rehearsal.step_of[call.seq].sent
            for deed in deeds_of_call(call, rehearsal.rules, self.business, back):
                deed.number = sent.number
                deeds.append(deed)
                if deed.effect and deed.stands and not deed.repeatable:
                    asked = self._anonymous(
                        [self.business.fields(arguments_of(sent.request), wording=True), deed.fields]
                    )
                    first = firsts.setdefault((identities.of(deed.effect), asked), deed)
                    deed.repeat_of = first if first.call is not call else None
                    aliases |= _aliases(deed, first)
        for deed in deeds if aliases else ():
            deed.fields, deed.request = (_renamed(each, aliases) for each in (deed.fields, deed.request))
        return deeds

    def _anonymous(self, value: Any) -> str:
        return swap_tokens(key_of(value), lambda token: "" if token in self.score.made else token)

    def _written(self) -> Iterator[Deed]:
        firsts: dict[tuple[str, str], Deed] = {}
        keys: set[tuple[str, str]] = set()
        for sent in self._taped:
            request, key = sent.request, idempotency_key(sent.request)
            if is_read(request, self.options) or (route_of(request), key) in keys or self._was_refused(sent):
                continue
            if key:
                keys.add((route_of(request), key))
            deed = deed_of_request(request, self.business)
            deed.number, deed.opaque = sent.number, "request-body" in sent.gaps or "document" in sent.gaps
            first = firsts.setdefault((deed.kind, deed.whole), deed)
            deed.repeat_of = None if first is deed or deed.repeatable or deed.opaque else first
            yield deed

    def _was_refused(self, sent: Sent) -> bool:
        if sent.reply is None or sent.unresolved:
            return False
        driver = self._rehearsal.services.at(sent.request.host)
        return not (driver.service.succeeded(sent.reply) if driver else sent.reply.status < 400)

    def nearest(self, request: Request) -> str:
        """A sentence about the recorded request that is most like this one."""
        from difflib import SequenceMatcher

        def closeness(sent: Sent) -> tuple[bool, bool, int]:
            shared = len(os.path.commonprefix([sent.request.url, request.url]))  # noqa: RUF071  (of URLs)
            return sent.request.host == request.host, sent.request.method == request.method, shared

        if not self.sends:
            return "The recording holds no calls."
        best = sorted(self.sends, key=closeness, reverse=True)[:20]
        best = [sent for sent in best if closeness(sent)[:2] == closeness(best[0])[:2]]
        wanted = text_of(request)[:_MOST_RANKED]
        sent = max(best, key=lambda each: SequenceMatcher(None, wanted, text_of(each.request)[:_MOST_RANKED]).ratio())
        lack = ", whose reply the recording lacks" if sent.unresolved or "reply-body" in sent.gaps else ""
        return f"The nearest recorded request is call {sent.number}{lack}: {spelt(sent.request)}"


def spelt(request: Request) -> str:
    body = " ".join(request.body[:400].decode(errors="replace").split())[:200]
    text = f"{request.method} {request.url} {body}".strip()
    return text if text.isprintable() else ascii(text)


def _aliases(repeat: Deed, first: Deed) -> dict[str, str]:
    """Later calls may name what the duplicate made. Code that acts once names what the first one made."""
    pairs = ((value, first.fields.get(name)) for name, value in repeat.fields.items())
    return {one: other for one, other in pairs if isinstance(one, str) and isinstance(other, str) and one != other}


def _renamed(value: Any, aliases: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _renamed(item, aliases) for name, item in value.items()}
    return [_renamed(item, aliases) for item in value] if isinstance(value, list) else aliases.get(value, value)
