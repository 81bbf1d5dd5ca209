"""The events of the last 30 days."""

from fnmatch import fnmatchcase

from indoubt.service import Call, Event, Object
from indoubt_fakes.stripe import errors, webhooks
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import PAGED, page

_KEPT_S = 30 * 86_400


@endpoint("GET /v1/events/{id}", "events.retrieve", "event")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    event = stripe.books.events.get(call.params["id"])
    if event is None or not _is_kept(stripe, event):
        raise errors.no_such("event", call.params["id"], "id", 404)
    return _shown(stripe, event)


@endpoint("GET /v1/events", "events.list", "[event]", f"{PAGED} type types delivery_success")
def list_(stripe: Account, call: Call, args: Object) -> Object:
    if args.get("type") and args.get("types"):
        raise errors.invalid("You may only specify one of these parameters: type, types.", "type")
    patterns = args.get("types") or [args.get("type") or "*"]
    events = stripe.books.events
    heads = [
        {"id": event.id, "created": int(event.at), "type": event.type}
        for event in reversed(events.values())
        if _is_kept(stripe, event)
    ]

    def matches(head: Object) -> bool:
        delivered = head["id"] in stripe.books.delivered
        return args.get("delivery_success") in (None, delivered) and any(
            fnmatchcase(head["type"], each) for each in patterns
        )

    answer = page(call, args, "event", heads, matches)
    return answer | {"data": [_shown(stripe, events[head["id"]]) for head in answer["data"]]}


def _is_kept(stripe: Account, event: Event) -> bool:
    if "recorded" in event.extra:
        return True
    is_recent = stripe.books.recorded_on is not None or stripe.now() - event.at < _KEPT_S
    return is_recent and event.extra.get("account") == (stripe.scope or None)


def _shown(stripe: Account, event: Event) -> Object:
    return webhooks.body(stripe, event) | {"pending_webhooks": 0}
