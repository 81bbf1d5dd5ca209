"""The incremental exports. Under `stale_read` one ends early, and a later call brings the rest."""

from itertools import count, takewhile
from urllib.parse import urlencode

from indoubt.service import Call, Object, decode_cursor, encode_cursor, parse_time
from indoubt_fakes.zendesk import directory, errors, params, shapes, sideloads
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import endpoint

MOST_A_PAGE = 1000
_TICKETS = "start_time per_page include exclude_deleted"


@endpoint("GET", "incremental/tickets", "incremental.tickets", _TICKETS)
@endpoint("GET", "incremental/users", "incremental.users", "start_time per_page")
@endpoint("GET", "incremental/organizations", "incremental.organizations", "start_time per_page")
def by_time(zendesk: Account, call: Call) -> Object:
    """A page begins at the last page's final second, so the records of that second come twice."""
    start, stream = _start(call), _stream(zendesk, call)
    indexed = _indexed(zendesk, call, stream)
    rows = sorted((each for _, each in stream if _stamp(each) >= start), key=_stamp)
    rows = list(takewhile(lambda each: each["id"] in indexed, rows))
    later = [_stamp(each) for each in rows if _stamp(each) > start][: _size(call)]
    page = [each for each in rows if _stamp(each) <= max(later, default=start)]
    is_last = len(page) == len(rows)
    # A stamp can run ahead of the clock, and the next export must not begin after changes that are yet to come.
    end = min(_stamp(page[-1]), int(zendesk.now())) if page and is_last else max(later, default=start)
    beside = {"count": len(page), "end_of_stream": is_last, "end_time": end, "next_page": _link(call, start_time=end)}
    return _shown(zendesk, call, page) | beside


@endpoint("GET", "incremental/tickets/cursor", "incremental.tickets.cursor", f"{_TICKETS} cursor")
@endpoint("GET", "incremental/users/cursor", "incremental.users.cursor", "start_time per_page cursor")
def by_cursor(zendesk: Account, call: Call) -> Object:
    (start, seen), stream = _position(call), _stream(zendesk, call)
    indexed = _indexed(zendesk, call, stream)
    rows = [(place, each) for place, each in stream if place > seen and _stamp(each) >= start]
    rows = list(takewhile(lambda row: row[1]["id"] in indexed, rows))
    page = rows[: _size(call)]
    cursor = encode_cursor(f"{start}|{page[-1][0] if page else seen}")
    beside = {
        "after_cursor": cursor,
        "after_url": _link(call, cursor=cursor),
        "before_cursor": None,
        "before_url": None,
    }
    return _shown(zendesk, call, [each for _, each in page]) | beside | {"end_of_stream": len(page) == len(rows)}


def _plural(call: Call) -> str:
    return call.operation.name.split(".")[1]


def _stamp(found: Object) -> int:
    return int(parse_time(found["updated_at"]) or 0)


def _start(call: Call) -> int:
    if call.args.get("start_time") in (None, ""):
        raise errors.missing("start_time")
    return params.integer(str(call.args["start_time"]).partition(".")[0], "start_time")


def _size(call: Call) -> int:
    return min(params.integer(call.args.get("per_page") or 0, "per_page") or MOST_A_PAGE, MOST_A_PAGE)


def _position(call: Call) -> tuple[int, int]:
    if not call.args.get("cursor"):
        return _start(call), 0
    try:
        start, seen = map(int, decode_cursor(str(call.args["cursor"])).split("|"))
    except ValueError:
        raise errors.bad_paging("the cursor is not valid") from None
    return start, seen


def _stream(zendesk: Account, call: Call) -> list[tuple[int, Object]]:
    """Each record after its place. One that has changed since the last export moves to the end."""
    plural, places = _plural(call), zendesk.exported[_plural(call)]
    if plural == "tickets":
        deleted = () if params.flag(call.args.get("exclude_deleted")) else zendesk.deleted_tickets.values()
        records = [*zendesk.store.all("ticket"), *deleted]
    else:
        records = directory.everyone(zendesk, directory.REGISTERS[plural])
    free = count(1 + max((place for place, _ in places.values()), default=0))
    for each in sorted(records, key=_stamp):
        if each["id"] not in places or places[each["id"]][1] is not each:
            places[each["id"]] = next(free), each
    return sorted((places[each["id"]] for each in records), key=lambda row: row[0])


def _indexed(zendesk: Account, call: Call, stream: list[tuple[int, Object]]) -> set[int]:
    """The ids of the records whose latest change the export has caught up with."""
    type_ = _plural(call).removesuffix("s")
    lagging = {each["id"]: each for each in zendesk.store.indexed(type_)}
    stored = {each["id"] for each in zendesk.store.all(type_)}
    return {each["id"] for _, each in stream if each["id"] not in stored or lagging.get(each["id"]) is each}


def _shown(zendesk: Account, call: Call, page: list[Object]) -> Object:
    plural = _plural(call)
    stored = {each["id"] for each in zendesk.store.all(plural.removesuffix("s"))}
    zendesk.store.shown(plural.removesuffix("s"), [each for each in page if each["id"] in stored])
    if plural != "tickets":
        return {plural: [shapes.linked(call, plural, each) for each in page]}
    tickets = [sideloads.ticket(zendesk, call, each) | {"generated_timestamp": _stamp(each)} for each in page]
    return {"tickets": tickets, **sideloads.beside(zendesk, call, page)}


def _link(call: Call, **position: object) -> str:
    kept = {name: call.args[name] for name in ("per_page", "include", "exclude_deleted") if call.args.get(name)}
    return f"https://{call.request.host}{call.request.path}?{urlencode({**position, **kept})}"
