"""What a recorded exchange shows to have existed before it."""

import json
import re
from typing import Any

from indoubt.service import Object, Refusal, Reply, Request, iso_time, parse_time, without
from indoubt_fakes.zendesk import params, shapes, users, writes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import bare

_TICKET_PATH = re.compile(r"/api/v2/tickets/(\d{1,19})(?:/(\w+))?")


def assume(zendesk: Account, request: Request, reply: Reply) -> None:
    try:
        args, document = params.parse(request), json.loads(reply.body or b"{}")
    except (Refusal, ValueError, RecursionError):
        return
    if not isinstance(document, dict) or reply.status in (401, 403, 404, 429) or reply.status >= 500:
        return
    path = bare(request.path)
    if request.method == "GET" or (reply.status == 200 and path.endswith("/users/create_or_update")):
        _read(zendesk, document)
    if named := _TICKET_PATH.fullmatch(path):
        _named_ticket(zendesk, int(named[1]), request.method, args, document)
    elif reply.status < 300 and path.endswith(("/tickets/update_many", "/tickets/destroy_many")):
        listed = [{"id": int(id_)} for id_ in re.findall(r"\d{1,19}", str(args.get("ids", "")))]
        for each in (*listed, *_objects(args.get("tickets"))):
            _ticket(zendesk, {"id": each["id"], **_stamp_sent(each)})


def _objects(value: Any) -> list[Object]:
    found = value if isinstance(value, list) else [value]
    return [each for each in found if isinstance(each, dict) and isinstance(each.get("id"), int | str)]


def _read(zendesk: Account, document: Object) -> None:
    def shown(singular: str, plural: str) -> list[Object]:
        hits = [each for each in _objects(document.get("results"))[::-1] if each.get("result_type") == singular]
        found = (*_objects(document.get(singular)), *_objects(document.get(plural)), *hits)
        return [without(each, "url", "result_type", "fields") for each in found]

    for ticket in shown("ticket", "tickets"):
        _ticket(zendesk, ticket)
    for user in shown("user", "users"):
        if all(isinstance(user.get(name), str | None) for name in ("email", "external_id")):
            users.ensure(zendesk, user)
    for job in shown("job_status", "job_statuses"):
        if zendesk.store.get("job_status", job["id"]) is None:
            zendesk.store.create("job_status", job)


def _named_ticket(zendesk: Account, id_: int, method: str, args: Object, document: Object) -> None:
    sent = args["ticket"] if isinstance(args.get("ticket"), dict) else args
    state = _before_audit(document)
    if isinstance(document.get("tags"), list):
        named = sent["tags"] if isinstance(sent.get("tags"), list) else []
        kept = [tag for tag in document["tags"] if tag not in named]
        state["tags"] = [str(tag) for tag in (kept + named if method == "DELETE" else kept)]
    if document.get("error") == "UpdateConflict":
        state["updated_at"] = iso_time(zendesk.now() + 1)
    else:
        state |= _stamp_sent(sent)
    if "closed prevents" in str(document.get("details")):
        state["status"] = "closed"
    _ticket(zendesk, {**state, "id": id_})
    if method == "GET":
        _thread(zendesk, id_, document)


def _before_audit(document: Object) -> Object:
    """The reply's ticket, with the changes in its audit taken back."""
    state = without(next(iter(_objects(document.get("ticket"))), {}), "url", "fields")
    for audit in _objects(document.get("audit")):
        for event in _objects(audit.get("events")):
            if event.get("type") == "Change" and (name := str(event.get("field_name"))) in state:
                old: Any = event.get("previous_value")
                is_number = name.endswith("_id") and name != "external_id" and str(old).isdecimal()
                state[name] = int(old) if is_number else old
    return state


def _thread(zendesk: Account, id_: int, document: Object) -> None:
    for comment in _objects(document.get("comments")):
        if zendesk.store.get("comment", comment["id"]) is None:
            writes.add_comment(zendesk, id_, {**comment, "body": str(comment.get("body") or "")})
    known = {audit["id"] for audit in zendesk.audits[id_]}
    zendesk.audits[id_] += [audit for audit in _objects(document.get("audits")) if audit["id"] not in known]


def _stamp_sent(sent: Object) -> Object:
    return {"updated_at": sent["updated_stamp"]} if parse_time(sent.get("updated_stamp")) else {}


def _ticket(zendesk: Account, state: Object) -> None:
    if isinstance(state["id"], int) and zendesk.store.get("ticket", state["id"]) is None:
        blank = shapes.ticket(state["id"], zendesk.now())
        known = {name: value for name, value in state.items() if value is not None or blank.get(name) != []}
        zendesk.store.create("ticket", blank | known)
        zendesk.last_ticket_id = max(zendesk.last_ticket_id, state["id"])
