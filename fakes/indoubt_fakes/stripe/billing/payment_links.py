"""Payment links. Each visit to one opens a Checkout Session."""

from indoubt.service import Call, Object, UsageError, without
from indoubt_fakes.stripe import params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import checkout, checkout_fields, fields, prices
from indoubt_fakes.stripe.billing.fields import endpoint, filled, hash_of
from indoubt_fakes.stripe.billing_shapes import SHAPES
from indoubt_fakes.stripe.paging import CURSORS, listing, page

TYPE = "payment_link"
_OF_A_SESSION = """allow_promotion_codes billing_address_collection consent_collection custom_fields custom_text
    customer_creation invoice_creation line_items managed_payments name_collection optional_items payment_intent_data
    payment_method_collection payment_method_options phone_number_collection shipping_address_collection
    shipping_options submit_type subscription_data tax_id_collection"""
_CHECKS = {name: (checkout_fields.SHOWN | checkout_fields.ACTED_ON)[name] for name in _OF_A_SESSION.split()} | {
    "after_completion": hash_of("type!", hosted_confirmation=filled("custom_message"), redirect=hash_of("url!")),
    "restrictions": hash_of("completed_sessions!", completed_sessions=hash_of("limit!")),
    "transfer_data": filled("amount destination!"),
}
_CONNECT = "application_fee_amount application_fee_percent on_behalf_of transfer_data"
_TAKES = f"{_CONNECT} automatic_tax inactive_message metadata payment_method_types"
_FROM_THE_SESSION = "automatic_tax currency invoice_creation shipping_options"


def _order(terms: Object) -> Object:
    """The parameters of the session that a link with these opens."""
    order = fields.given(terms, f"{_OF_A_SESSION} automatic_tax currency metadata mode payment_method_types")
    data = "subscription_data" if terms["mode"] == "subscription" else "payment_intent_data"
    if connect := fields.given(terms, _CONNECT):
        if data == "subscription_data" and terms.get("transfer_data"):
            connect["transfer_data"] = {"amount_percent": None, "destination": terms["transfer_data"]["destination"]}
        order[data] = order.get(data, {}) | connect
    return order


def _revised(stripe: Account, link: Object, terms: Object) -> Object:
    """A session is worked out and not kept, which checks the terms as Checkout will."""
    session = checkout.planned(stripe, _order(terms))
    sold = stripe.books.on_request.pop((checkout.TYPE, session["id"]))["line_items"]
    url = f"/v1/payment_links/{link['id']}/line_items"
    stripe.books.on_request[TYPE, link["id"]] = {"line_items": sold | {"url": url}}
    stripe.books.orders[link["id"]] = terms
    shown: Object = {name: SHAPES[TYPE].get(name) if value is None else value for name, value in terms.items()}
    shown |= {name: session[name] for name in _FROM_THE_SESSION.split()}
    shown["automatic_tax"] = without(shown["automatic_tax"], "provider", "status")
    if limits := terms.get("restrictions"):
        shown["restrictions"] = {
            "completed_sessions": {"count": _completed(stripe, link), **limits["completed_sessions"]}
        }
    return without(shown, "expand", "line_items", "managed_payments", "mode")


@endpoint(
    "POST /v1/payment_links",
    "payment_links.create",
    TYPE,
    f"line_items! currency {_TAKES}",
    checks=_CHECKS,
    effects=["payment_link.created"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    link = without(stripe.new(TYPE, url=f"https://buy.stripe.com/{stripe.new_id('test_')}"), "created")
    sold = [prices.named(stripe, each, f"line_items[{place}]") for place, each in enumerate(args["line_items"])]
    mode = "subscription" if any(price["recurring"] for price in sold) else "payment"
    link |= _revised(stripe, link, dict(args.items()) | params.changes(link, args, "") | {"mode": mode})
    stripe.record("payment_link.created", stripe.store.create(TYPE, link))
    return stripe.publish("payment_link.created", link)


@endpoint(
    "POST /v1/payment_links/{id}",
    "payment_links.update",
    TYPE,
    f"active {_TAKES} ?line_items",
    checks=without(_CHECKS, "line_items"),
)
def update(stripe: Account, call: Call, args: Object) -> Object:
    link = stripe.need(TYPE, call.params["id"])
    changes = without(dict(args.items()), "expand") | params.changes(link, args, "")
    if changes.keys() - {"active", "inactive_message", "metadata"} and link["id"] in stripe.books.orders:
        changes = _revised(stripe, link, stripe.books.orders[link["id"]] | changes)
    return stripe.change(link, changes, "payment_link.updated")


@endpoint("GET /v1/payment_links", "payment_links.list", f"[{TYPE}]", f"{CURSORS} active")
def list_(stripe: Account, call: Call, args: Object) -> Object:
    return listing(stripe, call, args, TYPE, "active")


@endpoint("GET /v1/payment_links/{id}/line_items", "payment_links.list_line_items", "[item]", CURSORS, subject=TYPE)
def list_line_items(stripe: Account, call: Call, args: Object) -> Object:
    hidden = stripe.books.on_request.get((TYPE, stripe.need(TYPE, call.params["id"])["id"]), {})
    return page(call, args, "item", hidden.get("line_items", {}).get("data", []))


def _completed(stripe: Account, link: Object) -> int:
    sessions = stripe.store.all(checkout.TYPE)
    return sum(each["payment_link"] == link["id"] and each["status"] == "complete" for each in sessions)


def visit(stripe: Account, link: Object) -> Object:
    if not link["active"] or link["id"] not in stripe.books.orders:
        raise UsageError(f"the payment link {link['id']} is not active, or comes from a recording")
    order = _order(stripe.books.orders[link["id"]]) | {"metadata": link["metadata"]}
    return checkout.keep(stripe, checkout.planned(stripe, order) | {"payment_link": link["id"]}, order)


def count_sale(stripe: Account, link: Object) -> None:
    if link["restrictions"]:
        limits = link["restrictions"]["completed_sessions"] | {"count": _completed(stripe, link)}
        changes = {"active": limits["count"] < limits["limit"], "restrictions": {"completed_sessions": limits}}
        stripe.change(link, changes, "payment_link.updated")
