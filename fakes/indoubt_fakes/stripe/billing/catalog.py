"""The endpoints of products and prices, and of plans, which are an older view of recurring prices."""

from typing import Any

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import fields, prices, products
from indoubt_fakes.stripe.billing.fields import endpoint
from indoubt_fakes.stripe.billing_shapes import plan_of
from indoubt_fakes.stripe.paging import CURSORS, PAGED, listing, page

_PRODUCT = f"{products.NULLABLE} active images metadata name"
_PRODUCT_CHECKS = {
    "marketing_features": params.array(fields.hash_of("name! loss_message")),
    "package_dimensions": fields.hash_of("", **dict.fromkeys(("height", "length", "weight", "width"), params.decimal)),
}
_DEFAULT_PRICE = fields.hash_of(
    f"currency! metadata {prices.UNIT}",
    **{name: prices.CHECKS[name] for name in ("currency_options", "custom_unit_amount", "recurring")},
)
_PRICE = "active lookup_key metadata nickname tax_behavior transfer_lookup_key"
_MAKING = ("price.created", "product.created")


@endpoint(
    "POST /v1/products",
    "products.create",
    "product",
    f"{_PRODUCT} name! id",
    checks=_PRODUCT_CHECKS | {"default_price_data": _DEFAULT_PRICE, "type": params.one_of("good service")},
    effects=_MAKING,
)
def create_product(stripe: Account, call: Call, args: Object) -> Object:
    product, data = products.new(stripe, args), args.get("default_price_data")
    price = data and prices.new(stripe, data | {"product": product["id"]})
    product = products.add(stripe, product)
    return stripe.change(product, {"default_price": _add(stripe, price)["id"]}, "product.updated") if price else product


@endpoint("POST /v1/products/{id}", "products.update", "product", f"{_PRODUCT} default_price", checks=_PRODUCT_CHECKS)
def update_product(stripe: Account, call: Call, args: Object) -> Object:
    product = stripe.need("product", call.params["id"])
    if (id_ := args.get("default_price")) and stripe.need("price", id_, "default_price")["product"] != product["id"]:
        raise errors.refused("The default price must be one of this product's prices.", param="default_price")
    changes = products.changes(product, args) | params.changes(product, args, "default_price")
    return stripe.change(product, changes | {"updated": int(stripe.now())}, "product.updated")


@endpoint("DELETE /v1/products/{id}", "products.delete", "product", effects=["product.deleted"])
def delete_product(stripe: Account, call: Call, args: Object) -> Object:
    product = stripe.need("product", call.params["id"])
    if any(price["product"] == product["id"] for price in stripe.store.all("price")):
        raise errors.refused("This product cannot be deleted because it has one or more user-created prices.")
    stripe.record("product.deleted", product, undoes=stripe.effects_of(product["id"], "product.created"))
    return stripe.remove(stripe.publish("product.deleted", product))


@endpoint("GET /v1/products/{id}/features", "products.list_features", "[product_feature]", CURSORS, subject="product")
def list_features(stripe: Account, call: Call, args: Object) -> Object:
    """No feature can be attached, but dj-stripe asks whenever it syncs a product."""
    stripe.need("product", call.params["id"])
    return page(call, args, "product_feature", [])


@endpoint("GET /v1/products", "products.list", "[product]", f"{PAGED} active ids shippable type url")
def list_products(stripe: Account, call: Call, args: Object) -> Object:
    def keep(product: Object) -> bool:
        return product["id"] in args["ids"] if args.get("ids") else product["id"] not in stripe.books.unlisted

    return listing(stripe, call, args, "product", "active shippable type url", keep)


@endpoint(
    "POST /v1/prices",
    "prices.create",
    "price",
    f"currency! product {_PRICE} {prices.UNIT}",
    checks=prices.CHECKS | {"product_data": products.DATA},
    effects=_MAKING,
)
def create_price(stripe: Account, call: Call, args: Object) -> Object:
    return _create(stripe, args)


def _create(stripe: Account, args: Object, **own: object) -> Object:
    fields.at_most_one(args, "product product_data")
    if data := args.get("product_data"):
        product = products.new(stripe, data)
    elif args.get("product"):
        product = stripe.need("product", args["product"], "product")
    else:
        raise errors.invalid("You must specify either `product` or `product_data` when creating a price.")
    price = prices.new(stripe, args, **own) | {"product": product["id"]}
    _claim_lookup_key(stripe, price, args)
    if data:
        products.add(stripe, product)
    return _add(stripe, price)


def _add(stripe: Account, price: Object) -> Object:
    stripe.record("price.created", stripe.store.create("price", price))
    if plan := plan_of(price):
        stripe.publish("plan.created", plan)
    return stripe.publish("price.created", price)


def _claim_lookup_key(stripe: Account, price: Object, args: Object) -> None:
    key, transfers = args.get("lookup_key"), args.get("transfer_lookup_key")
    for other in stripe.store.all("price") if key else ():
        if other["lookup_key"] == key and other["id"] != price["id"]:
            if not transfers:
                raise errors.refused(f"A price (`{other['id']}`) already uses that lookup key.", param="lookup_key")
            _change(stripe, other, {"lookup_key": None})


def _change(stripe: Account, before: Object, changes: Object) -> Object:
    """Subscriptions hold their prices whole, and so show the change too."""
    price = stripe.change(before, changes, "price.updated")
    if (plan := plan_of(price)) and plan != plan_of(before):
        stripe.publish("plan.updated", plan)
    for subscription in stripe.store.all("subscription"):
        held = subscription["items"]["data"]
        items = [item | {"plan": plan, "price": price} if item["price"]["id"] == price["id"] else item for item in held]
        if items != held:
            only = plan if len(items) == 1 else None
            stripe.change(subscription, {"items": subscription["items"] | {"data": items}, "plan": only})
    return price


@endpoint(
    "POST /v1/prices/{id}",
    "prices.update",
    "price",
    _PRICE,
    checks={"currency_options": prices.CHECKS["currency_options"]},
)
def update_price(stripe: Account, call: Call, args: Object) -> Object:
    price = stripe.need("price", call.params["id"], "price", 404)
    if price["tax_behavior"] != "unspecified" and args.get("tax_behavior") not in (None, price["tax_behavior"]):
        raise errors.refused("A price's tax behavior cannot be changed once it is set.", param="tax_behavior")
    product = stripe.store.get("product", price["product"]) or {}
    if args.get("active") is False and product.get("default_price") == price["id"]:
        raise errors.refused("This price cannot be archived because it is the default price of its product.")
    options = {code: prices.terms_of(price, each) for code, each in (args.get("currency_options") or {}).items()}
    changes = params.changes(price, args, "lookup_key nickname") | fields.given(args, "active tax_behavior")
    _claim_lookup_key(stripe, price, args)
    hidden = stripe.books.on_request.setdefault(("price", price["id"]), {})
    hidden["currency_options"] = hidden.get("currency_options", {}) | options
    return _change(stripe, price, changes)


@endpoint(
    "GET /v1/prices",
    "prices.list",
    "[price]",
    f"{PAGED} active currency lookup_keys product type",
    checks={"recurring": fields.hash_of("interval meter usage_type")},
)
def list_prices(stripe: Account, call: Call, args: Object) -> Object:
    keys, wanted = args.get("lookup_keys"), (args.get("recurring") or {}).items()

    def keep(price: Object) -> bool:
        is_listed = price["id"] not in stripe.books.unlisted
        return is_listed and (not keys or price["lookup_key"] in keys) and wanted <= (price["recurring"] or {}).items()

    return listing(stripe, call, args, "price", "active currency product type", keep)


def _product_or_data(value: Any, name: str) -> Any:
    return products.DATA(value, name) if isinstance(value, dict) else params.text(value, name)


@endpoint(
    "POST /v1/plans",
    "plans.create",
    "plan",
    """currency! interval! active amount_decimal id interval_count metadata meter nickname trial_period_days usage_type
    ?aggregate_usage=sum""",
    checks={
        **{name: prices.CHECKS[name] for name in ("billing_scheme", "tiers", "tiers_mode")},
        "amount": params.at_least(0),
        "product": _product_or_data,
        "transform_usage": prices.CHECKS["transform_quantity"],
    },
    effects=_MAKING,
)
def create_plan(stripe: Account, call: Call, args: Object) -> Object:
    id_ = args.get("id") or stripe.new_id("plan_")
    if stripe.store.get("price", id_):
        raise errors.refused("Plan already exists.", code="resource_already_exists")
    as_price = fields.given(args, "active billing_scheme currency metadata nickname tiers tiers_mode") | {
        "product_data" if isinstance(args.get("product"), dict) else "product": args.get("product"),
        "recurring": args,
        "transform_quantity": args.get("transform_usage"),
        "unit_amount": args.get("amount"),
        "unit_amount_decimal": args.get("amount_decimal"),
    }
    return _as_plan(_create(stripe, as_price, id=id_))


def _as_plan(price: Object) -> Object:
    if (plan := plan_of(price)) is None:
        raise errors.no_such("plan", price["id"], "plan", 404)
    return plan


def _plans_price(stripe: Account, call: Call) -> Object:
    price = stripe.store.get("price", call.params["id"])
    if price is None or not price["recurring"]:
        raise errors.no_such("plan", call.params["id"], "plan", 404)
    return price


@endpoint("GET /v1/plans/{id}", "plans.retrieve", "plan", subject="price")
def retrieve_plan(stripe: Account, call: Call, args: Object) -> Object:
    return _as_plan(_plans_price(stripe, call))


@endpoint(
    "POST /v1/plans/{id}",
    "plans.update",
    "plan",
    "active metadata nickname trial_period_days ?product",
    subject="price",
)
def update_plan(stripe: Account, call: Call, args: Object) -> Object:
    price = _plans_price(stripe, call)
    changes = params.changes(price, args, "nickname") | fields.given(args, "active")
    if "trial_period_days" in args:
        changes["recurring"] = price["recurring"] | {"trial_period_days": args["trial_period_days"]}
    return _as_plan(_change(stripe, price, changes))


@endpoint("DELETE /v1/plans/{id}", "plans.delete", "plan", subject="price")
def delete_plan(stripe: Account, call: Call, args: Object) -> Object:
    """Those who subscribe to it go on as before."""
    price = _plans_price(stripe, call)
    stripe.publish("plan.deleted", _as_plan(price))
    return stripe.remove(stripe.publish("price.deleted", price)) | {"object": "plan"}


@endpoint("GET /v1/plans", "plans.list", "[plan]", f"{PAGED} active product")
def list_plans(stripe: Account, call: Call, args: Object) -> Object:
    def keep(price: Object) -> bool:
        return bool(price["recurring"]) and price["id"] not in stripe.books.unlisted

    found = listing(stripe, call, args, "price", "active product", keep)
    return found | {"data": [_as_plan(price) for price in found["data"]]}
