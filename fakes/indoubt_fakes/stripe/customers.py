"""Customers. An e-mail address is not unique, so a repeated create makes a second customer."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params, payment_methods, shapes
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint

_FIELDS = """address balance business_name description email individual_name invoice_prefix name next_invoice_sequence
    phone preferred_locales shipping tax_exempt"""
_TAKES = f"{_FIELDS} cash_balance invoice_settings metadata source tax validate"
_CHECKS = {"shipping": params.hash_of("address! name! phone")}


@endpoint(
    "POST /v1/customers",
    "customers.create",
    "customer",
    f"{_TAKES} payment_method ?tax_id_data ?test_clock ?coupon",
    checks=_CHECKS,
    effects=["customer.created"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.new("customer", invoice_prefix=stripe.new_id("", 8, "0123456789ABCDEF"))
    named = args.get("payment_method")
    method = payment_methods.resolve(stripe, named) if named else None
    if method:
        payment_methods.check_attachable(stripe, method, customer["id"])
    customer = stripe.store.create("customer", customer | _changes(stripe, customer, args, method))
    stripe.record("customer.created", customer)
    stripe.publish("customer.created", customer)
    if method:
        payment_methods.save(stripe, method, customer["id"])
    return customer


@endpoint("GET /v1/customers/{id}", "customers.retrieve", "customer")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return stripe.find("customer", call.params["id"]) or stripe.need("customer", call.params["id"])


@endpoint(
    "POST /v1/customers/{id}",
    "customers.update",
    "customer",
    f"{_TAKES} default_source ?coupon",
    checks=_CHECKS,
    effects=["customer.updated"],
)
def update(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.need("customer", call.params["id"])
    changes = _changes(stripe, customer, args, None)
    stripe.effect("customer.updated", id=customer["id"], customer=customer["id"], **changes)
    return stripe.change(customer, changes, "customer.updated")


@endpoint("DELETE /v1/customers/{id}", "customers.delete", "customer", effects=["customer.deleted"])
def delete(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.need("customer", call.params["id"])
    stripe.books.deleted_customers.add(customer["id"])
    stripe.record("customer.deleted", customer, undoes=stripe.effects_of(customer["id"], "customer.created"))
    stripe.publish("customer.deleted", customer)
    return stripe.remove(customer)


def _changes(stripe: Account, customer: Object, args: Object, attaching: Object | None) -> Object:
    changes = params.changes(customer, args, _FIELDS)
    for name in ("balance", "next_invoice_sequence", "preferred_locales", "tax_exempt"):
        if name in changes and changes[name] is None:
            changes[name] = shapes.SHAPES["customer"][name]
    if settings := args.get("invoice_settings"):
        default = settings.get("default_payment_method")
        if attaching and default == args["payment_method"]:
            settings = settings | {"default_payment_method": attaching["id"]}
        elif default:
            settings = settings | {"default_payment_method": _owned(stripe, customer, default)}
        changes["invoice_settings"] = customer["invoice_settings"] | settings
    if default := args.get("default_source"):
        changes["default_source"] = _owned(stripe, customer, default)
    if token := args.get("source"):
        card = payment_methods.from_token(stripe, token, "source")
        payment_methods.check_attachable(stripe, card, customer["id"])
        changes["default_source"] = payment_methods.save(stripe, card, customer["id"])["id"]
    return changes


def _owned(stripe: Account, customer: Object, id_: str) -> str:
    param = "invoice_settings[default_payment_method]"
    if payment_methods.resolve(stripe, id_, param)["customer"] != customer["id"]:
        message = f"The customer does not have a payment method with the ID {id_}. It must be attached to them first."
        raise errors.refused(message, param="payment_method")
    return id_
