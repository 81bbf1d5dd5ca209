"""Events, their signed deliveries, and the account's list of endpoints."""

import json
import unicodedata
from typing import Any

from indoubt.service import Call, Event, Object, Request, iso_time, public, route, sign_hex
from indoubt_fakes.easypost import errors, params
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.paging import PAGING, listing
from indoubt_fakes.easypost.shapes import keep, need, new

RETRIES_S = (60, 300, 900, 1800, 3600, 7200)
_USER = "user_" + "0" * 31 + "1"
_SETTINGS = "~custom_headers -webhook_secret"  # nothing is delivered to a registered endpoint
_LISTED = ("id", "object", "description", "status", "mode", "user_id", "created_at")


def publish(service: Account, description: str, result: Object, previous: Object | None = None) -> None:
    event = service.announce(description, result, previous=previous or {})
    service.store.create("event", envelope(service, event))


def envelope(service: Account, event: Event) -> Object:
    """An event without its `result`, which only a delivery has."""
    at = iso_time(event.at).replace("Z", ".000Z")
    return {
        "id": event.id,
        "object": "Event",
        "description": event.type,
        "mode": service.mode,
        "previous_attributes": event.extra.get("previous", {}),
        "status": "pending",
        "pending_urls": [],
        "completed_urls": [],
        "user_id": _USER,
        "created_at": at,
        "updated_at": at,
    }


def delivery(service: Account, event: Event, body: Any, url: str, secret: str, retry: int) -> Request:
    raw = json.dumps(body).encode()
    digest = sign_hex(unicodedata.normalize("NFKD", secret), raw)
    headers = {"Content-Type": "application/json", "X-Hmac-Signature": f"hmac-sha256-hex={digest}"}
    return Request.to("POST", url, headers, raw)


@route("GET", "/v2/events", "events.list", takes=PAGING)
def list_events(service: Account, call: Call) -> Object:
    return listing(service, call, "event", "events", show=lambda event: {name: event.get(name) for name in _LISTED})


@route("GET", "/v2/events/{id}/payloads", "events.retrieve_all_payloads", subject="event", takes="")
def list_payloads(service: Account, call: Call) -> Object:
    event = need(service, "event", call.params["id"])
    return {"payloads": [public(each) for each in service.store.all("payload") if each["_event"] == event["id"]]}


@route("GET", "/v2/events/{id}/payloads/{payload}", "events.retrieve_payload", subject="event", takes="")
def retrieve_payload(service: Account, call: Call) -> Object:
    if payload := service.store.get("payload", call.params["payload"]):
        return public(payload)
    raise errors.refusal(404, "PAYLOAD.NOT_FOUND", "The payload(s) could not be found.")


@route("POST", "/v2/webhooks", "webhooks.create", status=201, takes=params.either_way("webhook", f"url {_SETTINGS}"))
def create(service: Account, call: Call) -> Object:
    given = params.wrapped(call.args, "webhook")
    fields = {"url": params.needed(given, "url"), "custom_headers": params.mappings(given, "custom_headers")}
    return keep(service, new(service, "Webhook", {**fields, "disabled_at": None}, omit=("updated_at",)))


@route(
    "PUT",
    "/v2/webhooks/{id}",
    "webhooks.update",
    subject="webhook",
    status=201,
    takes=params.either_way("webhook", _SETTINGS),
)
@route(
    "PATCH",
    "/v2/webhooks/{id}",
    "webhooks.update",
    subject="webhook",
    status=201,
    takes=params.either_way("webhook", _SETTINGS),
)
def update(service: Account, call: Call) -> Object:
    webhook, given = need(service, "webhook", call.params["id"]), params.mapping(call.args, "webhook") or call.args
    headers = {"custom_headers": params.mappings(given, "custom_headers")} if "custom_headers" in given else {}
    return service.store.update("webhook", webhook["id"], headers, disabled_at=None)


@route("GET", "/v2/webhooks", "webhooks.list", takes="-page_size")
def list_(service: Account, call: Call) -> Object:
    webhooks = service.store.all("webhook")
    service.store.shown("webhook", webhooks)
    return {"webhooks": webhooks}


@route("DELETE", "/v2/webhooks/{id}", "webhooks.delete", subject="webhook", takes="")
def delete(service: Account, call: Call) -> Object:
    service.store.delete("webhook", need(service, "webhook", call.params["id"])["id"])
    return {}
