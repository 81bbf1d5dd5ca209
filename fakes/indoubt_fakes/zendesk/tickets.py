"""Tickets, with their comments, audits and tags."""

from typing import Any

from indoubt.service import Call, Object, Reply, iso_time, not_modelled
from indoubt_fakes.zendesk import errors, jobs, paging, params, shapes, sideloads, writes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import endpoint

_SORTABLE = {
    **{name: name for name in ("id", "created_at", "updated_at", "status", "subject")},
    **{name: f"{name}_id" for name in ("assignee", "requester", "group")},
}
_TICKET = f"ticket{{{params.TICKET}}}"
_LISTING = f"{paging.EITHER} sort sort_by sort_order include"
_THREAD = f"{paging.EITHER} sort sort_order include ?sort_by=created_at"
_TAGS = "tags safe_update updated_stamp"
_TICKETS_OF = {
    "users.requested": "requester_id",
    "users.assigned": "assignee_id",
    "users.ccd": "collaborator_ids",
    "organizations.tickets": "organization_id",
}


@endpoint("POST", "tickets", "tickets.create", f"{_TICKET} async", status=201, effects=writes.CREATING)
def create(zendesk: Account, call: Call) -> Reply:
    sent = params.wrapped(call.args, "ticket")
    given = params.single_ticket(sent)
    if params.flag(call.args.get("async")):
        return jobs.create_later(zendesk, call, sent)
    ticket, audit = writes.create(zendesk, given)
    shown = shapes.shown_ticket(call, ticket)
    return Reply.json({"ticket": shown, "audit": audit}, 201, {"Location": shown["url"]})


@endpoint("GET", "tickets/{id}", "tickets.retrieve", "include", subject="ticket")
def retrieve(zendesk: Account, call: Call) -> Object:
    found = writes.need(zendesk, call.params["id"])
    return {"ticket": sideloads.ticket(zendesk, call, found), **sideloads.beside(zendesk, call, [found])}


@endpoint("PATCH", "tickets/{id}", "tickets.update", _TICKET, subject="ticket", effects=writes.UPDATING)
@endpoint("PUT", "tickets/{id}", "tickets.update", _TICKET, subject="ticket", effects=writes.UPDATING)
def update(zendesk: Account, call: Call) -> Object:
    ticket, audit = writes.update(zendesk, call.params["id"], params.single_ticket(params.wrapped(call.args, "ticket")))
    metadata = {"system": shapes.origin(call), "custom": {}}
    audit = audit or shapes.audit(zendesk.next_id(), ticket, shapes.AGENT_ID, "api", metadata, [])
    return {"ticket": shapes.shown_ticket(call, ticket), "audit": audit}


@endpoint(
    "DELETE", "tickets/{id}", "tickets.delete", "-ticket", status=204, subject="ticket", effects=["ticket.deleted"]
)
def delete(zendesk: Account, call: Call) -> None:
    writes.delete(zendesk, call.params["id"])


@endpoint("PUT", "deleted_tickets/{id}/restore", "tickets.restore", effects=["ticket.restored"])
def restore(zendesk: Account, call: Call) -> Object:
    writes.restore(zendesk, params.integer(call.params["id"], "id"))
    return {}


@endpoint("GET", "deleted_tickets", "tickets.deleted", paging.EITHER)
def deleted(zendesk: Account, call: Call) -> Object:
    shown, beside = paging.page(call, list(zendesk.deleted_tickets.values()))
    actor, kept = {"id": shapes.AGENT_ID, "name": "API agent"}, ("id", "subject", "description", "previous_state")
    rows = [{name: each[name] for name in kept} | {"actor": actor, "deleted_at": each["updated_at"]} for each in shown]
    return {"deleted_tickets": rows, **beside}


@endpoint("GET", "tickets", "tickets.list", f"{_LISTING} external_id")
def list_(zendesk: Account, call: Call) -> Object:
    wanted = call.args.get("external_id")
    return _listing(
        zendesk, call, [each for each in zendesk.store.all("ticket") if wanted in (None, each["external_id"])]
    )


@endpoint("GET", "users/{id}/tickets/requested", "users.requested", _LISTING)
@endpoint("GET", "users/{id}/tickets/assigned", "users.assigned", _LISTING)
@endpoint("GET", "users/{id}/tickets/ccd", "users.ccd", _LISTING)
@endpoint("GET", "organizations/{id}/tickets", "organizations.tickets", _LISTING)
def of_one(zendesk: Account, call: Call) -> Object:
    id_, field = params.integer(call.params["id"], "id"), _TICKETS_OF[call.operation.name]

    def is_theirs(ticket: Object) -> bool:
        return id_ in (ticket[field] if field.endswith("_ids") else [ticket[field]])

    return _listing(zendesk, call, list(filter(is_theirs, zendesk.store.all("ticket"))))


@endpoint("GET", "tickets/show_many", "tickets.show_many", "ids include")
def show_many(zendesk: Account, call: Call) -> Object:
    found = (zendesk.store.get("ticket", id_) for id_ in dict.fromkeys(params.ids(call.args)))
    places = zendesk.recording.ticket_places
    return _listing(zendesk, call, sorted(filter(None, found), key=lambda each: places.get(each["id"], each["id"])))


@endpoint("GET", "tickets/count", "tickets.count")
def count(zendesk: Account, call: Call) -> Object:
    return {"count": {"value": len(zendesk.store.all("ticket")), "refreshed_at": iso_time(zendesk.now())}}


@endpoint("GET", "tickets/{id}/comments", "tickets.comments", f"{_THREAD} -include_inline_images", subject="ticket")
def comments(zendesk: Account, call: Call) -> Object:
    found = zendesk.comments(_id_of_unread(zendesk, call))
    shown, beside = paging.page(call, found[::-1] if _descending(call) else found)
    beside |= sideloads.beside(zendesk, call, shown)
    return {"comments": [{name: each[name] for name in each if name != "ticket_id"} for each in shown], **beside}


@endpoint("GET", "tickets/{id}/audits", "tickets.audits", _THREAD, subject="ticket")
def audits(zendesk: Account, call: Call) -> Object:
    found = zendesk.audits[_id_of_unread(zendesk, call)]
    shown, beside = paging.page(call, found[::-1] if _descending(call) else found)
    return {"audits": shown, **beside, **sideloads.beside(zendesk, call, shown)}


@endpoint("GET", "tickets/{id}/tags", "tickets.tags", "-page[size]", subject="ticket")
def tags(zendesk: Account, call: Call) -> Object:
    return {"tags": writes.need(zendesk, call.params["id"])["tags"]}


@endpoint("PUT", "tickets/{id}/tags", "tickets.add_tags", _TAGS, subject="ticket", effects=["ticket.updated"])
def add_tags(zendesk: Account, call: Call) -> Object:
    return _write_tags(zendesk, call, "additional_tags")


@endpoint(
    "POST", "tickets/{id}/tags", "tickets.set_tags", _TAGS, status=201, subject="ticket", effects=["ticket.updated"]
)
def set_tags(zendesk: Account, call: Call) -> Object:
    return _write_tags(zendesk, call, "tags")


@endpoint("DELETE", "tickets/{id}/tags", "tickets.delete_tags", _TAGS, subject="ticket", effects=["ticket.updated"])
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
    if name := next(filter(call.args.get, ("sort", "sort_by")), None):
        if (field := _SORTABLE.get(str(call.args[name]).lstrip("-"))) is None:
            raise not_modelled(name)
        found = sorted(found, key=lambda each: _place(each, field))
    shown, beside = paging.page(call, found[::-1] if _descending(call) else found)
    zendesk.store.shown("ticket", shown)
    beside |= sideloads.beside(zendesk, call, shown)
    return {"tickets": [sideloads.ticket(zendesk, call, each) for each in shown], **beside}


def _place(ticket: Object, field: str) -> tuple[bool, Any]:
    value = ticket[field]
    return value is not None, params.STATUSES.index(value) if field == "status" else value
