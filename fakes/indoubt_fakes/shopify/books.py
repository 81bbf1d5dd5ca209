"""An order's running totals and statuses, which every payment, refund and fulfilment moves."""

from decimal import Decimal
from typing import Any

from indoubt.service import Object, iso_time
from indoubt_fakes.shopify import money
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import change, create, each_of, find, get
from indoubt_fakes.shopify.webhooks import announce

PAYMENTS = ("SALE", "CAPTURE")
FAILED = ("FAILURE", "ERROR")


def need_order(shop: Account, gid: str, field: str, code: str | None = None) -> Object:
    if (order := find(shop, gid, "Order")) is None:
        raise UserErrors(user_error(field, "Order does not exist", code))
    return order


def net_payment(order: Object) -> Decimal:
    return money.of(order.get("totalReceivedSet")) - money.of(order.get("totalRefundedSet"))


def moved(shop: Account, order: Object, **deltas: Decimal) -> Object:
    """The order's money bags with these amounts added."""
    currency = shop.currency_of(order)
    return {name: money.bag(money.of(order.get(name)) + delta, currency) for name, delta in deltas.items()}


def balances(shop: Account, order: Object) -> Object:
    """What follows from the totals."""
    currency, net = shop.currency_of(order), net_payment(order)
    received, refunded = money.of(order.get("totalReceivedSet")), money.of(order.get("totalRefundedSet"))
    owed = max(money.of(order.get("currentTotalPriceSet")) - received, money.ZERO)
    capturable = money.of(order.get("totalCapturableSet")) > 0
    status = order.get("displayFinancialStatus")
    if refunded:
        status = "PARTIALLY_REFUNDED" if net > 0 else "REFUNDED"
    elif received:
        status = "PARTIALLY_PAID" if owed else "PAID"
    elif capturable:
        status = "AUTHORIZED"
    return {
        "displayFinancialStatus": status,
        "netPaymentSet": money.bag(net, currency),
        "totalOutstandingSet": money.bag(owed, currency),
        "fullyPaid": not owed,
        "unpaid": not received,
        "refundable": net > 0,
        "capturable": capturable,
        "canMarkAsPaid": owed > 0 and not order.get("cancelledAt"),
    }


def progress(shop: Account, order: Object) -> Object:
    lines = each_of(shop, order.get("lineItems"))
    waiting = any(line.get("unfulfilledQuantity") for line in lines)
    shipped = any(each.get("status") != "CANCELLED" for each in each_of(shop, order.get("fulfillments")))
    status = ("PARTIALLY_FULFILLED" if waiting else "FULFILLED") if shipped else "UNFULFILLED"
    return {"displayFulfillmentStatus": status, "fulfillable": waiting}


def restate(shop: Account, gid: str, /, **changes: Any) -> Object:
    """Writes the changes and all that follows from them, as one version of the order."""
    before = get(shop, gid)
    after = {**before, **changes}
    derived = {**balances(shop, after), **progress(shop, after)}
    order = update(shop, gid, **changes, **{name: new for name, new in derived.items() if after.get(name) != new})
    for field, status, topic in (
        ("displayFinancialStatus", "PAID", "orders/paid"),
        ("displayFulfillmentStatus", "FULFILLED", "orders/fulfilled"),
        ("displayFulfillmentStatus", "PARTIALLY_FULFILLED", "orders/partially_fulfilled"),
    ):
        if order.get(field) == status != before.get(field):
            announce(shop, topic, order)
    return order


def update(shop: Account, gid: str, /, **changes: Any) -> Object:
    order = change(shop, gid, **changes)
    announce(shop, "orders/updated", order)
    return order


def add_transaction(shop: Account, order: Object, kind: str, amount: Decimal, /, **more: Any) -> Object:
    currency = shop.currency_of(order)
    fields = {"status": "SUCCESS", "gateway": "manual", "processedAt": iso_time(shop.now()), "test": False}
    fields |= {name: value for name, value in more.items() if value is not None}
    amounts = {"amountSet": money.bag(amount, currency), "currencyCode": currency}
    return create(shop, "OrderTransaction", order=order["id"], kind=kind, **amounts, **fields)


def left_on(shop: Account, parent: Object) -> Decimal:
    """What a payment can still refund, or an authorization still capture."""
    siblings = each_of(shop, get(shop, parent["order"]).get("transactions")) if "order" in parent else []
    drawn = [
        each for each in siblings if each.get("parentTransaction") == parent["id"] and each.get("status") not in FAILED
    ]
    return money.of(parent.get("amountSet")) - money.total(drawn, "amountSet")


def is_payment(transaction: Object) -> bool:
    return transaction.get("kind") in PAYMENTS and transaction.get("status") not in (*FAILED, "PENDING")
