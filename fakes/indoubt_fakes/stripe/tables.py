"""Stripe's types of object, and their lifecycles."""

from indoubt.service import Object, ObjectType
from indoubt_fakes.stripe import refunds
from indoubt_fakes.stripe.kinds import MONEY


def _annotated(metadata: Object | None) -> Object:
    return {**(metadata or {}), "edited_by": "someone else"}


# Stripe has no preconditions. Only in metadata, which is merged key by key, can a writer keep someone else's change.
_EDITS = {"metadata": _annotated}

TYPES = (
    ObjectType("customer", identity=("email",), unknown_status=None, edits=_EDITS),
    ObjectType("payment_method", identity=("customer", "type"), unknown_status=None),
    ObjectType("payment_intent", identity=("customer", *MONEY), edits=_EDITS),
    ObjectType("setup_intent", identity=("customer",)),
    ObjectType("charge", identity=("customer", *MONEY), edits=_EDITS),
    ObjectType("refund", identity=("charge", "amount"), steps=refunds.STEPS, failures=refunds.FAILURES),
    ObjectType("balance_transaction", identity=("source", "type"), unknown_status=None),
    ObjectType("dispute", identity=("charge",)),
    ObjectType("token", unknown_status=None),
    ObjectType("invoiceitem", identity=("customer", *MONEY), unknown_status=None),
    ObjectType("invoice", identity=("customer",), edits=_EDITS),
    ObjectType("invoice_payment", identity=("invoice",), unknown_status=None),
)
