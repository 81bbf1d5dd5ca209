"""A customer's balance, which is money: a negative one is a credit against their next invoices."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import PAGED, listing

_TYPE = "customer_balance_transaction"
EFFECT = "customer.balance_adjusted"


def note(stripe: Account, customer: Object, amount: int, type_: str, currency: str, **fields: object) -> Object:
    """The transaction for a change that `customer` already shows."""
    entry = stripe.new(_TYPE, amount=amount, currency=currency, customer=customer["id"], type=type_, **fields)
    return stripe.store.create(_TYPE, entry | {"ending_balance": customer["balance"]})


def move(stripe: Account, customer: Object, amount: int, type_: str, currency: str, **fields: object) -> Object:
    """Adds to the balance, and returns the transaction. It commits no effect: that is for whatever caused it."""
    changes = {"balance": customer["balance"] + amount, "currency": customer["currency"] or currency}
    return note(stripe, stripe.change(customer, changes, "customer.updated"), amount, type_, currency, **fields)


_ALL, _ONE = "/v1/customers/{customer}/balance_transactions", "/v1/customers/{customer}/balance_transactions/{id}"


@endpoint(
    "POST /v1/customers/{id}/balance_transactions",
    "customers.create_balance_transaction",
    _TYPE,
    "amount! currency! ~description metadata",
    checks={"amount": params.integer},
    subject="customer",
    effects=[EFFECT],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.need("customer", call.params["id"])
    if customer["currency"] not in (None, args["currency"]):
        message = f"The customer's balance is in {customer['currency']}, and you cannot combine currencies on it."
        raise errors.refused(message, param="currency")
    fields = params.changes({}, args, "description")
    entry = move(stripe, customer, args["amount"], "adjustment", args["currency"], **fields)
    stripe.record(EFFECT, entry)
    return entry


@endpoint(f"GET {_ALL}", "customers.list_balance_transactions", f"[{_TYPE}]", f"{PAGED} invoice")
def list_(stripe: Account, call: Call, args: Object) -> Object:
    args["customer"] = stripe.need("customer", call.params["customer"])["id"]
    return listing(stripe, call, args, _TYPE, "customer invoice")


@endpoint(f"GET {_ONE}", "customers.retrieve_balance_transaction", _TYPE)
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return stripe.need_of_customer(_TYPE, call)


@endpoint(f"POST {_ONE}", "customers.update_balance_transaction", _TYPE, "~description metadata")
def update(stripe: Account, call: Call, args: Object) -> Object:
    entry = stripe.need_of_customer(_TYPE, call)
    return stripe.change(entry, params.changes(entry, args, "description"))
