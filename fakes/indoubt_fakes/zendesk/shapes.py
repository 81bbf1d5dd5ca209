"""Zendesk's objects, with their full sets of fields."""

import html
import re
from typing import Any

from indoubt.service import Call, Object, iso_time

ACCOUNT_ID = 10_000_001
AGENT_ID = 900_000_000_001  # whoever holds the credential
BRAND_ID = 800_000_000_001
FORM_ID = 800_000_000_002


def via(channel: str) -> Object:
    return {"channel": channel, "source": {"from": {}, "to": {}, "rel": None}}


def linked(call: Call, collection: str, found: Object) -> Object:
    """Every subdomain reaches the one account, so an object's address is the caller's own host."""
    return {**found, "url": f"https://{call.request.host}/api/v2/{collection}/{found['id']}.json"}


def ticket(id_: int, now: float) -> Object:
    return {
        "id": id_,
        "external_id": None,
        "via": via("api"),
        "created_at": iso_time(now),
        "updated_at": iso_time(now),
        "type": None,
        "subject": None,
        "raw_subject": None,
        "description": "",
        "priority": None,
        "status": "new",
        "recipient": None,
        "requester_id": AGENT_ID,
        "submitter_id": AGENT_ID,
        "assignee_id": None,
        "organization_id": None,
        "group_id": None,
        "collaborator_ids": [],
        "follower_ids": [],
        "email_cc_ids": [],
        "forum_topic_id": None,
        "problem_id": None,
        "has_incidents": False,
        "is_public": True,
        "due_at": None,
        "tags": [],
        "custom_fields": [],
        "satisfaction_rating": None,
        "satisfaction_probability": None,
        "sharing_agreement_ids": [],
        "custom_status_id": None,
        "followup_ids": [],
        "ticket_form_id": FORM_ID,
        "brand_id": BRAND_ID,
        "allow_channelback": False,
        "allow_attachments": True,
    }


def shown_ticket(call: Call, found: Object) -> Object:
    return {**linked(call, "tickets", found), "fields": found["custom_fields"]}


def plain_text(comment: Object) -> str:
    markup = comment.get("html_body")
    return str(html.unescape(re.sub(r"<[^<>]*>", "", markup)) if markup else comment.get("body", "")).strip()


def comment_event(id_: int, audit_id: int, given: Object, author_id: int) -> Object:
    body = plain_text(given)
    markup = given.get("html_body") or f'<p dir="auto">{html.escape(body)}</p>'
    return {
        "id": id_,
        "type": "Comment",
        "author_id": given.get("author_id", author_id),
        "body": body,
        "html_body": f'<div class="zd-comment" dir="auto">{markup}</div>',
        "plain_body": body,
        "public": given.get("public", True),
        "attachments": [],
        "audit_id": audit_id,
    }


def field_event(id_: int, name: str, before: Object | None, after: Object) -> Object:
    def spelt(value: Any) -> Any:
        return str(value) if isinstance(value, int) else value

    event = {"id": id_, "type": "Create", "value": spelt(after[name]), "field_name": name}
    return event if before is None else {**event, "type": "Change", "previous_value": spelt(before[name])}


def audit(id_: int, found: Object, author_id: int, channel: str, custom: Object, events: list[Object]) -> Object:
    return {
        "id": id_,
        "ticket_id": found["id"],
        "created_at": found["updated_at"],
        "author_id": author_id,
        "metadata": {"system": {}, "custom": custom},
        "events": events,
        "via": via(channel),
    }


def user(id_: int, now: float) -> Object:
    return {
        "id": id_,
        "name": f"User {id_}",
        "email": None,
        "created_at": iso_time(now),
        "updated_at": iso_time(now),
        "time_zone": "UTC",
        "phone": None,
        "photo": None,
        "locale": "en-US",
        "locale_id": 1,
        "organization_id": None,
        "role": "end-user",
        "verified": False,
        "external_id": None,
        "tags": [],
        "active": True,
        "suspended": False,
        "details": None,
        "notes": None,
        "user_fields": {},
    }


def job_status(id_: str, job_type: str, total: int) -> Object:
    unset = dict.fromkeys(("progress", "message", "results"))
    return {"id": id_, "job_type": job_type, "total": total, "status": "queued", **unset}
