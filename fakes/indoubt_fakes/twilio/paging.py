"""Lists of the 2010 API: newest first, and filtered by the two ends and by dates."""

from collections.abc import Callable
from email.utils import parsedate_to_datetime
from urllib.parse import urlencode

from indoubt.service import Call, Object, public, without
from indoubt_fakes.twilio import errors, params
from indoubt_fakes.twilio.account import Account

PAGED = "PageSize Page PageToken To From"
_DAY_S = 86_400
Test = Callable[[Object], bool]


def is_owned(found: Object, call: Call) -> bool:
    return found["account_sid"] == call.params["account"] or "_any_account" in found


def need(service: Account, call: Call, type_: str) -> Object:
    found = service.store.get(type_, call.params["id"])
    if found is None or not is_owned(found, call):
        raise errors.not_found(call.request)
    return found


def by_date(args: Object, name: str, field: str) -> Test:
    """`name`, `name<` and `name>`. Any of them misses what has no such date yet."""
    times = {sign: params.moment(args, name + sign) for sign in ("", "<", ">") if args.get(name + sign)}

    def wanted(row: Object) -> bool:
        if not (times and row[field]):
            return not times
        at = parsedate_to_datetime(row[field]).timestamp()
        return times.get("", at) // _DAY_S == at // _DAY_S and times.get(">", at) <= at <= times.get("<", at)

    return wanted


def listing(
    service: Account, call: Call, type_: str, *tests: Test, show: Callable[[Object], Object] = public
) -> Object:
    args = call.args
    size, number = params.whole(args, "PageSize", 50, 1, 1000), params.whole(args, "Page", 0, 0, 10**8)
    rows = _matching(service, call, type_, tests)
    page, more = call.page(rows if "PageToken" in args else rows[number * size :], size)
    service.store.shown(type_, page)

    def uri(page_number: int, **token: str) -> str:
        query = without(args, "PageSize", "Page", "PageToken") | {"PageSize": size, "Page": page_number}
        return f"{call.request.path}?{urlencode(query | token)}"

    more = more or (bool(page) and "_more_follow" in page[-1])
    return {
        f"{type_}s": [show(each) for each in page],
        "page": number,
        "page_size": size,
        "start": number * size,
        "end": number * size + max(len(page) - 1, 0),
        "uri": uri(number, **{name: args[name] for name in ("PageToken",) if name in args}),
        "first_page_uri": uri(0),
        "previous_page_uri": uri(number - 1) if number else None,
        "next_page_uri": uri(number + 1, PageToken=f"PA{page[-1]['sid']}") if more else None,
    }


def _matching(service: Account, call: Call, type_: str, tests: tuple[Test, ...]) -> list[Object]:
    args = call.args
    ends = {name.lower(): params.e164(args[name]) or args[name] for name in ("To", "From") if args.get(name)}
    owned = (each for each in _from_token(service, type_, args) if is_owned(each, call))
    return [each for each in owned if ends.items() <= each.items() and all(test(each) for test in tests)]


def _from_token(service: Account, type_: str, args: Object) -> list[Object]:
    """A token names the last row shown, which may have been deleted since."""
    order = service._sids[::-1]
    if token := args.get("PageToken"):
        if (sid := token.removeprefix("PA")) not in order:
            raise errors.invalid("PageToken", token)
        order = order[order.index(sid) + 1 :]
    found = {each["sid"]: each for each in service.store.all(type_)}
    return [found[sid] for sid in order if sid in found]
