"""Resend's lists: newest first, and cut at the id of a row."""

from collections.abc import Callable

from indoubt.service import Call, Object, page_by_id, public, without
from indoubt_fakes.resend import errors
from indoubt_fakes.resend.account import Account

PAGED = "limit after before"


def listing(service: Account, call: Call, type_: str, *left_out: str, keep: Callable[[Object], bool] = bool) -> Object:
    limit, after, before = call.args.get("limit", "20"), call.args.get("after"), call.args.get("before")
    if limit not in map(str, range(1, 101)):
        raise errors.invalid("limit", "It must be a number from 1 to 100.")
    if after and before:
        raise errors.invalid("before", "It cannot be used with `after`.")
    # Recorded objects are stored in the order that a recording shows them, so the store's order is not enough.
    rows = sorted(service.store.all(type_), key=lambda each: str(each["created_at"]))[::-1]
    page, more = page_by_id(
        call, rows, int(limit), after=after, before=before, unknown=lambda id_: errors.not_found(type_), keep=keep
    )
    service.store.shown(type_, page)
    more = more or (bool(page) and "_more_follow" in page[0 if before else -1])
    return {"object": "list", "has_more": more, "data": [without(public(each), "object", *left_out) for each in page]}
