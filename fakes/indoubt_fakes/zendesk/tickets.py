"""Tickets, with their comments, audits and tags."""

from typing import Any

from indoubt.service import Call, Object, Reply, iso_time
from indoubt_fakes.zendesk import errors, jobs, paging, params, shapes, writes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import endpoint

_SORTABLE = ("id", "created_at", "updated_at", "status", "subject")


@endpoint("POST", "tickets", "tickets.create", status=201, effects=["ticket.created"])
def create(zendesk: Account, call: Call) -> Reply:
    given = params.ticket(params.wrapped(call.args, "ticket"))
    if params.flag(call.args.get("async")):
        return jobs.create_later(zendesk, call, given)
    ticket, audit = writes.create(zendesk, given)
    shown = shapes.shown_ticket(call, ticket)
    return Reply.json({"ticket": shown, "audit": audit}, 201, {"Location": shown["url"]})


@endpoint("GET", "tickets/{id}", "tickets.retrieve", subject="ticket")
def retrieve(zendesk: Account, call: Call) -> Object:
    return {"ticket": shapes.shown_ticket(call, writes.need(zendesk, call.params["id"]))}


@endpoint("PATCH", "tickets/{id}", "tickets.update", subject="ticket", effects=["ticket.updated", "comment.added"])
@endpoint("PUT", "tickets/{id}", "tickets.update", subject="ticket", effects=["ticket.updated", "comment.added"])
def update(zendesk: Account, call: Call) -> Object:
    ticket, audit = writes.update(zendesk, call.params["id"], params.ticket(params.wrapped(call.args, "ticket")))
    audit = audit or shapes.audit(zendesk.next_id(), ticket, shapes.AGENT_ID, "api", {}, [])
    return {"ticket": shapes.shown_ticket(call, ticket), "audit": audit}


@endpoint("DELETE", "tickets/{id}", "tickets.delete", status=204, subject="ticket", effects=["ticket.deleted"])
def delete(zendesk: Account, call: Call) -> None:
    writes.delete(zendesk, call.params["id"])


@endpoint("GET", "tickets", "tickets.list")
def list_(zendesk: Account, call: Call) -> Object:
    wanted = call.args.get("external_id")
    return _listing(
        zendesk, call, [each for each in zendesk.store.all("ticket") if wanted in (None, each["external_id"])]
    )


@endpoint("GET", "users/{id}/tickets/requested", "users.requested")
def requested(zendesk: Account, call: Call) -> Object:
    requester = params.integer(call.params["id"], "id")
    return _listing(zendesk, call, [each for each in zendesk.store.all("ticket") if each["requester_id"] == requester])


@endpoint("GET", "tickets/show_many", "tickets.show_many")
def show_many(zendesk: Account, call: Call) -> Object:
    found = (zendesk.store.get("ticket", id_) for id_ in dict.fromkeys(params.ids(call.args)))
    return _listing(zendesk, call, [each for each in found if each])


@endpoint("GET", "tickets/count", "tickets.count")
def count(zendesk: Account, call: Call) -> Object:
    return {"count": {"value": len(zendesk.store.all("ticket")), "refreshed_at": iso_time(zendesk.now())}}


@endpoint("GET", "tickets/{id}/comments", "tickets.comments", subject="ticket")
def comments(zendesk: Account, call: Call) -> Object:
    found = zendesk.comments(_id_of_unread(zendesk, call))
    shown, beside = paging.page(call, found[::-1] if _descending(call) else found)
    return {"comments": [{name: each[name] for name in each if name != "ticket_id"} for each in shown], **beside}


@endpoint("GET", "tickets/{id}/audits", "tickets.audits", subject="ticket")
def audits(zendesk: Account, call: Call) -> Object:
    found = zendesk.audits[_id_of_unread(zendesk, call)]
    shown, beside = paging.page(call, found[::-1] if _descending(call) else found)
    return {"audits": shown, **beside}


@endpoint("GET", "tickets/{id}/tags", "tickets.tags", subject="ticket")
def tags(zendesk: Account, call: Call) -> Object:
    return {"tags": writes.need(zendesk, call.params["id"])["tags"]}


@endpoint("PUT", "tickets/{id}/tags", "tickets.add_tags", subject="ticket", effects=["ticket.updated"])
def add_tags(zendesk: Account, call: Call) -> Object:
    return _write_tags(zendesk, call, "additional_tags")


@endpoint("POST", "tickets/{id}/tags", "tickets.set_tags", status=201, subject="ticket", effects=["ticket.updated"])
def set_tags(zendesk: Account, call: Call) -> Object:
    return _write_tags(zendesk, call, "tags")


@endpoint("DELETE", "tickets/{id}/tags", "tickets.delete_tags", subject="ticket", effects=["ticket.updated"])
def delete_tags(zendesk: Account, call: Call) -> Object:
    return _write_tags(zendesk, call, "remove_tags")


def _write_tags(zendesk: Account, call: Call, attribute: str) -> Object:
    if call.args.get("tags") is None:
        raise errors.missing("tags")
    guard = {name: call.args.get(name) for name in ("safe_update", "updated_stamp")}
    ticket, _ = writes.update(zendesk, call.params["id"], params.ticket({attribute: call.args["tags"], **guard}))
    return {"tags": ticket["tags"]}


def _id_of_unread(zendesk: Account, call: Call) -> int:
    """For a reply that shows none of the ticket's fields: `get` would count the caller as having read them."""
    if not any(str(each["id"]) == call.params["id"] for each in zendesk.store.all("ticket")):
        raise errors.not_found()
    return int(call.params["id"])


def _descending(call: Call) -> bool:
    return call.args.get("sort_order") == "desc" or str(call.args.get("sort", "")).startswith("-")


def _listing(zendesk: Account, call: Call, found: list[Object]) -> dict[str, Any]:
    field = str(call.args.get("sort") or call.args.get("sort_by")).lstrip("-")
    if field in _SORTABLE:
        found = sorted(found, key=lambda each: each[field] or "")
    shown, beside = paging.page(call, found[::-1] if _descending(call) else found)
    zendesk.store.shown("ticket", shown)
    return {"tickets": [shapes.shown_ticket(call, each) for each in shown], **beside}
