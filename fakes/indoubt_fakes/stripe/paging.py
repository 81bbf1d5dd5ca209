"""Lists: newest first, filtered, and cut at a cursor."""

import operator
from collections.abc import Callable

from indoubt.service import Call, Object, Refusal, page_by_id
from indoubt_fakes.stripe import errors
from indoubt_fakes.stripe.account import Account

CURSORS = "ending_before limit starting_after"
PAGED = f"{CURSORS} created"
_BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}

Filter = Callable[[Object], bool]


def listing(stripe: Account, call: Call, args: Object, type_: str, by: str = "", keep: Filter | None = None) -> Object:
    """A page of the stored objects that equal the request in the fields `by`."""
    wanted = {name: args[name] for name in by.split() if args.get(name) is not None}

    def matches(found: Object) -> bool:
        return all(found.get(name) == value for name, value in wanted.items()) and (keep is None or keep(found))

    answer = page(call, args, type_, newest_first(stripe, stripe.store.all(type_)), matches)
    stripe.store.shown(type_, answer["data"])
    return answer


def newest_first(stripe: Account, objects: list[Object]) -> list[Object]:
    if stripe.books.lacking or stripe.books.sketches:  # a recording shows objects in any order
        whole = (each for each in objects if each["id"] not in stripe.books.sketches)
        objects = sorted(whole, key=lambda each: each.get("created") or each.get("date") or 0)
    return objects[::-1]


def page(call: Call, args: Object, type_: str, objects: list[Object], keep: Filter | None = None) -> Object:
    after, before = args.get("starting_after"), args.get("ending_before")
    if after and before:
        message = "You may only specify one of these parameters: ending_before, starting_after."
        raise errors.invalid(message, "ending_before", "parameters_exclusive")

    def unknown(cursor: str) -> Refusal:
        return errors.no_such(type_, cursor, "starting_after" if after else "ending_before", 400)

    def wanted(each: Object) -> bool:
        return (keep is None or keep(each)) and within(each.get("created", each.get("date")), args.get("created"))

    data, more = page_by_id(call, objects, limit(args), after=after, before=before, unknown=unknown, keep=wanted)
    return {"object": "list", "data": data, "has_more": more, "url": call.request.path}


def limit(args: Object) -> int:
    return int(min(max(args.get("limit", 10), 1), 100))


def within(moment: int | None, bounds: Object | None) -> bool:
    if not bounds:
        return True
    return moment is not None and all(_BOUNDS[name](moment, edge) for name, edge in bounds.items() if edge is not None)
