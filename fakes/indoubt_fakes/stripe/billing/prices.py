"""What a price is made from, and what a quantity of it costs."""

import math
from decimal import ROUND_HALF_UP, Decimal

from indoubt.service import Check, Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import fields, products

_TIER = fields.hash_of(
    "up_to! flat_amount flat_amount_decimal unit_amount unit_amount_decimal",
    up_to=fields.word_or("inf", params.at_least(1)),
)
_CUSTOM = fields.hash_of("enabled! maximum minimum preset")
UNIT = "tax_behavior unit_amount unit_amount_decimal"
CHECKS: dict[str, Check] = {
    "billing_scheme": params.one_of("per_unit tiered"),
    "currency_options": fields.by_currency(fields.hash_of(UNIT, custom_unit_amount=_CUSTOM, tiers=params.array(_TIER))),
    "custom_unit_amount": _CUSTOM,
    "recurring": fields.hash_of("interval! interval_count meter trial_period_days usage_type ?aggregate_usage=sum"),
    "tiers": params.array(_TIER),
    "tiers_mode": params.one_of("graduated volume"),
    "transform_quantity": fields.hash_of("divide_by! round!", round=params.one_of("down up")),
}
DATA = fields.hash_of(
    f"currency! product {UNIT}", product_data=products.DATA, recurring=fields.hash_of("interval! interval_count")
)
_LONGEST = {"day": 1095, "week": 156, "month": 36, "year": 3}


def rounded(amount: Decimal) -> int:
    return int(amount.to_integral_value(ROUND_HALF_UP))


def spelt(args: Object, name: str) -> Object:
    """An amount in both of its forms. It has no whole form if it has a fraction."""
    fields.at_most_one(args, f"{name} {name}_decimal")
    value = next(iter(fields.given(args, f"{name} {name}_decimal").values()), None)
    if value is None:
        return {name: None, f"{name}_decimal": None}
    return {name: int(value) if value == int(value) else None, f"{name}_decimal": f"{Decimal(value).normalize():f}"}


def new(stripe: Account, args: Object, **own: object) -> Object:
    """A price that has been checked, and is not yet stored."""
    price = stripe.new("price", **own) | params.changes({}, args, "currency lookup_key nickname product tiers_mode")
    price |= fields.given(args, "active billing_scheme tax_behavior transform_quantity")
    if recurring := args.get("recurring"):
        price |= {"recurring": _recurring(stripe, recurring), "type": "recurring"}
    terms = terms_of(price, args)
    options = {code: terms_of(price, each) for code, each in (args.get("currency_options") or {}).items()}
    hidden = {"currency_options": {price["currency"]: terms} | options}
    stripe.books.on_request["price", price["id"]] = hidden | fields.given(terms, "tiers")
    return price | {name: value for name, value in terms.items() if name != "tiers"}


def terms_of(price: Object, args: Object) -> Object:
    """What a price asks in one currency."""
    terms = spelt(args, "unit_amount") | {"tax_behavior": args.get("tax_behavior") or price["tax_behavior"]}
    custom, has_unit = args.get("custom_unit_amount"), terms["unit_amount_decimal"] is not None
    terms["custom_unit_amount"] = custom and {name: custom.get(name) for name in ("maximum", "minimum", "preset")}
    if price["billing_scheme"] == "tiered":
        if has_unit or not (args.get("tiers") and price["tiers_mode"]):
            raise errors.invalid("A tiered price takes `tiers` and `tiers_mode`, and no `unit_amount`.", "tiers")
        return terms | {"tiers": _tiers(args["tiers"])}
    if args.get("tiers"):
        raise errors.invalid("`tiers` can be set only if `billing_scheme` is `tiered`.", "tiers")
    if has_unit == bool(custom):
        message = "Prices require an `unit_amount` or `unit_amount_decimal` parameter to be set."
        raise errors.invalid(message, "unit_amount", "parameter_missing")
    return terms


def _tiers(given: list[Object]) -> list[Object]:
    *bounds, last = (tier["up_to"] for tier in given)
    if last != "inf" or "inf" in bounds or bounds != sorted(set(bounds)):
        raise errors.invalid("The tiers must be sorted by `up_to`, and the last must have `up_to` of `inf`.", "tiers")
    return [
        spelt(tier, "flat_amount") | spelt(tier, "unit_amount") | {"up_to": bound}
        for tier, bound in zip(given, [*bounds, None], strict=True)
    ]


def _recurring(stripe: Account, given: Object) -> Object:
    usual = {"interval": None, "interval_count": 1, "meter": None, "trial_period_days": None, "usage_type": "licensed"}
    recurring: Object = usual | fields.given(given, " ".join(usual))
    if recurring["interval_count"] > _LONGEST[recurring["interval"]]:
        raise errors.invalid("The billing interval can be at most three years.", "recurring[interval_count]")
    if recurring["meter"]:
        stripe.need("billing.meter", recurring["meter"], "recurring[meter]")
    return recurring


def inline(stripe: Account, data: Object, param: str) -> Object:
    """One that is made for a single sale, from `price_data`."""
    fields.at_most_one(data, "product product_data")
    price = new(stripe, data, active=False)
    if data.get("product_data"):
        price["product"] = products.inline(stripe, data["product_data"])["id"]
    elif not data.get("product"):
        raise errors.missing_param(f"{param}[product]")
    stripe.need("product", price["product"], f"{param}[product]")
    stripe.books.unlisted.add(price["id"])
    return stripe.store.create("price", price)


def named(stripe: Account, item: Object, param: str = "") -> Object:
    """The price of an item that has `price`, `plan` or `price_data`."""
    fields.at_most_one(item, "plan price price_data")
    name = next(iter(fields.given(item, "plan price price_data")), "price")
    full = f"{param}[{name}]" if param else name
    if not item.get(name):
        raise errors.missing_param(full)
    if name == "price_data":
        return inline(stripe, item[name], full)
    if (price := stripe.store.get("price", item[name])) is None:
        raise errors.no_such(name, item[name], full, 400)
    if not price["active"]:
        raise errors.refused("The price specified is inactive. This field only accepts active prices.", param=full)
    return price


def is_metered(price: Object) -> bool:
    return bool(price["recurring"]) and price["recurring"]["usage_type"] == "metered"


def terms_in(stripe: Account, price: Object, currency: str) -> Object:
    hidden = stripe.books.on_request.get(("price", price["id"]), {})
    if currency == price["currency"]:
        return price | hidden
    if terms := hidden.get("currency_options", {}).get(currency):
        return dict(terms)
    message = f"The price specified only supports `{price['currency']}`. This doesn't match the expected currency: "
    raise errors.refused(f"{message}`{currency}`.")


def cost(stripe: Account, price: Object, quantity: int, currency: str) -> int:
    terms = terms_in(stripe, price, currency)
    if transform := price["transform_quantity"]:
        quantity = (math.ceil if transform["round"] == "up" else math.floor)(quantity / transform["divide_by"])
    if tiers := terms.get("tiers"):
        return rounded(_tiered(tiers, quantity, is_graduated=price["tiers_mode"] == "graduated"))
    custom = terms.get("custom_unit_amount") or {}
    return rounded(
        Decimal(terms["unit_amount_decimal"] or custom.get("preset") or custom.get("minimum") or 0) * quantity
    )


def _tiered(tiers: list[Object], quantity: int, *, is_graduated: bool) -> Decimal:
    below, counted = Decimal(0), 0
    for tier in tiers:
        unit, flat = (Decimal(tier[f"{name}_amount_decimal"] or 0) for name in ("unit", "flat"))
        if tier["up_to"] is None or quantity <= tier["up_to"]:
            break
        if is_graduated:
            below, counted = below + flat + unit * (tier["up_to"] - counted), tier["up_to"]
    return below + flat + unit * (quantity - counted)


def pricing(stripe: Account, price: Object, currency: str) -> Object:
    """How a line or an invoice item names its price."""
    return {
        "price_details": {"price": price["id"], "product": price["product"]},
        "type": "price_details",
        "unit_amount_decimal": terms_in(stripe, price, currency)["unit_amount_decimal"],
    }
