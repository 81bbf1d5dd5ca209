"""Events as Stripe delivers them."""

import json
from typing import Any

from indoubt.service import Event, Object, Request, sign_hex
from indoubt_fakes.stripe import expansion
from indoubt_fakes.stripe.account import Account

# Stripe backs off exponentially for three days, and does not publish the intervals.
RETRIES_S = (60, 600, 3600, 2 * 3600, 4 * 3600, 8 * 3600, 16 * 3600, 40 * 3600)


def body(stripe: Account, event: Event) -> Object:
    if "recorded" in event.extra:
        return dict(event.extra["recorded"])
    with stripe.acting_as(event.extra.get("account")):
        data = {"object": expansion.show(stripe, event.object, event.extra.get("version", stripe.api_version))}
    if previous := event.extra.get("previous"):
        data["previous_attributes"] = previous
    return {
        "id": event.id,
        "object": "event",
        **({"account": account} if (account := event.extra.get("account")) else {}),
        "api_version": event.extra.get("version", stripe.api_version),
        "created": int(event.at),
        "data": data,
        "livemode": False,
        "pending_webhooks": 1,
        "request": {"id": event.extra.get("request"), "idempotency_key": event.extra.get("key")},
        "type": event.type,
    }


def signed(document: Any, url: str, secret: str, now: int) -> Request:
    raw = json.dumps(document, indent=2).encode()
    signature = sign_hex(secret, b"%d.%s" % (now, raw))
    headers = {
        "Content-Type": "application/json; charset=utf-8",
        "Stripe-Signature": f"t={now},v1={signature}",
        "User-Agent": "Stripe/1.0 (+https://stripe.com/docs/webhooks)",
    }
    return Request.to("POST", url, headers, raw)
