"""What a write does to a ticket, whether it comes from a request, a bulk job or an outsider."""

from dataclasses import dataclass

from indoubt.service import Object, iso_time, parse_time
from indoubt_fakes.zendesk import errors, shapes, users, webhooks
from indoubt_fakes.zendesk.account import Account

MOST_COMMENTS = 5000
_READ_ONLY = ("id", "description")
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
    source = zendesk.store.get("ticket", given.get("via_followup_source_id"))
    blank = shapes.ticket(0, zendesk.now())
    fields = _written(zendesk, blank, given)
    ticket = blank | fields | {"id": id_ or zendesk.next_ticket_id(), "description": body}
    ticket |= {
        "is_public": comment.get("public", True),
        "submitter_id": given.get("submitter_id", ticket["requester_id"]),
    }
    ticket = zendesk.store.create("ticket", ticket | {"via": shapes.via(author.channel)})
    if source and source["status"] == "closed":
        zendesk.store.update("ticket", source["id"], followup_ids=[*source["followup_ids"], ticket["id"]])
    first = {"author_id": ticket["submitter_id"], **comment}
    audit = _audit(zendesk, None, ticket, [*dict.fromkeys(["status", *fields])], {**given, "comment": first}, author)
    if not author.outsider:
        requester = users.find(zendesk, ticket["requester_id"]) or {}
        zendesk.effect(
            "ticket.created",
            **_effect_fields(ticket),
            body=body,
            requester=requester.get("email") or ticket["requester_id"],
            requester_id=ticket["requester_id"],
        )
    zendesk.announce("ticket.created", ticket, actor=author.id, event={})
    return ticket, audit


def update(zendesk: Account, id_: object, given: Object, author: Author = CALLER) -> tuple[Object, Object | None]:
    """The ticket and the audit of the change. A write that changes nothing leaves no audit and no new stamp."""
    before = need(zendesk, id_)
    comment = given["comment"] if shapes.plain_text(given.get("comment", {})) else None
    _check(zendesk, before, given, adds_comment=comment is not None)
    fields = _written(zendesk, before, given)
    changed = [name for name, value in fields.items() if before[name] != value]
    if not changed and not comment:
        return before, None
    if comment and comment.get("public", True) and not before["is_public"]:
        fields["is_public"] = True
    ticket = zendesk.store.update("ticket", id_, fields, updated_at=_next_stamp(zendesk, before))
    audit = _audit(zendesk, before, ticket, changed, {**given, "comment": comment}, author)
    if changed and not author.outsider:
        zendesk.effect("ticket.updated", **_effect_fields(ticket), changed=changed)
    if comment:
        added = audit["events"][0]
        if not author.outsider:
            facts = {name: added[name] for name in ("id", "body", "public", "author_id")}
            zendesk.effect("comment.added", ticket=ticket["id"], **facts)
        webhooks.announce_comment(zendesk, ticket, added)
    webhooks.announce_changes(zendesk, before, ticket, changed, author.id)
    return ticket, audit


def delete(zendesk: Account, id_: object) -> None:
    ticket = need(zendesk, id_)
    zendesk.announce("ticket.soft_deleted", ticket, actor=shapes.AGENT_ID, event={})
    zendesk.store.delete("ticket", id_)
    created = zendesk.effects_of(id_, "ticket.created")
    zendesk.effect("ticket.deleted", id=ticket["id"], ticket=ticket["id"], subject=ticket["subject"], undoes=created)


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
    fields = {name: value for name, value in given.items() if name in ticket and name not in _READ_ONLY}
    if "subject" in fields:
        fields["raw_subject"] = fields["subject"]
    if "additional_tags" in given or "remove_tags" in given:
        kept = {*(ticket | given)["tags"], *given.get("additional_tags", ())}
        fields["tags"] = sorted(kept.difference(given.get("remove_tags", ())))
    if "custom_fields" in given:
        merged = {each["id"]: each for each in (*ticket["custom_fields"], *given["custom_fields"])}
        fields["custom_fields"] = list(merged.values())
    if "requester_id" in given:
        users.ensure(zendesk, {"id": given["requester_id"]})
    elif given.get("requester"):
        fields["requester_id"] = users.ensure(zendesk, given["requester"])["id"]
    if given.get("assignee_email"):
        fields["assignee_id"] = users.ensure(zendesk, {**given["assignee_email"], "role": "agent"})["id"]
    if fields.get("assignee_id") and fields.get("status", ticket["status"]) == "new":
        fields["status"] = "open"
    return fields


def _next_stamp(zendesk: Account, ticket: Object) -> str:
    # Stamps are whole seconds and virtual calls take no time, so without this step `safe_update` would guard nothing.
    return iso_time(max(zendesk.now(), (parse_time(ticket["updated_at"]) or 0) + 1))


def _audit(
    zendesk: Account, before: Object | None, ticket: Object, changed: list[str], given: Object, author: Author
) -> Object:
    id_, comment = zendesk.next_id(), given["comment"]
    events = [shapes.comment_event(zendesk.next_id(), id_, comment, author.id)] if comment else []
    events += [shapes.field_event(zendesk.next_id(), name, before, ticket) for name in changed if name != "raw_subject"]
    audit = shapes.audit(id_, ticket, author.id, author.channel, given.get("metadata", {}), events)
    zendesk.audits[ticket["id"]].append(audit)
    if comment:
        add_comment(
            zendesk, ticket["id"], events[0] | {name: audit[name] for name in ("via", "created_at", "metadata")}
        )
    return audit


def _effect_fields(ticket: Object) -> Object:
    return {"id": ticket["id"], "ticket": ticket["id"], **{name: ticket[name] for name in _IN_EFFECTS}}
