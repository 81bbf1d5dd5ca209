"""Zendesk's objects, with their full sets of fields."""

import html
import re
from typing import Any

from indoubt.service import Call, Object, iso_time
from indoubt_fakes.zendesk.params import STATUSES

ACCOUNT_ID = 10_000_001
AGENT_ID = 900_000_000_001  # whoever holds the credential
BRAND_ID = 800_000_000_001
FORM_ID = 800_000_000_002
ORGANIZATION_ID = 800_000_000_003  # the one that every account begins with, for its own staff
GROUP_ID = 800_000_000_004
STATUS_IDS = {status: 800_000_000_010 + number for number, status in enumerate(STATUSES)}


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
        "sharing_agreement_ids": [],
        "custom_status_id": None,
        "followup_ids": [],
        "ticket_form_id": FORM_ID,
        "brand_id": BRAND_ID,
        "allow_channelback": False,
        "allow_attachments": True,
        "from_messaging_channel": False,
    }


def with_status_id(found: Object) -> Object:
    """A ticket that was given no custom status has the default one of its status."""
    return {**found, "custom_status_id": found["custom_status_id"] or STATUS_IDS.get(found["status"])}


def shown_ticket(call: Call, found: Object) -> Object:
    return {**linked(call, "tickets", with_status_id(found)), "fields": found["custom_fields"]}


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
        "attachments": given.get("attachments", []),
        "audit_id": audit_id,
    }


def field_event(id_: int, name: str, before: Object | None, after: Object) -> Object:
    def spelt(value: Any) -> Any:
        return str(value) if isinstance(value, int) else value

    event = {"id": id_, "type": "Create", "value": spelt(after[name]), "field_name": name}
    return event if before is None else {**event, "type": "Change", "previous_value": spelt(before[name])}


def origin(call: Call | None) -> Object:
    """Where a change came from. The address is one that is kept for documentation."""
    if call is None:
        return {}
    place = {"ip_address": "192.0.2.1", "location": "Unknown", "latitude": 0.0, "longitude": 0.0}
    return {"client": call.request.headers.get("user-agent", ""), **place}


def audit(id_: int, found: Object, author_id: int, channel: str, metadata: Object, events: list[Object]) -> Object:
    return {
        "id": id_,
        "ticket_id": found["id"],
        "created_at": found["updated_at"],
        "author_id": author_id,
        "metadata": metadata,
        "events": events,
        "via": via(channel),
    }


def _record(id_: int, name: str, now: float) -> Object:
    return {"id": id_, "name": f"{name} {id_}", "created_at": iso_time(now), "updated_at": iso_time(now)}


def user(id_: int, now: float) -> Object:
    return {
        **_record(id_, "User", now),
        **dict.fromkeys(("email", "phone", "shared_phone_number", "photo", "organization_id", "external_id", "alias")),
        **dict.fromkeys(("last_login_at", "signature", "details", "notes", "custom_role_id")),
        **dict.fromkeys(("verified", "shared", "shared_agent", "two_factor_auth_enabled", "suspended"), False),
        **of_role("end-user"),
        "time_zone": "UTC",
        "iana_time_zone": "Etc/UTC",
        "locale": "en-US",
        "locale_id": 1,
        "tags": [],
        "active": True,
        "only_private_comments": False,
        "user_fields": {},
    }


def of_role(role: str) -> Object:
    """The fields of a user that follow from the role."""
    is_customer, is_admin = role == "end-user", role == "admin"
    return {
        "role": role,
        "role_type": 4 if is_admin else None,
        "moderator": is_admin,
        "report_csv": is_admin,
        "ticket_restriction": "requested" if is_customer else None,
        "restricted_agent": is_customer,
        "default_group_id": None if is_customer else GROUP_ID,
    }


def group(id_: int, now: float) -> Object:
    return {**_record(id_, "Group", now), "description": "", "is_public": True, "default": False, "deleted": False}


def organization(id_: int, now: float) -> Object:
    return {
        **_record(id_, "Organization", now),
        **dict.fromkeys(("external_id", "details", "notes", "group_id")),
        **dict.fromkeys(("shared_tickets", "shared_comments"), False),
        "domain_names": [],
        "tags": [],
        "organization_fields": {},
    }


def attachment(id_: int, name: str, content_type: str, size: int, link: str) -> Object:
    return {
        "id": id_,
        "file_name": name,
        "content_url": link,
        "mapped_content_url": link,
        "content_type": content_type,
        "size": size,
        "width": None,
        "height": None,
        "thumbnails": [],
        **dict.fromkeys(("inline", "deleted", "malware_access_override"), False),
        "malware_scan_result": "not_scanned",
    }


def job_status(id_: str, job_type: str, total: int) -> Object:
    unset = dict.fromkeys(("progress", "message", "results"))
    return {"id": id_, "job_type": job_type, "total": total, "status": "queued", **unset}
