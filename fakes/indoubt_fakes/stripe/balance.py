"""Balance transactions: one for each movement of money."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import PAGED, listing

_DAY_S = 86_400


def book(stripe: Account, source: str, type_: str, amount: int, currency: str, description: str | None) -> str:
    fee = (amount * 29 + 500) // 1000 + 30 if type_ == "charge" else 0  # 2.9% and 30 cents
    detail = {"amount": fee, "application": None, "currency": currency, "description": "Stripe processing fees"}
    entry = stripe.new(
        "balance_transaction",
        amount=amount,
        currency=currency,
        description=description,
        fee=fee,
        fee_details=[detail | {"type": "stripe_fee"}] if fee else [],
        net=amount - fee,
        reporting_category=type_,
        source=source,
        type=type_,
    )
    entry["available_on"] = (entry["created"] // _DAY_S + 2) * _DAY_S
    return str(stripe.store.create("balance_transaction", entry)["id"])


@endpoint("GET /v1/balance_transactions/{id}", "balance_transactions.retrieve", "balance_transaction")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return stripe.need("balance_transaction", call.params["id"])


@endpoint(
    "GET /v1/balance_transactions",
    "balance_transactions.list",
    "[balance_transaction]",
    f"{PAGED} currency source type ?payout",
)
def list_(stripe: Account, call: Call, args: Object) -> Object:
    return listing(stripe, call, args, "balance_transaction", "currency source type")
