"""Takes a recording's exchange rates in place of the fake's fixed ones.

A rate comes into use only after the reply that shows it, so that no reply is compared with figures taken from itself.
"""

from indoubt.service import Object
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.currencies import convert

_SUMS = ("amount", "amount_captured", "amount_refunded", "amount_reversed", "application_fee_amount")


def note(stripe: Account, shown: list[Object]) -> None:
    for entry in shown:
        if entry.get("object") == "balance_transaction" and entry["type"] in ("charge", "payment"):
            stripe.books.rates_shown += [(entry["source"], entry["exchange_rate"])] if entry["exchange_rate"] else []


def apply(stripe: Account) -> None:
    while stripe.books.rates_shown:
        id_, rate = stripe.books.rates_shown.pop()
        charge = stripe.store.anywhere("charge", id_) or {}
        entry = stripe.store.anywhere("balance_transaction", charge.get("balance_transaction"))
        if entry and entry["exchange_rate"] and isinstance(rate, float):
            stripe.books.rates[charge["currency"], entry["currency"]] = rate
            if entry["exchange_rate"] != rate:
                _convert_again(stripe, charge, entry, rate)


def _sums_again(charge: Object, old: float, new: float) -> dict[int, int]:
    """What converting the charge, its fee and the part that was transferred gives now, by what it gave before."""
    parts = (charge["amount_captured"], charge["application_fee_amount"], (charge["transfer_data"] or {}).get("amount"))
    signed = [sign * part for part in parts if part for sign in (1, -1)]
    return {convert(part, old): convert(part, new) for part in signed}


def _convert_again(stripe: Account, charge: Object, entry: Object, rate: float) -> None:
    again = _sums_again(charge, entry["exchange_rate"], rate)

    def converted(found: Object) -> Object:
        changes = {name: again[found[name]] for name in _SUMS if found.get(name) in again}
        if "net" in found and "amount" in changes:
            changes["net"] = changes["amount"] - found["fee"]
        return stripe.change(found, changes) if changes and found["currency"] == entry["currency"] else found

    stripe.change(converted(entry), {"exchange_rate": rate})
    transfer = stripe.store.anywhere("transfer", charge.get("transfer")) or {}
    payment = stripe.store.anywhere("charge", transfer.get("destination_payment"))
    for found in filter(None, (transfer, payment)):
        if own := stripe.store.anywhere("balance_transaction", converted(found)["balance_transaction"]):
            converted(own)
    if dispute := stripe.store.anywhere("dispute", charge["dispute"]):
        stripe.change(dispute, {"balance_transactions": [converted(each) for each in dispute["balance_transactions"]]})
