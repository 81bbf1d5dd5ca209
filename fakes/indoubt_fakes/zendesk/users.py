"""As much of users, groups and organizations as tickets need."""

import re

from indoubt.service import Call, Object, Reply, iso_time
from indoubt_fakes.zendesk import errors, paging, params, shapes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import endpoint

_UNIQUE = ("email", "external_id")


@endpoint("GET", "users/me", "users.me")
def me(zendesk: Account, call: Call) -> Object:
    email = params.login(call.request)[0] or "agent@example.com"
    agent = shapes.user(shapes.AGENT_ID, 0) | {"name": "API agent", "email": email, "role": "admin", "verified": True}
    return {"user": shapes.linked(call, "users", agent)}


@endpoint("GET", "users/{id}", "users.retrieve", subject="user")
def retrieve(zendesk: Account, call: Call) -> Object:
    if user := find(zendesk, call.params["id"]):
        return {"user": shapes.linked(call, "users", user)}
    if call.params["id"] == str(shapes.AGENT_ID):
        return me(zendesk, call)
    raise errors.not_found()


@endpoint("GET", "users/search", "users.search")
def search(zendesk: Account, call: Call) -> Object:
    if "external_id" in call.args:
        found = [user for user in zendesk.store.all("user") if user["external_id"] == call.args["external_id"]]
    else:
        words = str(call.args.get("query", "")).lower().removeprefix("email:").strip('"')
        found = [user for user in zendesk.store.indexed("user") if words in f"{user['name']} {user['email']}".lower()]
    shown, beside = paging.by_offset(call, found)
    zendesk.store.shown("user", shown)
    return {"users": [shapes.linked(call, "users", user) for user in shown], **beside}


@endpoint("POST", "users", "users.create", status=201, effects=["user.created"])
def create(zendesk: Account, call: Call) -> Object:
    given = _given(call)
    for field in _UNIQUE:
        if (field, given.get(field)) in zendesk.user_ids:
            raise errors.invalid(field, f"{given[field]} is already being used by another user", "DuplicateValue")
    if "name" not in given:
        raise errors.invalid("name", "is too short (minimum one character)", "BlankValue")
    user = ensure(zendesk, given)
    zendesk.effect("user.created", id=user["id"], email=user["email"], name=user["name"])
    return {"user": shapes.linked(call, "users", user)}


@endpoint("POST", "users/create_or_update", "users.create_or_update", effects=["user.created"])
def create_or_update(zendesk: Account, call: Call) -> Object | Reply:
    given = _given(call)
    if known := _known(zendesk, given):
        user = zendesk.store.update("user", known["id"], given, updated_at=iso_time(zendesk.now()))
        return {"user": shapes.linked(call, "users", _indexed(zendesk, user))}
    return Reply.json(create(zendesk, call), 201)


def find(zendesk: Account, id_: object) -> Object | None:
    return zendesk.store.get("user", id_)


def ensure(zendesk: Account, given: Object) -> Object:
    """The user with this id, address or external id, made on first mention as a ticket's requester is."""
    if known := _known(zendesk, given):
        return known
    user = shapes.user(given.get("id") or zendesk.next_id(), zendesk.now())
    if user["id"] == shapes.AGENT_ID:
        return user
    if given.get("email"):
        user["name"] = given["email"].partition("@")[0]
    return _indexed(zendesk, zendesk.store.create("user", {**user, **given, "id": user["id"]}))


def _given(call: Call) -> Object:
    return params.person({**params.wrapped(call.args, "user"), "id": None}, "user")


def _known(zendesk: Account, given: Object) -> Object | None:
    candidates = (given.get("id"), *(zendesk.user_ids.get((field, given.get(field))) for field in _UNIQUE))
    return next((user for id_ in candidates if (user := find(zendesk, id_))), None)


def _indexed(zendesk: Account, user: Object) -> Object:
    zendesk.user_ids.update({(field, user[field]): user["id"] for field in _UNIQUE if user[field]})
    return user


@endpoint("GET", "groups/{id}", "groups.retrieve")
def group(zendesk: Account, call: Call) -> Object:
    """Any id is accepted on a ticket, and Zenpy fetches it as soon as `ticket.group` is read."""
    return _named_only(call, "group", default=False, deleted=False, description="")


@endpoint("GET", "organizations/{id}", "organizations.retrieve")
def organization(zendesk: Account, call: Call) -> Object:
    return _named_only(call, "organization", external_id=None, domain_names=[], tags=[], organization_fields={})


def _named_only(call: Call, type_: str, **fields: object) -> Object:
    if not re.fullmatch(r"[0-9]{1,18}", id_ := call.params["id"]):
        raise errors.not_found()
    stamps = dict.fromkeys(("created_at", "updated_at"), iso_time(0))
    found = {"id": int(id_), "name": f"{type_.title()} {id_}", **stamps, **fields}
    return {type_: shapes.linked(call, f"{type_}s", found)}
