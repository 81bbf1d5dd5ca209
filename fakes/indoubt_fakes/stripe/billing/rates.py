"""Tax rates and shipping rates."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import fields
from indoubt_fakes.stripe.billing.fields import endpoint
from indoubt_fakes.stripe.paging import PAGED, listing

_TAX = "country description jurisdiction state tax_type"
_DELAY = fields.hash_of("unit! value!", value=params.at_least(1))
_SHIPPING = "display_name! fixed_amount! metadata tax_behavior tax_code"
_SHIPPING_CHECKS = {
    "delivery_estimate": fields.filled("", maximum=_DELAY, minimum=_DELAY),
    "fixed_amount": fields.hash_of("amount! currency! ?currency_options", amount=params.at_least(0)),
    "type": params.one_of("fixed_amount"),
}
SHIPPING_OPTION = fields.hash_of("shipping_rate", shipping_rate_data=fields.hash_of(_SHIPPING, **_SHIPPING_CHECKS))


def tax_rates(stripe: Account, args: Object, name: str) -> Object:
    """The change to a list of tax rates, if the request names it. Objects hold their rates whole."""
    if name not in args:
        return {}
    rates = [stripe.need("tax_rate", id_, name) for id_ in args[name] or ()]
    if not all(rate["active"] for rate in rates):
        raise errors.refused("An archived tax rate cannot be applied.", param=name)
    return {name: rates}


def automatic_tax(current: Object, args: Object) -> Object:
    """The account is registered to collect tax nowhere, so Stripe Tax adds none."""
    if not (given := args.get("automatic_tax")):
        return {}
    on = given["enabled"]
    shown = {"enabled": on, "liability": given.get("liability") or ({"type": "self"} if on else None)}
    if "status" in current["automatic_tax"]:
        shown |= {"provider": "stripe" if on else None, "status": "complete" if on else None}
    return {"automatic_tax": current["automatic_tax"] | shown}


@endpoint(
    "POST /v1/tax_rates", "tax_rates.create", "tax_rate", f"display_name! inclusive! percentage! active metadata {_TAX}"
)
def create_tax_rate(stripe: Account, call: Call, args: Object) -> Object:
    own = params.changes({}, args, _TAX) | fields.given(args, "active display_name inclusive percentage")
    rate = stripe.new("tax_rate", effective_percentage=args["percentage"], **own)
    return stripe.publish("tax_rate.created", stripe.store.create("tax_rate", rate))


@endpoint("POST /v1/tax_rates/{id}", "tax_rates.update", "tax_rate", f"active display_name metadata {_TAX}")
def update_tax_rate(stripe: Account, call: Call, args: Object) -> Object:
    rate = stripe.need("tax_rate", call.params["id"])
    changes = params.changes(rate, args, _TAX) | fields.given(args, "active display_name")
    return stripe.change(rate, changes, "tax_rate.updated")


def _add_shipping_rate(stripe: Account, args: Object, **own: object) -> Object:
    given = params.changes({}, args, "delivery_estimate display_name fixed_amount tax_code")
    rate = stripe.new("shipping_rate", **given, **fields.given(args, "tax_behavior type"), **own)
    return stripe.store.create("shipping_rate", rate)


def shipping_option(stripe: Account, given: Object, currency: str) -> Object:
    fields.at_most_one(given, "shipping_rate shipping_rate_data")
    if data := given.get("shipping_rate_data"):
        rate = _add_shipping_rate(stripe, data, active=False)
        stripe.books.unlisted.add(rate["id"])
    else:
        rate = stripe.need("shipping_rate", given.get("shipping_rate") or "", "shipping_rate")
    if rate["fixed_amount"]["currency"] != currency:
        raise errors.refused(f"The shipping rate must be in {currency}, as the items are.", param="shipping_rate")
    return {"shipping_amount": rate["fixed_amount"]["amount"], "shipping_rate": rate["id"]}


def shipping_cost(option: Object) -> Object:
    amounts = dict.fromkeys(("amount_subtotal", "amount_total"), option["shipping_amount"])
    return amounts | {"amount_tax": 0, "shipping_rate": option["shipping_rate"]}


@endpoint("POST /v1/shipping_rates", "shipping_rates.create", "shipping_rate", _SHIPPING, checks=_SHIPPING_CHECKS)
def create_shipping_rate(stripe: Account, call: Call, args: Object) -> Object:
    return _add_shipping_rate(stripe, args)


@endpoint(
    "POST /v1/shipping_rates/{id}",
    "shipping_rates.update",
    "shipping_rate",
    "active metadata tax_behavior ?fixed_amount",
)
def update_shipping_rate(stripe: Account, call: Call, args: Object) -> Object:
    rate = stripe.need("shipping_rate", call.params["id"])
    return stripe.change(rate, params.changes(rate, args, "") | fields.given(args, "active tax_behavior"))


@endpoint("GET /v1/shipping_rates", "shipping_rates.list", "[shipping_rate]", f"{PAGED} active currency")
def list_shipping_rates(stripe: Account, call: Call, args: Object) -> Object:
    def keep(rate: Object) -> bool:
        is_listed = rate["id"] not in stripe.books.unlisted
        return is_listed and args.get("currency") in (None, rate["fixed_amount"]["currency"])

    return listing(stripe, call, args, "shipping_rate", "active", keep)
