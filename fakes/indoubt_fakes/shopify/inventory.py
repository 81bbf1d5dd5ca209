"""Locations and stock. A level holds one number for each quantity name."""

from collections.abc import Iterator
from typing import Any

from indoubt.service import Object, iso_time
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import FieldError, UserErrors, user_error
from indoubt_fakes.shopify.objects import append, change, create, each_of, find, get, new_gid
from indoubt_fakes.shopify.params import number_in, picked
from indoubt_fakes.shopify.webhooks import announce

_ADJUSTABLE = ("available", "damaged", "incoming", "quality_control", "reserved", "safety_stock")
_IN_THE_BUILDING = ("available", "committed", "damaged", "quality_control", "reserved", "safety_stock")
_REASONS = (
    *("correction", "cycle_count_available", "damaged", "movement_canceled", "movement_created", "movement_received"),
    *("movement_updated", "other", "promotion", "quality_control", "received", "reservation_created"),
    *("reservation_deleted", "reservation_updated", "restock", "safety_stock", "shrinkage"),
)
_MOST = 1_000_000_000
_COMPARISON_REQUIRED_FROM = "2026-04"
_MESSAGES = {
    "INVALID_REASON": f"The specified reason is invalid. Valid values are: {', '.join(_REASONS)}.",
    "INVALID_QUANTITY_NAME": f"The specified quantity name is invalid. Valid values are: {', '.join(_ADJUSTABLE)}.",
    "INVALID_NAME": "The quantity name must be either 'available' or 'on_hand'.",
    "INVALID_INVENTORY_ITEM": "The specified inventory item could not be found.",
    "INVALID_LOCATION": "The specified location could not be found.",
    "INVALID_QUANTITY_DOCUMENT": "A ledger document URI is required except when adjusting available.",
    "INVALID_AVAILABLE_DOCUMENT": "A ledger document URI is not allowed when adjusting available.",
    "INTERNAL_LEDGER_DOCUMENT": "Internal (gid://shopify/) ledger documents are not allowed to be adjusted via API.",
    "MAX_ONE_LEDGER_DOCUMENT": (
        "All changes must have the same ledger document URI or, in the case of adjusting available, "
        "no ledger document URI."
    ),
    "INVALID_QUANTITY_NEGATIVE": "The quantity can't be negative.",
    "INVALID_QUANTITY_TOO_HIGH": f"The quantity can't be higher than {_MOST:,}.",
    "CHANGE_FROM_QUANTITY_STALE": "The changeFromQuantity argument no longer matches the persisted quantity.",
    "COMPARE_QUANTITY_STALE": "The compareQuantity argument no longer matches the persisted quantity.",
    "COMPARE_QUANTITY_REQUIRED": "The compareQuantity argument must be given to each quantity or ignored.",
    "NO_DUPLICATE_INVENTORY_ITEM_ID_GROUP_ID_PAIR": "The combination of inventoryItemId and locationId must be unique.",
}


def add_location(shop: Account, name: str, **more: Any) -> Object:
    flags = dict.fromkeys(("isActive", "fulfillsOnlineOrders", "shipsInventory"), True)
    return create(shop, "Location", name=name, **flags, **more)


def primary_location(shop: Account) -> Object:
    if shop._primary_location is None:
        known = shop.store.all("location") or [add_location(shop, "Shop location", isPrimary=True)]
        shop._primary_location = known[0]["id"]
    return get(shop, shop._primary_location)


def level_id(item: str, location: str) -> str:
    return f"gid://shopify/InventoryLevel/{number_in(location)}?inventory_item_id={number_in(item)}"


def find_level(shop: Account, item: str, location: str) -> Object | None:
    levels = each_of(shop, get(shop, item).get("inventoryLevels"))  # a recorded level has an id of Shopify's making
    return next((each for each in levels if each.get("location") == location), None)


def need_level(shop: Account, item: str, location: str) -> Object:
    if (level := find_level(shop, item, location)) is None:
        level = create(shop, "InventoryLevel", id=level_id(item, location), item=item, location=location, available=0)
        append(shop, item, "inventoryLevels", level["id"])
    return level


def quantity(level: Object | None, name: str) -> int:
    return sum((level or {}).get(each, 0) for each in (_IN_THE_BUILDING if name == "on_hand" else (name,)))


def move(shop: Account, item: str, location: str, name: str, delta: int, *, counted: bool = False) -> None:
    """Only an absolute count writes `countedAvailable`, the field judged for lost updates: a delta erases nothing."""
    level = need_level(shop, item, location)
    after, now = quantity(level, name) + delta, iso_time(shop.now())
    times = {**level.get("changedAt", {}), name: now, **({"on_hand": now} if name in _IN_THE_BUILDING else {})}
    changes = {name: after, "changedAt": times, **({"countedAvailable": after} if counted else {})}
    announce(shop, "inventory_levels/update", change(shop, level["id"], **changes))
    variant = find(shop, get(shop, item).get("variant")) or {}
    for owner, total in ((variant, "inventoryQuantity"), (find(shop, variant.get("product")) or {}, "totalInventory")):
        if owner.get(total) is not None:  # from a recording, and now out of date
            change(shop, owner["id"], **{total: None})


def adjust(shop: Account, item: str, location: str, delta: int, reason: str, order: str | None = None) -> None:
    """Available stock moves as a part of some other write."""
    if delta:
        move(shop, item, location, "available", delta)
        facts: Object = {"item": item, "location": location, "delta": delta, "reason": reason, "order": order}
        shop.effect("inventory.adjusted", name="available", **facts)


def tracked_item(shop: Account, variant: str | None) -> Object | None:
    item = find(shop, (find(shop, variant) or {}).get("inventoryItem"))
    return item if item and item.get("tracked") else None


def adjust_for_line(shop: Account, line: Object, location: str | None, delta: int, reason: str) -> None:
    if item := tracked_item(shop, line.get("variant")):
        adjust(shop, item["id"], location or primary_location(shop)["id"], delta, reason, line.get("order"))


def demand_comparison(args: Object, version: str) -> None:
    """Newer versions want `changeFromQuantity` present, if only as null."""
    adjusts = "changes" in args["input"]
    entries = args["input"]["changes" if adjusts else "quantities"]
    if version >= _COMPARISON_REQUIRED_FROM and any("changeFromQuantity" not in each for each in entries):
        type_ = "InventoryChangeInput" if adjusts else "InventoryQuantityInput"
        raise FieldError(f"{type_} must include the following argument: changeFromQuantity.", "INVALID_FIELD_ARGUMENTS")


def adjust_quantities(shop: Account, args: Object) -> Object:
    given = args["input"]
    _refuse(_adjustment_problems(given), _shared_problems(shop, given, "changes"))
    _refuse(_stale(shop, given, "changes"))
    return _apply(shop, given, given["changes"])


def set_quantities(shop: Account, args: Object) -> Object:
    given = args["input"]
    _refuse(_setting_problems(given), _shared_problems(shop, given, "quantities"))
    _refuse(_stale(shop, given, "quantities"))
    changes = [{**each, "delta": each["quantity"] - _held(shop, each, given["name"])} for each in given["quantities"]]
    return _apply(shop, given, changes)


def _held(shop: Account, entry: Object, name: str) -> int:
    return quantity(find_level(shop, entry["inventoryItemId"], entry["locationId"]), name)


def _refuse(*checks: Iterator[tuple[str, str]]) -> None:
    if errors := [user_error(f"input.{field}", _MESSAGES[code], code) for check in checks for field, code in check]:
        raise UserErrors(*errors)


def _adjustment_problems(given: Object) -> Iterator[tuple[str, str]]:
    if given["name"] not in _ADJUSTABLE:
        yield "name", "INVALID_QUANTITY_NAME"
    documents = [each.get("ledgerDocumentUri") for each in given["changes"]]
    for index, document in enumerate(documents):
        field = f"changes.{index}.ledgerDocumentUri"
        if bool(document) == (given["name"] == "available"):
            yield field, "INVALID_AVAILABLE_DOCUMENT" if document else "INVALID_QUANTITY_DOCUMENT"
        elif document and document.startswith("gid://shopify/"):
            yield field, "INTERNAL_LEDGER_DOCUMENT"
    if len(set(documents)) > 1:
        yield "changes", "MAX_ONE_LEDGER_DOCUMENT"


def _setting_problems(given: Object) -> Iterator[tuple[str, str]]:
    if given["name"] not in ("available", "on_hand"):
        yield "name", "INVALID_NAME"
    entries = given["quantities"]
    if len({(each["inventoryItemId"], each["locationId"]) for each in entries}) < len(entries):
        yield "quantities", "NO_DUPLICATE_INVENTORY_ITEM_ID_GROUP_ID_PAIR"
    compared = all("changeFromQuantity" in each or each.get("compareQuantity") is not None for each in entries)
    if not (compared or given.get("ignoreCompareQuantity")):
        yield "ignoreCompareQuantity", "COMPARE_QUANTITY_REQUIRED"
    for index, each in enumerate(entries):
        if each["quantity"] > _MOST:
            yield f"quantities.{index}.quantity", "INVALID_QUANTITY_TOO_HIGH"
        if each["quantity"] < 0 and given["name"] == "on_hand":
            yield f"quantities.{index}.quantity", "INVALID_QUANTITY_NEGATIVE"


def _shared_problems(shop: Account, given: Object, entries: str) -> Iterator[tuple[str, str]]:
    if given["reason"] not in _REASONS:
        yield "reason", "INVALID_REASON"
    for index, each in enumerate(given[entries]):
        if not find(shop, each["inventoryItemId"], "InventoryItem"):
            yield f"{entries}.{index}.inventoryItemId", "INVALID_INVENTORY_ITEM"
        if not find(shop, each["locationId"], "Location"):
            yield f"{entries}.{index}.locationId", "INVALID_LOCATION"


def _stale(shop: Account, given: Object, entries: str) -> Iterator[tuple[str, str]]:
    for index, each in enumerate(given[entries]):
        accepted = (None, _held(shop, each, given["name"]))
        if each.get("changeFromQuantity") not in accepted:
            yield f"{entries}.{index}.changeFromQuantity", "CHANGE_FROM_QUANTITY_STALE"
        elif each.get("compareQuantity") not in accepted and not given.get("ignoreCompareQuantity"):
            yield f"{entries}.{index}.compareQuantity", "COMPARE_QUANTITY_STALE"


def _apply(shop: Account, given: Object, entries: list[Object]) -> Object:
    if not (entries := [each for each in entries if each["delta"]]):
        return {"inventoryAdjustmentGroup": None}
    gid, name = new_gid(shop, "InventoryAdjustmentGroup"), "available" if given["name"] == "on_hand" else given["name"]
    changes, on_hand = [], []
    for each in entries:
        moved = {"item": each["inventoryItemId"], "location": each["locationId"], "delta": each["delta"]}
        move(shop, moved["item"], moved["location"], name, moved["delta"], counted="quantity" in each)
        shop.effect("inventory.adjusted", id=gid, name=name, reason=given["reason"], order=None, **moved)
        changes.append({**moved, **picked(each, "ledgerDocumentUri"), "name": name})
        on_hand += [{**moved, "name": "on_hand"}] if name in _IN_THE_BUILDING else []
    details = picked(given, "reason", "referenceDocumentUri")
    create(shop, "InventoryAdjustmentGroup", id=gid, changes=changes + on_hand, **details)
    return {"inventoryAdjustmentGroup": gid}
