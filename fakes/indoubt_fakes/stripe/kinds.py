"""Stripe's effects."""

from indoubt.service import Kind

MONEY = ("amount", "currency")
_PAYMENT = (*MONEY, "customer", "payment_intent", "charge", "description", "metadata")
_REFUND = (*MONEY, "charge", "payment_intent", "customer", "reason", "metadata")
_INVOICE = (*MONEY, "customer", "invoice", "metadata")
_ITEM = (*_INVOICE, "description")

# An act that Stripe lets happen only once to an object is `rewritable`: a second one is a second object, tidied away.
KINDS = (
    Kind("customer.created", "reversible", fields=("email", "name", "metadata"), identity=("email",)),
    Kind("customer.updated", "rewritable"),
    Kind("customer.deleted", "rewritable", fields=("customer", "email")),
    Kind("payment_method.attached", "rewritable", fields=("customer", "payment_method")),
    Kind("payment_method.detached", "rewritable", fields=("customer", "payment_method")),
    Kind("payment_intent.created", "draft", fields=(*MONEY, "customer", "metadata")),
    Kind("payment_intent.canceled", "rewritable", fields=(*MONEY, "customer", "payment_intent")),
    Kind("charge.authorized", "reversible", fields=_PAYMENT, identity=("customer",)),
    Kind("charge.succeeded", "financial", fields=_PAYMENT, identity=("customer",)),
    Kind("refund.created", "financial", fields=_REFUND, identity=("charge",)),
    Kind("invoiceitem.created", "draft", fields=_ITEM),
    Kind("invoiceitem.billed", "reversible", fields=_ITEM, identity=("customer", "description", *MONEY)),
    Kind("invoiceitem.deleted", "rewritable", fields=_ITEM),
    Kind("invoice.created", "draft", fields=_INVOICE),
    Kind("invoice.deleted", "rewritable", fields=_INVOICE),
    Kind("invoice.finalized", "financial", fields=_INVOICE, identity=("customer",)),
    Kind("invoice.sent", "external", fields=_INVOICE, identity=("invoice",)),
    Kind("invoice.paid", "rewritable", fields=_INVOICE),
    Kind("invoice.voided", "rewritable", fields=_INVOICE),
    Kind("invoice.marked_uncollectible", "rewritable", fields=_INVOICE),
)
