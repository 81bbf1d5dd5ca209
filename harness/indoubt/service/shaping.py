"""Takes objects apart, on their way into a reply or out of a recorded one."""

from collections.abc import Iterator
from typing import Any

from indoubt.core.objects import Object

_DEEPEST = 32


def public(data: Object) -> Object:
    """A stored field that starts with `_` is the fake's own, and is never sent."""
    return {name: value for name, value in data.items() if not name.startswith("_")}


def without(data: Object, *names: str) -> Object:
    return {name: value for name, value in data.items() if name not in names}


def objects_in(document: Any, *, parts_first: bool = False, depth: int = _DEEPEST) -> Iterator[Object]:
    """Every dict in a JSON document, down to `depth` levels."""
    is_object = isinstance(document, dict)
    if is_object and not parts_first:
        yield document
    if isinstance(document, dict | list) and depth:
        for child in document.values() if isinstance(document, dict) else document:
            yield from objects_in(child, parts_first=parts_first, depth=depth - 1)
    if is_object and parts_first:
        yield document
