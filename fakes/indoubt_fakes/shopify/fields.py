"""Fields that are worked out when they are read, by `Type.field`."""

import html
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from indoubt.service import Object
from indoubt_fakes.shopify import (
    books,
    cancellations,
    fulfillments,
    inventory,
    metafields,
    money,
    queries,
    refunds,
    variants,
)
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.objects import each_of, find, get
from indoubt_fakes.shopify.params import full_name, number_in
from indoubt_fakes.shopify.search import matcher

Compute = Callable[[Account, Object, Object], Any]


def _own(compute: Callable[[Object], Any]) -> Compute:
    return lambda shop, source, args: compute(source)


def _through(link: str, field: str) -> Compute:
    return lambda shop, source, args: (find(shop, source.get(link)) or {}).get(field)


def _over_lines(combine: Callable[[Any], Any], field: str) -> Compute:
    return lambda shop, order, args: combine(each.get(field, 0) for each in each_of(shop, order.get("lineItems")))


def _formatted(address: Object) -> list[str]:
    town = " ".join(filter(None, (address.get(name) for name in ("city", "provinceCode", "zip"))))
    return [line for line in (address.get("address1"), address.get("address2"), town, address.get("country")) if line]


def _works(shop: Account, order: Object, args: Object) -> list[Object]:
    return list(filter(matcher(args.get("query")), each_of(shop, order.get("fulfillmentOrders"))))


def _actions(work: Object) -> list[Object]:
    if work.get("status") not in fulfillments.WORKABLE:
        return []
    return work.get("recordedActions") or [{"action": each} for each in ("CREATE_FULFILLMENT", "MOVE", "HOLD", "SPLIT")]


def _destination(shop: Account, work: Object, args: Object) -> Object | None:
    order = find(shop, work.get("order")) or {}
    return {**order["shippingAddress"], "email": order.get("email")} if order.get("shippingAddress") else None


def _stocked_item(shop: Account, item: Object, args: Object) -> str | None:
    return (find(shop, (find(shop, item.get("lineItem")) or {}).get("variant")) or {}).get("inventoryItem")


def _orders(shop: Account, customer: Object) -> list[Object]:
    return each_of(shop, customer.get("orders") or shop._orders_of.get(customer["id"]))


def _order_page(shop: Account, customer: Object, args: Object) -> Object:
    return queries.page_of(shop, "order", list(filter(matcher(args.get("query")), _orders(shop, customer))), args)


def _spent(shop: Account, customer: Object, args: Object) -> Any:
    return money.bag(sum(map(books.net_payment, _orders(shop, customer)), money.ZERO), shop.currency)["shopMoney"]


def _still_refundable(shop: Account, transaction: Object, args: Object) -> Any:
    left = money.bag(books.left_on(shop, transaction), shop.currency_of(transaction))
    return left["shopMoney"] if books.is_payment(transaction) else None


def _job_is_done(shop: Account, job: Object, args: Object) -> bool:
    return cancellations.is_done(find(shop, job.get("result")) or {})


def _items(shop: Account, variants: list[Object]) -> list[Object]:
    return [get(shop, each["inventoryItem"]) for each in variants if each.get("inventoryItem")]


def _available(shop: Account, variants: list[Object]) -> int:
    levels = [level for item in _items(shop, variants) for level in each_of(shop, item.get("inventoryLevels"))]
    return sum(inventory.quantity(level, "available") for level in levels)


def _is_tracked(shop: Account, product: Object, args: Object) -> bool:
    return any(item.get("tracked") for item in _items(shop, each_of(shop, product.get("variants"))))


def _quantities(shop: Account, level: Object, args: Object) -> list[Object]:
    stem = f"gid://shopify/InventoryQuantity/{number_in(level['id'])}?name="
    return [
        {
            "id": stem + name,
            "name": name,
            "quantity": inventory.quantity(level, name),
            "updatedAt": level.get("changedAt", {}).get(name),
        }
        for name in args["names"]
    ]


def _levels_at(shop: Account, location: Object, args: Object) -> list[str]:
    return [each["id"] for each in shop.store.all("inventory_level") if each.get("location") == location["id"]]


def _changes(shop: Account, group: Object, args: Object) -> list[Object]:
    return [each for each in group["changes"] if each["name"] in (args.get("quantityNames") or [each["name"]])]


def _price_range(shop: Account, product: Object, args: Object) -> Object:
    prices = [Decimal(each.get("price", 0)) for each in each_of(shop, product.get("variants"))] or [money.ZERO]
    ends = {"minVariantPrice": min(prices), "maxVariantPrice": max(prices)}
    return {name: money.bag(price, shop.currency)["shopMoney"] for name, price in ends.items()}


def _is_standalone(shop: Account, product: Object, args: Object) -> bool:
    return [variants.choice_of(each) for each in each_of(shop, product.get("variants"))] == [variants.STANDALONE]


def _images(product: Object) -> list[Object]:
    return [each["image"] for each in product.get("media") or () if each.get("mediaContentType") == "IMAGE"]


def _position(shop: Account, variant: Object, args: Object) -> int:
    siblings = (find(shop, variant.get("product")) or {}).get("variants", ())
    return siblings.index(variant["id"]) + 1 if variant["id"] in siblings else 1


def _is_for_sale(shop: Account, variant: Object, args: Object) -> bool:
    is_limited = inventory.tracked_item(shop, variant["id"]) and variant.get("inventoryPolicy") != "CONTINUE"
    return not is_limited or _available(shop, [variant]) > 0


def _consented(field: str, consent: str, name: str) -> Compute:
    return _own(lambda person: {name: person[field], **(person.get(consent) or {})} if person.get(field) else None)


_OWNERS = ("Order", "Customer", "Product", "ProductVariant")
COMPUTED: dict[str, Compute] = {
    **{f"{owner}.metafield": metafields.one for owner in _OWNERS},
    **{f"{owner}.metafields": metafields.many for owner in _OWNERS},
    "Metafield.compareDigest": _own(metafields.digest),
    "Metafield.jsonValue": _own(metafields.json_value),
    "MailingAddress.id": _own(lambda address: "gid://shopify/MailingAddress/1?model_name=Address"),
    "MailingAddress.formatted": _own(_formatted),
    "Order.displayAddress": _own(lambda order: order.get("shippingAddress") or order.get("billingAddress")),
    "Order.shippingLine": _own(lambda order: next(iter(order.get("shippingLines", ())), None)),
    "Order.canNotifyCustomer": _own(lambda order: bool(order.get("email"))),
    "Order.fulfillmentsCount": _own(lambda order: {"count": len(order.get("fulfillments", ()))}),
    "Order.requiresShipping": _over_lines(any, "requiresShipping"),
    "Order.restockable": _over_lines(any, "variant"),
    "Order.subtotalLineItemsQuantity": _over_lines(sum, "quantity"),
    "Order.currentSubtotalLineItemsQuantity": _over_lines(sum, "currentQuantity"),
    "Order.suggestedRefund": refunds.suggested,
    "Order.fulfillmentOrders": _works,
    "LineItem.refundableQuantity": _own(refunds.refundable),
    "LineItem.restockable": _own(lambda line: bool(line.get("variant"))),
    "Customer.displayName": _own(lambda person: full_name(person) or person.get("email") or person.get("phone")),
    "Customer.defaultEmailAddress": _consented("email", "emailMarketingConsent", "emailAddress"),
    "Customer.defaultPhoneNumber": _consented("phone", "smsMarketingConsent", "phoneNumber"),
    "Customer.canDelete": lambda shop, customer, args: not _orders(shop, customer),
    "Customer.orders": _order_page,
    "Customer.numberOfOrders": lambda shop, customer, args: str(len(_orders(shop, customer))),
    "Customer.lastOrder": lambda shop, customer, args: next(reversed(_orders(shop, customer)), None),
    "Customer.amountSpent": _spent,
    "OrderTransaction.formattedGateway": _own(lambda each: (each.get("gateway") or "").replace("_", " ").title()),
    "OrderTransaction.maximumRefundableV2": _still_refundable,
    "Job.done": _job_is_done,
    "Job.query": lambda shop, job, args: {} if _job_is_done(shop, job, args) else None,
    "OrderCancelJobResult.done": _own(cancellations.is_done),
    "Fulfillment.requiresShipping": _own(lambda fulfillment: bool(fulfillment.get("trackingInfo"))),
    "FulfillmentOrder.orderId": _own(lambda work: work.get("order")),
    "FulfillmentOrder.orderName": _through("order", "name"),
    "FulfillmentOrder.fulfillAt": _own(lambda work: work.get("createdAt")),
    "FulfillmentOrder.supportedActions": _own(_actions),
    "FulfillmentOrder.destination": _destination,
    **{
        f"FulfillmentOrderLineItem.{name}": _through("lineItem", name)
        for name in ("sku", "variant", "variantTitle", "requiresShipping")
    },
    "FulfillmentOrderLineItem.productTitle": _through("lineItem", "title"),
    "FulfillmentOrderLineItem.inventoryItemId": _stocked_item,
    "Product.totalInventory": lambda shop, product, args: _available(shop, each_of(shop, product.get("variants"))),
    "Product.description": _own(lambda each: html.unescape(re.sub("<[^>]*>", "", each.get("descriptionHtml") or ""))),
    "Product.options": _own(variants.options_of),
    "Product.hasOnlyDefaultVariant": _is_standalone,
    "Product.variantsCount": _own(lambda product: {"count": len(product.get("variants", ()))}),
    "Product.priceRangeV2": _price_range,
    "Product.featuredMedia": _own(lambda product: next(iter(product.get("media") or ()), None)),
    "Product.featuredImage": _own(lambda product: next(iter(_images(product)), None)),
    "Product.images": _own(lambda product: product.get("images") or _images(product)),
    "ProductVariant.displayName": lambda shop, variant, args: (
        f"{_through('product', 'title')(shop, variant, args)} - {variant.get('title')}"
    ),
    "ProductVariant.position": _position,
    "ProductVariant.availableForSale": _is_for_sale,
    "Product.tracksInventory": _is_tracked,
    "ProductVariant.inventoryQuantity": lambda shop, variant, args: _available(shop, [variant]),
    "ProductVariant.selectedOptions": _own(lambda variant: [{"name": "Title", "value": variant.get("title")}]),
    "InventoryItem.inventoryLevel": lambda shop, item, args: inventory.find_level(shop, item["id"], args["locationId"]),
    "Location.inventoryLevel": lambda shop, at, args: inventory.find_level(shop, args["inventoryItemId"], at["id"]),
    "Location.inventoryLevels": _levels_at,
    "InventoryLevel.isActive": _own(lambda level: True),
    "InventoryLevel.quantities": _quantities,
    "InventoryAdjustmentGroup.changes": _changes,
}
