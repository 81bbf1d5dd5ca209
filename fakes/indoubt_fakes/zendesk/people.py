"""Who is on a ticket, and who is mailed about it under the triggers that an account begins with."""

from functools import partial

from indoubt.service import Object
from indoubt_fakes.zendesk import directory, shapes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.directory import GROUPS, ORGANIZATIONS, USERS

_CHANGED_BY = {"email_cc_ids": "email_ccs", "follower_ids": "followers"}


def written(zendesk: Account, ticket: Object, given: Object) -> Object:
    """The fields that follow from whom the request names. Each person, group or organization is made if need be."""
    fields: Object = {}
    if requester := {"id": given["requester_id"]} if "requester_id" in given else given.get("requester"):
        user = directory.ensure(zendesk, USERS, requester)
        fields["requester_id"] = user["id"]
        if "organization_id" not in given and user["id"] != ticket["requester_id"]:
            fields["organization_id"] = user["organization_id"]
    if given.get("assignee_email"):
        fields["assignee_id"] = directory.ensure(zendesk, USERS, {**given["assignee_email"], "role": "agent"})["id"]
    elif given.get("assignee_id"):
        directory.ensure(zendesk, USERS, {"id": given["assignee_id"], "role": "agent"})
    for register in (GROUPS, ORGANIZATIONS):
        if id_ := given.get(f"{register.type}_id"):
            directory.ensure(zendesk, register, {"id": id_})
    return fields | _copied_in(zendesk, ticket, given)


def _copied_in(zendesk: Account, ticket: Object, given: Object) -> Object:
    lists = _with_collaborators(zendesk, ticket, given)
    for name, attribute in _CHANGED_BY.items():
        lists[name] = _after(zendesk, lists[name], given.get(attribute, ()), is_staff=name == "follower_ids")
    if all(ids == ticket[name] for name, ids in lists.items()):
        return {}
    return {**lists, "collaborator_ids": list(dict.fromkeys(id_ for ids in lists.values() for id_ in ids))}


def _with_collaborators(zendesk: Account, ticket: Object, given: Object) -> dict[str, list[int]]:
    """The CCs and the followers. A collaborator is a CC if a customer, and a follower if an agent."""
    lists = {name: list((ticket | given)[name]) for name in _CHANGED_BY}
    wanted = _collaborators(ticket, given)
    named = [*(wanted or ()), *given.get("additional_collaborators", ())]
    users = {user["id"]: user for user in map(partial(directory.ensure, zendesk, USERS), named)}
    if wanted is not None:
        lists = {name: list(filter(users.get, ids)) for name, ids in lists.items()}
    for id_, user in users.items():
        if id_ not in lists["email_cc_ids"] + lists["follower_ids"]:
            lists["email_cc_ids" if user["role"] == "end-user" else "follower_ids"].append(id_)
    return lists


def _collaborators(ticket: Object, given: Object) -> list[Object] | None:
    """Those who replace the present ones, if the request says."""
    if "collaborators" in given:
        return list(given["collaborators"])
    ids = (ticket | given)["collaborator_ids"]
    return None if ids == ticket["collaborator_ids"] else [{"id": id_} for id_ in ids]


def _after(zendesk: Account, ids: list[int], changes: list[tuple[str, Object]], *, is_staff: bool) -> list[int]:
    for action, who in changes:
        if action == "put":
            ids = [*ids, directory.ensure(zendesk, USERS, {**who, "role": "agent"} if is_staff else who)["id"]]
        elif user := directory.known(zendesk, USERS, who):
            ids = [id_ for id_ in ids if id_ != user["id"]]
    return list(dict.fromkeys(ids))


def address_of(zendesk: Account, id_: int) -> str | int:
    """The id stands in where the fake knows no address."""
    address: str | None = (directory.find(zendesk, USERS, id_) or {}).get("email")
    return address if address and id_ != shapes.AGENT_ID else id_


def readers(zendesk: Account, ticket: Object, *, public: bool) -> list[str | int]:
    """Who is mailed a comment of the caller's."""
    customers = [ticket["requester_id"], *ticket["email_cc_ids"]] if public else []
    ids = dict.fromkeys([*customers, *ticket["follower_ids"], ticket["assignee_id"]])
    return [address_of(zendesk, id_) for id_ in ids if id_ not in (None, shapes.AGENT_ID)]


def notify(zendesk: Account, ticket: Object, audit: Object, reason: str, recipients: list[str | int]) -> None:
    about = {"ticket": ticket["id"], "subject": ticket["subject"], "body": ticket["description"]}
    for number, to in enumerate(recipients):
        zendesk.effect("notification.sent", id=f"{audit['id']}-{number}", to=to, reason=reason, **about)
