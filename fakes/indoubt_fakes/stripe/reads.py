"""The reads that only show what is stored."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import PAGED, listing

_NOT_CALLED_ID = ("dispute", "invoice", "token")  # Stripe's 404 names the path's parameter after these types


@endpoint("GET /v1/charges/{id}", "charges.retrieve", "charge")
@endpoint("GET /v1/disputes/{id}", "disputes.retrieve", "dispute")
@endpoint("GET /v1/invoiceitems/{id}", "invoice_items.retrieve", "invoiceitem")
@endpoint("GET /v1/invoices/{id}", "invoices.retrieve", "invoice")
@endpoint("GET /v1/invoice_payments/{id}", "invoice_payments.retrieve", "invoice_payment")
@endpoint("GET /v1/tokens/{id}", "tokens.retrieve", "token")
@endpoint("GET /v1/refunds/{id}", "refunds.retrieve", "refund")
@endpoint("GET /v1/charges/{charge}/refunds/{id}", "refunds.retrieve", "refund")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    assert call.target is not None
    type_, id_ = call.target
    return stripe.need(type_, id_, type_ if type_ in _NOT_CALLED_ID else "id", 404)


@endpoint("GET /v1/charges", "charges.list", "[charge]", f"{PAGED} customer payment_intent transfer_group")
@endpoint("GET /v1/disputes", "disputes.list", "[dispute]", f"{PAGED} charge payment_intent")
@endpoint("GET /v1/customers", "customers.list", "[customer]", f"{PAGED} ?test_clock", checks={"email": params.text})
@endpoint("GET /v1/payment_intents", "payment_intents.list", "[payment_intent]", f"{PAGED} customer ?customer_account")
def list_(stripe: Account, call: Call, args: Object) -> Object:
    """Each parameter that is not about paging is a field to filter by."""
    filters = args.keys() - {*PAGED.split(), "expand"}
    return listing(stripe, call, args, call.operation.name.removesuffix("s.list"), " ".join(filters))
