"""Metafields. An owner lists the ids of its own."""

import hashlib
import json
from typing import Any

from indoubt.service import Object, UnknownRoute, without
from indoubt_fakes.shopify import books
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import change, create, each_of, find, get
from indoubt_fakes.shopify.params import picked, type_in

_APP = "$app"  # the namespace of a metafield that names none
_AT_ONCE = 25
_STALE = "The resource has been updated since it was loaded. Try again with an updated `compareDigest` value."


def metafields_set(shop: Account, args: Object) -> Object:
    """All or nothing."""
    if len(args["metafields"]) > _AT_ONCE:
        message = f"Exceeded the maximum metafields input limit of {_AT_ONCE}."
        raise UserErrors(user_error("metafields", message, "LESS_THAN_OR_EQUAL_TO"))
    errors = [
        {**user_error(f"metafields.{index}.{problem[0]}", *problem[1:]), "elementIndex": index}
        for index, given in enumerate(args["metafields"])
        if (problem := _problem(shop, given))
    ]
    if errors:
        raise UserErrors(*errors, metafields=[])
    return {"metafields": [_set(shop, given) for given in args["metafields"]]}


def _problem(shop: Account, given: Object) -> tuple[str, str, str] | None:
    if type_in(given["ownerId"]) not in ("Order", "Customer", "Product", "ProductVariant"):
        raise UnknownRoute(f"Metafields on a {type_in(given['ownerId'])} are not modelled.")
    if (owner := find(shop, given["ownerId"])) is None:
        return "ownerId", "Owner does not exist.", "INVALID_VALUE"
    old = one(shop, owner, given)
    if not given["value"].strip():
        return "value", "Value can't be blank.", "BLANK"
    if not (old or given.get("type")):
        return "type", "Type can't be blank", "BLANK"
    if "compareDigest" in given and given["compareDigest"] != (old and digest(old)):
        return "compareDigest", _STALE, "STALE_OBJECT"
    return None


def _set(shop: Account, given: Object) -> str:
    owner = get(shop, given["ownerId"])
    old = one(shop, owner, given)
    if old is None or old.get("value") != given["value"]:
        write = books.update if type_in(owner["id"]) == "Order" else change
        write(shop, owner["id"], metafields=put_all(shop, owner, [given]))
    stored = one(shop, get(shop, owner["id"]), given) or {}
    shop.effect("metafield.set", **picked(stored, "id", "owner", "namespace", "key", "value"))
    return str(stored["id"])


def validate_inline(shop: Account, owner: Object, inputs: list[Object]) -> None:
    for index, given in enumerate(inputs):
        for name in ("value",) if one(shop, owner, given) else ("key", "type", "value"):
            if not given.get(name):
                raise UserErrors(user_error(f"metafields.{index}.{name}", "can't be blank", "INVALID"))


def with_inline(shop: Account, owner: Object, given: Object) -> Object:
    """An input, with its metafields written and replaced by the owner's new list of them."""
    inline, rest = given.get("metafields") or [], without(given, "metafields")
    validate_inline(shop, owner, inline)
    return rest | {"metafields": put_all(shop, owner, inline)} if inline else rest


def put_all(shop: Account, owner: Object, inputs: list[Object]) -> list[str]:
    """Writes the metafields, and returns the list that the owner should now hold."""
    gids = list(owner.get("metafields", ()))
    for given in inputs:
        if old := one(shop, {"metafields": gids}, given):
            change(shop, old["id"], value=given["value"])
        else:
            fields = {**picked(given, "key", "type", "value"), "namespace": given.get("namespace") or _APP}
            gids.append(create(shop, "Metafield", owner=owner["id"], **fields)["id"])
    return gids


def one(shop: Account, owner: Object, args: Object) -> Object | None:
    wanted = args.get("namespace") or _APP, args.get("key")
    for each in each_of(shop, owner.get("metafields")):
        if each["id"] == args.get("id") or (each.get("namespace"), each.get("key")) == wanted:
            return each
    return None


def many(shop: Account, owner: Object, args: Object) -> list[Object]:
    return [
        each
        for each in each_of(shop, owner.get("metafields"))
        if args.get("namespace") in (None, each.get("namespace"))
        and (not args.get("keys") or f"{each.get('namespace')}.{each.get('key')}" in args["keys"])
    ]


def digest(metafield: Object) -> str:
    return hashlib.sha256(metafield.get("value", "").encode(errors="replace")).hexdigest()


def json_value(metafield: Object) -> Any:
    type_, value = metafield.get("type", ""), metafield.get("value", "")
    try:
        return json.loads(value) if type_.startswith(("json", "list.", "boolean", "number_integer", "money")) else value
    except ValueError:
        return value
