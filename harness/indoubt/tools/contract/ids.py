"""Real ids from earlier replies, for the places where an example has an id from the day it was recorded."""

import re
from typing import Any

from indoubt.tools.contract.model import Operation
from indoubt.tools.contract.values import ITEM, Place, last_name, leaves, looks_like_id, spell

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
        source = operation.data.get("x-ids", {}).get(spell(place), {})
        for origin, found in self._replies if source else ():
            named = source["operation"] in (origin.name, origin.data.get("operationId"))
            if named and (value := next((each for at, each in found if spell(at) == source["field"]), None)):
                return value
        if place[0] == "path" and (value := self._in_collection(operation.path.partition(f"/{{{place[1]}}}")[0])):
            return value
        prefix = isinstance(example, str) and looks_like_id(example) and _PREFIX.match(example)
        everything = (pair for _, found in self._replies for pair in found) if prefix else ()
        own = (value for at, value in everything if last_name(at) in _OWN_ID)
        return next((value for value in own if prefix and str(value).startswith(prefix[0])), None)

    def _in_collection(self, collection: str) -> Any:
        """An id that listing or creating under `/v1/refunds` gave, for `/v1/refunds/{refund}`."""
        for origin, found in self._replies:
            if origin.path.removesuffix(".json") == collection:
                for place, value in found:
                    if last_name(place) in _OWN_ID and len([step for step in place if step != ITEM]) <= 2:
                        return value
        return None
