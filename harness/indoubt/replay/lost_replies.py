"""Finds what a write's lost reply would have said, in the reads that followed it.

A reply is often all that shows the objects that a write acts on: a refund names its charge and its currency.
"""

from typing import Any

from indoubt.core.http import Reply
from indoubt.replay.documents import arguments_of, document_of, id_of, objects_in
from indoubt.replay.following import Step
from indoubt.replay.sends import Sent

_MOST_WAITING = 20


def lost_replies(steps: list[Step]) -> dict[Sent, Reply]:
    """For each write in doubt, the first object that turns up after it and holds what it asked for."""
    found: dict[Sent, Reply] = {}
    if not any(map(_is_in_doubt, steps)):
        return found
    waiting: dict[Sent, dict[str, Any]] = {}
    seen: set[str | None] = {None}
    for step in steps:
        if _is_in_doubt(step):
            if len(waiting) < _MOST_WAITING:
                waiting[step.sent] = arguments_of(step.sent.request)
            continue
        for shown in objects_in(document_of(step.sent.reply)) if step.sent.reply else ():
            is_news = not step.writes and id_of(shown) not in seen
            if is_news and (sent := next((each for each, asked in waiting.items() if _holds(shown, asked)), None)):
                found[sent] = Reply.json(shown)
                del waiting[sent]
            seen.add(id_of(shown))
    return found


def _is_in_doubt(step: Step) -> bool:
    return step.writes and (step.sent.unresolved or "reply-body" in step.sent.gaps)


def _holds(shown: dict[str, Any], asked: dict[str, Any]) -> bool:
    shared = [name for name, value in asked.items() if isinstance(value, str | int) and name in shown]
    return bool(shared) and all(str(shown[name]).lower() == str(asked[name]).lower() for name in shared)
