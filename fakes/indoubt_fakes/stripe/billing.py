"""An invoice's life after the draft: finalized, sent, then paid, voided or written off."""

from indoubt.service import Object
from indoubt_fakes.stripe import cards, charges, intents, payment_intents, proceeds
from indoubt_fakes.stripe.account import Account

ADVANCES_AFTER_S = 3600
# The latest transition first.
_STATES = {"voided_at": "void", "paid_at": "paid", "marked_uncollectible_at": "uncollectible", "finalized_at": "open"}


def state(invoice: Object) -> str:
    """Read from the transitions, so that an invoice whose `status` has drifted still behaves as it did."""
    return next((name for field, name in _STATES.items() if invoice["status_transitions"][field]), "draft")


def snapshot(customer: Object) -> Object:
    return {
        f"customer_{name}": customer[name] for name in ("address", "email", "name", "phone", "shipping", "tax_exempt")
    }


def note_terms(stripe: Account, invoice: Object, args: Object) -> None:
    """An invoice does not show its fee and transfer. They apply to its payment."""
    given = {name: args[name] for name in ("application_fee_amount", "transfer_data") if name in args}
    if terms := stripe.books.invoice_terms.get(invoice["id"], {}) | given:
        proceeds.check(stripe, terms, charges.MAXIMUM)
        stripe.books.invoice_terms[invoice["id"]] = terms


def finalize(stripe: Account, invoice: Object) -> Object:
    customer, id_ = stripe.need("customer", invoice["customer"], "customer"), invoice["id"]
    owed, sequence = invoice["total"] + customer["balance"], customer["next_invoice_sequence"]
    # A credit, or a sum too small to charge, stays on the customer's balance.
    due = owed if owed >= charges.minimum(invoice["currency"]) else 0
    stripe.change(customer, {"balance": owed - due, "next_invoice_sequence": sequence + 1}, "customer.updated")
    if due:
        _open_payment(stripe, invoice, due)
    changes = snapshot(customer) | {
        "amount_due": due,
        "amount_remaining": due,
        "automatically_finalizes_at": None,
        "effective_at": invoice["effective_at"] or int(stripe.now()),
        "ending_balance": owed - due,
        "hosted_invoice_url": f"https://invoice.stripe.com/i/{id_}",
        "invoice_pdf": f"https://pay.stripe.com/invoice/{id_}/pdf",
        "number": invoice["number"] or f"{customer['invoice_prefix']}-{sequence:04d}",
        "rendering": (invoice["rendering"] or {}) | {"pdf": {"page_size": "letter"}},
        "starting_balance": customer["balance"],
    }
    invoice = _move(stripe, invoice, "finalized_at", changes)
    stripe.record("invoice.finalized", invoice, amount=invoice["total"])
    # Drafts and their items are harmless until now. This is where an item that was added twice is billed twice.
    for line in invoice["lines"]["data"]:
        stripe.record("invoiceitem.billed", line | {"id": id_, "invoice": id_, "customer": customer["id"]})
    stripe.publish("invoice.finalized", invoice)
    return invoice if due else mark_paid(stripe, invoice, 0)


def send(stripe: Account, invoice: Object) -> Object:
    stripe.record("invoice.sent", invoice, amount=invoice["total"])
    return stripe.publish("invoice.sent", invoice)


def default_method(stripe: Account, invoice: Object) -> Object | None:
    customer = stripe.store.get("customer", invoice["customer"])
    saved = customer and (customer["invoice_settings"]["default_payment_method"] or customer["default_source"])
    return stripe.store.get("payment_method", invoice["default_payment_method"] or saved)


def collect(stripe: Account, invoice: Object, method: Object, refusal: cards.Decline | None) -> Object | None:
    """Charges an open invoice, and returns the card's error if there is one."""
    invoice = stripe.change(invoice, {"attempt_count": invoice["attempt_count"] + 1, "attempted": True})
    intent = _intent(stripe, invoice) or _open_payment(stripe, invoice, invoice["amount_remaining"])
    intent = payment_intents.conclude(stripe, intent, method, refusal)
    if refusal:
        stripe.publish("invoice.payment_failed", invoice)
    return intent["last_payment_error"] if refusal else None


def refusal_of(method: Object) -> cards.Decline | None:
    unauthenticated = intents.needs_authentication(method, off_session=True)
    return cards.UNAUTHENTICATED if unauthenticated else cards.DECLINES.get(method["card"]["last4"])


def mark_paid(stripe: Account, invoice: Object, amount: int | None) -> Object:
    """`amount` is None for money that did not pass through Stripe."""
    _close_payment(stripe, invoice, amount)
    changes = {"amount_paid": amount or 0, "amount_remaining": 0, "attempted": True, "auto_advance": False}
    invoice = _move(stripe, invoice, "paid_at", changes)
    stripe.record("invoice.paid", invoice, amount=invoice["total"])
    stripe.publish("invoice.paid", invoice)
    return invoice if amount is None else stripe.publish("invoice.payment_succeeded", invoice)


def void(stripe: Account, invoice: Object) -> Object:
    _close_payment(stripe, invoice, None)
    used = invoice["starting_balance"] - (invoice["ending_balance"] or 0)
    if used and (customer := stripe.store.get("customer", invoice["customer"])):
        stripe.change(customer, {"balance": customer["balance"] + used}, "customer.updated")
    undone = [each for each in stripe.effects_of(invoice["id"]) if each.kind != "stripe.invoice.sent"]
    invoice = _move(stripe, invoice, "voided_at", {"auto_advance": False})
    stripe.record("invoice.voided", invoice, undoes=undone, amount=invoice["total"])
    return stripe.publish("invoice.voided", invoice)


def write_off(stripe: Account, invoice: Object) -> Object:
    invoice = _move(stripe, invoice, "marked_uncollectible_at", {"auto_advance": False})
    stripe.record("invoice.marked_uncollectible", invoice, amount=invoice["total"])
    return stripe.publish("invoice.marked_uncollectible", invoice)


def advance_later(stripe: Account, invoice: Object) -> None:
    if invoice["auto_advance"]:
        stripe.later(ADVANCES_AFTER_S, lambda: _advance(stripe, invoice["id"]))


def _advance(stripe: Account, id_: str) -> None:
    """What `auto_advance` does, an hour on: it finalizes, then sends or charges once."""
    invoice = stripe.store.get("invoice", id_)
    if not (invoice and invoice["auto_advance"] and stripe.store.get("customer", invoice["customer"])):
        return
    if state(invoice) == "draft":
        invoice = finalize(stripe, invoice)
    if state(invoice) != "open" or invoice["attempted"]:
        return
    if invoice["collection_method"] == "send_invoice":
        if not stripe.effects_of(id_, "invoice.sent"):
            send(stripe, invoice)
    elif method := default_method(stripe, invoice):
        collect(stripe, invoice, method, refusal_of(method))
    else:
        stripe.publish("invoice.payment_failed", stripe.change(invoice, {"attempt_count": 1, "attempted": True}))


def _move(stripe: Account, invoice: Object, transition: str, changes: Object) -> Object:
    transitions = invoice["status_transitions"] | {transition: int(stripe.now())}
    moved = changes | {"status": _STATES[transition], "status_transitions": transitions}
    return stripe.change(invoice, moved, "invoice.updated")


def _intent(stripe: Account, invoice: Object) -> Object | None:
    return stripe.store.get("payment_intent", stripe.books.intent_of.get(invoice["id"]))


def _open_payment(stripe: Account, invoice: Object, due: int) -> Object:
    id_, currency = invoice["id"], invoice["currency"]
    intent = stripe.new("payment_intent", amount=due, currency=currency, customer=invoice["customer"])
    intent |= {"client_secret": stripe.new_id(f"{intent['id']}_secret_", 25), "description": "Payment for Invoice"}
    intent |= stripe.books.invoice_terms.get(id_, {}) | {"on_behalf_of": invoice["on_behalf_of"]}
    link = {"payment_intent": intent["id"], "type": "payment_intent"}
    payment = stripe.new("invoice_payment", amount_requested=due, currency=currency, invoice=id_, payment=link)
    stripe.books.link(id_, intent["id"], stripe.store.create("invoice_payment", payment)["id"])
    return stripe.publish("payment_intent.created", stripe.store.create("payment_intent", intent))


def _close_payment(stripe: Account, invoice: Object, paid: int | None) -> None:
    if payment := stripe.store.get("invoice_payment", stripe.books.payment_of.get(invoice["id"])):
        status = "paid" if paid else "canceled"
        transitions = payment["status_transitions"] | {f"{status}_at": int(stripe.now())}
        stripe.change(payment, {"amount_paid": paid, "status": status, "status_transitions": transitions})
    if not paid and (intent := _intent(stripe, invoice)):
        payment_intents.abandon(stripe, intent, "void_invoice")
