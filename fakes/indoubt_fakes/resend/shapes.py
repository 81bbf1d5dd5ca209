"""Resources. A stored field that starts with `_` is the fake's own and is never sent."""

from datetime import UTC, datetime
from uuid import UUID

from indoubt.service import Object
from indoubt_fakes.resend.account import Account
from indoubt_fakes.resend.params import Draft


def stamp(at: float) -> str:
    """The API's times are PostgreSQL's, not ISO 8601."""
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M:%S.%f+00")


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new(service: Account, type_: str) -> Object:
    id_ = str(UUID(int=service.random.getrandbits(128), version=4))
    if any(service.store.has(each.name, id_) for each in service.types):  # from a recording of this fake
        return new(service, type_)
    return {"object": type_, "id": id_, "created_at": stamp(service.now())}


def email(service: Account, draft: Draft) -> Object:
    return {
        **(head := new(service, "email")),
        "message_id": f"<{head['id']}@email.amazonses.com>",
        **draft.fields,
        "scheduled_at": draft.send_at and stamp(draft.send_at),
        "last_event": "scheduled" if draft.send_at else "queued",
        "_headers": draft.headers,
        "_tags": draft.tags,
        "_template": draft.template.get("id"),
    }
