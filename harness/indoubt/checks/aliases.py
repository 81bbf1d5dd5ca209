"""The names by which an application may know the object of an expectation.

A test expects a refund of a payment, and the application files an order's number or a customer's address. The link is
in the history: in the vendor's objects, and in the request that makes the effect.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from indoubt.checks.case import Case
from indoubt.core.effect import Effect, Match
from indoubt.core.history import CallRecord
from indoubt.core.objects import Change, Object
from indoubt.core.plain import leaves

# Fields that say how or how much, and not of what.
_DESCRIPTIVE = re.compile(
    r"(^|_)(amount|cents|price|total|currency|quantity|delta|count|status|state|type|kind|step|stage|action|reason"
    r"|subject|text|body|html|message|template|channel)$"
)
_NAMING = re.compile(r"(^|_)(email|phone|name|number|reference|description|external_id|sku)$")
_INCIDENTAL = re.compile(r"(^|_)(at|date|time|attempt|version)$")
_KEY_PART = re.compile(r"[^\W_]*\d[^\W_]*")


class Name(NamedTuple):
    place: str  # where it was found; two names can tell objects apart only if they are from the same place
    field: str  # the word that a person would put before it
    value: str
    is_linked_id: bool = False  # a vendor's error may quote it, without the application meaning to name it


def stated(match: Match) -> set[Name]:
    return set(_names_in(match.fields, ""))


class Aliases:
    def __init__(self, case: Case) -> None:
        self._history, self._usual = case.history, case.baseline or case.history
        self._known: dict[Match, set[Name]] = {}

    def of(self, match: Match) -> set[Name]:
        if match not in self._known:
            self._known[match] = {*stated(match), *self._of_objects(match), *self._of_requests(match)}
        return self._known[match]

    @cached_property
    def _objects(self) -> dict[str, Object]:
        return {change.ref[1]: change.after for change in self._history.of(Change) if change.after}

    def _of_objects(self, match: Match) -> Iterator[Name]:
        """The objects that it gives by id, and those that they point at, such as a payment's customer."""
        for name in stated(match):
            object_ = self._objects.get(name.value, {})
            yield from _labels(object_, name.place)
            for field, value in object_.items():
                if field != "id" and isinstance(value, str) and value in self._objects:
                    yield Name(f"{name.place}.{field}", field, value, is_linked_id=True)
                    yield from _labels(self._objects[value], f"{name.place}.{field}")

    def _of_requests(self, match: Match) -> Iterator[Name]:
        for effect in filter(match.matches, self._usual.of(Effect)):
            yield from _labels(effect.fields, effect.kind)
            call = None if effect.call is None else self._usual[effect.call]
            if isinstance(call, CallRecord) and call.key:
                yield from _parts_of_key(call.key)


def _labels(fields: Mapping[str, Any], place: str) -> Iterator[Name]:
    naming = {field: value for field, value in fields.items() if field == "metadata" or _NAMING.search(field)}
    return (name for name in _names_in(naming, place) if not _INCIDENTAL.search(name.field))


def _names_in(fields: Mapping[str, Any], place: str) -> Iterator[Name]:
    for path, value in leaves(fields):
        field = path.rpartition(".")[2].lower().removesuffix("_id")
        text = str(value).removeprefix("#")
        if text and isinstance(value, str | int) and not isinstance(value, bool) and not _DESCRIPTIVE.search(field):
            yield Name(f"{place}.{field}", field, text)


def _parts_of_key(key: str) -> Iterator[Name]:
    """`refund-order-7` has the name 7, which follows the word `order`."""
    shape = _KEY_PART.sub("#", key)
    for index, part in enumerate(_KEY_PART.finditer(key)):
        word = ["key", *re.findall(r"[^\W_]+", key[: part.start()])][-1].lower()
        if not (_DESCRIPTIVE.search(word) or _INCIDENTAL.search(word)):
            yield Name(f"{shape}[{index}]", word, part.group())
