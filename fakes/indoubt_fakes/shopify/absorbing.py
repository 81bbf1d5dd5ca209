"""Turns a recorded answer back into stored objects. It only adds: a field that the shop already has is left alone."""

from typing import Any

from indoubt.service import Object, objects_in
from indoubt_fakes.shopify import inventory
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.graph.plan import Plan
from indoubt_fakes.shopify.graph.schema import field_of, key_of, named
from indoubt_fakes.shopify.objects import append, find, new_gid, store_type
from indoubt_fakes.shopify.params import picked, snake, type_in

# For a list of parts, the field by which each part points back at its owner.
_BACK = {
    **{
        ("Order", name): "order"
        for name in ("lineItems", "transactions", "refunds", "fulfillments", "fulfillmentOrders")
    },
    **{(owner, "metafields"): "owner" for owner in ("Order", "Customer", "Product", "ProductVariant")},
    ("Product", "variants"): "product",
    ("InventoryItem", "inventoryLevels"): "item",
}
_ALWAYS_COMPUTED = ("suggestedRefund", "changes")


def tree(plan: Plan, node: Any, type_: Any, data: Any, args: Object) -> Any:
    """The answer to one field under the schema's own names, with connections as lists and each object's `__type`."""
    if isinstance(data, list):
        return [tree(plan, node, type_, each, {}) for each in data]
    if not (node.selection_set and isinstance(data, dict)):
        return data
    found: Object = {"__type": type_.name, **picked(args, "id", "namespace", "key")}
    found |= {"location": args["locationId"]} if args.get("locationId") else {}
    for parent, child in plan.fields(node, type_):
        name = child.name.value
        if key_of(child) in data and not name.startswith("__"):
            inner = named(field_of(parent, name).type)
            value = tree(plan, child, inner, data[key_of(child)], plan.arguments(parent, child))
            _put(found, name, value)
    return _nodes(found) if type_.name.endswith("Connection") else found


def _put(found: Object, name: str, value: Any) -> None:
    """A field that picks one part, such as `metafield`, adds to the list of them all."""
    if name in ("metafield", "inventoryLevel"):
        name, value = f"{name}s", [value] if value else []
    if name in ("metafields", "inventoryLevels"):
        value = [*found.get(name, ()), *(value or ())]
    found[name] = value


def _nodes(connection: Object) -> list[Any]:
    return connection.get("nodes") or [edge["node"] for edge in connection.get("edges") or () if "node" in edge]


def absorb(shop: Account, value: Any) -> Any:
    """Stores the objects in a tree, and returns it with ids in their place."""
    if isinstance(value, list):
        return [absorb(shop, each) for each in value]
    if not isinstance(value, dict):
        return value
    type_ = type_in(value.get("id")) or value.get("__type", "")
    fields = {name: each for name, each in value.items() if name not in ("__type", "id", *_ALWAYS_COMPUTED)}
    if all(each.name != snake(type_) for each in shop.types):
        return _embedded(type_, {name: absorb(shop, each) for name, each in (picked(value, "id") | fields).items()})
    gid = value.get("id") or new_gid(shop, type_)
    _link_both_ways(shop, type_, gid, _store(shop, type_, gid, fields))
    return gid


def _store(shop: Account, type_: str, gid: str, fields: Object) -> Object:
    """Returns the fields, with ids in the place of objects."""
    known = find(shop, gid) or {}
    if type_ == "InventoryItem":
        fill(shop, gid)
        for level in fields.pop("inventoryLevels", ()):
            _level(shop, gid, level)
    if "supportedActions" in fields:  # they hold only while the status does
        fields["recordedActions"] = fields.pop("supportedActions")
    fields |= _quantities(fields.pop("quantities", None) or [])
    # Parts with no id of their own would be stored twice, if the owner has them already.
    parts = {name: absorb(shop, each) for name, each in fields.items() if name not in known or _has_ids(each)}
    if parts.get("metafields"):  # `metafield` and `metafields` may both show one
        parts["metafields"] = list(dict.fromkeys(parts["metafields"]))
    fill(shop, gid, **parts)
    return parts


def _link_both_ways(shop: Account, type_: str, gid: str, parts: Object) -> None:
    for (owner, field), back in _BACK.items():
        for part in parts.get(field) or () if owner == type_ else ():
            fill(shop, part, **{back: gid})
        if store_type(parts.get(back) or "") == snake(owner) and _PARTS.get(field) == type_:
            adopt(shop, parts[back], field, gid)


_PARTS = {"fulfillments": "Fulfillment", "fulfillmentOrders": "FulfillmentOrder", "refunds": "Refund"}


def _has_ids(value: Any) -> bool:
    return all(isinstance(each, dict) and each.get("id") for each in (value if isinstance(value, list) else [value]))


def _embedded(type_: str, fields: Object) -> Object:
    if type_ == "MoneyBag" and fields:
        half = fields.get("shopMoney") or fields["presentmentMoney"]
        return {"shopMoney": half, "presentmentMoney": half, **fields}
    return fields


def _quantities(shown: list[Object]) -> Object:
    counts = {each["name"]: each["quantity"] for each in shown if "name" in each and "quantity" in each}
    times = {each["name"]: each["updatedAt"] for each in shown if "name" in each and "updatedAt" in each}
    return {**counts, "changedAt": times} if times else counts


def _level(shop: Account, item: str, shown: Object) -> None:
    location = absorb(shop, shown.get("location")) or inventory.primary_location(shop)["id"]
    fill(shop, location)
    known = inventory.find_level(shop, item, location) or {}
    gid = known.get("id") or shown.get("id") or inventory.level_id(item, location)
    adopt(shop, item, "inventoryLevels", absorb(shop, {**shown, "id": gid, "item": item, "location": location}))


def fill(shop: Account, gid: str, /, **fields: Any) -> Object:
    """Makes sure that the object exists, and gives it those of the fields that it lacks."""
    if (known := find(shop, gid)) is None:
        return shop.store.create(store_type(gid), {**fields, "id": gid})
    missing = {name: value for name, value in fields.items() if name not in known}
    return shop.store.update(store_type(gid), gid, missing) if missing else known


def adopt(shop: Account, owner: str, field: str, part: str) -> None:
    if part not in fill(shop, owner).get(field, ()):
        append(shop, owner, field, part)


def currency_in(value: Any) -> str | None:
    return next((str(each["currencyCode"]) for each in objects_in(value) if each.get("currencyCode")), None)
