"""Charges: each attempt to take money from a card."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import balance, cards, errors, params, payment_methods, shapes, versions
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint

HOLD_S = 7 * 86_400
_COPIED = """application_fee_amount customer description on_behalf_of receipt_email shipping statement_descriptor
    statement_descriptor_suffix transfer_data transfer_group"""
_MINIMUMS = {"gbp": 30, "czk": 1500, "dkk": 250, "hkd": 400, "huf": 17_500, "mxn": 1000, "nok": 300, "sek": 300}
_MAXIMUM = 99_999_999


def minimum(currency: str) -> int:
    return _MINIMUMS.get(currency, 50)


def check_amount(amount: int, currency: str) -> None:
    if amount < (least := minimum(currency)):
        message = f"Amount must be at least {errors.money(least, currency)} {currency}"
        raise errors.refused(message, code="amount_too_small", param="amount")
    if amount > _MAXIMUM:
        message = f"Amount must be no more than {errors.money(_MAXIMUM, currency)}"
        raise errors.refused(message, code="amount_too_large", param="amount")


def attempt(
    stripe: Account, order: Object, method: Object, decline: cards.Decline | None, *, capture: bool, **more: object
) -> Object:
    """Charges the card for `order`: a payment intent, or the parameters of a direct charge."""
    method = payment_methods.checked(stripe, method)
    card = shapes.charged_card(method["card"], order["amount"], approved=decline is None)
    if stripe.today().isoformat() < versions.AUTHORIZATION_CODES:
        card["authorization_code"] = None
    charge = stripe.new(
        "charge",
        **{name: order.get(name) for name in _COPIED.split()},
        amount=order["amount"],
        billing_details=method["billing_details"],
        currency=order["currency"],
        metadata=params.merged(None, order.get("metadata")),
        outcome=shapes.outcome(decline and decline.decline_code),
        payment_intent=order.get("id"),
        payment_method=method["id"],
        payment_method_details={"card": card, "type": "card"},
        **more,
    )
    if decline:
        failure = {"failure_code": decline.code, "failure_message": decline.message, "paid": False, "status": "failed"}
        return stripe.publish("charge.failed", stripe.store.create("charge", charge | failure))
    charge["receipt_url"] = f"https://pay.stripe.com/receipts/payment/{charge['id']}"
    if capture:
        charge |= _captured(stripe, charge, charge["amount"])
    else:
        card["capture_before"] = charge["created"] + HOLD_S
    stripe.store.create("charge", charge)
    stripe.record("charge.succeeded" if capture else "charge.authorized", charge)
    stripe.publish("charge.succeeded", charge)
    return dispute(stripe, charge) if card["last4"] in cards.DISPUTED else charge


def take(stripe: Account, charge: Object, amount: int) -> Object:
    """Captures a held charge."""
    charge = stripe.change(charge, _captured(stripe, charge, amount))
    stripe.record("charge.succeeded", charge, amount=amount)
    return stripe.publish("charge.captured", charge)


def dispute(stripe: Account, charge: Object) -> Object:
    copied = {name: charge[name] for name in ("amount", "currency", "payment_intent")}
    opened = stripe.store.create("dispute", stripe.new("dispute", charge=charge["id"], **copied))
    charge = stripe.change(charge, {"dispute": opened["id"], "disputed": True})
    stripe.publish("charge.dispute.created", opened)
    return charge


def has_lapsed(stripe: Account, charge: Object) -> bool:
    return not charge["captured"] and stripe.now() >= charge["created"] + HOLD_S


def _captured(stripe: Account, charge: Object, amount: int) -> Object:
    entry = balance.book(stripe, charge["id"], "charge", amount, charge["currency"], charge["description"])
    return {"amount_captured": amount, "balance_transaction": entry, "captured": True}


@endpoint(
    "POST /v1/charges",
    "charges.create",
    "charge",
    f"amount! currency! capture metadata radar_options source {_COPIED} ?application_fee ?destination",
    declinable=True,
    effects=["charge.succeeded", "charge.authorized"],
)
def create(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    check_amount(args["amount"], args["currency"])
    method = _source(stripe, args)
    refusal = cards.GENERIC if decline else cards.DECLINES.get(method["card"]["last4"])
    source = payment_methods.as_source(method["id"], method["card"]) | {"customer": method["customer"]}
    charge = attempt(stripe, args, method, refusal, capture=args.get("capture") is not False, source=source)
    if refusal:
        raise errors.declined(refusal.details() | {"charge": charge["id"]})
    return charge


def _source(stripe: Account, args: Object) -> Object:
    source = args.get("source")
    if "customer" not in args:
        if not source:
            raise errors.invalid("Must provide source or customer.", code="parameter_missing")
        return payment_methods.from_token(stripe, source, "source")
    customer = stripe.need("customer", args["customer"], "customer")
    method = stripe.store.get("payment_method", source or customer["default_source"])
    if method and method["customer"] == customer["id"]:
        return method
    if source:
        message = f"Customer {customer['id']} does not have a linked source with ID {source}."
        raise errors.refused(message, code="missing", param="source")
    raise errors.no_card()


_UPDATED = "description fraud_details receipt_email shipping transfer_group"


@endpoint("POST /v1/charges/{id}", "charges.update", "charge", f"{_UPDATED} metadata ?customer")
def update(stripe: Account, call: Call, args: Object) -> Object:
    charge = stripe.need("charge", call.params["id"])
    return stripe.change(charge, params.changes(charge, args, _UPDATED), "charge.updated")


@endpoint(
    "POST /v1/charges/{id}/capture",
    "charges.capture",
    "charge",
    f"amount {_COPIED}",
    declinable=True,
    effects=["charge.succeeded"],
)
def capture(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    charge = stripe.need("charge", call.params["id"])
    id_, amount = charge["id"], args.get("amount") or charge["amount"]
    if charge["captured"]:
        raise errors.refused(f"Charge {id_} has already been captured.", code="charge_already_captured")
    if charge["payment_intent"]:
        raise errors.refused(
            "This uncaptured Charge was created by a PaymentIntent. Capture the PaymentIntent instead."
        )
    if charge["refunded"]:
        raise errors.refused(f"Charge {id_} has been refunded.", code="charge_already_refunded")
    if not charge["paid"]:
        raise errors.refused(f"Charge {id_} has failed, and cannot be captured.")
    if decline or has_lapsed(stripe, charge):
        raise errors.refused(f"Charge {id_} has expired.", code="charge_expired_for_capture")
    if amount > charge["amount"]:
        raise errors.refused("You cannot capture more than was authorized.", code="amount_too_large", param="amount")
    return take(stripe, charge, amount)
