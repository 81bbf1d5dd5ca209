"""Meters, and the events that report usage. Only an event's `identifier` keeps it from being counted twice."""

import re
from decimal import Decimal
from itertools import pairwise
from typing import Any

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import fields
from indoubt_fakes.stripe.billing.fields import endpoint
from indoubt_fakes.stripe.billing.periods import DAY_S
from indoubt_fakes.stripe.billing_shapes import SHAPES
from indoubt_fakes.stripe.paging import CURSORS, page

_TYPE = "billing.meter"
_WINDOWS_S = {"day": DAY_S, "hour": 3600}
_OLDEST_S, _NEWEST_S = 35 * DAY_S, 300
_MOST_WINDOWS = 10_000


def _active(stripe: Account, event_name: str) -> Object | None:
    meters = (each for each in stripe.store.all(_TYPE) if each["status"] == "active")
    return next((each for each in meters if each["event_name"] == event_name), None)


def _events(stripe: Account, name: str) -> list[Object]:
    return stripe.books.meter_events.setdefault((stripe.scope or "", name), [])


def usage(stripe: Account, meter: Object, customer: str, start: int, end: int) -> Decimal:
    events = [
        event
        for event in _events(stripe, meter["event_name"])
        if event["payload"].get(meter["customer_mapping"]["event_payload_key"]) == customer
        and start <= event["timestamp"] < end
    ]
    events.sort(key=lambda event: event["timestamp"])
    if window_s := _WINDOWS_S.get(meter["event_time_window"]):  # each event is its window's total so far
        events = list({event["timestamp"] // window_s: event for event in events}.values())
    values = [Decimal(event["payload"].get(meter["value_settings"]["event_payload_key"], 0)) for event in events]
    formula = meter["default_aggregation"]["formula"]
    return Decimal(len(values) if formula == "count" else sum(values[-1:] if formula == "last" else values))


@endpoint(
    "POST /v1/billing/meters",
    "billing.meters.create",
    _TYPE,
    "default_aggregation! display_name! event_name!",
    checks={
        "customer_mapping": fields.hash_of("event_payload_key! type!"),
        "default_aggregation": fields.hash_of("formula!", formula=params.one_of("count last sum")),
        "event_time_window": params.one_of("day hour"),
        "value_settings": fields.hash_of("event_payload_key!"),
    },
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    if _active(stripe, args["event_name"]):
        message = f"An active meter already exists for event name '{args['event_name']}'."
        raise errors.refused(message, param="event_name")
    names = "customer_mapping default_aggregation display_name event_name event_time_window value_settings"
    meter = stripe.new(_TYPE, updated=int(stripe.now()), **fields.given(args, names))
    return stripe.publish("billing.meter.created", stripe.store.create(_TYPE, meter))


@endpoint("POST /v1/billing/meters/{id}", "billing.meters.update", _TYPE, "display_name")
def update(stripe: Account, call: Call, args: Object) -> Object:
    changes = fields.given(args, "display_name") | {"updated": int(stripe.now())}
    return stripe.change(stripe.need(_TYPE, call.params["id"]), changes, "billing.meter.updated")


@endpoint("POST /v1/billing/meters/{id}/deactivate", "billing.meters.deactivate", _TYPE)
@endpoint("POST /v1/billing/meters/{id}/reactivate", "billing.meters.reactivate", _TYPE)
def switch(stripe: Account, call: Call, args: Object) -> Object:
    verb = call.operation.name.rpartition(".")[2]
    at = int(stripe.now()) if verb == "deactivate" else None
    changes = {"status": "inactive" if at else "active", "status_transitions": {"deactivated_at": at}}
    return stripe.change(stripe.need(_TYPE, call.params["id"]), changes, f"billing.meter.{verb}d")


@endpoint(
    "GET /v1/billing/meters/{id}/event_summaries",
    "billing.meters.list_event_summaries",
    "[billing.meter_event_summary]",
    f"{CURSORS} customer! end_time! start_time!",
    checks={"value_grouping_window": params.one_of("day hour")},
    subject=_TYPE,
)
def list_summaries(stripe: Account, call: Call, args: Object) -> Object:
    meter, start, end = stripe.need(_TYPE, call.params["id"]), args["start_time"], args["end_time"]
    window_s = _WINDOWS_S.get(args.get("value_grouping_window", ""))
    if end <= start or start % (window_s or 60) or end % (window_s or 60):
        message = "start_time must come before end_time, and both must be aligned with the window, or with a minute."
        raise errors.invalid(message, "start_time")
    edges = range(start, end + 1, window_s or end - start)[-_MOST_WINDOWS:]
    summaries = [
        {
            "id": f"mtrusg_{since}",
            "object": "billing.meter_event_summary",
            "aggregated_value": float(usage(stripe, meter, args["customer"], since, until)),
            "end_time": until,
            "livemode": False,
            "meter": meter["id"],
            "start_time": since,
        }
        for since, until in pairwise(edges)
    ]
    return page(call, args, "billing.meter_event_summary", summaries[::-1])


def _payload(value: Any, name: str) -> Object:
    return {key: params.text(each, f"{name}[{key}]") for key, each in params.any_hash(value, name).items()}


def _recent(stripe: Account, name: str, identifier: str | None) -> Object | None:
    alike = (each for each in reversed(_events(stripe, name)) if each["identifier"] == identifier)
    return next((each for each in alike if stripe.now() - each["created"] < DAY_S), None)


def _meter_for(stripe: Account, name: str) -> Object:
    """Until the test makes a meter, there is one for any name, with the usual keys."""
    meter = _active(stripe, name) or (None if stripe.store.all(_TYPE) else SHAPES[_TYPE])
    if meter is None:
        raise errors.refused(f"No active meter was found with the event_name {name}.", param="event_name")
    return meter


@endpoint(
    "POST /v1/billing/meter_events",
    "billing.meter_events.create",
    "billing.meter_event",
    "event_name! payload! identifier timestamp",
    checks={"payload": _payload},
    effects=["meter_event.created"],
)
def create_event(stripe: Account, call: Call, args: Object) -> Object:
    name, payload, now = args["event_name"], args["payload"], int(stripe.now())
    meter = _meter_for(stripe, name)
    who, what = (meter[part]["event_payload_key"] for part in ("customer_mapping", "value_settings"))
    if meter["id"] and not payload.get(who):
        raise errors.missing_param(f"payload[{who}]")
    if not re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,12})?", payload.get(what, "0")):
        raise errors.invalid(f"Invalid decimal: {payload[what]}", f"payload[{what}]")
    if not now - _OLDEST_S <= (at := args.get("timestamp") or now) <= now + _NEWEST_S:
        raise errors.invalid("The timestamp must be within the past 35 days, or the next 5 minutes.", "timestamp")
    if _recent(stripe, name, args.get("identifier")):
        raise errors.refused(f"An event already exists with identifier {args['identifier']}.")
    identifier = args.get("identifier") or stripe.new_id("", 32, "0123456789abcdef")
    own = {"event_name": name, "identifier": identifier, "payload": payload}
    value = Decimal(payload.get(what, 1))
    amount = int(value) if value == int(value) else float(value)
    stripe.effect("meter_event.created", id=f"{name}:{identifier}", customer=payload.get(who), value=amount, **own)
    event = {"object": "billing.meter_event", "created": now, "livemode": False, "timestamp": at, **own}
    _events(stripe, name).append(event)
    return event


@endpoint(
    "POST /v1/billing/meter_event_adjustments",
    "billing.meter_event_adjustments.create",
    "billing.meter_event_adjustment",
    "cancel! event_name! type!",
    checks={"cancel": fields.hash_of("identifier!"), "type": params.one_of("cancel")},
    effects=["meter_event.canceled"],
)
def cancel_event(stripe: Account, call: Call, args: Object) -> Object:
    name, identifier = args["event_name"], args["cancel"]["identifier"]
    if (event := _recent(stripe, name, identifier)) is None:
        raise errors.refused(f"No event of the last 24 hours has the identifier {identifier}.", param="cancel")
    _events(stripe, name).remove(event)
    id_ = f"{name}:{identifier}"
    undone = stripe.effects_of(id_, "meter_event.created")
    stripe.effect("meter_event.canceled", undoes=undone, id=id_, event_name=name, identifier=identifier)
    shown = {"object": "billing.meter_event_adjustment", "livemode": False, "status": "pending"}
    return shown | fields.given(args, "cancel event_name type")
