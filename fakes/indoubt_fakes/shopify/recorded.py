"""What must have existed for Shopify to give a recorded answer.

A query shows its objects as they were. A mutation shows them afterwards, so their earlier state is worked back from its
arguments and its errors.
"""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import count
from typing import Any

from indoubt.service import Object, Refusal, Reply, Request, UnknownRoute, iso_time, without
from indoubt_fakes.shopify import books, endpoint, inventory, money
from indoubt_fakes.shopify.absorbing import absorb, adopt, currency_in, fill, tree
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.graph.plan import read
from indoubt_fakes.shopify.graph.schema import field_of, key_of, named
from indoubt_fakes.shopify.objects import each_of, find, get, new_gid
from indoubt_fakes.shopify.params import number_in, picked, type_in

_PLENTY = Decimal(1_000_000)
_UNTOUCHED = ("__type", "id", "name", "email", "phone", "note", "tags", "createdAt", "currencyCode", "totalPriceSet")


def assume(shop: Account, request: Request, reply: Reply) -> None:
    _revive_version(shop, request, reply)
    if not (version := endpoint.version_of(shop, request)):
        return
    try:
        plan, _ = read(request, version)
        data = json.loads(reply.body)["data"] or {}
    except (Refusal, UnknownRoute, ValueError, KeyError, TypeError):
        return
    shop.currency = currency_in(data) or shop.currency
    for parent, node in plan.fields(plan.operation, plan.root_type):
        name, args = node.name.value, plan.arguments(parent, node)
        if name.startswith("__") or data.get(key_of(node)) is None:
            continue
        shown = tree(plan, node, named(field_of(parent, name).type), data[key_of(node)], {} if plan.writes else args)
        if not plan.writes:
            absorb(shop, shown)
        elif arrange := _BEFORE.get(name.removesuffix("V2")):
            errors = shown.get("orderCancelUserErrors") or shown.get("userErrors") or []
            arrange(shop, args, shown, {_place(each): each.get("message", "") for each in errors})


def _revive_version(shop: Account, request: Request, reply: Reply) -> None:
    """It was not yet retired when the recording was made."""
    served = {name.lower(): value for name, value in reply.headers.items()}.get("x-shopify-api-version")
    if version := served or endpoint.version_asked(request):
        shop.oldest_version = min(shop.oldest_version, version)


def _place(error: Object) -> str:
    return ".".join(error.get("field") or ())


Errors = dict[str, str]  # messages, by the dotted path of their field


def _says(errors: Errors, words: str) -> bool:
    return any(words in message for message in errors.values())


def _order(shop: Account, gid: str, shown: Object | None, errors: Errors) -> bool:
    """Whether the order existed. A refusal shows it as it was; a success, only what the mutation leaves alone."""
    if _says(errors, "Order does not exist") or type_in(gid) != "Order":
        return False
    absorb(shop, {**((shown or {}) if errors else picked(shown or {}, *_UNTOUCHED)), "id": gid})
    return True


def _edited(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    given, after = args.get("input", args), shown.get("order") or shown.get("node") or {}
    if not _says(errors, "does not exist"):
        written = () if errors else [name for name in given if name != "id"]
        kept = without(after, *written, "updatedAt")
        if "input" not in args and "tags" in after:
            kept["tags"] = after["tags"]  # adding or removing the tags again changes nothing
        absorb(shop, {**kept, "id": given["id"]})


def _metafields_set(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    for index, each in enumerate(args["metafields"]):
        if f"metafields.{index}.ownerId" not in errors:
            fill(shop, each["ownerId"])


def _created(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    if errors:
        return
    for gid in filter(None, _people_and_variants(args["order"])):
        fill(shop, gid)
    for work in (shown.get("order") or {}).get("fulfillmentOrders") or ():
        if location := (work.get("assignedLocation") or {}).get("location"):
            shop._primary_location = absorb(shop, location)
    if found := re.fullmatch(r"#(\d+)", (shown.get("order") or {}).get("name") or ""):
        shop._order_numbers = count(int(found[1]))


def _people_and_variants(given: Object) -> list[str | None]:
    people = [(each or {}).get("id") for each in (given.get("customer") or {}).values()]
    return [given.get("customerId"), *people, *(line.get("variantId") for line in given.get("lineItems") or ())]


def _cancelled(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    gid = args["orderId"]
    if not _order(shop, gid, None, errors):
        return
    if _says(errors, "already been canceled"):
        fill(shop, gid, cancelledAt=iso_time(shop.now()))
    if _says(errors, "outstanding fulfillments") and not get(shop, gid).get("fulfillments"):
        adopt(shop, gid, "fulfillments", fill(shop, new_gid(shop, "Fulfillment"), order=gid, status="SUCCESS")["id"])
    if _says(errors, "already in progress") and gid not in shop._cancellations:
        shop._cancellations[gid] = fill(shop, new_gid(shop, "OrderCancelJobResult"), status="STARTED")["id"]


def _refunded(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    given, gid = args["input"], args["input"]["orderId"]
    if not _order(shop, gid, shown.get("order"), errors):
        return
    refund, transactions = shown.get("refund") or {}, given.get("transactions") or []
    asked = sum((Decimal(str(each["amount"])) for each in transactions), money.ZERO)
    _totals_before(shop, gid, shown.get("order") or {}, asked, errors)
    order, currency = get(shop, gid), shop.currency_of(get(shop, gid))
    if "transactions" not in errors:
        _refunded_payments(shop, order, transactions, refund)
    _refunded_lines(shop, order, given.get("refundLineItems") or [], refund.get("refundLineItems") or [], errors)
    charged = money.total(order.get("shippingLines", ()), "originalPriceSet")
    shipping = max(charged, Decimal(str((given.get("shipping") or {}).get("amount") or 0)))
    fill(shop, gid, totalShippingPriceSet=money.bag(shipping, currency))


def _refunded_payments(shop: Account, order: Object, transactions: list[Object], refund: Object) -> None:
    gateways = [each["gateway"] for each in refund.get("transactions") or () if "gateway" in each]
    for each in transactions:
        if parent := each.get("parentId"):
            paid = {"amountSet": order["totalReceivedSet"], "gateway": gateways[0] if gateways else each["gateway"]}
            fill(shop, parent, order=order["id"], kind="SALE", status="SUCCESS", **paid)
            adopt(shop, order["id"], "transactions", parent)


def _refunded_lines(shop: Account, order: Object, asked: list[Object], answered: list[Object], errors: Errors) -> None:
    for index, each in enumerate(asked):
        if f"refundLineItems.{index}.lineItemId" in errors:
            continue
        gid, line = each["lineItemId"], answered[index] if index < len(answered) else {}
        absorb(shop, {**picked(line.get("lineItem") or {}, "title", "name", "sku", "quantity"), "id": gid})
        price = money.bag(money.of(line.get("subtotalSet")) / max(1, each["quantity"]), shop.currency_of(order))
        quantity = each["quantity"] - (f"refundLineItems.{index}.quantity" in errors)
        fill(shop, gid, order=order["id"], quantity=quantity, originalUnitPriceSet=price)
        adopt(shop, order["id"], "lineItems", gid)
        if each.get("locationId"):
            fill(shop, each["locationId"])


def _totals_before(shop: Account, gid: str, after: Object, asked: Decimal, errors: Errors) -> None:
    order = get(shop, gid)
    refunded = max(money.of(after.get("totalRefundedSet")) - (0 if errors else asked), money.ZERO)
    received = money.total(filter(books.is_payment, each_of(shop, order.get("transactions"))), "amountSet")
    if found := re.search(r"net payment received \D*([\d,]+\.?\d*)", errors.get("", "")):
        received = refunded + Decimal(found[1].replace(",", ""))
    elif not received:
        received = refunded + asked + (0 if after.get("displayFinancialStatus") == "REFUNDED" else _PLENTY)
    currency = shop.currency_of(order)
    fill(shop, gid, totalReceivedSet=money.bag(received, currency), totalRefundedSet=money.bag(refunded, currency))


def _captured(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    given, amount = args["input"], Decimal(str(args["input"].get("amount", _PLENTY)))
    if not _order(shop, given["id"], shown.get("order"), errors) or errors:
        return
    held = money.bag(amount, shop.currency)
    fill(shop, given["id"], currentTotalPriceSet=get(shop, given["id"]).get("totalPriceSet", held))
    if parent := given.get("parentTransactionId"):
        gateway = (shown.get("transaction") or {}).get("gateway", "manual")
        fill(shop, parent, order=given["id"], kind="AUTHORIZATION", status="SUCCESS", amountSet=held, gateway=gateway)
        fill(shop, given["id"], totalCapturableSet=held)
        adopt(shop, given["id"], "transactions", parent)


def _fulfilled(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    groups, message = args["fulfillment"]["lineItemsByFulfillmentOrder"], errors.get("fulfillment", "")
    if not groups or "Fulfillment order does not exist" in message:
        return
    made = shown.get("fulfillment") or {}
    known = [(find(shop, group["fulfillmentOrderId"]) or {}).get("order") for group in groups]
    order = next(filter(None, known), None) or (made.get("order") or {}).get("id") or new_gid(shop, "Order")
    _number_after(shop, order, made.get("name") or "")
    shipped = [each.get("lineItem") for each in made.get("fulfillmentLineItems") or ()]
    for index, group in enumerate(groups):
        gid = group["fulfillmentOrderId"]
        work = fill(shop, gid, **{"order": order, "status": "OPEN"} | _blamed(message, gid, index))
        adopt(shop, work["order"], "fulfillmentOrders", gid)
        _work_items(shop, work, group.get("fulfillmentOrderLineItems"), shipped, message)


def _blamed(message: str, gid: str, index: int) -> Object:
    """What a refusal tells of the fulfilment order at this place in the request."""
    fields: Object = {}
    numbers = re.findall(r"\d+", message)
    if "Multiple orders" in message:
        fields["order"] = f"gid://shopify/Order/{numbers[index % len(numbers)]}"
    if "Multiple locations" in message:
        fields["assignedLocation"] = {"location": f"gid://shopify/Location/{numbers[index % len(numbers)]}"}
    if found := re.search(rf"{number_in(gid)} has an unfulfillable status= (\w+)", message):
        fields["status"] = found[1].upper()
    return fields


def _work_items(shop: Account, work: Object, asked: list[Object] | None, shipped: list[Any], message: str) -> None:
    """Each item takes the next of the `shipped` line items, and the last serves for all that remain."""
    whole: list[Object] = (
        [] if work.get("lineItems") else [{"id": new_gid(shop, "FulfillmentOrderLineItem"), "quantity": 1}]
    )
    if "item does not exist" in message:
        return
    for item in asked or whole:
        left = item["quantity"] - ("Invalid fulfillment order line item quantity" in message)
        line = absorb(shop, shipped.pop(0) if shipped[1:] else shipped[0]) if shipped else None
        fill(shop, item["id"], remainingQuantity=left, totalQuantity=left, lineItem=line)
        adopt(shop, work["id"], "lineItems", item["id"])


def _number_after(shop: Account, order: str, name: str) -> None:
    """A fulfilment named `#1001-F2` shows its order's name, and that one came before it."""
    found = re.fullmatch(r"(.*)-F(\d{1,3})", name)
    known = fill(shop, order, **({"name": found[1]} if found else {})).get("fulfillments", ())
    for _ in range(len(known) + 1, int(found[2]) if found else 0):
        adopt(
            shop, order, "fulfillments", fill(shop, new_gid(shop, "Fulfillment"), order=order, status="SUCCESS")["id"]
        )


def _shipment_changed(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    if _says(errors, "does not exist"):
        return
    changed = ("status", "displayStatus") if "id" in args else ("trackingInfo",)
    kept = {name: value for name, value in (shown.get("fulfillment") or {}).items() if name not in changed}
    gid = absorb(shop, {**kept, "id": args.get("id") or args["fulfillmentId"]})
    order = get(shop, gid).get("order") or new_gid(shop, "Order")
    fill(shop, gid, status="SUCCESS", order=order)
    adopt(shop, order, "fulfillments", gid)


def _stock_moved(shop: Account, args: Object, shown: Object, errors: Errors) -> None:
    given = args["input"]
    entries, name = "changes" if "changes" in given else "quantities", given["name"].replace("on_hand", "available")
    changes = (shown.get("inventoryAdjustmentGroup") or {}).get("changes") or []
    absorb(shop, [picked(each, "item", "location") for each in changes])
    for index, each in enumerate(given[entries]):
        found = [
            each[field]
            for field in ("inventoryItemId", "locationId")
            if f"input.{entries}.{index}.{field}" not in errors
        ]
        for gid in found:
            fill(shop, gid)
        if len(found) < 2 or inventory.find_level(shop, *found):
            continue
        before = each.get("changeFromQuantity") or each.get("compareQuantity") or 0
        if "quantity" in each and index < len(changes):
            before = each["quantity"] - changes[index].get("delta", each["quantity"] - before)
        before += _says(errors, "no longer matches")
        level = fill(shop, inventory.level_id(*found), item=found[0], location=found[1], **{name: before})
        adopt(shop, found[0], "inventoryLevels", level["id"])


_BEFORE: dict[str, Callable[[Account, Object, Object, Errors], None]] = {
    **dict.fromkeys(("orderUpdate", "orderClose", "orderOpen", "tagsAdd", "tagsRemove"), _edited),
    **dict.fromkeys(("orderCapture", "orderMarkAsPaid"), _captured),
    **dict.fromkeys(("fulfillmentCancel", "fulfillmentTrackingInfoUpdate"), _shipment_changed),
    **dict.fromkeys(("inventoryAdjustQuantities", "inventorySetQuantities"), _stock_moved),
    "orderCreate": _created,
    "orderCancel": _cancelled,
    "metafieldsSet": _metafields_set,
    "refundCreate": _refunded,
    "fulfillmentCreate": _fulfilled,
}
