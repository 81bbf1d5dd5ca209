"""The ways to look a user or an organization up."""

from indoubt.service import Call, Object, UnknownRoute
from indoubt_fakes.zendesk import directory, errors, paging, params, records, shapes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.directory import ORGANIZATIONS, USERS
from indoubt_fakes.zendesk.endpoint import endpoint

_SEARCHED = ("name", "email", "phone", "notes", "external_id", "role")


@endpoint("GET", "users/me", "users.me")
def me(zendesk: Account, call: Call) -> Object:
    agent = directory.find(zendesk, USERS, shapes.AGENT_ID) or {}
    return {"user": shapes.linked(call, "users", {**agent, "email": params.login(call.request)[0] or agent["email"]})}


@endpoint("GET", "users/search", "users.search", f"query external_id {paging.OFFSET}")
def search(zendesk: Account, call: Call) -> Object:
    if "external_id" in call.args:
        found = directory.holder(zendesk, USERS, "external_id", call.args["external_id"])
        return records.listing(zendesk, call, USERS, [found] if found else [])
    keyword, _, words = str(call.args.get("query", "")).lower().rpartition(":")
    if keyword not in ("", *_SEARCHED):
        raise UnknownRoute(f"The Zendesk fake searches users by one of {', '.join(_SEARCHED)}, not by {keyword!r}.")
    fields = [keyword] if keyword else _SEARCHED[:4]
    users = [
        user
        for user in zendesk.store.indexed("user")
        if user["active"] and any(words.strip('"') in str(user[name] or "").lower() for name in fields)
    ]
    return records.listing(zendesk, call, USERS, users)


@endpoint("GET", "organizations/search", "organizations.search", f"external_id name {paging.EITHER}")
def search_organizations(zendesk: Account, call: Call) -> Object:
    if not (field := next(filter(call.args.get, ORGANIZATIONS.unique), None)):
        raise errors.missing("external_id")
    found = directory.holder(zendesk, ORGANIZATIONS, field, call.args[field])
    return records.listing(zendesk, call, ORGANIZATIONS, [found] if found else [])


@endpoint("GET", "organizations/autocomplete", "organizations.autocomplete", f"name {paging.OFFSET}")
def autocomplete(zendesk: Account, call: Call) -> Object:
    start = str(call.args.get("name", "")).lower()
    found = [each for each in zendesk.store.indexed("organization") if each["name"].lower().startswith(start)]
    return records.listing(zendesk, call, ORGANIZATIONS, found)


@endpoint("GET", "users/{id}/organizations", "users.organizations", paging.EITHER)
def organizations(zendesk: Account, call: Call) -> Object:
    id_ = directory.need(zendesk, USERS, call.params["id"])["organization_id"]
    found = directory.find(zendesk, ORGANIZATIONS, id_)
    return records.listing(zendesk, call, ORGANIZATIONS, [found] if found else [])


@endpoint("GET", "organizations/{id}/users", "organizations.users", paging.EITHER)
def members(zendesk: Account, call: Call) -> Object:
    id_ = directory.need(zendesk, ORGANIZATIONS, call.params["id"])["id"]
    found = [user for user in records.live(zendesk, USERS) if user["organization_id"] == id_]
    return records.listing(zendesk, call, USERS, found)
