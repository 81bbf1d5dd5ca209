"""Messages. Twilio has no idempotency key: every create that arrives is one more message."""

from collections.abc import Callable
from email.utils import parsedate_to_datetime
from urllib.parse import urlencode

from indoubt.service import Call, Failure, Object, public, route
from indoubt_fakes.twilio import errors, params, shapes, tables
from indoubt_fakes.twilio.account import Account

_ALL = f"/{shapes.VERSION}/Accounts/{{account}}/Messages.json"
_ONE = f"/{shapes.VERSION}/Accounts/{{account}}/Messages/{{id}}.json"
_FILTERS = ("To", "From", "DateSent", "DateSent<", "DateSent>")
_IN_FLIGHT = ("accepted", "queued", "sending")
_DAY_S = 86_400


@route("POST", _ALL, "messages.create", status=201, effects=["message.sent"])
def create(service: Account, call: Call) -> Object:
    args = call.args
    to, sender, body = params.recipient(args), params.sender(args), params.body(args)
    params.whole(args, "ValidityPeriod", 36_000, 1, 36_000)
    fields = {"to": to, "from": sender, "status": "queued", "_callback": params.callback(args)}
    send_at = params.send_at(args, service.now())
    if pool := args.get("MessagingServiceSid"):
        status = "scheduled" if send_at else "accepted"
        fields |= {"messaging_service_sid": pool, "status": status, "num_segments": "0", "price_unit": None}
    if to in service._unsubscribed:
        raise errors.refusal(21610, "Attempt to send to unsubscribed recipient")
    media = args.get("MediaUrl", [])
    message = shapes.message(service, call.params["account"], body, len(media), {**fields, "_send_at": send_at})
    service._add(message)
    content: Object = {"from": sender, "content_sid": args.get("ContentSid")}
    content["content_variables"] = args.get("ContentVariables", "")
    service.effect("message.sent", id=message["sid"], to=to, body=body, media_url=media, **content)
    return public(message)


def _owned(message: Object, call: Call) -> bool:
    return message["account_sid"] == call.params["account"] or "_any_account" in message


def _need(service: Account, call: Call) -> Object:
    message = service.store.get("message", call.params["id"])
    if message is None or not _owned(message, call):
        raise errors.not_found(call.request)
    return message


@route("GET", _ONE, "messages.fetch", subject="message")
def fetch(service: Account, call: Call) -> Object:
    return public(_need(service, call))


@route("POST", _ONE, "messages.update", subject="message", effects=["message.canceled"], without=[Failure.REFUSAL])
def update(service: Account, call: Call) -> Object:
    message = _need(service, call)
    if "Status" in call.args:
        _cancel(service, message, call.args["Status"])
    elif call.args.get("Body") != "":
        raise errors.refusal(20001, "A message can only be redacted, with an empty Body, or canceled.")
    elif message["status"] in _IN_FLIGHT:
        raise errors.refusal(20009, "Cannot redact a message that is not complete.", 409)
    else:
        service.store.update("message", message["sid"], body="", date_updated=shapes.rfc2822(service.now()))
    return public(_need(service, call))


def _cancel(service: Account, message: Object, status: str) -> None:
    if status != "canceled":
        raise errors.invalid("Status", status)
    if message["status"] != "scheduled":
        raise errors.refusal(30409, "Message is not in a cancelable state.", 409)
    sid = message["sid"]
    service.effect("message.canceled", undoes=service.effects_of(sid), id=sid, message=sid, to=message["to"])
    tables.moved(service, service.store.update("message", sid, status="canceled"))


@route("DELETE", _ONE, "messages.delete", subject="message", status=204, without=[Failure.REFUSAL])
def delete(service: Account, call: Call) -> None:
    message = _need(service, call)
    if message["status"] in (*_IN_FLIGHT, "scheduled"):
        raise errors.refusal(20009, "Cannot delete a message that is not complete.", 409)
    service.store.delete("message", message["sid"])


@route("GET", _ALL, "messages.list")
def list_(service: Account, call: Call) -> Object:
    args = call.args
    size, number = params.whole(args, "PageSize", 50, 1, 1000), params.whole(args, "Page", 0, 0, 10**8)
    wanted = _filter(args)
    rows = [each for each in _from_token(service, args) if _owned(each, call) and wanted(each)]
    page, more = call.page(rows if "PageToken" in args else rows[number * size :], size)
    service.store.shown("message", page)

    def uri(page_number: int, **token: str) -> str:
        query = {name: args[name] for name in _FILTERS if name in args} | {"PageSize": size, "Page": page_number}
        return f"{call.request.path}?{urlencode(query | token)}"

    more = more or (bool(page) and "_more_follow" in page[-1])
    return {
        "messages": [public(each) for each in page],
        "page": number,
        "page_size": size,
        "start": number * size,
        "end": number * size + max(len(page) - 1, 0),
        "uri": uri(number, **{name: args[name] for name in ("PageToken",) if name in args}),
        "first_page_uri": uri(0),
        "previous_page_uri": uri(number - 1) if number else None,
        "next_page_uri": uri(number + 1, PageToken=f"PA{page[-1]['sid']}") if more else None,
    }


def _from_token(service: Account, args: Object) -> list[Object]:
    """Newest first. A token names the last message shown, which may have been deleted since."""
    order = service._sids[::-1]
    if token := args.get("PageToken"):
        if (sid := token.removeprefix("PA")) not in order:
            raise errors.invalid("PageToken", token)
        order = order[order.index(sid) + 1 :]
    messages = {each["sid"]: each for each in service.store.all("message")}
    return [messages[sid] for sid in order if sid in messages]


def _filter(args: Object) -> Callable[[Object], bool]:
    ends = {name.lower(): params.e164(args[name]) or args[name] for name in ("To", "From") if args.get(name)}
    times = {name: params.moment(args, name) for name in _FILTERS[2:] if args.get(name)}

    def wanted(message: Object) -> bool:
        if any(message[name] != number for name, number in ends.items()):
            return False
        if not times:
            return True
        if not message["date_sent"]:  # a filter by date misses what is still queued
            return False
        sent = parsedate_to_datetime(message["date_sent"]).timestamp()
        same_day = times.get("DateSent", sent) // _DAY_S == sent // _DAY_S
        return same_day and times.get("DateSent>", sent) <= sent <= times.get("DateSent<", sent)

    return wanted
