"""The invoice endpoints. What each step does is in `billing`."""

from indoubt.service import Call, Object, UnknownRoute
from indoubt_fakes.stripe import billing, cards, charges, errors, invoice_items, params, payment_methods, versions
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import CURSORS, PAGED, listing, page, within

_FIELDS = """auto_advance collection_method custom_fields default_payment_method default_source description due_date
    effective_at footer number on_behalf_of shipping_details statement_descriptor"""
_TAKES = f"""{_FIELDS} application_fee_amount automatic_tax days_until_due issuer metadata payment_settings rendering
    transfer_data ?account_tax_ids ?automatically_finalizes_at ?default_tax_rates ?discounts ?shipping_cost"""
_CHECKS = {
    "automatic_tax": params.hash_of("enabled!", liability=params.any_hash),
    "shipping_details": params.hash_of("address! name! phone"),
}
_EDITABLE_ONCE_FINAL = {"auto_advance", "default_payment_method", "default_source", "description", "expand", "metadata"}
_NOT_OPEN = "You can only pass in open invoices. This invoice isn't open."
_FINALIZING = ("invoice.finalized", "invoiceitem.billed", "invoice.paid")


@endpoint(
    "POST /v1/invoices",
    "invoices.create",
    "invoice",
    f"customer! currency {_TAKES} ?customer_account ?from_invoice ?subscription",
    checks=_CHECKS | {"pending_invoice_items_behavior": params.one_of("exclude include include_and_require")},
    effects=["invoice.created"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.need("customer", args["customer"], "customer")
    currency = args.get("currency") or customer["currency"] or "usd"
    invoice = stripe.new("invoice", currency=currency, customer=customer["id"], starting_balance=customer["balance"])
    invoice |= dict.fromkeys(("period_end", "period_start", "webhooks_delivered_at"), invoice["created"])
    invoice |= billing.snapshot(customer) | _changes(stripe, invoice, args)
    billing.note_terms(stripe, invoice, args)
    items = [stripe.change(item, {"invoice": invoice["id"]}) for item in _included(stripe, invoice, args)]
    invoice |= invoice_items.totalled(invoice, [invoice_items.line_of(item) for item in items])
    stripe.store.create("invoice", invoice)
    stripe.record("invoice.created", invoice, amount=invoice["total"])
    billing.advance_later(stripe, invoice)
    return stripe.publish("invoice.created", invoice)


@endpoint("POST /v1/invoices/{id}", "invoices.update", "invoice", _TAKES, checks=_CHECKS)
def update(stripe: Account, call: Call, args: Object) -> Object:
    invoice = _named(stripe, call)
    if billing.state(invoice) != "draft" and (frozen := sorted(args.keys() - _EDITABLE_ONCE_FINAL - {"footer"})):
        raise errors.refused("Finalized invoices can't be updated in this way", param=frozen[0])
    changes = _changes(stripe, invoice, args)
    billing.note_terms(stripe, invoice, args)
    invoice = stripe.change(invoice, changes, "invoice.updated")
    if args.get("auto_advance"):
        billing.advance_later(stripe, invoice)
    return invoice


@endpoint("DELETE /v1/invoices/{id}", "invoices.delete", "invoice", effects=["invoice.deleted", "invoiceitem.deleted"])
def delete(stripe: Account, call: Call, args: Object) -> Object:
    invoice = _in_state(stripe, call, ("draft",), "You can only delete draft invoices.")
    for line in invoice["lines"]["data"]:
        if item := stripe.store.get("invoiceitem", invoice_items.item_of(line)):
            invoice_items.discard(stripe, item)
    stripe.record("invoice.deleted", invoice, undoes=stripe.effects_of(invoice["id"]), amount=invoice["total"])
    stripe.publish("invoice.deleted", invoice)
    return stripe.remove(invoice)


@endpoint(
    "POST /v1/invoices/{id}/finalize", "invoices.finalize_invoice", "invoice", "auto_advance", effects=_FINALIZING
)
def finalize(stripe: Account, call: Call, args: Object) -> Object:
    message = "This invoice is already finalized, you can't re-finalize a non-draft invoice."
    invoice = _in_state(stripe, call, ("draft",), message)
    if args.get("auto_advance") is not None:
        invoice = stripe.change(invoice, {"auto_advance": args["auto_advance"]})
        billing.advance_later(stripe, invoice)
    return billing.finalize(stripe, invoice)


@endpoint("POST /v1/invoices/{id}/send", "invoices.send_invoice", "invoice", effects=("invoice.sent", *_FINALIZING))
def send(stripe: Account, call: Call, args: Object) -> Object:
    invoice = _in_state(stripe, call, ("draft", "open", "paid", "uncollectible"), "You cannot send a void invoice.")
    if invoice["collection_method"] != "send_invoice":
        raise errors.refused("You can only manually send an invoice if its collection method is 'send_invoice'.")
    return billing.send(stripe, _finalized(stripe, invoice))


@endpoint(
    "POST /v1/invoices/{id}/pay",
    "invoices.pay",
    "invoice",
    "forgive mandate off_session paid_out_of_band payment_method source",
    declinable=True,
    effects=(*charges.EFFECTS, *_FINALIZING),
)
def pay(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    if billing.state(_named(stripe, call)) == "paid":
        raise errors.refused("Invoice is already paid")
    invoice = _in_state(stripe, call, ("draft", "open", "uncollectible"), "You cannot pay a void invoice.")
    named = args.get("payment_method") or args.get("source")
    method = payment_methods.resolve(stripe, named) if named else billing.default_method(stripe, invoice)
    if method:
        payment_methods.check_usable(stripe, method, invoice["customer"])
    invoice = _finalized(stripe, invoice)
    if billing.state(invoice) == "paid":
        return invoice
    if args.get("paid_out_of_band"):
        return billing.mark_paid(stripe, invoice, None)
    if method is None:
        raise errors.no_card()
    if error := billing.collect(stripe, invoice, method, cards.GENERIC if decline else billing.refusal_of(method)):
        raise errors.declined(error)
    return _named(stripe, call)


@endpoint("POST /v1/invoices/{id}/void", "invoices.void_invoice", "invoice", effects=["invoice.voided"])
def void(stripe: Account, call: Call, args: Object) -> Object:
    return billing.void(stripe, _in_state(stripe, call, ("open", "uncollectible"), _NOT_OPEN))


@endpoint(
    "POST /v1/invoices/{id}/mark_uncollectible",
    "invoices.mark_uncollectible",
    "invoice",
    effects=["invoice.marked_uncollectible"],
)
def mark_uncollectible(stripe: Account, call: Call, args: Object) -> Object:
    return billing.write_off(stripe, _in_state(stripe, call, ("open",), _NOT_OPEN))


@endpoint(
    "GET /v1/invoices",
    "invoices.list",
    "[invoice]",
    f"{PAGED} collection_method customer ?customer_account ?subscription",
    checks={"due_date": params.time_range, "status": params.one_of("draft open paid uncollectible void")},
)
def list_(stripe: Account, call: Call, args: Object) -> Object:
    by, due = "collection_method customer status", args.get("due_date")
    return listing(stripe, call, args, "invoice", by, lambda invoice: within(invoice["due_date"], due))


@endpoint("GET /v1/invoices/{id}/lines", "invoices.list_lines", "[line_item]", CURSORS, subject="invoice")
def list_lines(stripe: Account, call: Call, args: Object) -> Object:
    return page(call, args, "line_item", _named(stripe, call)["lines"]["data"])


@endpoint(
    "GET /v1/invoice_payments",
    "invoice_payments.list",
    "[invoice_payment]",
    f"{PAGED} invoice",
    checks={
        "payment": params.hash_of("type! payment_intent payment_record"),
        "status": params.one_of("canceled open paid"),
    },
)
def list_payments(stripe: Account, call: Call, args: Object) -> Object:
    wanted = (args.get("payment") or {}).items()
    return listing(
        stripe, call, args, "invoice_payment", "invoice status", lambda each: wanted <= each["payment"].items()
    )


def _named(stripe: Account, call: Call) -> Object:
    return stripe.need("invoice", call.params["id"], "invoice", 404)


def _in_state(stripe: Account, call: Call, states: tuple[str, ...], otherwise: str) -> Object:
    invoice = _named(stripe, call)
    if billing.state(invoice) not in states:
        raise errors.refused(otherwise)
    return invoice


def _finalized(stripe: Account, invoice: Object) -> Object:
    return billing.finalize(stripe, invoice) if billing.state(invoice) == "draft" else invoice


def _included(stripe: Account, invoice: Object, args: Object) -> list[Object]:
    default = "exclude" if stripe.version >= versions.PENDING_ITEMS_EXCLUDED else "include_and_require"
    behavior = args.get("pending_invoice_items_behavior") or default
    if behavior == "exclude":
        return []
    items = [
        item for item in invoice_items.pending(stripe, invoice["customer"]) if item["currency"] == invoice["currency"]
    ]
    if not items and behavior == "include_and_require":
        raise errors.refused("Nothing to invoice for customer", code="invoice_no_customer_line_items")
    return items


def _changes(stripe: Account, invoice: Object, args: Object) -> Object:
    if (args.get("automatic_tax") or {}).get("enabled"):
        raise UnknownRoute("The fake does not model Stripe Tax (`automatic_tax[enabled]`).")
    changes = params.changes(invoice, args, _FIELDS)
    for name in ("payment_settings", "rendering"):
        if args.get(name):
            changes[name] = (invoice[name] or {}) | args[name]
    if args.get("days_until_due") is not None:
        changes["due_date"] = invoice["created"] + args["days_until_due"] * 86_400
    if method := args.get("default_payment_method"):
        stripe.need("payment_method", method, "default_payment_method")
    after = invoice | changes
    if after["collection_method"] != "send_invoice" and changes.get("due_date"):
        param = "due_date" if "due_date" in args else "days_until_due"
        raise errors.invalid(f"You may only specify `{param}` if the collection method is 'send_invoice'.", param)
    if after["collection_method"] == "send_invoice" and not after["due_date"]:
        message = "If sending an invoice to the customer, you must specify `due_date` or `days_until_due`."
        raise errors.invalid(message, "days_until_due")
    return changes
