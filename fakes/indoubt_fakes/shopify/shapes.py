"""Objects as webhooks show them: snake case, numeric ids and lower-case statuses."""

from indoubt.service import Object
from indoubt_fakes.shopify import money
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.objects import each_of, get
from indoubt_fakes.shopify.params import number_in, snake, type_in

_FULFILLMENT_STATUSES = {"UNFULFILLED": None, "PARTIALLY_FULFILLED": "partial"}
_ORDER_TEXT = """name email phone note test confirmed confirmationNumber poNumber sourceName sourceIdentifier
    taxesIncluded createdAt updatedAt processedAt closedAt cancelledAt"""
_ORDER_AMOUNTS = """totalPrice subtotalPrice totalTax totalDiscounts totalShippingPrice totalOutstanding
    currentTotalPrice currentSubtotalPrice currentTotalTax currentTotalDiscounts"""
_ADDRESS = "name firstName lastName company phone address1 address2 city zip province provinceCode country countryCode"


def rest(shop: Account, stored: Object) -> Object:
    return _BY_TYPE[type_in(stored["id"]) or ""](shop, stored)


def statuses(stored: Object) -> Object:
    if type_in(stored.get("id")) != "Order":
        return {"status": _lower(stored["status"])} if "status" in stored else {}
    progress = stored.get("displayFulfillmentStatus", "UNFULFILLED")
    return {
        "financial_status": _lower(stored.get("displayFinancialStatus")),
        "fulfillment_status": _FULFILLMENT_STATUSES.get(progress, _lower(progress)),
        "cancel_reason": _lower(stored.get("cancelReason")),
    }


def order_view(order: Object) -> Object:
    """An order under both sets of names, so that a mirror can be fed by queries or by webhooks."""
    return {**_plain(order, _ORDER_TEXT), **statuses(order), **order}


def _lower(text: str | None) -> str | None:
    return text and text.lower()


def _number(gid: str | None) -> int | None:
    return number_in(gid) if gid else None


def _plain(stored: Object, names: str) -> Object:
    return {snake(name): stored.get(name) for name in names.split()}


def _resource(stored: Object, names: str) -> Object:
    return {"id": number_in(stored["id"]), "admin_graphql_api_id": stored["id"], **_plain(stored, names)}


def _amount(name: str, bag: Object | None, currency: str) -> Object:
    half = {"amount": money.fixed(money.of(bag), currency), "currency_code": currency}
    return {name: half["amount"], f"{name}_set": {"shop_money": half, "presentment_money": half}}


def _pairs(attributes: list[Object] | None) -> list[Object]:
    return [{"name": each.get("key"), "value": each.get("value")} for each in attributes or ()]


def _order(shop: Account, order: Object) -> Object:
    currency = shop.currency_of(order)
    body = {**_resource(order, _ORDER_TEXT), **statuses(order)}
    for name in _ORDER_AMOUNTS.split():
        body |= _amount(snake(name), order.get(f"{name}Set"), currency)
    for name in ("shippingAddress", "billingAddress"):
        body[snake(name)] = order.get(name) and _plain(order[name], _ADDRESS)
    return body | {
        "order_number": order.get("number"),
        "contact_email": order.get("email"),
        "currency": currency,
        "presentment_currency": currency,
        "tags": ", ".join(order.get("tags", ())),
        "note_attributes": _pairs(order.get("customAttributes")),
        "payment_gateway_names": order.get("paymentGatewayNames", []),
        "discount_codes": [],
        "customer": order.get("customer") and _customer(shop, get(shop, order["customer"])),
        "line_items": [_line(shop, each) for each in each_of(shop, order.get("lineItems"))],
        "shipping_lines": [
            _plain(each, "title code source") | _amount("price", each.get("originalPriceSet"), currency)
            for each in order.get("shippingLines", ())
        ],
        "fulfillments": [_fulfillment(shop, each) for each in each_of(shop, order.get("fulfillments"))],
        "refunds": [_refund(shop, each) for each in each_of(shop, order.get("refunds"))],
    }


def _customer(shop: Account, customer: Object) -> Object:
    return {
        **_resource(customer, "email phone firstName lastName note createdAt updatedAt"),
        "tags": ", ".join(customer.get("tags", ())),
        "default_address": customer.get("defaultAddress") and _plain(customer["defaultAddress"], _ADDRESS),
    }


def _product(shop: Account, product: Object) -> Object:
    variants = [
        {
            **_resource(each, "title sku barcode price compareAtPrice taxable createdAt updatedAt"),
            "product_id": number_in(product["id"]),
            "inventory_item_id": _number(each.get("inventoryItem")),
        }
        for each in each_of(shop, product.get("variants"))
    ]
    return {
        **_resource(product, "title handle vendor productType templateSuffix createdAt updatedAt"),
        **statuses(product),
        "body_html": product.get("descriptionHtml"),
        "tags": ", ".join(product.get("tags", ())),
        "options": [_plain(each, "name position values") for each in product.get("options") or ()],
        "variants": variants,
    }


def _line(shop: Account, line: Object) -> Object:
    names = "name title variantTitle sku vendor quantity currentQuantity fulfillableQuantity requiresShipping taxable"
    return {
        **_resource(line, names),
        **_amount("price", line.get("originalUnitPriceSet"), shop.currency_of(line)),
        "variant_id": _number(line.get("variant")),
        "product_id": _number(line.get("product")),
        "gift_card": bool(line.get("isGiftCard")),
        "properties": _pairs(line.get("customAttributes")),
    }


def _transaction(shop: Account, transaction: Object) -> Object:
    currency = shop.currency_of(transaction)
    return {
        **_resource(transaction, "gateway test createdAt processedAt"),
        **statuses(transaction),
        "kind": _lower(transaction.get("kind")),
        "error_code": _lower(transaction.get("errorCode")),
        "order_id": _number(transaction.get("order")),
        "parent_id": _number(transaction.get("parentTransaction")),
        "amount": money.fixed(money.of(transaction.get("amountSet")), currency),
        "currency": currency,
    }


def _refund(shop: Account, refund: Object) -> Object:
    lines = [
        {
            "id": number_in(each["id"]),
            "line_item_id": _number(each.get("lineItem")),
            "line_item": each.get("lineItem") and _line(shop, get(shop, each["lineItem"])),
            "location_id": _number(each.get("location")),
            "quantity": each.get("quantity"),
            "restock_type": _lower(each.get("restockType")),
            **_amount("subtotal", each.get("subtotalSet"), shop.currency_of(refund)),
            **_amount("total_tax", each.get("totalTaxSet"), shop.currency_of(refund)),
        }
        for each in each_of(shop, refund.get("refundLineItems"))
    ]
    return {
        **_resource(refund, "note createdAt processedAt"),
        "order_id": _number(refund.get("order")),
        "refund_line_items": lines,
        "order_adjustments": [],
        "transactions": [_transaction(shop, each) for each in each_of(shop, refund.get("transactions"))],
    }


def _fulfillment(shop: Account, fulfillment: Object) -> Object:
    tracking = fulfillment.get("trackingInfo") or [{}]
    lines = each_of(shop, fulfillment.get("fulfillmentLineItems"))
    return {
        **_resource(fulfillment, "name createdAt updatedAt"),
        **statuses(fulfillment),
        "order_id": _number(fulfillment.get("order")),
        "location_id": _number(fulfillment.get("location")),
        "service": "manual",
        "shipment_status": None,
        **{f"tracking_{name}": tracking[0].get(name) for name in ("company", "number", "url")},
        **{f"tracking_{name}s": [each[name] for each in tracking if each.get(name)] for name in ("number", "url")},
        "line_items": [
            _line(shop, get(shop, each["lineItem"])) | {"quantity": each.get("quantity")}
            for each in lines
            if each.get("lineItem")
        ],
    }


def _level(shop: Account, level: Object) -> Object:
    return {
        "admin_graphql_api_id": level["id"],
        "inventory_item_id": _number(level.get("item")),
        "location_id": _number(level.get("location")),
        **_plain(level, "available updatedAt"),
    }


_BY_TYPE = {
    "Order": _order,
    "OrderTransaction": _transaction,
    "Customer": _customer,
    "Product": _product,
    "Refund": _refund,
    "Fulfillment": _fulfillment,
    "InventoryLevel": _level,
}
