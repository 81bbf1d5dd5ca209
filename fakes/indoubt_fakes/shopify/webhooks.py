"""Deliveries. The topic is only in a header, and the body has the shape of the REST API."""

import json
from datetime import UTC, datetime
from typing import Any

from indoubt.service import Event, Object, Request, sign_base64
from indoubt_fakes.shopify import shapes
from indoubt_fakes.shopify.account import Account

RETRIES_S = (60, 120, 240, 480, 960, 1920, 3840, 6780)  # eight retries in four hours


def announce(shop: Account, topic: str, stored: Object) -> None:
    """The body is made now: a retry carries the original, whatever has happened to the object's parts since."""
    shop.announce(topic, stored, body=shapes.rest(shop, stored), action=shop.event_id(), domain=shop._domain())


def body_of(event: Event) -> Object:
    return {**event.extra.get("body", event.object), **shapes.statuses(event.object)}  # a status may have drifted


def delivery(shop: Account, event: Event, body: Any, url: str, secret: str, retry: int) -> Request:
    raw = json.dumps(body, separators=(",", ":")).encode()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Shopify-Captain-Hook",
        "X-Shopify-Topic": event.type,
        "X-Shopify-Shop-Domain": event.extra.get("domain", shop.domain),
        "X-Shopify-API-Version": shop.webhook_version,
        "X-Shopify-Webhook-Id": event.id,
        "X-Shopify-Event-Id": event.extra.get("action", event.id),
        "X-Shopify-Triggered-At": datetime.fromtimestamp(event.at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z"),
        "X-Shopify-Hmac-Sha256": sign_base64(secret, raw),
    }
    return Request.to("POST", url, headers, raw)
