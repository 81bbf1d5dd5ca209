"""Lines, and what they come to after discounts and tax."""

from collections import Counter
from decimal import Decimal

from indoubt.service import Object
from indoubt_fakes.stripe import shapes
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import discounts, prices


def line(stripe: Account, id_: str, rates: list[Object] | None, **fields: object) -> Object:
    """A line does not show its tax rates, so the books keep them."""
    stripe.books.line_rates[id_] = rates or []
    found = shapes.SHAPES["line_item"] | fields
    return found | {"id": id_, "quantity_decimal": str(found["quantity"]), "subtotal": found["amount"]}


def added(parts: list[Object]) -> int:
    return sum(part["amount"] for part in parts)


def totalled(stripe: Account, invoice: Object, lines: list[Object]) -> Object:
    """The changes to an invoice that has these lines."""
    lines = [each | {"discount_amounts": [], "invoice": invoice["id"]} for each in lines]
    for each in lines:
        _discount(stripe, each["discounts"], [each], invoice["currency"])
    subtotal = sum(map(_net, lines))
    _discount(stripe, invoice["discounts"], [each for each in lines if each["discountable"]], invoice["currency"])
    for each in lines:
        rates = stripe.books.line_rates.get(each["id"]) or invoice["default_tax_rates"]
        each["taxes"] = taxes(_net(each), rates, is_exempt=invoice["customer_tax_exempt"] != "none")
        each["pretax_credit_amounts"] = _as_credits(each["discount_amounts"])
    all_taxes, off = merged_taxes(lines), _merged_discounts(lines)
    included = added([tax for tax in all_taxes if tax["tax_behavior"] == "inclusive"])
    untaxed = sum(map(_net, lines)) - included + invoice["amount_shipping"]
    total = untaxed + added(all_taxes)
    return {
        **dict.fromkeys(("amount_due", "amount_remaining"), max(total + invoice["starting_balance"], 0)),
        "lines": shapes.embedded_list(f"/v1/invoices/{invoice['id']}/lines", lines),
        "subtotal": subtotal,
        "subtotal_excluding_tax": subtotal - included,
        "total": total,
        "total_discount_amounts": off,
        "total_excluding_tax": untaxed,
        "total_pretax_credit_amounts": _as_credits(off),
        "total_taxes": all_taxes,
    }


def _net(each: Object) -> int:
    return int(each["amount"] - added(each["discount_amounts"]))


def _product(each: Object) -> str | None:
    return ((each.get("pricing") or {}).get("price_details") or {}).get("product")


def _discount(stripe: Account, ids: list[str], lines: list[Object], currency: str) -> None:
    for id_ in ids:
        shares = discounts.shares(stripe, id_, [(_product(each), _net(each)) for each in lines], currency)
        for each, share in zip(lines, shares, strict=True):
            each["discount_amounts"].append({"amount": share, "discount": id_})


def _merged_discounts(lines: list[Object]) -> list[Object]:
    sums: Counter[str] = Counter()
    for part in (part for each in lines for part in each["discount_amounts"]):
        sums[part["discount"]] += part["amount"]
    return [{"amount": amount, "discount": id_} for id_, amount in sums.items()]


def _as_credits(parts: list[Object]) -> list[Object]:
    return [part | {"type": "discount"} for part in parts]


def taxes(amount: int, rates: list[Object], *, is_exempt: bool = False) -> list[Object]:
    """Inclusive tax is inside the amount. Exclusive tax is on what is left without it."""
    inside = sum(Decimal(str(rate["percentage"])) for rate in rates if rate["inclusive"])
    base = Decimal(amount) * 100 / (100 + inside)
    return [
        {
            "amount": 0 if is_exempt else prices.rounded(base * Decimal(str(rate["percentage"])) / 100),
            "tax_behavior": "inclusive" if rate["inclusive"] else "exclusive",
            "tax_rate_details": {"tax_rate": rate["id"]},
            "taxability_reason": "customer_exempt" if is_exempt else "not_available",
            "taxable_amount": prices.rounded(base),
            "type": "tax_rate_details",
        }
        for rate in rates
    ]


def merged_taxes(lines: list[Object]) -> list[Object]:
    by_rate: dict[str, Object] = {}
    for tax in (tax for each in lines for tax in each["taxes"]):
        earlier = by_rate.get(rate := tax["tax_rate_details"]["tax_rate"], {})
        by_rate[rate] = tax | {name: tax[name] + earlier.get(name, 0) for name in ("amount", "taxable_amount")}
    return list(by_rate.values())


def payable(each: Object) -> int:
    """What the customer pays for one line."""
    return _net(each) + added([tax for tax in each["taxes"] if tax["tax_behavior"] == "exclusive"])
