"""What a write does to a ticket, whether it comes from a request, a bulk job or an outsider."""

from dataclasses import dataclass

from indoubt.service import Object, iso_time, parse_time, without
from indoubt_fakes.zendesk import directory, errors, people, shapes, uploads, webhooks
from indoubt_fakes.zendesk.account import Account

MOST_COMMENTS = 5000
CREATING = ("ticket.created", "notification.sent")
UPDATING = ("ticket.updated", "comment.added", "notification.sent")
_NOT_SET_DIRECTLY = ("id", "description", "via", "collaborator_ids", "email_cc_ids", "follower_ids")
# A new ticket's audit has these first, with or without a value, and then whatever else has one.
_AUDITED_FIRST = ("subject", "requester_id", "priority", "type", "status")
_AUDITED_LAST = ("organization_id", "brand_id", "ticket_form_id", "custom_status_id")
_UNAUDITED = ("raw_subject", "is_public", "submitter_id", "collaborator_ids")
_STATUS_OF_ID = {id_: status for status, id_ in shapes.STATUS_IDS.items()}
_IN_EFFECTS = ("subject", "status", "priority", "type", "tags", "external_id", "assignee_id", "group_id")


@dataclass(frozen=True, slots=True)
class Author:
    """What an outsider does is no effect: effects are what the API's callers cause."""

    id: int = shapes.AGENT_ID
    channel: str = "api"
    outsider: bool = False


CALLER = Author()


def need(zendesk: Account, id_: object) -> Object:
    found = zendesk.store.get("ticket", id_)
    if found is None:
        raise errors.not_found()
    return found


def create(zendesk: Account, given: Object, author: Author = CALLER, id_: int | None = None) -> tuple[Object, Object]:
    """The new ticket and its audit. `given` comes from `params.ticket`."""
    comment = given.get("comment") or {"body": given.get("description", "")}
    body = shapes.plain_text(comment)
    if not body:
        raise errors.invalid("description", "cannot be blank", "BlankValue")
    comment = {**comment, "attachments": uploads.attached_to(zendesk, comment)}
    source = zendesk.store.get("ticket", given.get("via_followup_source_id"))
    agent = directory.find(zendesk, directory.USERS, shapes.AGENT_ID) or {}
    blank: Object = shapes.ticket(0, zendesk.now()) | {"organization_id": agent["organization_id"]}
    fields = _written(zendesk, blank, given)
    ticket: Object = blank | fields | {"id": id_ or zendesk.next_ticket_id(), "description": body}
    ticket |= {
        "is_public": comment.get("public", True),
        "submitter_id": given.get("submitter_id", ticket["requester_id"]),
    }
    ticket = zendesk.store.create("ticket", ticket | {"via": shapes.via(author.channel) | given.get("via", {})})
    if source and source["status"] == "closed":
        zendesk.store.update("ticket", source["id"], followup_ids=[*source["followup_ids"], ticket["id"]])
    first = {"author_id": ticket["submitter_id"], **comment}
    audit = _audit(zendesk, None, ticket, _audited_at_first(ticket, fields), {**given, "comment": first}, author)
    if not author.outsider:
        zendesk.effect(
            "ticket.created",
            **_effect_fields(ticket),
            body=body,
            requester=people.address_of(zendesk, ticket["requester_id"]),
            requester_id=ticket["requester_id"],
            attachments=_file_names(comment),
        )
        people.notify(zendesk, ticket, audit, "created", people.readers(zendesk, ticket, public=ticket["is_public"]))
    zendesk.announce("ticket.created", ticket, actor=author.id, event={})
    return ticket, audit


def _audited_at_first(ticket: Object, fields: Object) -> list[str]:
    others = [name for name in fields if name not in _AUDITED_LAST]
    shown = shapes.with_status_id(ticket)
    return list(dict.fromkeys([*_AUDITED_FIRST, *filter(shown.get, [*others, *_AUDITED_LAST])]))


def _file_names(comment: Object) -> list[str]:
    return [each["file_name"] for each in comment["attachments"]]


def update(zendesk: Account, id_: object, given: Object, author: Author = CALLER) -> tuple[Object, Object | None]:
    """The ticket and the audit of the change. A write that changes nothing leaves no audit and no new stamp."""
    before = need(zendesk, id_)
    comment = given["comment"] if shapes.plain_text(given.get("comment", {})) else None
    _check(zendesk, before, given, adds_comment=comment is not None)
    if comment:
        # On a ticket that began as a private note, a comment is private unless it says otherwise.
        is_public = before["is_public"] or author.id == before["requester_id"] != shapes.AGENT_ID
        comment = {"public": is_public, **comment, "attachments": uploads.attached_to(zendesk, comment)}
    fields = _written(zendesk, before, given)
    changed = [name for name, value in fields.items() if before[name] != value]
    if not changed and not comment:
        return before, None
    if comment and comment["public"] and not before["is_public"]:
        fields["is_public"] = True
    ticket = zendesk.store.update("ticket", id_, fields, updated_at=_next_stamp(zendesk, before))
    audit = _audit(zendesk, before, ticket, changed, {**given, "comment": comment}, author)
    if not author.outsider:
        _commit(zendesk, ticket, audit, changed, has_comment=comment is not None)
    if comment:
        webhooks.announce_comment(zendesk, ticket, audit["events"][0])
    webhooks.announce_changes(zendesk, before, ticket, changed, author.id)
    return ticket, audit


def _commit(zendesk: Account, ticket: Object, audit: Object, changed: list[str], *, has_comment: bool) -> None:
    if changed:
        zendesk.effect("ticket.updated", **_effect_fields(ticket), changed=changed)
    if has_comment:
        added = audit["events"][0]
        facts = {name: added[name] for name in ("id", "body", "public", "author_id")}
        to = people.readers(zendesk, ticket, public=added["public"])
        zendesk.effect("comment.added", ticket=ticket["id"], **facts, attachments=_file_names(added), to=to)
    if "assignee_id" in changed and ticket["assignee_id"] not in (None, shapes.AGENT_ID):
        people.notify(zendesk, ticket, audit, "assigned", [people.address_of(zendesk, ticket["assignee_id"])])


def delete(zendesk: Account, id_: object) -> None:
    ticket = need(zendesk, id_)
    zendesk.announce("ticket.soft_deleted", ticket, actor=shapes.AGENT_ID, event={})
    zendesk.store.delete("ticket", id_)
    last = {"status": "deleted", "previous_state": ticket["status"], "updated_at": _next_stamp(zendesk, ticket)}
    zendesk.deleted_tickets[ticket["id"]] = ticket | last
    created = zendesk.effects_of(id_, "ticket.created")
    zendesk.effect("ticket.deleted", id=ticket["id"], ticket=ticket["id"], subject=ticket["subject"], undoes=created)


def restore(zendesk: Account, id_: int) -> None:
    if not (deleted := zendesk.deleted_tickets.pop(id_, None)):
        raise errors.not_found()
    again = {"status": deleted["previous_state"], "updated_at": _next_stamp(zendesk, deleted)}
    ticket = zendesk.store.create("ticket", without(deleted, "previous_state") | again)
    undone = zendesk.effects_of(id_, "ticket.deleted")
    zendesk.effect("ticket.restored", id=id_, ticket=id_, subject=ticket["subject"], undoes=undone)


def add_comment(zendesk: Account, ticket_id: int, comment: Object) -> None:
    zendesk.store.create("comment", {**comment, "ticket_id": ticket_id})
    zendesk.comment_ids[ticket_id].append(comment["id"])


def _check(zendesk: Account, ticket: Object, given: Object, *, adds_comment: bool) -> None:
    if given.get("safe_update"):
        if "updated_stamp" not in given:
            raise errors.missing("updated_stamp")
        if parse_time(given["updated_stamp"]) != parse_time(ticket["updated_at"]):
            raise errors.conflict()
    if ticket["status"] == "closed":
        raise errors.invalid("status", "closed prevents ticket update")
    if given.get("status") == "new" and ticket["status"] != "new":
        raise errors.invalid("status", "cannot be set back to new")
    if adds_comment and len(zendesk.comment_ids[ticket["id"]]) >= MOST_COMMENTS:
        raise errors.invalid("base", f"a ticket takes at most {MOST_COMMENTS} comments")


def _written(zendesk: Account, ticket: Object, given: Object) -> Object:
    """The new value of each field that the request names."""
    fields = {name: value for name, value in given.items() if name in ticket and name not in _NOT_SET_DIRECTLY}
    if "subject" in fields or "raw_subject" in fields:
        fields["subject"] = fields["raw_subject"] = fields.get("subject", fields.get("raw_subject"))
    if "additional_tags" in given or "remove_tags" in given:
        kept = {*(ticket | given)["tags"], *given.get("additional_tags", ())}
        fields["tags"] = sorted(kept.difference(given.get("remove_tags", ())))
    if "custom_fields" in given:
        merged = {each["id"]: each for each in (*ticket["custom_fields"], *given["custom_fields"])}
        fields["custom_fields"] = list(merged.values())
    fields |= people.written(zendesk, ticket, given)
    return without(fields, "custom_status_id") | _status(ticket, fields)


def _status(ticket: Object, fields: Object) -> Object:
    """A default custom status is stored as its plain status alone. Any other is kept as it is given."""
    status, custom = fields.get("status", ticket["status"]), fields.get("custom_status_id")
    is_chosen = custom not in (None, shapes.with_status_id(ticket)["custom_status_id"])
    if is_chosen and status == ticket["status"]:
        status = _STATUS_OF_ID.get(custom or 0, status)
    if fields.get("assignee_id") and status == "new":
        status = "open"
    changes = {} if status == ticket["status"] else {"status": status}
    wanted = custom if is_chosen and custom not in _STATUS_OF_ID else None
    if (is_chosen or changes) and wanted != ticket["custom_status_id"]:
        changes["custom_status_id"] = wanted
    return changes


def _next_stamp(zendesk: Account, ticket: Object) -> str:
    # Stamps are whole seconds and virtual calls take no time, so without this step `safe_update` would guard nothing.
    return iso_time(max(zendesk.now(), (parse_time(ticket["updated_at"]) or 0) + 1))


def _audit(
    zendesk: Account, before: Object | None, ticket: Object, changed: list[str], given: Object, author: Author
) -> Object:
    id_, comment = zendesk.next_id(), given["comment"]
    events = [shapes.comment_event(zendesk.next_id(), id_, comment, author.id)] if comment else []
    events += _field_events(zendesk, before, ticket, changed)
    metadata = {"system": shapes.origin(zendesk.call), "custom": given.get("metadata", {})}
    audit = shapes.audit(id_, ticket, author.id, author.channel, metadata, events)
    zendesk.audits[ticket["id"]].append(audit)
    if comment:
        uploads.spend(zendesk, comment)
        add_comment(
            zendesk, ticket["id"], events[0] | {name: audit[name] for name in ("via", "created_at", "metadata")}
        )
    return audit


def _field_events(zendesk: Account, before: Object | None, ticket: Object, changed: list[str]) -> list[Object]:
    old, new = before and shapes.with_status_id(before), shapes.with_status_id(ticket)
    names = dict.fromkeys([*changed, "custom_status_id"] if "status" in changed else changed)
    return [shapes.field_event(zendesk.next_id(), name, old, new) for name in names if name not in _UNAUDITED]


def _effect_fields(ticket: Object) -> Object:
    return {"id": ticket["id"], "ticket": ticket["id"], **{name: ticket[name] for name in _IN_EFFECTS}}
