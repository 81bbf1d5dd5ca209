"""What the helpers do. A mistake here is the test's, so it is a UsageError and not one of Shopify's errors."""

from decimal import Decimal

from indoubt.service import Object, UnknownRoute, UsageError
from indoubt_fakes.shopify import books, money, order_creation, orders
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import FieldError, UserErrors
from indoubt_fakes.shopify.objects import find
from indoubt_fakes.shopify.params import is_decimal, type_in


def need(shop: Account, gid: str, type_: str | None = None) -> Object:
    if type_in(gid) is None or type_ not in (None, type_in(gid)):
        raise UsageError(f"shopify needs an id such as 'gid://shopify/{type_ or 'Order'}/1', not {gid!r}")
    if (found := find(shop, gid)) is None:
        raise UsageError(f"shopify has no {gid!r}")
    return found


def amount(text: object) -> Decimal:
    if not is_decimal(text):
        raise UsageError(f"a Shopify price is a decimal such as '12.50', not {text!r}")
    return Decimal(str(text))


def order(shop: Account, items: list[Object], shipping: str | None, gateway: str | None, fields: Object) -> Object:
    """With a `gateway` the order is paid in full."""
    currency = fields.get("currency", shop.currency)
    given = {"email": "customer@example.com", "financialStatus": "PENDING", "currency": currency, "lineItems": []}
    for item in items:
        line = {"quantity": 1, "requiresShipping": True, **({} if "variantId" in item else {"title": "Item"}), **item}
        if "price" in line:
            line["priceSet"] = money.bag(amount(line.pop("price")), currency)
        given["lineItems"].append(line)
    if shipping is not None:
        given["shippingLines"] = [{"title": "Standard", "priceSet": money.bag(amount(shipping), currency)}]
    given |= fields
    _check(given, "OrderCreateOrderInput")
    try:
        return order_creation.place(shop, given, gateway)
    except (UserErrors, FieldError) as refused:
        raise UsageError(f"shopify cannot create this order: {refused}") from None


def edit_order(shop: Account, gid: str, fields: Object) -> Object:
    _check({"id": need(shop, gid, "Order")["id"], **fields}, "OrderInput")
    try:
        return books.update(shop, gid, **orders.changes_from(shop, need(shop, gid), fields))
    except UserErrors as refused:
        raise UsageError(f"shopify cannot make this edit: {refused}") from None


def _check(given: Object, type_: str) -> None:
    from indoubt_fakes.shopify.graph.schema import schema
    from indoubt_fakes.shopify.graph.values import problems

    try:
        problem = next(problems(given, schema().type_map[type_], "unstable"), None)
    except UnknownRoute as unknown:
        raise UsageError(str(unknown)) from None
    if problem:
        raise UsageError(f"shopify: {'.'.join(map(str, problem.path))}: {problem.explanation}")
