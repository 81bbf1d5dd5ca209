"""Real ids from earlier replies, for the places where an example has an id from the day it was recorded."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from indoubt.formats.values import ITEM, Place, is_id_name, last_name, leaves, looks_like_id, spell
from indoubt.tools.contract.arguments import Arguments
from indoubt.tools.contract.model import Operation

_PREFIX = re.compile(r"gid://\w+/\w+/|[a-z]+_(?=[A-Za-z]*\d)|[A-Z]{2}(?=[0-9a-f]{32}$)")
_OWN_ID = ("id", "sid", "uuid")


class Ids:
    def __init__(self) -> None:
        self._replies: list[tuple[Operation, list[tuple[Place, Any]]]] = []  # the latest first
        self.made: set[str] = set()  # ids that first appeared in the reply to a write of this check
        self._seen: set[str] = set()

    def note(self, operation: Operation, reply: Any) -> None:
        found = sorted(((place, value) for place, value in leaves(reply) if value), key=lambda pair: len(pair[0]))
        self._replies.insert(0, (operation, found))
        ids = {str(value) for place, value in found if last_name(place) in _OWN_ID}
        if operation.method == "POST" and operation.writes and not operation.path.endswith("}"):
            self.made |= ids - self._seen
        self._seen |= ids

    def find(self, operation: Operation, place: Place, example: Any) -> Any:
        source = operation.data.get("x-ids", {}).get(spell(place))
        if source and (value := self._from_source(source["operation"], source["field"])):
            return value
        if place[0] == "path" and (value := self._in_collection(operation.path.partition(f"/{{{place[1]}}}")[0])):
            return value
        prefix = isinstance(example, str) and looks_like_id(example) and _PREFIX.match(example)
        return self._with_prefix(prefix[0]) if prefix else None

    def _from_source(self, name: str, field: str) -> Any:
        replies = (found for origin, found in self._replies if name in (origin.name, origin.data.get("operationId")))
        return next((value for found in replies for at, value in found if spell(at) == field), None)

    def _with_prefix(self, prefix: str) -> Any:
        own = (value for _, found in self._replies for at, value in found if last_name(at) in _OWN_ID)
        return next((value for value in own if str(value).startswith(prefix)), None)

    def _in_collection(self, collection: str) -> Any:
        """An id that listing or creating under `/v1/refunds` gave, for `/v1/refunds/{refund}`."""
        for origin, found in self._replies:
            if origin.path.removesuffix(".json") == collection:
                for place, value in found:
                    if last_name(place) in _OWN_ID and len([step for step in place if step != ITEM]) <= 2:
                        return value
        return None


class Accepted(NamedTuple):
    operation: Operation
    sent: Arguments
    reply: Any
    file: int


def link_ids(calls: list[Accepted]) -> None:
    """Notes which earlier reply gave each id that a request used."""
    origins: dict[tuple[int, str], dict[str, Any]] = {}
    writes = {call.operation.name for call in calls if call.operation.writes}
    for operation, arguments, reply, file in calls:
        for place, value in leaves(arguments):
            origin = origins.get((file, str(value)))
            if origin and origin["operation"] != operation.name and _may_name_an_object(place, value):
                _link(operation, spell(place), origin, writes)
        source = _source_of_ids(operation, arguments)
        for place, value in _new_ids(reply, arguments):
            origins.setdefault((file, value), {**source, "field": spell(place)})


def kind_of(sent: Arguments) -> frozenset[Place]:
    return frozenset(place for place, _ in leaves(sent) if "metadata" not in place)


def _may_name_an_object(place: Place, value: Any) -> bool:
    return "metadata" not in place and (place[0] == "path" or is_id_name(last_name(place)) or not str(value).isdigit())


def _link(operation: Operation, field: str, origin: dict[str, Any], writes: set[str]) -> None:
    """A write is the better origin: an object that the check makes is in a known state, and is nobody else's."""
    links = operation.data.setdefault("x-ids", {})
    if field not in links or (origin["operation"] in writes and links[field]["operation"] not in writes):
        links[field] = dict(origin)


def _source_of_ids(operation: Operation, sent: Arguments) -> dict[str, Any]:
    kinds = list(map(kind_of, operation.examples))
    if len(kinds) > 1 and kind_of(sent) in kinds:
        return {"operation": operation.name, "example": kinds.index(kind_of(sent))}
    return {"operation": operation.name}


def _new_ids(reply: Any, sent: Arguments) -> Iterator[tuple[Place, str]]:
    """The ids that a reply gives and its request did not, the outermost first."""
    ours = {str(value) for _, value in leaves(sent)}
    for place, value in sorted(leaves(reply), key=lambda pair: len(pair[0])):
        prefixed = isinstance(value, str) and re.match(r"[a-z]+_|gid:", value) and looks_like_id(value)
        if value and str(value) not in ours and (is_id_name(last_name(place)) or prefixed):
            yield place, str(value)
