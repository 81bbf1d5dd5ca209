"""Connections. A cursor holds its item's place in the order, so it outlives the item's leaving the list."""

import json
from collections.abc import Callable
from typing import Any

from indoubt.service import Call, Object, decode_cursor, encode_cursor
from indoubt_fakes.shopify.errors import FieldError

_LARGEST_PAGE = 250
Place = tuple[str, int]


def connection(
    items: list[Any], args: Object, place: Callable[[Any], Place] | None = None, call: Call | None = None
) -> Object:
    """Pass `call` where a page counts as rows read and may come short."""
    size, backwards = _size(args), args.get("first") is None
    reverse = bool(args.get("reverse"))
    placed = [(place(item) if place else ("", index), item) for index, item in enumerate(items)]
    placed.sort(key=lambda pair: pair[0], reverse=reverse)
    window = _between_cursors(placed, args, reverse)
    window = window[::-1] if backwards else window
    page = call.page(window, size)[0] if call else window[:size]
    page = page[::-1] if backwards else page
    edges = [{"cursor": _encoded(at), "node": item} for at, item in page]
    info = {
        "hasNextPage": page[-1] is not placed[-1] if page else bool(window) and not backwards,
        "hasPreviousPage": page[0] is not placed[0] if page else bool(window) and backwards,
        "startCursor": edges[0]["cursor"] if edges else None,
        "endCursor": edges[-1]["cursor"] if edges else None,
    }
    return {"nodes": [item for _, item in page], "edges": edges, "pageInfo": info}


def _between_cursors(window: list[tuple[Place, Any]], args: Object, reverse: bool) -> list[tuple[Place, Any]]:
    for name, later in (("after", not reverse), ("before", reverse)):
        if args.get(name):
            edge = _decoded(args[name])
            window = [pair for pair in window if (pair[0] > edge if later else pair[0] < edge)]
    return window


def _size(args: Object) -> int:
    sizes = [args[name] for name in ("first", "last") if args.get(name) is not None]
    if not sizes:
        raise FieldError("you must provide one of first or last", "BAD_REQUEST")
    if len(sizes) > 1:
        raise FieldError("providing both first and last is not supported", "BAD_REQUEST")
    if not 0 <= sizes[0] <= _LARGEST_PAGE:
        raise FieldError(f"first and last must be between 0 and {_LARGEST_PAGE}", "BAD_REQUEST")
    return int(sizes[0])


def _encoded(place: Place) -> str:
    return encode_cursor(json.dumps({"last_id": place[1], "last_value": place[0]}))


def _decoded(cursor: str) -> Place:
    try:
        found = json.loads(decode_cursor(cursor))
        return str(found["last_value"]), int(found["last_id"])
    except (ValueError, KeyError, TypeError):
        raise FieldError("Invalid cursor for current pagination sort.", "BAD_REQUEST") from None
