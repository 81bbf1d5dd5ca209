"""Lists: newest first, with `before_id` and `after_id` as cursors."""

from collections.abc import Callable

from indoubt.service import Call, Object, public
from indoubt_fakes.easypost import errors, params
from indoubt_fakes.easypost.account import Account

PAGING = "page_size before_id after_id start_datetime end_datetime"  # for `takes`


def newest_first(service: Account, type_: str) -> list[str]:
    recorded = service._recorded_order.get(type_, [])
    placed = set(recorded)
    return [each["id"] for each in reversed(service.store.all(type_)) if each["id"] not in placed] + recorded


def listing(
    service: Account,
    call: Call,
    type_: str,
    plural: str,
    *,
    where: Callable[[Object], bool] = bool,
    show: Callable[[Object], Object] = public,
) -> Object:
    size = params.number(call.args, "page_size")
    if size is not None and not (size.is_integer() and 1 <= size <= 100):
        raise errors.invalid("page_size", "a whole number from 1 to 100")
    objects, in_period = {each["id"]: each for each in service.store.all(type_)}, _period(call.args)
    rows = [objects[id_] for id_ in _past_cursor(newest_first(service, type_), call.args) if id_ in objects]
    page, more = call.page([row for row in rows if where(row) and in_period(row)], int(size or 20))
    service.store.shown(type_, page)
    more = more or (bool(page) and page[-1]["id"] in service._continued)
    return {plural: [show(row) for row in page], "has_more": more}


def _past_cursor(ids: list[str], args: Object) -> list[str]:
    before, after = params.text(args, "before_id"), params.text(args, "after_id")
    if before and after:
        raise errors.invalid("after_id", "left out when before_id is given")
    if not (cursor := before or after):
        return ids
    if cursor not in ids:
        raise errors.not_found()
    return ids[ids.index(cursor) + 1 :] if before else ids[: ids.index(cursor)]


def _period(args: Object) -> Callable[[Object], bool]:
    start, end = params.moment(args, "start_datetime"), params.moment(args, "end_datetime")
    if start is None and end is None:
        return bool
    # `created_at` has whole seconds, so a start within that second must not hide the object.
    return lambda row: int(start or 0) <= (params.moment(row, "created_at") or 0) <= (end or float("inf"))
