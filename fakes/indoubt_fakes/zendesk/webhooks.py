"""Ticket events, as a webhook that subscribes to them receives them."""

import json
from typing import Any

from indoubt.service import Event, Object, Request, iso_time, sign_base64
from indoubt_fakes.zendesk import directory, shapes
from indoubt_fakes.zendesk.account import Account

_WEBHOOK_ID = "01HZ0000000000000000000001"
_EVENT_OF_FIELD = {
    "status": "status_changed",
    "priority": "priority_changed",
    "type": "type_changed",
    "subject": "subject_changed",
    "tags": "tags_changed",
    "assignee_id": "agent_assignment_changed",
    "group_id": "group_assignment_changed",
    "requester_id": "requester_changed",
    "organization_id": "organization_changed",
    "external_id": "external_id_changed",
}
_IN_DETAIL = (
    *_EVENT_OF_FIELD,
    *("id", "brand_id", "created_at", "updated_at", "description", "is_public", "submitter_id"),
)


def announce_comment(zendesk: Account, ticket: Object, comment: Object) -> None:
    user = directory.find(zendesk, directory.USERS, comment["author_id"]) or {"name": "API agent", "role": "admin"}
    author = {"id": str(comment["author_id"]), "is_staff": user["role"] != "end-user", "name": user["name"]}
    shown = {"id": str(comment["id"]), "body": comment["body"], "html_body": comment["html_body"]}
    event = {"comment": {**shown, "is_public": comment["public"], "author": author}}
    zendesk.announce("ticket.comment_added", ticket, actor=comment["author_id"], event=event)


def announce_changes(zendesk: Account, before: Object, ticket: Object, changed: list[str], actor: int) -> None:
    for name in changed:
        if name == "tags":
            old, new = set(before[name]), set(ticket[name])
            event = {"tags_added": sorted(new - old), "tags_removed": sorted(old - new)}
        else:
            event = {"current": _spelt(name, ticket[name]), "previous": _spelt(name, before[name])}
        if name in _EVENT_OF_FIELD:
            zendesk.announce(f"ticket.{_EVENT_OF_FIELD[name]}", ticket, actor=actor, event=event)


def body_of(event: Event) -> Object:
    ticket = event.object
    detail = {name: _spelt(name, ticket[name]) for name in _IN_DETAIL}
    detail |= {"actor_id": str(event.extra["actor"]), "form_id": _spelt("form_id", ticket["ticket_form_id"])}
    return {
        "type": f"zen:event-type:{event.type}",
        "account_id": shapes.ACCOUNT_ID,
        "id": event.id,
        "time": iso_time(event.at),
        "zendesk_event_version": "2022-11-06",
        "subject": f"zen:ticket:{ticket['id']}",
        "detail": {**detail, "via": {"channel": ticket["via"]["channel"]}},
        "event": event.extra["event"],
    }


def delivery(zendesk: Account, event: Event, body: Any, url: str, secret: str, retry: int) -> Request:
    raw, stamp = json.dumps(body).encode(), iso_time(zendesk.now())
    headers = {
        "Content-Type": "application/json; charset=utf-8",
        "User-Agent": "Zendesk Webhook",
        "X-Zendesk-Account-Id": str(shapes.ACCOUNT_ID),
        "X-Zendesk-Webhook-Id": _WEBHOOK_ID,
        "X-Zendesk-Webhook-Invocation-Id": event.id,
        "X-Zendesk-Webhook-Signature": sign_base64(secret, stamp.encode() + raw),
        "X-Zendesk-Webhook-Signature-Timestamp": stamp,
    }
    return Request.to("POST", url, headers, raw)


def _spelt(name: str, value: Any) -> Any:
    """Unlike the REST API, events have ids as text and enumerations in upper case."""
    if value is not None and name in ("status", "priority", "type"):
        return value.upper()
    return str(value) if value is not None and name.endswith("id") else value
