"""Invoice items, and the lines and totals that they give a draft."""

import re
from decimal import Decimal

from indoubt.service import Call, Check, Object
from indoubt_fakes.stripe import errors, params, shapes
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import PAGED, listing

_PRICING = "amount quantity unit_amount unit_amount_decimal"
_FIELDS = "description discountable period"
_TAKES = f"""{_PRICING} {_FIELDS} metadata tax_behavior tax_code ?discounts ?price ?price_data ?pricing
    ?quantity_decimal ?tax_rates"""


def _decimal(value: object, name: str) -> Decimal:
    if not isinstance(value, str) or not re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,12})?", value):
        raise errors.invalid(f"Invalid decimal: {value}", name)
    return Decimal(value)


_CHECKS: dict[str, Check] = {
    "amount": params.integer,
    "unit_amount": params.integer,
    "unit_amount_decimal": _decimal,
}


@endpoint(
    "POST /v1/invoiceitems",
    "invoice_items.create",
    "invoiceitem",
    f"customer! currency invoice {_TAKES} ?customer_account ?subscription",
    checks=_CHECKS,
    effects=["invoiceitem.created"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.need("customer", args["customer"], "customer")
    invoice = _draft(stripe, args["invoice"]) if "invoice" in args else None
    currency = args.get("currency") or (invoice or customer)["currency"] or "usd"
    if invoice and invoice["customer"] != customer["id"]:
        raise errors.refused(f"The invoice {invoice['id']} belongs to another customer.", param="invoice")
    if invoice and invoice["currency"] != currency:
        message = f"You cannot combine currencies on a single invoice. This invoice is in {invoice['currency']}."
        raise errors.refused(message, param="currency")
    item = stripe.new("invoiceitem", currency=currency, customer=customer["id"], invoice=args.get("invoice"))
    item["period"] = {"end": item["date"], "start": item["date"]}
    item = stripe.store.create("invoiceitem", item | _changes(stripe, item, args))
    stripe.record("invoiceitem.created", item)
    stripe.publish("invoiceitem.created", item)
    if not customer["currency"]:
        stripe.change(customer, {"currency": currency}, "customer.updated")
    if invoice:
        stripe.change(invoice, totalled(invoice, [*invoice["lines"]["data"], line_of(item)]), "invoice.updated")
    else:
        stripe.books.pending_items.setdefault(customer["id"], []).append(item["id"])
    return item


@endpoint(
    "POST /v1/invoiceitems/{id}", "invoice_items.update", "invoiceitem", f"{_TAKES} ?invoicing_rules", checks=_CHECKS
)
def update(stripe: Account, call: Call, args: Object) -> Object:
    item = stripe.need("invoiceitem", call.params["id"])
    invoice = _draft(stripe, item["invoice"]) if item["invoice"] and args.keys() - {"expand", "metadata"} else None
    item = stripe.change(item, _changes(stripe, item, args))
    if invoice:
        lines = [line_of(item) if item_of(line) == item["id"] else line for line in invoice["lines"]["data"]]
        stripe.change(invoice, totalled(invoice, lines), "invoice.updated")
    return item


@endpoint("DELETE /v1/invoiceitems/{id}", "invoice_items.delete", "invoiceitem", effects=["invoiceitem.deleted"])
def delete(stripe: Account, call: Call, args: Object) -> Object:
    item = stripe.need("invoiceitem", call.params["id"])
    if item["invoice"]:
        invoice = _draft(stripe, item["invoice"])
        lines = [line for line in invoice["lines"]["data"] if item_of(line) != item["id"]]
        stripe.change(invoice, totalled(invoice, lines), "invoice.updated")
    return discard(stripe, item)


@endpoint(
    "GET /v1/invoiceitems", "invoice_items.list", "[invoiceitem]", f"{PAGED} customer invoice pending ?customer_account"
)
def list_(stripe: Account, call: Call, args: Object) -> Object:
    pending = args.get("pending")
    return listing(
        stripe, call, args, "invoiceitem", "customer invoice", lambda item: pending in (None, not item["invoice"])
    )


def discard(stripe: Account, item: Object) -> Object:
    stripe.record("invoiceitem.deleted", item, undoes=stripe.effects_of(item["id"]))
    stripe.publish("invoiceitem.deleted", item)
    return stripe.remove(item)


def pending(stripe: Account, customer: str) -> list[Object]:
    found = (stripe.store.get("invoiceitem", id_) for id_ in stripe.books.pending_items.get(customer, ()))
    return [item for item in found if item and not item["invoice"]]


def line_of(item: Object) -> Object:
    copied = "amount currency description discountable invoice metadata period pricing quantity quantity_decimal"
    details = {"invoice_item": item["id"], "proration": False, "proration_details": {"credited_items": None}}
    parent = {"invoice_item_details": details | {"subscription": None}, "subscription_item_details": None}
    return {
        **shapes.SHAPES["line_item"],
        **{name: item[name] for name in copied.split()},
        "id": f"il_{item['id'].partition('_')[2]}",
        "parent": parent | {"type": "invoice_item_details"},
        "subtotal": item["amount"],
    }


def item_of(line: Object) -> str | None:
    return ((line.get("parent") or {}).get("invoice_item_details") or line).get("invoice_item")


def totalled(invoice: Object, lines: list[Object]) -> Object:
    total = sum(line["amount"] for line in lines)
    return {
        **dict.fromkeys(("subtotal", "subtotal_excluding_tax", "total", "total_excluding_tax"), total),
        **dict.fromkeys(("amount_due", "amount_remaining"), max(total + invoice["starting_balance"], 0)),
        "lines": shapes.embedded_list(f"/v1/invoices/{invoice['id']}/lines", lines),
    }


def _draft(stripe: Account, id_: str) -> Object:
    invoice = stripe.need("invoice", id_, "invoice")
    if invoice["status_transitions"]["finalized_at"]:
        message = f"The invoice {id_} is no longer editable: only a draft's items can be changed."
        raise errors.refused(message, code="invoice_not_editable", param="invoice")
    return invoice


def _changes(stripe: Account, item: Object, args: Object) -> Object:
    changes = params.changes(item, args, _FIELDS)
    unit = next((args[name] for name in ("unit_amount_decimal", "unit_amount") if args.get(name) is not None), None)
    if "amount" in args and (unit is not None or "quantity" in args):
        other = "quantity" if "quantity" in args else "unit_amount_decimal"
        raise errors.invalid(f"You may only specify one of these parameters: amount, {other}.", "amount")
    if unit is None and "amount" not in args:
        if item["amount"] is None:
            raise errors.missing_param("amount")
        if "quantity" not in args:
            return changes
        unit = Decimal(item["amount"]) / (item["quantity"] or 1)
    quantity = 1 if "amount" in args else (item | args)["quantity"]
    unit = Decimal(args["amount"] if unit is None else unit)
    price = {"price": stripe.new_id("price_", 24), "product": stripe.new_id("prod_")}
    return changes | {
        "amount": round(unit * quantity),
        "pricing": {"price_details": price, "type": "price_details", "unit_amount_decimal": str(unit)},
        "quantity": quantity,
        "quantity_decimal": str(quantity),
    }
