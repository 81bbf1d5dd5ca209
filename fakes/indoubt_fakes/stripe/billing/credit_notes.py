"""Credit notes. One lowers what an open invoice asks, and gives back the rest as a refund or a credit."""

from decimal import Decimal

from indoubt.service import Call, Object
from indoubt_fakes.stripe import customer_balances, errors, params, refunds, shapes
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import collection, fields, prices, rates, totals
from indoubt_fakes.stripe.billing.fields import endpoint
from indoubt_fakes.stripe.paging import CURSORS, page

_TAKES = """invoice! amount credit_amount effective_at memo metadata out_of_band_amount refund refund_amount
    ?shipping_cost"""
_LINE = fields.hash_of(
    """type! amount description invoice_line_item metadata quantity tax_rates unit_amount unit_amount_decimal
    ?tax_amounts""",
    type=params.one_of("custom_line_item invoice_line_item"),
)
_CHECKS = {
    "email_type": params.one_of("credit_note none"),
    "lines": params.array(_LINE),
    "reason": params.one_of("duplicate fraudulent order_change product_unsatisfactory"),
    "refunds": params.array(fields.hash_of("refund! amount_refunded ?payment_record_refund ?type=refund")),
}


@endpoint(
    "GET /v1/credit_notes/preview", "credit_notes.preview", "credit_note", f"{_TAKES} -email_type", checks=_CHECKS
)
def preview(stripe: Account, call: Call, args: Object) -> Object:
    fields.retired(stripe, args, "refund")
    invoice = stripe.need("invoice", args["invoice"], "invoice")
    if collection.state(invoice) in ("draft", "void"):
        raise errors.refused(
            f"You cannot create a credit note for a {collection.state(invoice)} invoice.", param="invoice"
        )
    earlier = [each for each in stripe.store.all("credit_note") if each["invoice"] == invoice["id"]]
    note = stripe.new("credit_note", **shapes.pick(invoice, "currency customer"), invoice=invoice["id"])
    note |= params.changes({}, args, "memo out_of_band_amount reason") | _totalled(note, _lines(stripe, invoice, args))
    left = invoice["total"] - sum(each["total"] for each in earlier if not each["voided_at"])
    if not 0 < note["total"] <= left:
        most = errors.money(max(left, 0), invoice["currency"])
        raise errors.refused(f"The credit note's amount must be more than zero, and at most {most}.", param="amount")
    before = min(note["total"], invoice["amount_remaining"])
    return note | {
        "effective_at": args.get("effective_at") or note["created"],
        "number": f"{invoice['number']}-CN-{len(earlier) + 1:02d}",
        "pdf": f"https://pay.stripe.com/credit_notes/{note['id']}/pdf",
        "post_payment_amount": note["total"] - before,
        "pre_payment_amount": before,
        "type": "pre_payment" if before == note["total"] else "mixed" if before else "post_payment",
    }


def _lines(stripe: Account, invoice: Object, args: Object) -> list[Object]:
    fields.at_most_one(args, "amount lines")
    if not fields.given(args, "amount lines"):
        raise errors.missing_param("amount")
    whole = {"description": "Credit", "type": "custom_line_item", "unit_amount": args.get("amount")}
    lines = []
    for given in args.get("lines") or [whole]:
        own = _custom(stripe, given) if given["type"] == "custom_line_item" else _of_line(stripe, invoice, given)
        line = shapes.SHAPES["credit_note_line_item"] | params.changes({}, given, "type") | own
        lines.append(line | {"id": stripe.new_id("cnli_", 24)})
    return lines


def _custom(stripe: Account, given: Object) -> Object:
    unit, quantity = prices.spelt(given, "unit_amount"), given.get("quantity", 1)
    if unit["unit_amount_decimal"] is None:
        raise errors.missing_param("lines[unit_amount]")
    amount = prices.rounded(Decimal(unit["unit_amount_decimal"]) * quantity)
    line: Object = unit | {
        "amount": amount,
        "description": given.get("description"),
        "quantity": quantity,
        "tax_rates": [],
    }
    line |= rates.tax_rates(stripe, given, "tax_rates")
    return line | {"taxes": totals.taxes(amount, line["tax_rates"])}


def _of_line(stripe: Account, invoice: Object, given: Object) -> Object:
    """A part of one of the invoice's lines, with the same part of its discounts and taxes."""
    fields.at_most_one(given, "amount quantity")
    id_, quantity = given.get("invoice_line_item", ""), given.get("quantity")
    if (line := next((each for each in invoice["lines"]["data"] if each["id"] == id_), None)) is None:
        raise errors.no_such("invoice line item", id_, "lines", 400)
    amount = given.get("amount") or line["amount"] * (quantity or 0) // (line["quantity"] or 1)
    if not 0 < amount <= line["amount"]:
        raise errors.refused(f"The credit for {id_} must be more than zero, and at most that line.", param="lines")

    def part(whole: Object) -> Object:
        sums = fields.given(whole, "amount taxable_amount").items()
        return whole | {name: prices.rounded(Decimal(value) * amount / line["amount"]) for name, value in sums}

    off = [part(each) for each in line["discount_amounts"]]
    return {
        **prices.spelt({"unit_amount": amount // quantity if quantity else None}, "unit_amount"),
        "amount": amount,
        "description": line["description"],
        "discount_amount": totals.added(off),
        "discount_amounts": off,
        "invoice_line_item": id_,
        "quantity": quantity,
        "tax_rates": stripe.books.line_rates.get(id_) or invoice["default_tax_rates"],
        "taxes": [part(each) for each in line.get("taxes") or ()],
    }


def _totalled(note: Object, lines: list[Object]) -> Object:
    taxes, total = totals.merged_taxes(lines), sum(map(totals.payable, lines))
    off = [part for each in lines for part in each["discount_amounts"]]
    untaxed = total - totals.added(taxes)
    return {
        **dict.fromkeys(("amount", "total"), total),
        "discount_amount": totals.added(off),
        "discount_amounts": off,
        "lines": {"object": "list", "data": lines, "has_more": False, "url": f"/v1/credit_notes/{note['id']}/lines"},
        "subtotal": totals.added(lines),
        "subtotal_excluding_tax": untaxed + totals.added(off),
        "total_excluding_tax": untaxed,
        "total_taxes": taxes,
    }


@endpoint(
    "POST /v1/credit_notes",
    "credit_notes.create",
    "credit_note",
    _TAKES,
    checks=_CHECKS,
    effects=["credit_note.created", "refund.created", "invoice.paid", "payment_intent.canceled"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    note, invoice = preview(stripe, call, args), stripe.need("invoice", args["invoice"])
    linked = [_linked(stripe, each) for each in args.get("refunds") or [fields.given(args, "refund")] if each]
    returned = sum(fields.given(args, "credit_amount out_of_band_amount refund_amount").values())
    if returned + sum(each["amount_refunded"] for each in linked) != note["post_payment_amount"]:
        owed = errors.money(note["post_payment_amount"], note["currency"])
        raise errors.refused(f"The sum of credit amount, refund amount and out of band amount must equal {owed}.")
    customer = stripe.need("customer", invoice["customer"], "customer")
    if amount := args.get("refund_amount"):
        if not (intent := stripe.books.intent_of.get(invoice["id"])):
            raise errors.refused("The invoice has no payment that could be refunded.", param="refund_amount")
        refund = refunds.create(stripe, call, {"amount": amount, "payment_intent": intent})
        linked.append(_linked(stripe, {"refund": refund["id"]}))
    if credit := args.get("credit_amount"):
        entry = customer_balances.move(
            stripe, customer, -credit, "credit_note", note["currency"], credit_note=note["id"]
        )
        note["customer_balance_transaction"] = entry["id"]
    note = stripe.store.create("credit_note", note | {"refunds": linked})
    mailed = args.get("email_type") != "none"
    stripe.record("credit_note.created", note, to=invoice["customer_email"] if mailed else None)
    stripe.publish("credit_note.created", note)
    if after := note["post_payment_amount"]:
        changes = {"post_payment_credit_notes_amount": invoice["post_payment_credit_notes_amount"] + after}
        invoice = stripe.change(invoice, changes, "invoice.updated")
    if note["pre_payment_amount"]:
        collection.set_remaining(stripe, invoice, -note["pre_payment_amount"])
    return note


def _linked(stripe: Account, given: Object) -> Object:
    refund = stripe.need("refund", given["refund"], "refund")
    amount = given.get("amount_refunded") or refund["amount"]
    return {"amount_refunded": amount, "payment_record_refund": None, "refund": refund["id"], "type": "refund"}


@endpoint("POST /v1/credit_notes/{id}", "credit_notes.update", "credit_note", "memo metadata")
def update(stripe: Account, call: Call, args: Object) -> Object:
    note = stripe.need("credit_note", call.params["id"])
    return stripe.change(note, params.changes(note, args, "memo"), "credit_note.updated")


@endpoint(
    "POST /v1/credit_notes/{id}/void", "credit_notes.void_credit_note", "credit_note", effects=["credit_note.voided"]
)
def void(stripe: Account, call: Call, args: Object) -> Object:
    note = stripe.need("credit_note", call.params["id"])
    invoice = stripe.need("invoice", note["invoice"], "invoice")
    if note["voided_at"] or collection.state(invoice) != "open":
        raise errors.refused("A credit note can be voided only once, and only while its invoice is open.")
    collection.set_remaining(stripe, invoice, note["total"])
    stripe.record("credit_note.voided", note, undoes=stripe.effects_of(note["id"]))
    return stripe.publish("credit_note.voided", stripe.change(note, {"status": "void", "voided_at": int(stripe.now())}))


@endpoint(
    "GET /v1/credit_notes/{id}/lines",
    "credit_notes.list_lines",
    "[credit_note_line_item]",
    CURSORS,
    subject="credit_note",
)
def list_lines(stripe: Account, call: Call, args: Object) -> Object:
    return page(call, args, "credit_note_line_item", stripe.need("credit_note", call.params["id"])["lines"]["data"])
