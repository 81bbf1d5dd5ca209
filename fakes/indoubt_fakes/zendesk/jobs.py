"""Bulk jobs. A 200 only says that the job is queued, and a completed job can hold rows that failed."""

import json
from functools import partial

from indoubt.service import Call, Object, Refusal, Reply, iso_time
from indoubt_fakes.zendesk import errors, params, shapes, writes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import endpoint


@endpoint("POST", "tickets/create_many", "tickets.create_many", effects=["ticket.created"])
def create_many(zendesk: Account, call: Call) -> Object:
    rows = [partial(_create, zendesk, each, None) for each in _tickets(call)]
    return _enqueue(zendesk, call, "Bulk Create Tickets", rows)


@endpoint("PUT", "tickets/update_many", "tickets.update_many", effects=["ticket.updated", "comment.added"])
def update_many(zendesk: Account, call: Call) -> Object:
    if "ids" in call.args:
        change = params.wrapped(call.args, "ticket")
        tickets = [{**change, "id": id_} for id_ in params.ids(call.args)]
    else:
        tickets = [{**each, "id": params.integer(each.get("id"), "id")} for each in _tickets(call)]
    return _enqueue(zendesk, call, "Bulk Update Tickets", [partial(_update, zendesk, each) for each in tickets])


@endpoint("DELETE", "tickets/destroy_many", "tickets.destroy_many", effects=["ticket.deleted"])
def destroy_many(zendesk: Account, call: Call) -> Object:
    rows = [partial(_delete, zendesk, id_) for id_ in params.ids(call.args)]
    return _enqueue(zendesk, call, "Bulk Delete Tickets", rows)


@endpoint("GET", "job_statuses/{id}", "job_statuses.retrieve", subject="job_status")
def retrieve(zendesk: Account, call: Call) -> Object:
    job = zendesk.store.get("job_status", call.params["id"])
    if job is None:
        raise errors.not_found()
    return {"job_status": shapes.linked(call, "job_statuses", job)}


@endpoint("GET", "job_statuses/show_many", "job_statuses.list")
@endpoint("GET", "job_statuses", "job_statuses.list")
def list_(zendesk: Account, call: Call) -> Object:
    found = zendesk.store.all("job_status")[::-1]
    if "ids" in call.args:
        found = [job for job in found if job["id"] in str(call.args["ids"]).split(",")]
    zendesk.store.shown("job_status", found)
    return {"job_statuses": [shapes.linked(call, "job_statuses", job) for job in found]}


def create_later(zendesk: Account, call: Call, given: Object) -> Reply:
    """`POST /tickets?async=true`: the id is known at once, and the ticket cannot be read until the job ends."""
    id_ = zendesk.next_ticket_id()
    queued = _enqueue(zendesk, call, "Ticket Create", [partial(_create, zendesk, given, id_)])
    return Reply.json({"ticket": {"id": id_}, **queued}, 202)


def work(zendesk: Account, job: Object) -> None:
    results = [row(index) for index, row in enumerate(zendesk.queued.pop(job["id"], ()))]
    message = f"Completed at {iso_time(zendesk.now())}"
    zendesk.store.update("job_status", job["id"], progress=len(results), results=results, message=message)


def abandon(zendesk: Account, job: Object) -> None:
    zendesk.queued.pop(job["id"], None)
    zendesk.store.update("job_status", job["id"], progress=0, message=f"Failed at {iso_time(zendesk.now())}")


def _tickets(call: Call) -> list[Object]:
    return [params.mapping(each, "tickets") for each in params.batch(call.args.get("tickets"), "tickets")]


def _enqueue(zendesk: Account, call: Call, job_type: str, rows: list[partial[Object]]) -> Object:
    job = shapes.job_status(zendesk.new_id("V3-", 32, "0123456789abcdef"), job_type, len(rows))
    zendesk.queued[job["id"]] = [*rows]
    return {"job_status": shapes.linked(call, "job_statuses", zendesk.store.create("job_status", job))}


def _create(zendesk: Account, given: Object, id_: int | None, index: int) -> Object:
    try:
        ticket, _ = writes.create(zendesk, params.ticket(given), id_=id_)
    except Refusal as refusal:
        return _failed_row(index, refusal, "TicketCreateFailed")
    return {"index": index, "id": ticket["id"], "account_id": shapes.ACCOUNT_ID}


def _update(zendesk: Account, given: Object, index: int) -> Object:
    try:
        writes.update(zendesk, given["id"], params.ticket(given))
    except Refusal as refusal:
        return {"id": given["id"], **_failed_row(index, refusal, "TicketUpdateFailed")}
    return {"action": "update", "id": given["id"], "status": "Updated", "success": True}


def _delete(zendesk: Account, id_: int, index: int) -> Object:
    try:
        writes.delete(zendesk, id_)
    except Refusal as refusal:
        return {"id": id_, **_failed_row(index, refusal, "TicketDeleteFailed")}
    return {"action": "delete", "id": id_, "status": "Deleted", "success": True}


def _failed_row(index: int, refusal: Refusal, otherwise: str) -> Object:
    body = json.loads(refusal.reply.body)
    error = {404: "TicketNotFound", 409: "UpdateConflict"}.get(refusal.reply.status, otherwise)
    causes = [each["description"] for field in body.get("details", {}).values() for each in field]
    return {
        "index": index,
        "error": error,
        "details": " ".join(causes) or body.get("description") or body["error"]["message"],
    }
