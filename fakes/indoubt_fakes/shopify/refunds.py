"""Refunds. The line items say what comes back; only the transactions move money."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from indoubt.service import Object, UnknownRoute, iso_time
from indoubt_fakes.shopify import books, fulfillments, inventory, money
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import FieldError, UserErrors, user_error
from indoubt_fakes.shopify.objects import change, create, each_of, find, get, new_gid, notify
from indoubt_fakes.shopify.webhooks import announce

_SETTLES_LATER = ("shopify_payments",)


def refund_create(shop: Account, args: Object) -> Object:
    given = args["input"]
    if given.get("refundDuties") or given.get("refundMethods"):
        raise UnknownRoute("Refunds of duties and refunds to store credit are not modelled.")
    order = books.need_order(shop, given["orderId"], "orderId")
    if problem := next(_problems(shop, order, given), None):
        raise UserErrors(problem, order=order["id"])
    refund, changes = issue(shop, order, given)
    books.restate(shop, order["id"], **changes)
    if given.get("notify"):
        notify(shop, order, "refund", refund["id"])
    return {"refund": refund["id"], "order": order["id"]}


def _problems(shop: Account, order: Object, given: Object) -> Iterator[Object]:
    """Only the first is taken, so each check may rely on those before it."""
    currency, transactions = shop.currency_of(order), given.get("transactions") or []
    yield from _line_problems(shop, order, given.get("refundLineItems") or [])
    if given.get("currency") not in (None, currency):
        yield user_error("currency", "Currency must match the presentment currency of the order")
    if not 0 <= _shipping(shop, order, given) <= _shipping_left(order):
        yield user_error("shipping", "Shipping refund amount must not exceed the refundable shipping amount")
    yield from _transaction_problems(shop, order, transactions, currency)
    if not (transactions or given.get("refundLineItems") or given.get("shipping")):
        yield user_error(None, "Refund line items or duties or transactions or refund methods must be present")


def _transaction_problems(shop: Account, order: Object, transactions: list[Object], currency: str) -> Iterator[Object]:
    by_parent: dict[str, Decimal] = {}
    for each in transactions:
        parent, amount = each.get("parentId", ""), money.rounded(each["amount"], currency)
        if each["kind"] != "REFUND":
            yield user_error(None, f"Kind {each['kind'].lower()} is not a valid transaction")
        if parent not in order.get("transactions", ()) or not books.is_payment(get(shop, parent)):
            yield user_error("transactions", "Transactions require a parent_id associated with the order")
        if amount < 0:
            yield user_error("transactions", "Amount must be greater than or equal to zero")
        by_parent[parent] = by_parent.get(parent, money.ZERO) + amount
    # The recorded shop refuses too much even with `allowOverRefunding`.
    limits = [(sum(by_parent.values(), money.ZERO), books.net_payment(order))]
    for amount, limit in limits + [(amount, books.left_on(shop, get(shop, gid))) for gid, amount in by_parent.items()]:
        if amount > limit:
            yield user_error(None, f"Refund amount ${amount:,.2f} is greater than net payment received ${limit:,.2f}")


def _line_problems(shop: Account, order: Object, lines: list[Object]) -> Iterator[Object]:
    asked: Counter[str] = Counter()
    for index, each in enumerate(lines):
        gid, field = each["lineItemId"], f"refundLineItems.{index}"
        asked[gid] += each["quantity"]
        if gid not in order.get("lineItems", ()):
            yield user_error(f"{field}.lineItemId", "Line item does not exist")
        if each["quantity"] < 0:
            yield user_error(f"{field}.quantity", "Quantity must be greater than or equal to 0")
        if asked[gid] > refundable(get(shop, gid)):
            yield user_error(f"{field}.quantity", "Quantity cannot refund more items than were purchased")
        if each.get("restockType") == "LEGACY_RESTOCK":
            yield user_error(f"{field}.restockType", "Restock type is not accepted on a new refund")
        if each.get("locationId") and not find(shop, each["locationId"], "Location"):
            yield user_error(f"{field}.locationId", "Location does not exist")


def refundable(line: Object) -> int:
    return int(line.get("currentQuantity", line.get("quantity")) or 0)


def _shipping_left(order: Object) -> Decimal:
    return money.of(order.get("totalShippingPriceSet")) - money.of(order.get("totalRefundedShippingSet"))


def _shipping(shop: Account, order: Object, given: Object) -> Decimal:
    asked = given.get("shipping") or {}
    if asked.get("amount") is not None:
        return money.rounded(asked["amount"], shop.currency_of(order))
    return _shipping_left(order) if asked.get("fullRefund") else money.ZERO


def _priced(shop: Account, given: Object, currency: str) -> Object:
    line, quantity = get(shop, given["lineItemId"]), given["quantity"]
    price, restock = money.of(line.get("originalUnitPriceSet")), given.get("restockType") or "NO_RESTOCK"
    tax = money.total(line.get("taxLines", ()), "priceSet") * quantity / (line.get("quantity") or 1)
    return {
        "lineItem": line["id"],
        "quantity": quantity,
        "restockType": restock,
        "restocked": restock != "NO_RESTOCK",
        "location": given.get("locationId"),
        "priceSet": money.bag(price, currency),
        "subtotalSet": money.bag(price * quantity, currency),
        "totalTaxSet": money.bag(tax, currency),
    }


def _worth(order: Object, lines: list[Object], shipping: Decimal) -> Decimal:
    tax = money.ZERO if order.get("taxesIncluded") else money.total(lines, "totalTaxSet")
    return money.total(lines, "subtotalSet") + tax + shipping


def issue(shop: Account, order: Object, given: Object) -> tuple[Object, Object]:
    """Makes a refund that is known to be valid. Returns it, and the changes that the order still has to take."""
    gid, currency, shipping = new_gid(shop, "Refund"), shop.currency_of(order), _shipping(shop, order, given)
    lines = [
        create(shop, "RefundLineItem", **_priced(shop, each, currency)) for each in given.get("refundLineItems") or ()
    ]
    for line in lines:
        _take_back(shop, order, line)
    paid = [_pay_back(shop, order, gid, each) for each in given.get("transactions") or ()]
    amount, note = money.total(paid, "amountSet"), given.get("note")
    fields = {
        "refundLineItems": [each["id"] for each in lines],
        "transactions": [each["id"] for each in paid],
        "totalRefundedSet": money.bag(amount, currency),
        "processedAt": given.get("processedAt") or iso_time(shop.now()),
    }
    refund = create(shop, "Refund", id=gid, order=order["id"], note=note, currencyCode=currency, **fields)
    minor = money.minor(amount, currency)
    shop.effect("refund.created", id=gid, order=order["id"], amount=minor, currency=currency, note=note)
    announce(shop, "refunds/create", refund)
    changes = books.moved(
        shop,
        order,
        totalRefundedSet=amount,
        totalRefundedShippingSet=shipping,
        currentShippingPriceSet=-shipping,
        currentSubtotalPriceSet=-money.total(lines, "subtotalSet"),
        currentTotalTaxSet=-money.total(lines, "totalTaxSet"),
        currentTotalPriceSet=-_worth(order, lines, shipping),
    )
    changes["refunds"] = [*order.get("refunds", ()), gid]
    changes["transactions"] = [*order.get("transactions", ()), *refund["transactions"]]
    return refund, changes


def _take_back(shop: Account, order: Object, refunded: Object) -> None:
    line = get(shop, refunded["lineItem"])
    change(shop, line["id"], currentQuantity=refundable(line) - refunded["quantity"])
    if refunded["restockType"] != "RETURN":
        fulfillments.withdraw(shop, order, line["id"], refunded["quantity"])
    if refunded["restocked"]:
        inventory.adjust_for_line(shop, line, refunded["location"], refunded["quantity"], "restock")


def _pay_back(shop: Account, order: Object, refund_id: str, given: Object) -> Object:
    parent = get(shop, given["parentId"])
    status = "PENDING" if parent.get("gateway") in _SETTLES_LATER else "SUCCESS"
    fields = {"parentTransaction": parent["id"], "gateway": parent.get("gateway"), "test": parent.get("test")}
    paid = books.add_transaction(
        shop, order, "REFUND", Decimal(str(given["amount"])), status=status, refund=refund_id, **fields
    )
    if status == "SUCCESS":
        settled(shop, paid)
    return paid


def settled(shop: Account, transaction: Object) -> None:
    announce(shop, "order_transactions/create", transaction)


def bounced(shop: Account, transaction: Object) -> None:
    """The gateway failed a refund that it had accepted, so the money is the shop's again."""
    back, order = -money.of(transaction["amountSet"]), get(shop, transaction["order"])
    refund = get(shop, transaction["refund"])
    shop.fail(refund["id"], "refund.created")
    change(shop, refund["id"], **books.moved(shop, refund, totalRefundedSet=back))
    settled(shop, change(shop, transaction["id"], errorCode="PROCESSING_ERROR"))
    books.restate(shop, order["id"], **books.moved(shop, order, totalRefundedSet=back))


def everything(shop: Account, order: Object) -> Object:
    """The input that refunds all items and shipping that are left."""
    lines = [line for line in each_of(shop, order.get("lineItems")) if refundable(line)]
    items = [{"lineItemId": line["id"], "quantity": refundable(line)} for line in lines]
    return {"refundLineItems": items, "shipping": {"fullRefund": True}}


def spread(shop: Account, order: Object, amount: Decimal) -> Iterator[tuple[Object, Decimal]]:
    """The payments that an amount goes back to, and the share of each."""
    for payment in filter(books.is_payment, each_of(shop, order.get("transactions"))):
        if (share := min(amount, books.left_on(shop, payment))) > 0:
            amount -= share
            yield payment, share


def suggested(shop: Account, order: Object, args: Object) -> Object:
    currency, net = shop.currency_of(order), books.net_payment(order)
    given = {**args, "shipping": {"amount": args.get("shippingAmount"), "fullRefund": args.get("refundShipping")}}
    if args.get("suggestFullRefund"):
        given = everything(shop, order)
    if problem := next(_line_problems(shop, order, given.get("refundLineItems") or []), None):
        raise FieldError(problem["message"], "BAD_REQUEST")
    lines = [_priced(shop, each, currency) for each in given.get("refundLineItems") or ()]
    shipping = _shipping(shop, order, given)
    amount = min(net, _worth(order, lines, shipping))

    def bags(**amounts: Decimal) -> Object:
        return {"currencyCode": currency, **{name: money.bag(each, currency) for name, each in amounts.items()}}

    subtotal, tax = money.total(lines, "subtotalSet"), money.total(lines, "totalTaxSet")
    return {
        **bags(amountSet=amount, subtotalSet=subtotal, discountedSubtotalSet=subtotal, totalTaxSet=tax),
        **bags(maximumRefundableSet=net),
        "refundLineItems": lines,
        "shipping": bags(amountSet=shipping, maximumRefundableSet=_shipping_left(order)),
        "suggestedTransactions": [
            bags(amountSet=share, maximumRefundableSet=books.left_on(shop, payment))
            | {"gateway": payment.get("gateway"), "parentTransaction": payment["id"]}
            for payment, share in spread(shop, order, amount)
        ],
    }


def drop_items(shop: Account, order: Object, lines: list[Object]) -> None:
    """Takes items off an order with no refund."""
    for each in lines:
        _take_back(shop, order, _priced(shop, each, shop.currency_of(order)))
