"""Fulfilment orders, which hold the work that is left, and the fulfilments that do it. No key protects these."""

from collections import Counter
from itertools import zip_longest

from indoubt.service import Object
from indoubt_fakes.shopify import books, inventory
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, invalid_id, user_error
from indoubt_fakes.shopify.objects import append, change, create, each_of, find, get, new_gid, notify
from indoubt_fakes.shopify.params import number_in
from indoubt_fakes.shopify.webhooks import announce

WORKABLE = ("OPEN", "IN_PROGRESS")
_NOT_POSITIVE = "Quantity must be greater than 0"


def describe(line: Object, quantity: int) -> str:
    return f"{quantity} x {line.get('sku') or line.get('title')}"


def open_work(shop: Account, order_id: str, lines: list[Object]) -> str:
    """A fulfilment order for the `quantity` of each line item."""
    gid, location = new_gid(shop, "FulfillmentOrder"), inventory.primary_location(shop)
    items = []
    for line in lines:
        counts = dict.fromkeys(("totalQuantity", "remainingQuantity"), line["quantity"])
        items.append(create(shop, "FulfillmentOrderLineItem", lineItem=line["id"], **counts)["id"])
    assigned = {"name": location.get("name"), "location": location["id"]}
    create(shop, "FulfillmentOrder", id=gid, order=order_id, status="OPEN", assignedLocation=assigned, lineItems=items)
    return gid


def close_work(shop: Account, gid: str) -> None:
    change(shop, gid, status="CLOSED")


def withdraw(shop: Account, order: Object, line_id: str, quantity: int) -> None:
    """Refunded items that have not been shipped no longer need to be."""
    for work in each_of(shop, order.get("fulfillmentOrders")):
        for item in each_of(shop, work.get("lineItems")):
            if item.get("lineItem") == line_id and (taken := min(quantity, item.get("remainingQuantity", 0))):
                quantity -= taken
                change(shop, item["id"], totalQuantity=(item.get("totalQuantity") or taken) - taken)
                _draw(shop, item, taken)
                if not _has_work_left(shop, work):
                    close_work(shop, work["id"])


def _has_work_left(shop: Account, work: Object) -> bool:
    return any(each.get("remainingQuantity") for each in each_of(shop, work.get("lineItems")))


def _draw(shop: Account, item: Object, quantity: int) -> None:
    change(shop, item["id"], remainingQuantity=item["remainingQuantity"] - quantity)
    _shift_unfulfilled(shop, item.get("lineItem"), -quantity)


def _shift_unfulfilled(shop: Account, line_id: str | None, delta: int) -> None:
    if line := find(shop, line_id):
        left = max(0, (line.get("unfulfilledQuantity", line.get("quantity")) or 0) + delta)
        change(shop, line["id"], unfulfilledQuantity=left, fulfillableQuantity=left)


def fulfillment_create(shop: Account, args: Object) -> Object:
    given = args["fulfillment"]
    groups = given["lineItemsByFulfillmentOrder"]
    works = _works(shop, groups)
    made = _ship(shop, works, _quantities(shop, works, groups), _tracking(given.get("trackingInfo") or {}))
    lines = each_of(shop, made["fulfillmentLineItems"])
    items = sorted(describe(find(shop, each["lineItem"]) or {}, each["quantity"]) for each in lines)
    numbers = [each["number"] for each in made["trackingInfo"]]
    shop.effect("fulfillment.created", id=made["id"], order=made["order"], items=items, tracking_numbers=numbers)
    if given.get("notifyCustomer"):
        notify(shop, get(shop, made["order"]), "shipping_confirmation", made["id"])
    return {"fulfillment": made["id"]}


def ship_all(shop: Account, order: Object) -> None:
    works = each_of(shop, order["fulfillmentOrders"])
    _ship(shop, works, _quantities(shop, works, [{}] * len(works)), [])


def _refusal(message: str) -> UserErrors:
    return UserErrors(user_error("fulfillment", message))


def location_of(work: Object) -> str | None:
    return (work.get("assignedLocation") or {}).get("location")


def _check_form(groups: list[Object]) -> None:
    for at, group in enumerate(groups):
        if not number_in(group["fulfillmentOrderId"]):
            raise invalid_id()
        for index, item in enumerate(group.get("fulfillmentOrderLineItems") or ()):
            if item["quantity"] < 1:
                field = f"fulfillment.lineItemsByFulfillmentOrder.{at}.fulfillmentOrderLineItems.{index}.quantity"
                raise UserErrors(user_error(field, _NOT_POSITIVE))


def _works(shop: Account, groups: list[Object]) -> list[Object]:
    _check_form(groups)
    works = [work for group in groups if (work := find(shop, group["fulfillmentOrderId"], "FulfillmentOrder"))]
    if not works or len(works) < len(groups):
        raise _refusal("Fulfillment order does not exist.")
    for rule, plural, gids in (
        ("belong to the same order", "orders", [work.get("order") for work in works]),
        ("be assigned to a single location", "locations", [location_of(work) for work in works]),
    ):
        if len(numbers := sorted({number_in(gid) for gid in gids if gid})) > 1:
            raise _refusal(f"All fulfillment orders must {rule}. Multiple {plural} with ids {numbers} were found.")
    for work in works:
        if (status := work.get("status", "OPEN")) not in WORKABLE:
            raise _refusal(f"Fulfillment order {number_in(work['id'])} has an unfulfillable status= {status.lower()}.")
    return works


def _quantities(shop: Account, works: list[Object], groups: list[Object]) -> Counter[str]:
    """A group that names no line means all that remains."""
    wanted: Counter[str] = Counter()
    left: dict[str, int] = {}
    for work, group in zip(works, groups, strict=True):
        own = {each["id"]: each.get("remainingQuantity", 0) for each in each_of(shop, work.get("lineItems"))}
        left |= own
        for item in group.get("fulfillmentOrderLineItems") or [{"id": gid, "quantity": own[gid]} for gid in own]:
            if item["id"] not in own:
                raise _refusal("Fulfillment order line item does not exist.")
            wanted[item["id"]] += item["quantity"]
    if not +wanted or any(quantity > left[gid] for gid, quantity in wanted.items()):
        raise _refusal("Invalid fulfillment order line item quantity requested.")
    return +wanted


def _tracking(given: Object) -> list[Object]:
    numbers = given.get("numbers") or ([given["number"]] if given.get("number") else [])
    urls = given.get("urls") or ([given["url"]] if given.get("url") else [])
    return [
        {"number": number, "url": url, "company": given.get("company")} for number, url in zip_longest(numbers, urls)
    ]


def _ship(shop: Account, works: list[Object], quantities: Counter[str], tracking: list[Object]) -> Object:
    order = get(shop, works[0]["order"])
    by_line: Counter[str | None] = Counter()  # a line item split over two fulfilment orders shows once
    for item in each_of(shop, quantities):
        _draw(shop, item, quantities[item["id"]])
        by_line[item.get("lineItem")] += quantities[item["id"]]
    lines = [create(shop, "FulfillmentLineItem", lineItem=gid, quantity=count) for gid, count in by_line.items()]
    earlier = order.get("fulfillments", [])
    made = create(
        shop,
        "Fulfillment",
        name=f"{order.get('name', '')}-F{len(earlier) + 1}",
        order=order["id"],
        status="SUCCESS",
        displayStatus="FULFILLED",
        location=location_of(works[0]),
        totalQuantity=quantities.total(),
        trackingInfo=tracking,
        fulfillmentLineItems=[each["id"] for each in lines],
        fulfillmentOrders=[each["id"] for each in works],
    )
    for work in works:
        append(shop, work["id"], "fulfillments", made["id"])
        change(shop, work["id"], status="IN_PROGRESS" if _has_work_left(shop, work) else "CLOSED")
    announce(shop, "fulfillments/create", made)
    books.restate(shop, order["id"], fulfillments=[*earlier, made["id"]])
    return made


def _need(shop: Account, gid: str, field: str) -> Object:
    if (found := find(shop, gid, "Fulfillment")) is None:
        raise UserErrors(user_error(field, "Fulfillment does not exist."))
    return found


def fulfillment_cancel(shop: Account, args: Object) -> Object:
    """The items come back as a new fulfilment order."""
    old = _need(shop, args["id"], "id")
    if old.get("displayStatus") == "CANCELED":
        return {"fulfillment": old["id"]}
    order, gid = get(shop, old["order"]), old["id"]
    shipped = each_of(shop, old.get("fulfillmentLineItems"))
    lines = [{"id": each["lineItem"], "quantity": each.get("quantity", 1)} for each in shipped if each.get("lineItem")]
    for line in lines:
        current = get(shop, line["id"])
        if "currentQuantity" in current:  # what was refunded meanwhile does not come back
            line["quantity"] = min(line["quantity"], current["currentQuantity"] - current.get("unfulfilledQuantity", 0))
        line["quantity"] = max(0, line["quantity"])
        _shift_unfulfilled(shop, line["id"], line["quantity"])
    reopened = [open_work(shop, order["id"], lines)] if any(line["quantity"] for line in lines) else []
    announce(shop, "fulfillments/update", change(shop, gid, status="CANCELLED", displayStatus="CANCELED"))
    undone = shop.effects_of(gid, "fulfillment.created")
    shop.effect("fulfillment.cancelled", id=gid, order=order["id"], fulfillment=gid, undoes=undone)
    books.restate(shop, order["id"], fulfillmentOrders=[*order.get("fulfillmentOrders", ()), *reopened])
    return {"fulfillment": gid}


def tracking_update(shop: Account, args: Object) -> Object:
    gid = _need(shop, args["fulfillmentId"], "fulfillmentId")["id"]
    updated = change(shop, gid, trackingInfo=_tracking(args["trackingInfoInput"]))
    numbers = [each["number"] for each in updated["trackingInfo"]]
    shop.effect("fulfillment.updated", id=gid, order=updated["order"], tracking_numbers=numbers)
    announce(shop, "fulfillments/update", updated)
    if args.get("notifyCustomer"):
        notify(shop, get(shop, updated["order"]), "shipping_update", gid)
    return {"fulfillment": gid}
