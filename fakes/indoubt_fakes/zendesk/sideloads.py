"""The records that `include=` puts beside tickets and comments."""

from indoubt.service import Call, Object, not_modelled
from indoubt_fakes.zendesk import directory, params, shapes
from indoubt_fakes.zendesk.account import Account

_LINKS = {
    "users": ("requester_id", "submitter_id", "assignee_id", "author_id", "collaborator_ids"),
    "groups": ("group_id",),
    "organizations": ("organization_id",),
}


def _wanted(call: Call) -> list[str]:
    names = params.listed(call.args.get("include"), "include")
    if set(names) - {*_LINKS, "comment_count"}:
        raise not_modelled("include")
    return names


def ticket(zendesk: Account, call: Call, found: Object) -> Object:
    counted = {"comment_count": len(zendesk.comment_ids[found["id"]])} if "comment_count" in _wanted(call) else {}
    return shapes.shown_ticket(call, found) | counted


def beside(zendesk: Account, call: Call, shown: list[Object]) -> Object:
    return {plural: _linked(zendesk, call, plural, shown) for plural in _wanted(call) if plural in _LINKS}


def _linked(zendesk: Account, call: Call, plural: str, shown: list[Object]) -> list[Object]:
    values = [each.get(name) for each in shown for name in _LINKS[plural]]
    ids = dict.fromkeys(id_ for value in values for id_ in (value if isinstance(value, list) else [value]))
    found = (directory.find(zendesk, directory.REGISTERS[plural], id_) for id_ in ids)
    return [shapes.linked(call, plural, each) for each in found if each]
