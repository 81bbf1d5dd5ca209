"""Discounts: a coupon as it applies to one subscription, invoice, item or session."""

from collections.abc import Iterable
from decimal import Decimal

from indoubt.service import Object, without
from indoubt_fakes.stripe import errors
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import fields, periods, prices


def has_run_out(stripe: Account, found: Object) -> bool:
    """Of a coupon or a promotion code."""
    last = found.get("redeem_by") or found.get("expires_at")
    return bool(last and stripe.now() > last) or found["times_redeemed"] == found["max_redemptions"]


def coupon_id(found: Object) -> str:
    """Of a discount or a promotion code. In an older recording it holds the coupon itself."""
    holder = found.get("source") or found.get("promotion")
    return str(holder["coupon"] if holder else found["coupon"]["id"])


def coupon_of(stripe: Account, discount: Object) -> Object:
    """A coupon that is deleted still counts for those who have it."""
    id_ = coupon_id(discount)
    return stripe.store.get("coupon", id_) or stripe.books.foreign[id_]


def offered(stripe: Account, given: list[Object] | None, currency: str, **owner: str | None) -> list[str]:
    """The ids of the discounts that a request asks for. None counts as a redemption until `redeem`."""
    return [_offered(stripe, each, currency, owner) for each in given or ()]


def _offered(stripe: Account, given: Object, currency: str, owner: Object) -> str:
    fields.at_most_one(given, "coupon discount promotion_code")
    if given.get("discount"):
        return str(stripe.need("discount", given["discount"], "discount")["id"])
    code = given.get("promotion_code") and _usable_code(stripe, given["promotion_code"], owner.get("customer"))
    coupon = stripe.need("coupon", coupon_id(code) if code else given.get("coupon") or "", "coupon")
    if has_run_out(stripe, coupon):
        raise errors.refused(f"Coupon {coupon['id']} is expired and cannot be applied.", code="coupon_expired")
    _amount_off(stripe, coupon, currency)
    now, months = int(stripe.now()), coupon["duration_in_months"]
    discount = stripe.new(
        "discount",
        end=months and periods.shifted(now, "month", months),
        promotion_code=code["id"] if code else None,
        source={"coupon": coupon["id"], "type": "coupon"},
        start=now,
        **owner,
    )
    stripe.books.unredeemed.add(discount["id"])
    return str(stripe.store.create("discount", without(discount, "created"))["id"])


def _usable_code(stripe: Account, id_: str, customer: str | None) -> Object:
    code = stripe.need("promotion_code", id_, "promotion_code")
    if not code["active"] or has_run_out(stripe, code) or code["customer"] not in (None, customer):
        raise errors.refused("This promotion code cannot be redeemed.", param="promotion_code")
    has_paid = (charge["customer"] == customer and charge["paid"] for charge in stripe.store.all("charge"))
    if code["restrictions"]["first_time_transaction"] and customer and any(has_paid):
        message = "This promotion code cannot be redeemed because the associated customer has prior transactions."
        raise errors.refused(message, param="promotion_code")
    return code


def check_minimum(stripe: Account, ids: Iterable[str], amount: int) -> None:
    for id_ in stripe.books.unredeemed.intersection(ids):
        code = stripe.store.get("promotion_code", stripe.need("discount", id_)["promotion_code"])
        if code and amount < (code["restrictions"]["minimum_amount"] or 0):
            message = "This promotion code cannot be redeemed because the purchase does not meet its minimum amount."
            raise errors.refused(message, param="promotion_code")


def redeem(stripe: Account, ids: Iterable[str], **owner: str | None) -> None:
    for id_ in ids:
        if id_ not in stripe.books.unredeemed:
            continue
        stripe.books.unredeemed.remove(id_)
        discount = stripe.change(stripe.need("discount", id_), owner)
        for type_, key, flag in (
            ("coupon", coupon_id(discount), "valid"),
            ("promotion_code", discount["promotion_code"], "active"),
        ):
            if used := stripe.store.get(type_, key):
                count = used["times_redeemed"] + 1
                stripe.change(used, {"times_redeemed": count, flag: count != used["max_redemptions"]})
        stripe.publish("customer.discount.created", discount)


def replace(stripe: Account, old: list[str], new: list[str]) -> None:
    for id_ in old:
        if id_ not in new and (discount := stripe.store.get("discount", id_)):
            stripe.publish("customer.discount.deleted", discount)
    redeem(stripe, new)


def lasting(stripe: Account, ids: list[str], at: int, used: Iterable[str] = ()) -> list[str]:
    """Those that still apply at a moment, after an invoice that `used` some."""
    return [
        discount["id"]
        for id_ in ids
        if (discount := stripe.store.get("discount", id_))
        and not (discount["end"] and discount["end"] <= at)
        and not (id_ in used and coupon_of(stripe, discount)["duration"] == "once")
    ]


def _amount_off(stripe: Account, coupon: Object, currency: str) -> int | None:
    off: int | None = coupon["amount_off"]
    if off is None or coupon["currency"] == currency:
        return off
    options = stripe.books.on_request.get(("coupon", coupon["id"]), {}).get("currency_options", {})
    if currency not in options:
        raise errors.refused(f"The coupon {coupon['id']} cannot be applied in {currency}.", param="coupon")
    return int(options[currency]["amount_off"])


def shares(stripe: Account, id_: str, left: list[tuple[str | None, int]], currency: str) -> list[int]:
    """What a discount takes off each amount, given after its product. A fixed sum is shared in proportion."""
    coupon = coupon_of(stripe, stripe.need("discount", id_))
    only = (stripe.books.on_request.get(("coupon", coupon["id"]), {}).get("applies_to") or {}).get("products")
    amounts = [max(amount, 0) if not only or product in only else 0 for product, amount in left]
    if (off := _amount_off(stripe, coupon, currency)) is None:
        return [prices.rounded(amount * Decimal(str(coupon["percent_off"] or 0)) / 100) for amount in amounts]
    whole, parts = sum(amounts), []
    for amount in amounts:
        parts.append(share := min(off, whole) * amount // whole if whole else 0)
        off, whole = off - share, whole - amount
    return parts
