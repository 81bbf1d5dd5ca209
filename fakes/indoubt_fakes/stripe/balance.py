"""Balance transactions: one for each movement of money."""

from indoubt_fakes.stripe.account import Account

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
