"""What someone else does to an object between its approval and its use."""

from indoubt.service import Object
from indoubt_fakes.stripe import refunds
from indoubt_fakes.stripe.account import Account

_REFUNDED_SHARE = 50  # a fiftieth: enough to notice, and it leaves room for any refund that was approved


def refund_a_little(stripe: Account, changed: Object) -> None:
    """The usual change to a payment. It is no effect, so that the test's expectations do not count it."""
    named = changed["id"] if changed["object"] == "charge" else changed.get("latest_charge")
    charge = stripe.store.get("charge", named)
    if charge is None or not (charge["paid"] and charge["captured"]) or charge["refunded"]:
        return
    amount = max(1, (charge["amount"] - charge["amount_refunded"]) // _REFUNDED_SHARE)
    copied = {name: charge[name] for name in ("currency", "customer", "payment_intent", "payment_method")}
    refund = stripe.new("refund", amount=amount, charge=charge["id"], **copied)
    stripe.store.create("refund", refund | {"balance_transaction": refunds.book(stripe, charge, refund)})
    stripe.books.refunds.setdefault(charge["id"], []).append(refund["id"])
    stripe.change(charge, {"amount_refunded": charge["amount_refunded"] + amount}, "charge.updated")
