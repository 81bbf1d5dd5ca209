"""`orderCreate`."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from indoubt.service import Object, UnknownRoute, iso_time, without
from indoubt_fakes.shopify import books, customers, fulfillments, inventory, metafields, money, orders
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import create, each_of, find, get, new_gid, notify
from indoubt_fakes.shopify.params import address_from, clean_tags, parse_time, picked
from indoubt_fakes.shopify.webhooks import announce

_COPIED = ("email", "phone", "note", "poNumber", "sourceName", "sourceIdentifier")


def order_create(shop: Account, args: Object) -> Object:
    options = args.get("options") or {}
    claims = options.get("inventoryBehaviour") or "BYPASS"
    if claims == "DECREMENT_OBEYING_POLICY":
        _demand_stock(shop, args["order"].get("lineItems") or [])
    order = place(shop, args["order"])
    currency, gid = order["currencyCode"], order["id"]
    amount = money.minor(money.of(order["totalPriceSet"]), currency)
    fields = picked(order, "email", "items")
    shop.effect("order.created", id=gid, order=gid, amount=amount, currency=currency, **fields)
    for line in each_of(shop, order["lineItems"] if claims != "BYPASS" else ()):
        inventory.adjust_for_line(shop, line, None, -line["quantity"], "order")
    if options.get("sendReceipt"):
        notify(shop, order, "order_confirmation", gid)
    if options.get("sendFulfillmentReceipt") and order.get("fulfillments"):
        notify(shop, order, "shipping_confirmation", order["fulfillments"][0])
    return {"order": gid}


def _demand_stock(shop: Account, lines: list[Object]) -> None:
    wanted: Counter[str] = Counter()
    for line in lines:
        item = inventory.tracked_item(shop, line.get("variantId"))
        if item and get(shop, line["variantId"]).get("inventoryPolicy") != "CONTINUE":
            wanted[item["id"]] += line["quantity"]
    for gid, count in wanted.items():
        level = inventory.find_level(shop, gid, inventory.primary_location(shop)["id"])
        if inventory.quantity(level, "available") < count:
            message = "Line items Unable to reserve inventory"
            raise UserErrors(user_error("order.lineItems", message, "INVENTORY_CLAIM_FAILED"))


def place(shop: Account, given: Object, paid_through: str | None = None) -> Object:
    """`paid_through` names a gateway that takes the whole price, unless the input has transactions of its own."""
    _validate(shop, given)
    number = next(shop._order_numbers)
    order: Object = {"id": new_gid(shop, "Order"), "currencyCode": _currency(shop, given)}
    lines = [_line(shop, order, each) for each in given["lineItems"]]
    order |= {
        **{name: given.get(name) for name in _COPIED},
        **dict.fromkeys(("closedAt", "cancelledAt", "cancelReason")),
        **_prices(order["currencyCode"], given, lines),
        "name": given.get("name") or f"#{number}",
        "number": number,
        "confirmationNumber": shop.new_id(length=9).upper(),
        "processedAt": iso_time(parse_time(given.get("processedAt")) or shop.now()),
        "presentmentCurrencyCode": order["currencyCode"],
        "tags": clean_tags(given.get("tags")),
        "customAttributes": given.get("customAttributes") or [],
        "shippingAddress": address_from(given.get("shippingAddress")),
        "billingAddress": address_from(given.get("billingAddress")),
        "customer": _customer(shop, given, order["id"]),
        "customerAcceptsMarketing": bool(given.get("buyerAcceptsMarketing")),
        "displayFinancialStatus": given.get("financialStatus"),
        "test": bool(given.get("test")),
        "confirmed": True,
        "closed": False,
        "lineItems": [line["id"] for line in lines],
        "items": [fulfillments.describe(line, line["quantity"]) for line in lines],
        "fulfillmentOrders": [fulfillments.open_work(shop, order["id"], lines)],
        "metafields": metafields.put_all(shop, order, given.get("metafields") or []),
    }
    order["email"] = order["email"] or (find(shop, order["customer"]) or {}).get("email")
    if paid_through:
        given = {"transactions": [{"amountSet": order["totalPriceSet"], "gateway": paid_through}], **given}
    order |= _payments(shop, order, given)
    order = create(shop, "Order", **order | books.balances(shop, order) | books.progress(shop, order))
    announce(shop, "orders/create", order)
    if order["displayFinancialStatus"] == "PAID":
        announce(shop, "orders/paid", order)
    if given.get("fulfillmentStatus"):
        fulfillments.ship_all(shop, order)
    return get(shop, order["id"])


def _validate(shop: Account, given: Object) -> None:
    _validate_lines(shop, given.get("lineItems"))
    for each in given.get("transactions") or ():
        if money.of(each["amountSet"]) < 0:
            raise _invalid("transactions", "Transactions is invalid")
        if (each.get("kind") or "SALE") not in (*books.PAYMENTS, "AUTHORIZATION"):
            raise UnknownRoute(f"orderCreate with a transaction of kind {each['kind']} is not modelled.")
    if (gid := _person(given).get("id")) and not find(shop, gid, "Customer"):
        raise _invalid("customer", "Customer does not exist")
    if {given.get("presentmentCurrency"), *_currencies_in(given)} - {None, _currency(shop, given)}:
        raise UnknownRoute("An order with amounts in a second currency is not modelled.")
    metafields.validate_inline(shop, {}, given.get("metafields") or [])


def _currencies_in(given: Object) -> Iterator[str]:
    goods = [*given["lineItems"], *(given.get("shippingLines") or ())]
    taxes = [tax for each in (given, *goods) for tax in each.get("taxLines") or ()]
    bags = [each.get("priceSet") for each in goods + taxes]
    for bag in filter(None, bags + [each["amountSet"] for each in given.get("transactions") or ()]):
        yield from (bag[half]["currencyCode"] for half in ("shopMoney", "presentmentMoney") if bag.get(half))


def _validate_lines(shop: Account, lines: list[Object] | None) -> None:
    if not lines:
        raise _invalid("lineItems", "Line items must have at least one line item")
    for index, line in enumerate(lines):
        if line["quantity"] < 1 or money.of(line.get("priceSet")) < 0:
            raise _invalid(f"lineItems.{index}", "Line items is invalid")
        if line.get("variantId") and not find(shop, line["variantId"], "ProductVariant"):
            raise _invalid(f"lineItems.{index}.variantId", "Product variant does not exist")
        if not (line.get("variantId") or line.get("title")):
            raise _invalid(f"lineItems.{index}.title", "Line items Title can't be blank")


def _invalid(field: str, message: str) -> UserErrors:
    return UserErrors(user_error(f"order.{field}", message, "INVALID"))


def _currency(shop: Account, given: Object) -> str:
    prices = [line["priceSet"] for line in given["lineItems"] if line.get("priceSet")]
    return str(given.get("currency") or (prices[0]["shopMoney"]["currencyCode"] if prices else shop.currency))


def _taxes(given: Object, base: Decimal, currency: str) -> list[Object]:
    def tax(line: Object) -> Object:
        rate = Decimal(str(line["rate"]))
        price = money.bag(money.of(line["priceSet"]) if line.get("priceSet") else base * rate, currency)
        return {"title": line["title"], "rate": float(rate), "ratePercentage": float(rate * 100), "priceSet": price}

    return [tax(line) for line in given.get("taxLines") or ()]


def _line(shop: Account, order: Object, given: Object) -> Object:
    variant, currency, quantity = find(shop, given.get("variantId")) or {}, order["currencyCode"], given["quantity"]
    price = money.of(given["priceSet"]) if given.get("priceSet") else Decimal(variant.get("price", 0))
    unit, whole = money.bag(price, currency), money.rounded(price, currency) * quantity
    title = given.get("title") or (find(shop, variant.get("product")) or {}).get("title")
    fields = {
        **picked(given, "variantTitle", "vendor"),
        **dict.fromkeys(("quantity", "currentQuantity", "unfulfilledQuantity", "fulfillableQuantity"), quantity),
        **dict.fromkeys(("originalUnitPriceSet", "discountedUnitPriceSet"), unit),
        **dict.fromkeys(("originalTotalSet", "discountedTotalSet"), money.bag(whole, currency)),
        "discountedUnitPriceAfterAllDiscountsSet": unit,
        "name": " - ".join(filter(None, (title, given.get("variantTitle")))),
        "sku": given.get("sku") or variant.get("sku"),
        "variant": variant.get("id"),
        "product": variant.get("product") or given.get("productId"),
        "taxLines": _taxes(given, whole, currency),
        "taxable": given.get("taxable") is not False,
        "requiresShipping": bool(given.get("requiresShipping")),
        "isGiftCard": bool(given.get("giftCard")),
        "customAttributes": [{"key": each["name"], "value": each["value"]} for each in given.get("properties") or ()],
    }
    return create(shop, "LineItem", order=order["id"], title=title, currencyCode=currency, **fields)


def _prices(currency: str, given: Object, lines: list[Object]) -> Object:
    deliveries = [
        {
            **picked(each, "title", "code", "source"),
            **dict.fromkeys(
                ("originalPriceSet", "discountedPriceSet"), money.bag(money.of(each["priceSet"]), currency)
            ),
            "taxLines": _taxes(each, money.of(each["priceSet"]), currency),
        }
        for each in given.get("shippingLines") or ()
    ]
    subtotal, shipping = money.total(lines, "originalTotalSet"), money.total(deliveries, "originalPriceSet")
    taxes = _taxes(given, subtotal, currency) + [tax for each in lines + deliveries for tax in each["taxLines"]]
    tax, included = money.total(taxes, "priceSet"), bool(given.get("taxesIncluded"))
    totals = {
        "subtotalPriceSet currentSubtotalPriceSet": subtotal,
        "totalShippingPriceSet currentShippingPriceSet": shipping,
        "totalTaxSet currentTotalTaxSet": tax,
        "totalPriceSet originalTotalPriceSet currentTotalPriceSet": subtotal + shipping + (0 if included else tax),
        "totalDiscountsSet totalRefundedSet": money.ZERO,
    }
    bags = {name: money.bag(amount, currency) for names, amount in totals.items() for name in names.split()}
    return {**bags, "shippingLines": deliveries, "taxLines": taxes, "taxesIncluded": included}


def _payments(shop: Account, order: Object, given: Object) -> Object:
    made = []
    for each in given.get("transactions") or ():
        more = picked(each, "status", "gateway", "test", "authorizationCode", "receiptJson", "processedAt")
        made.append(books.add_transaction(shop, order, each.get("kind") or "SALE", money.of(each["amountSet"]), **more))
    received = money.total(filter(books.is_payment, made), "amountSet")
    held = [each for each in made if each["kind"] == "AUTHORIZATION" and each["status"] == "SUCCESS"]
    if not made and given.get("financialStatus") == "PAID":
        received = money.of(order["totalPriceSet"])
    capturable = max(money.total(held, "amountSet") - received, money.ZERO)
    return {
        **books.moved(shop, order, totalReceivedSet=received, totalCapturableSet=capturable),
        "transactions": [each["id"] for each in made],
        "paymentGatewayNames": list(dict.fromkeys(each["gateway"] for each in made)),
    }


def _person(given: Object) -> Object:
    customer = given.get("customer") or {}
    named = customer.get("toUpsert") or customer.get("toAssociate") or {}
    person = {"id": given.get("customerId"), "email": given.get("email"), **named}
    return {name: value for name, value in person.items() if value}


def _customer(shop: Account, given: Object, order_id: str) -> str | None:
    """Shopify finds or makes the customer by e-mail address."""
    if not (person := _person(given)):
        return None
    gid: str | None = person.get("id") or customers.with_address(shop, person.get("email", ""))
    if gid is None:
        address = address_from(given.get("shippingAddress"))
        gid = create(shop, "Customer", **person | {"tags": clean_tags(person.get("tags"))}, defaultAddress=address)[
            "id"
        ]
    elif upserted := (given.get("customer") or {}).get("toUpsert"):
        tags = {"tags": clean_tags(upserted["tags"])} if "tags" in upserted else {}
        orders.edit(shop, gid, **without(upserted, "id") | tags)
    customers.index(shop, gid)
    shop._orders_of.setdefault(gid, []).append(order_id)
    return gid
