"""Taking the money for an order."""

from decimal import Decimal

from indoubt.service import Object
from indoubt_fakes.shopify import books, money
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import find
from indoubt_fakes.shopify.webhooks import announce


def order_capture(shop: Account, args: Object) -> Object:
    given = args["input"]
    order = books.need_order(shop, given["id"], "id")
    parent = find(shop, given["parentTransactionId"], "OrderTransaction")
    if not parent or parent.get("order") != order["id"] or parent.get("kind") != "AUTHORIZATION":
        raise UserErrors(user_error(None, "Unable to find parent transaction"))
    amount = money.rounded(given["amount"], shop.currency_of(order))
    held = min(books.left_on(shop, parent), money.of(order.get("totalCapturableSet")))
    if given.get("currency") not in (None, shop.currency_of(order)):
        raise UserErrors(user_error("currency", "Currency must match the presentment currency of the order"))
    if amount <= 0:
        raise UserErrors(user_error(None, "Amount must be greater than zero for capture transactions"))
    if amount > held:
        raise UserErrors(user_error(None, f"Cannot capture more than the authorized {held:.2f} for this payment."))
    paid = books.add_transaction(
        shop, order, "CAPTURE", amount, parentTransaction=parent["id"], gateway=parent["gateway"]
    )
    _receive(shop, order, paid, released=held if given.get("finalCapture") else amount)
    return {"transaction": paid["id"]}


def order_mark_as_paid(shop: Account, args: Object) -> Object:
    order = books.need_order(shop, args["input"]["id"], "id")
    balances = books.balances(shop, order)
    if not balances["canMarkAsPaid"]:
        raise UserErrors(user_error("id", "Order cannot be marked as paid."), order=order["id"])
    paid = books.add_transaction(shop, order, "SALE", money.of(balances["totalOutstandingSet"]))
    _receive(shop, order, paid, released=money.of(order.get("totalCapturableSet")))
    return {"order": order["id"]}


def _receive(shop: Account, order: Object, paid: Object, released: Decimal) -> None:
    amount, currency = money.of(paid["amountSet"]), paid["currencyCode"]
    minor = money.minor(amount, currency)
    shop.effect("payment.captured", id=paid["id"], order=order["id"], amount=minor, currency=currency)
    announce(shop, "order_transactions/create", paid)
    books.restate(
        shop,
        order["id"],
        transactions=[*order.get("transactions", ()), paid["id"]],
        paymentGatewayNames=list(dict.fromkeys([*order.get("paymentGatewayNames", ()), paid["gateway"]])),
        **books.moved(shop, order, totalReceivedSet=amount, totalCapturableSet=-released),
    )
