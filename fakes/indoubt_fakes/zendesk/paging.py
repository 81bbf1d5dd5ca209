"""Zendesk's two ways of paging: by cursor if the request has `page[...]`, else by offset."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from indoubt.service import Call, Object, decode_cursor, encode_cursor
from indoubt_fakes.zendesk import errors, params

OFFSET, CURSOR = "page per_page", "page[size] page[after] page[before]"  # for `takes`
EITHER = f"{OFFSET} {CURSOR}"
MOST_A_PAGE = 100
MOST_BY_OFFSET = 10_000


def page(call: Call, items: list[Object]) -> tuple[list[Object], dict[str, Any]]:
    """One page of `items`, and the fields that go beside it."""
    return by_cursor(call, items) if any(name.startswith("page[") for name in call.args) else by_offset(call, items)


def offset_and_size(call: Call) -> tuple[int, int]:
    size = min(params.integer(call.args.get("per_page") or MOST_A_PAGE, "per_page"), MOST_A_PAGE) or MOST_A_PAGE
    return max(params.integer(call.args.get("page") or 1, "page") - 1, 0) * size, size


def by_offset(call: Call, items: list[Object]) -> tuple[list[Object], dict[str, Any]]:
    start, size = offset_and_size(call)
    if start >= MOST_BY_OFFSET:
        raise errors.bad_paging("Offset pagination stops at 10,000 records. Use cursor pagination.")
    shown, more = call.page(items[start:], size)
    number = start // size + 1
    return shown, {
        "next_page": _link(call, "page", number + 1) if more else None,
        "previous_page": _link(call, "page", number - 1) if start else None,
        "count": len(items),
    }


def by_cursor(call: Call, items: list[Object]) -> tuple[list[Object], dict[str, Any]]:
    size = params.integer(call.args.get("page[size]", MOST_A_PAGE), "page[size]")
    if not 0 < size <= MOST_A_PAGE:
        raise errors.bad_paging(f"max allowed page size is {MOST_A_PAGE}")
    if before := call.args.get("page[before]"):
        shown, more = call.page(_beyond(items[::-1], before), size)
        shown.reverse()
    else:
        after = call.args.get("page[after]")
        shown, more = call.page(_beyond(items, after) if after else items, size)
    first, last = (_cursor(shown[0]), _cursor(shown[-1])) if shown else (None, None)
    return shown, {
        "meta": {"has_more": more, "after_cursor": last, "before_cursor": first},
        "links": {
            "prev": first and _link(call, "page[before]", first),
            "next": last and _link(call, "page[after]", last),
        },
    }


def _cursor(item: Object) -> str:
    return encode_cursor(str(item["id"])).rstrip("=")


def _beyond(items: list[Object], cursor: Any) -> list[Object]:
    try:
        id_ = int(decode_cursor(f"{cursor}=="))
    except ValueError:
        raise errors.bad_paging("the cursor is not valid") from None
    for position, item in enumerate(items):
        if item["id"] == id_:
            return items[position + 1 :]
    # The cursor's own record has been deleted since.
    descending = bool(items) and items[0]["id"] > items[-1]["id"]
    return [item for item in items if (item["id"] < id_) == descending]


def _link(call: Call, name: str, value: object) -> str:
    kept = [pair for pair in parse_qsl(call.request.query) if pair[0] not in ("page", "page[after]", "page[before]")]
    return f"https://{call.request.host}{call.request.path}?{urlencode([*kept, (name, value)])}"
