"""Edits to an order, and tags on anything that has them."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from indoubt.service import Object, UnknownRoute, iso_time
from indoubt_fakes.shopify import books, metafields
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import change, find, store_type
from indoubt_fakes.shopify.params import address_from, clean_tags, type_in
from indoubt_fakes.shopify.webhooks import announce

_STATES = """AL AK AZ AR CA CO CT DE DC FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC ND OH
    OK OR PA RI SC SD TN TX UT VT VA WA WV WI WY AS FM GU MH MP PW PR VI AA AE AP"""
_CLEANED: dict[str, Callable[[Any], Any]] = {
    "tags": clean_tags,
    "shippingAddress": address_from,
    "customAttributes": lambda given: given or [],
}


def order_update(shop: Account, args: Object) -> Object:
    order = books.need_order(shop, args["input"]["id"], "id")
    return {"order": edit(shop, order["id"], **changes_from(shop, order, args["input"]))}


def changes_from(shop: Account, order: Object, fields: Object) -> Object:
    """Lists replace the old ones whole, and there is no version to check."""
    given = {name: value for name, value in fields.items() if name != "id"}
    if errors := list(_problems(given)):
        raise UserErrors(*errors, order=order["id"])
    changes = metafields.with_inline(shop, order, given)
    return {name: _CLEANED[name](value) if name in _CLEANED else value for name, value in changes.items()}


def contact_problems(given: Object) -> Iterator[Object]:
    if given.get("phone") and not re.fullmatch(r"\+?[\d ().-]{7,20}", given["phone"]):
        yield user_error("phone", "Phone is invalid")
    if given.get("email") and not re.fullmatch(r"[^@\s]+@[^@\s]+", given["email"]):
        yield user_error("email", "Email is invalid")


def _problems(given: Object) -> Iterator[Object]:
    if not given:
        yield user_error(None, "No valid update parameters have been provided")
    yield from contact_problems(given)
    if address := address_from(given.get("shippingAddress")):
        in_states = address["countryCode"] == "US"
        if not address.get("lastName"):
            yield user_error("shippingAddress.lastName", "Enter a last name")
        if in_states and not address.get("zip"):
            yield user_error("shippingAddress.zip", "Enter a ZIP code")
        if in_states and address.get("provinceCode") and address["provinceCode"].upper() not in _STATES.split():
            yield user_error("shippingAddress.province", "State is not a valid state in United States")


def order_close(shop: Account, args: Object) -> Object:
    order = books.need_order(shop, args["input"]["id"], "id")
    return {"order": edit(shop, order["id"], closed=True, closedAt=order.get("closedAt") or iso_time(shop.now()))}


def order_open(shop: Account, args: Object) -> Object:
    return {"order": edit(shop, books.need_order(shop, args["input"]["id"], "id")["id"], closed=False, closedAt=None)}


def tags_add(shop: Account, args: Object) -> Object:
    return _retag(shop, args["id"], lambda old: clean_tags([*old, *args["tags"]]))


def tags_remove(shop: Account, args: Object) -> Object:
    unwanted = {tag.lower() for tag in clean_tags(args["tags"])}
    return _retag(shop, args["id"], lambda old: [tag for tag in old if tag.lower() not in unwanted])


def _retag(shop: Account, gid: str, retagged: Callable[[list[str]], list[str]]) -> Object:
    if type_in(gid) not in ("Order", "Customer", "Product"):
        raise UnknownRoute(f"Tags are modelled on orders, customers and products, not on {gid}.")
    if (tagged := find(shop, gid)) is None:
        raise UserErrors(user_error("id", f"{type_in(gid)} does not exist"))
    old = tagged.get("tags", [])
    return {"node": gid if retagged(old) == old else edit(shop, gid, tags=retagged(old))}


def edit(shop: Account, gid: str, /, **changes: Any) -> str:
    type_, before = store_type(gid), find(shop, gid) or {}
    if "metafields" not in changes and all(before.get(name) == value for name, value in changes.items()):
        # No change is no effect, and no webhook: a handler that writes on `orders/updated` would otherwise never rest.
        shop.store.update(type_, gid, changes)
        return gid
    after = (books.update if type_ == "order" else change)(shop, gid, **changes)
    if type_ in ("customer", "product"):
        announce(shop, f"{type_}s/update", after)
    shop.effect(f"{type_}.updated", **{"id": gid, type_: gid, **changes})
    return gid
