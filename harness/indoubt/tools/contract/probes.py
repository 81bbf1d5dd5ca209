"""Behaviour that no schema shows. Each probe answers yes or no, or says why it cannot tell."""

import json
import re
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from indoubt.formats.values import ITEM, last_name, leaves, snake, spell
from indoubt.tools.contract import generating
from indoubt.tools.contract.arguments import Arguments
from indoubt.tools.contract.findings import Probe
from indoubt.tools.contract.model import Operation
from indoubt.tools.contract.safety import Unsendable
from indoubt.tools.contract.session import Session
from indoubt.tools.contract.verdicts import Answer

_NOTICE_WAIT_S = 1.0
_SEARCH_WAITS_S = (0.5, 1, 2, 4, 8, 15, 30)
_Result = tuple[bool, str]


def run(session: Session, operation: Operation) -> Iterator[Probe]:
    for question, probe in _PROBES.items():
        if question in operation.behaviour:
            observed: bool | None
            try:
                observed, detail = probe(session, operation)
            except Unsendable as reason:
                observed, detail = None, str(reason)
            yield Probe(operation.name, question, operation.behaviour[question], observed, detail)


def _accepted(answer: Answer, what: str) -> Any:
    if answer.verdict != "accepted":
        raise Unsendable(f"{what} was not accepted ({answer.status}: {answer.reason})")
    return answer.document


def _ids(document: Any) -> list[Any]:
    found = [(place, value) for place, value in leaves(document) if last_name(place) in ("id", "sid", "ts")]
    return [value for place, value in found if len(place) == min(len(each) for each, _ in found)]


def _first_write(session: Session, operation: Operation, key: str | None = None) -> tuple[Arguments, Any]:
    sent = session.prepare(operation, session.usual(operation))
    return sent, _accepted(session.send(operation, sent, key), "the first request")


def _repeated_key(session: Session, operation: Operation) -> _Result:
    key = str(uuid.uuid4())
    sent, first = _first_write(session, operation, key)
    again = session.send(operation, sent, key)
    if again.verdict is None:
        _accepted(again, "the repeat")
    if again.verdict != "accepted":
        return False, f"the repeat was refused, not replayed ({again.status}: {again.reason})"
    if _ids(first) != _ids(again.document):
        return False, "the same request under the same key made a second object"
    if not _ids(first) or {str(each) for each in _ids(first)} <= {str(value) for _, value in leaves(sent)}:
        raise Unsendable("the reply names no new object, so a replay looks like a second write")
    return True, "the repeat returned the first object"


def _changed_body(session: Session, operation: Operation) -> _Result:
    key = str(uuid.uuid4())
    sent, first = _first_write(session, operation, key)
    changed = _altered(sent.get("body"))
    if changed is None:
        raise Unsendable("the request has no amount, text or metadata to change")
    again = session.send(operation, {**sent, "body": changed}, key)
    if again.verdict == "accepted":
        same = _ids(first) == _ids(again.document)
        return False, "a changed request " + ("got the first reply" if same else "made a second object")
    if again.verdict is None or not (again.status == 409 or re.search(r"idempoten|\bkey", again.words)):
        raise Unsendable(f"the changed request failed, but not for its key ({again.status}: {again.reason})")
    return True, f"refused with {again.status}"


def _altered(value: Any, name: str = "") -> Any:
    """A copy that differs in one harmless value, or None if there is none."""
    if isinstance(value, dict):
        ordered = sorted(value, key=lambda key: key == "metadata")
        changes = ((key, _altered(value[key], "note" if name == "metadata" else key)) for key in ordered)
        return next(({**value, key: new} for key, new in changes if new is not None), None)
    if isinstance(value, list):
        return [new, *value[1:]] if value and (new := _altered(value[0], name)) is not None else None
    if type(value) is int and generating.QUANTITY.fullmatch(snake(name)):
        return value - 1 if value > 1 else value + 1
    return f"{value} 2" if isinstance(value, str) and generating.FREE_TEXT.fullmatch(snake(name)) else None


def _read(session: Session, name: str, changes: Arguments | None = None) -> Any:
    reader = session.contract.named(name)
    assert reader is not None  # the contract was validated
    sent = session.prepare(reader, generating.minimal(reader))
    sent |= {part: sent.get(part, {}) | values for part, values in (changes or {}).items()}
    return _accepted(session.send(reader, sent), name)


def _draft_notifies(session: Session, operation: Operation) -> _Result:
    def notices() -> list[str]:
        listed = [(at, value) for at, value in leaves(_read(session, name)) if ITEM in at]
        return [str(value) for at, value in listed if last_name(at) in ("id", "sid")] or [str(each) for each in listed]

    name = operation.behaviour["notices"]
    sent = session.prepare(operation, session.usual(operation))
    before = notices()
    _accepted(session.send(operation, sent), "the draft")
    session.transport.wait(_NOTICE_WAIT_S)
    after = notices()
    grew = len(after) > len(before) or bool(set(after) - set(before))
    return grew, f"{name} lists {'a' if grew else 'no'} new notice {_NOTICE_WAIT_S:g} s after the write"


def _search_lags(session: Session, operation: Operation) -> _Result:
    _, made = _first_write(session, operation)
    if not (wanted := _ids(made)):
        raise Unsendable("the reply has no id to search for")
    search, fields = operation.behaviour["search"], {spell(place): value for place, value in leaves(made)}
    text = json.dumps({part: search[part] for part in ("query", "body") if part in search})
    filled = re.sub(r"{([\w.\[\]]+)}", lambda found: json.dumps(str(fields.get(found[1], found[0])))[1:-1], text)
    waited_s = 0.0
    for wait_s in (0, *_SEARCH_WAITS_S):
        session.transport.wait(wait_s)
        waited_s += wait_s
        if wanted[0] in (value for _, value in leaves(_read(session, search["operation"], json.loads(filled)))):
            return bool(
                waited_s
            ), f"search found the new object {f'only after {waited_s:g} s' if waited_s else 'at once'}"
    return True, f"search had not found the new object after {waited_s:g} s; if it never does, check the query"


_PROBES: dict[str, Callable[[Session, Operation], _Result]] = {
    "repeated-key-honoured": _repeated_key,
    "changed-body-fails": _changed_body,
    "draft-notifies": _draft_notifies,
    "search-lags": _search_lags,
}
