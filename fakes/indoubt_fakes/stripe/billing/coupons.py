"""Coupons, and the promotion codes by which customers claim them."""

import string

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import discounts, fields, products
from indoubt_fakes.stripe.billing.fields import endpoint
from indoubt_fakes.stripe.billing_shapes import SHAPES
from indoubt_fakes.stripe.billing_versions import CLOVER
from indoubt_fakes.stripe.paging import PAGED, listing

_TERMS = "amount_off currency duration_in_months max_redemptions name percent_off redeem_by"
_OPTIONS = {"currency_options": fields.by_currency(fields.hash_of("amount_off!"))}


def _by_now(stripe: Account, found: Object) -> Object:
    flag = "valid" if found["object"] == "coupon" else "active"
    return found | {flag: False} if discounts.has_run_out(stripe, found) else found


@endpoint(
    "POST /v1/coupons",
    "coupons.create",
    "coupon",
    f"{_TERMS} id metadata",
    checks=_OPTIONS | {"applies_to": fields.hash_of("products"), "duration": params.one_of("forever once repeating")},
    effects=["coupon.created"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    fields.at_most_one(args, "amount_off percent_off")
    if not (args.get("amount_off") or args.get("percent_off")):
        raise errors.invalid("Must provide percent_off or amount_off.", code="parameter_missing")
    if args.get("amount_off") and not args.get("currency"):
        raise errors.missing_param("currency")
    if (args.get("duration") == "repeating") != bool(args.get("duration_in_months")):
        message = "The duration_in_months param must be set if, and only if, the duration is repeating."
        raise errors.invalid(message, "duration_in_months")
    id_ = products.unclaimed(stripe, "coupon", args.get("id") or stripe.new_id("", 8))
    coupon = SHAPES["coupon"] | params.changes({}, args, _TERMS) | fields.given(args, "duration")
    coupon = stripe.store.create("coupon", coupon | {"created": int(stripe.now()), "id": id_})
    stripe.books.on_request["coupon", id_] = fields.given(args, "applies_to currency_options")
    stripe.record("coupon.created", coupon)
    return stripe.publish("coupon.created", coupon)


@endpoint("GET /v1/coupons/{id}", "coupons.retrieve", "coupon")
@endpoint("GET /v1/promotion_codes/{id}", "promotion_codes.retrieve", "promotion_code")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    assert call.target is not None
    return _by_now(stripe, stripe.need(*call.target, call.target[0], 404))


@endpoint("POST /v1/coupons/{id}", "coupons.update", "coupon", "metadata name", checks=_OPTIONS)
def update(stripe: Account, call: Call, args: Object) -> Object:
    coupon = stripe.need("coupon", call.params["id"], "coupon", 404)
    hidden = stripe.books.on_request.setdefault(("coupon", coupon["id"]), {})
    hidden["currency_options"] = hidden.get("currency_options", {}) | (args.get("currency_options") or {})
    return _by_now(stripe, stripe.change(coupon, params.changes(coupon, args, "name"), "coupon.updated"))


@endpoint("DELETE /v1/coupons/{id}", "coupons.delete", "coupon", effects=["coupon.deleted"])
def delete(stripe: Account, call: Call, args: Object) -> Object:
    coupon = stripe.need("coupon", call.params["id"], "coupon", 404)
    stripe.books.foreign[coupon["id"]] = coupon | {"valid": False}
    stripe.record("coupon.deleted", coupon, undoes=stripe.effects_of(coupon["id"], "coupon.created"))
    return stripe.remove(stripe.publish("coupon.deleted", coupon))


@endpoint("GET /v1/coupons", "coupons.list", "[coupon]", PAGED)
def list_(stripe: Account, call: Call, args: Object) -> Object:
    found = listing(stripe, call, args, "coupon")
    return found | {"data": [_by_now(stripe, each) for each in found["data"]]}


def _check_code_is_free(stripe: Account, code: Object) -> None:
    for other in stripe.store.all("promotion_code"):
        is_rival = other["id"] != code["id"] and other["code"].lower() == code["code"].lower()
        is_for_others = None not in (code["customer"], other["customer"]) and code["customer"] != other["customer"]
        if is_rival and code["active"] and _by_now(stripe, other)["active"] and not is_for_others:
            raise errors.refused(f"An active promotion code with `code: {code['code']}` already exists.")


@endpoint(
    "POST /v1/promotion_codes",
    "promotion_codes.create",
    "promotion_code",
    "active code coupon customer expires_at max_redemptions metadata ?customer_account",
    checks={
        "promotion": fields.hash_of("type! coupon!", type=params.one_of("coupon")),
        "restrictions": fields.hash_of(
            "first_time_transaction minimum_amount minimum_amount_currency ?currency_options"
        ),
    },
    effects=["promotion_code.created"],
)
def create_code(stripe: Account, call: Call, args: Object) -> Object:
    fields.retired(stripe, args, "coupon", CLOVER)
    promotion = args.get("promotion") or {"coupon": args.get("coupon"), "type": "coupon"}
    if not promotion["coupon"]:
        raise errors.missing_param("promotion" if stripe.version >= CLOVER else "coupon")
    stripe.need("coupon", promotion["coupon"], "coupon")
    if "customer" in args:
        stripe.need("customer", args["customer"], "customer")
    code = stripe.new("promotion_code", code=stripe.new_id("", 8, string.ascii_uppercase), promotion=promotion)
    code |= params.changes({}, args, "customer expires_at max_redemptions") | fields.given(args, "active code")
    code["restrictions"] = code["restrictions"] | (args.get("restrictions") or {})
    _check_code_is_free(stripe, code)
    stripe.record("promotion_code.created", stripe.store.create("promotion_code", code), coupon=promotion["coupon"])
    return stripe.publish("promotion_code.created", code)


@endpoint("POST /v1/promotion_codes/{id}", "promotion_codes.update", "promotion_code", "active metadata ?restrictions")
def update_code(stripe: Account, call: Call, args: Object) -> Object:
    code = stripe.need("promotion_code", call.params["id"], "promotion_code", 404)
    changes = params.changes(code, args, "") | fields.given(args, "active")
    _check_code_is_free(stripe, code | changes)
    return _by_now(stripe, stripe.change(code, changes, "promotion_code.updated"))


@endpoint(
    "GET /v1/promotion_codes",
    "promotion_codes.list",
    "[promotion_code]",
    f"{PAGED} active code coupon customer ?customer_account",
)
def list_codes(stripe: Account, call: Call, args: Object) -> Object:
    def keep(code: Object) -> bool:
        return (
            args.get("active") in (None, _by_now(stripe, code)["active"])
            and args.get("coupon") in (None, discounts.coupon_id(code))
            and (args.get("code") or code["code"]).lower() == code["code"].lower()
        )

    found = listing(stripe, call, args, "promotion_code", "customer", keep)
    return found | {"data": [_by_now(stripe, each) for each in found["data"]]}
