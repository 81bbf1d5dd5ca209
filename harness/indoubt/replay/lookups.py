"""What a recorded search found and a fake cannot find.

A reply need not show the field that was searched, and the pseudonym of a part of a name is no part of the name's.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from indoubt.core.http import Reply, Request
from indoubt.core.objects import Change
from indoubt.redact.wording import RUN
from indoubt.replay.documents import arguments_of, document_of, id_in_list, id_of, key_of, without

_Changes = dict[str, list[Change]]  # by id


class Lookups:
    def __init__(self) -> None:
        self._unfound: dict[tuple[str, bytes, bytes], set[str]] = {}  # by exchange, as judged when the job first asked

    def completed(self, request: Request, recorded: Reply, answer: Reply, since: Sequence[Change]) -> Reply:
        """The fake's answer, with what it missed. `since` holds all that has happened to the recorded state."""
        ours = document_of(answer)
        missing = set(_found_in(document_of(recorded))).difference(_found_in(ours))
        changes: _Changes = {}
        for change in since if missing else ():
            changes.setdefault(change.ref[1], []).append(change)
        exchange = request.url, request.body, recorded.body
        unfound = self._unfound.setdefault(exchange, missing - changes.keys()) & missing
        still = {id_ for id_ in unfound if not any(_may_lose(request, each) for each in changes.get(id_, ()))}
        if not still:
            return answer
        merged = _merged(document_of(without(recorded, (missing - still).__contains__)), ours, changes)
        return replace(answer, body=json.dumps(merged).encode())


def _found_in(node: Any) -> Iterator[str]:
    """The outermost objects."""
    if id_ := id_of(node):
        yield id_
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _found_in(child)


def _differences(change: Change) -> dict[str, tuple[Any, Any]]:
    before, after = change.before or {}, change.after or {}
    return {name: (old, after.get(name)) for name, old in before.items() if old != after.get(name)}


def _may_lose(request: Request, change: Change) -> bool:
    """Whether the search asks about what has changed, as one for open tickets does when the job closes one."""
    asked = arguments_of(request)
    words = set(RUN.findall(key_of(asked.get("variables") or asked).lower()))
    named = (each for name, (old, _) in _differences(change).items() for each in (name, old))
    changed = (each.lower() for each in named if isinstance(each, str))
    return change.after is None or not words.isdisjoint(changed)


def _merged(recorded: Any, ours: Any, changes: _Changes) -> Any:
    if id_ := id_of(recorded):
        return ours if id_of(ours) == id_ else _up_to_date(recorded, changes.get(id_, ()))
    if isinstance(recorded, dict):
        members = ours if isinstance(ours, dict) else {}
        return {name: _merged(child, members.get(name), changes) for name, child in recorded.items()}
    if not isinstance(recorded, list):
        return recorded
    mine = {id_in_list(item): item for item in ours} if isinstance(ours, list) else {}
    old = [_merged(item, mine.pop(id_in_list(item), None), changes) for item in recorded]
    return [item for id_, item in mine.items() if id_ in changes] + old


def _up_to_date(found: dict[str, Any], changes: Sequence[Change]) -> dict[str, Any]:
    """A field that the fake stores in another form than it shows stays as recorded."""
    for differences in map(_differences, changes):
        found = found | {name: new for name, (old, new) in differences.items() if name in found and found[name] == old}
    return found
