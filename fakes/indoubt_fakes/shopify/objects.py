"""The store, addressed by global id. `gid://shopify/LineItem/1` is a `line_item`."""

from collections.abc import Iterable
from typing import Any

from indoubt.service import Object, iso_time
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import invalid_id
from indoubt_fakes.shopify.params import parse_time, snake, type_in


def store_type(gid: str) -> str:
    return snake(type_in(gid) or "")


def new_gid(shop: Account, type_: str) -> str:
    return f"gid://shopify/{type_}/{next(shop._numbers)}"


def create(shop: Account, type_: str, /, **fields: Any) -> Object:
    now, gid = iso_time(shop.now()), fields.pop("id", None) or new_gid(shop, type_)
    return shop.store.create(snake(type_), {"id": gid, "createdAt": now, "updatedAt": now, **fields})


def find(shop: Account, gid: str | None, type_: str | None = None) -> Object | None:
    """With `type_`, an id of another type gets Shopify's error."""
    if gid is None:
        return None
    if type_ and type_in(gid) != type_:
        raise invalid_id()
    return shop.store.get(store_type(gid), gid)


def get(shop: Account, gid: str) -> Object:
    """An object that another one points at. A recording may not have shown it, and then it is blank."""
    return find(shop, gid) or {"id": gid}


def each_of(shop: Account, gids: Iterable[str] | None) -> list[Object]:
    return [get(shop, gid) for gid in gids or ()]


def change(shop: Account, gid: str, /, **fields: Any) -> Object:
    """Virtual calls take no time, so `updatedAt` gains at least a second: code may order versions by it."""
    before = parse_time(get(shop, gid).get("updatedAt")) or 0
    return shop.store.update(store_type(gid), gid, fields, updatedAt=iso_time(max(shop.now(), before + 1)))


def append(shop: Account, gid: str, field: str, *gids: str) -> Object:
    return shop.store.update(store_type(gid), gid, {field: [*get(shop, gid).get(field, ()), *gids]})


def notify(shop: Account, order: Object, topic: str, cause: str) -> None:
    """The message that Shopify sends to the customer. It is void if `cause` fails."""
    if to := order.get("email") or order.get("phone"):
        shop.effect("notification.sent", id=cause, order=order["id"], to=to, topic=topic)
