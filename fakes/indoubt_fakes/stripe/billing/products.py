"""Products. One with an id of the caller's own can be made only once."""

from indoubt.service import Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import fields

NULLABLE = "description package_dimensions shippable statement_descriptor tax_code tax_details unit_label url"
DATA = fields.hash_of(
    "name! active description id images metadata statement_descriptor tax_code tax_details unit_label"
)


def unclaimed(stripe: Account, type_: str, id_: str) -> str:
    if stripe.store.get(type_, id_):
        raise errors.refused(f"{type_.capitalize()} already exists.", code="resource_already_exists")
    return id_


def changes(product: Object, args: Object) -> Object:
    lists = {name: args[name] or [] for name in ("images", "marketing_features") if name in args}
    return params.changes(product, args, NULLABLE) | fields.given(args, "active name type") | lists


def new(stripe: Account, args: Object) -> Object:
    id_ = unclaimed(stripe, "product", args.get("id") or stripe.new_id("prod_"))
    product = stripe.new("product", id=id_, updated=int(stripe.now()))
    return product | changes(product, args)


def add(stripe: Account, product: Object) -> Object:
    stripe.record("product.created", stripe.store.create("product", product))
    return stripe.publish("product.created", product)


def inline(stripe: Account, data: Object) -> Object:
    """One that is made for a single sale. It is archived from the start, and in no list."""
    product = stripe.store.create("product", new(stripe, data) | {"active": False})
    stripe.books.unlisted.add(product["id"])
    return product


def name_of(stripe: Account, price: Object) -> str:
    return str((stripe.store.get("product", price["product"]) or {}).get("name") or price["product"])
