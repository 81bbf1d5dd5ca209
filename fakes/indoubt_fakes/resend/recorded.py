"""What a recorded exchange shows to have been there before it."""

from indoubt.service import Call, Object, from_recording
from indoubt_fakes.resend import shapes
from indoubt_fakes.resend.account import Account


@from_recording
def assume(service: Account, call: Call, status: int, body: Object) -> None:
    name = call.operation.name
    if name in ("emails.update", "emails.cancel") and status in (200, 422):
        _stand_in(service, call.params["id"], "scheduled" if status == 200 else "delivered")
    elif name == "emails.get" and status == 200:
        _adopt(service, {**body, "id": call.params["id"]})
    elif name == "emails.list" and status == 200:
        _adopt_page(service, call.args, body)
    elif name in ("contacts.get", "contacts.list", "segments.get", "segments.list") and status == 200:
        for row in reversed(body.get("data", [body])):
            _adopt_member(service, name.partition("s.")[0], row, call.params.get("segment"))


def _adopt_member(service: Account, type_: str, shown: Object, segment: str | None) -> None:
    """A contact, or a segment."""
    blank: Object = {"properties": {}, "_segments": [], "_topics": {}} if type_ == "contact" else {}
    ours = service.store.get(type_, shown["id"]) or service.store.create(type_, blank | shown | {"object": type_})
    if segment and segment not in ours["_segments"]:
        service.store.update(type_, ours["id"], _segments=[*ours["_segments"], segment])


def _adopt(service: Account, email: Object) -> None:
    """One that the fake has already is only brought up to where delivery had taken it."""
    ours = service.store.get("email", email["id"])
    if ours is None or ours.get("_partial"):
        service.store.create("email", {"object": "email", "html": None, "text": None, **email, "_recorded": True})
    elif ours["last_event"] != email["last_event"]:
        service.store.update("email", ours["id"], last_event=email["last_event"], _recorded=True)


def _adopt_page(service: Account, args: Object, body: Object) -> None:
    rows = body["data"]
    for row in reversed(rows):
        more = {"_more_follow": True} if row is rows[-1] and body["has_more"] else {}
        _adopt(service, {**row, **more, "_partial": True})
    if after := args.get("after"):
        _stand_in(service, after, "delivered", rows[0]["created_at"] if rows else None)
    if before := args.get("before"):
        _stand_in(service, before, "delivered", shapes.stamp(0))


def _stand_in(service: Account, id_: str, status: str, created_at: str | None = None) -> None:
    if not service.store.get("email", id_):
        created_at = created_at or shapes.stamp(service.now())
        _adopt(service, {"id": id_, "to": [], "last_event": status, "created_at": created_at, "_partial": True})
