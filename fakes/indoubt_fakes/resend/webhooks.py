"""Delivery events, signed as Svix signs them."""

import json
from base64 import b64decode, b64encode
from datetime import datetime
from typing import Any

from indoubt.service import Event, Object, Request, public, sign_base64, without
from indoubt_fakes.resend import domains
from indoubt_fakes.resend.account import Account
from indoubt_fakes.resend.shapes import iso

RETRIES_S = (5, 300, 1800, 7200, 18_000, 36_000, 36_000)
DEFAULT_SECRET = "whsec_" + b64encode(b"indoubt-resend-secret-00").decode()

_DETAILS: dict[str, Object] = {
    "bounced": {"bounce": {"type": "Permanent", "subType": "General", "message": "The address does not exist."}},
    "failed": {"failed": {"reason": "The recipient has opted out of the topic."}},
    "suppressed": {"suppressed": {"type": "OnAccountSuppressionList", "message": "The address is suppressed."}},
}


def body_of(event: Event) -> Object:
    about = event.object
    if event.type.startswith("email."):
        return _about_email(event)
    if event.type.startswith("domain."):
        data = domains.shown(about)
    else:
        data = public(about) | {"segment_ids": about["_segments"], "updated_at": iso(event.at)}
        data["audience_id"] = next(iter(about["_segments"]), None)
    return {"type": event.type, "created_at": iso(event.at), "data": without(data, "object") | _created(about)}


def _created(about: Object) -> Object:
    return {"created_at": iso(datetime.fromisoformat(about["created_at"]).timestamp())}


def _about_email(event: Event) -> Object:
    """The type follows the e-mail's status, which is how a status that drifts shows in an event."""
    email = event.object
    data = {
        "email_id": email["id"],
        **_created(email),
        "headers": email.get("_headers", []),
        **{name: email.get(name) for name in ("message_id", "from", "to", "subject")},
        **{name: email[own] for name, own in (("tags", "_tags"), ("template_id", "_template")) if email.get(own)},
        **_DETAILS.get(email["last_event"], {}),
        **event.extra,
    }
    return {"type": f"email.{email['last_event']}", "created_at": iso(event.at), "data": data}


def delivery(service: Account, event: Event, body: Any, url: str, secret: str, retry: int) -> Request:
    raw, timestamp = json.dumps(body).encode(), str(int(service.now()))
    digest = sign_base64(_key(secret), f"{event.id}.{timestamp}.".encode() + raw)
    headers = {"svix-id": event.id, "svix-timestamp": timestamp, "svix-signature": f"v1,{digest}"}
    return Request.to("POST", url, {"Content-Type": "application/json", **headers}, raw)


def _key(secret: str) -> bytes:
    """A secret that is not base64, such as a forger's, signs as it stands."""
    try:
        return b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        return secret.encode()
