"""Charges: each attempt to take money from a card."""

from typing import Any

from indoubt.service import Call, Object
from indoubt_fakes.stripe import (
    authorizations,
    cards,
    disputes,
    errors,
    params,
    payment_methods,
    proceeds,
    shapes,
    sources,
    transfers,
)
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.connect_shapes import APPLICATION
from indoubt_fakes.stripe.endpoints import endpoint

CAPTURING = ("charge.succeeded", "receipt.sent", *proceeds.EFFECTS)
EFFECTS = ("charge.authorized", *CAPTURING)  # all that charging a card can commit
_AT_CAPTURE = "application_fee_amount receipt_email statement_descriptor statement_descriptor_suffix transfer_group"
_COPIED = f"{_AT_CAPTURE} customer description on_behalf_of shipping"
_MINIMUMS = {"gbp": 30, "czk": 1500, "dkk": 250, "hkd": 400, "huf": 17_500, "mxn": 1000, "nok": 300, "sek": 300}
MAXIMUM = 99_999_999


def minimum(currency: str) -> int:
    return _MINIMUMS.get(currency, 50)


def check_amount(amount: int, currency: str) -> None:
    if amount < (least := minimum(currency)):
        message = f"Amount must be at least {errors.money(least, currency)} {currency}"
        raise errors.refused(message, code="amount_too_small", param="amount")
    if amount > MAXIMUM:
        message = f"Amount must be no more than {errors.money(MAXIMUM, currency)}"
        raise errors.refused(message, code="amount_too_large", param="amount")


def attempt(
    stripe: Account, order: Object, method: Object, decline: cards.Decline | None, *, capture: bool, **more: object
) -> Object:
    """Charges the card for `order`: a payment intent, or the parameters of a charge that has none."""
    method = payment_methods.checked(stripe, method)
    card = authorizations.charged_card(stripe, order, method, approved=decline is None, held=not capture)
    charge = stripe.new(
        "charge",
        **{name: order.get(name) for name in _COPIED.split()},
        amount=order["amount"],
        application=APPLICATION if stripe.scope else None,
        billing_details=method["billing_details"],
        currency=order["currency"],
        metadata=params.merged(None, order.get("metadata")),
        outcome=authorizations.outcome(decline),
        payment_intent=order.get("id"),
        payment_method=method["id"],
        payment_method_details={"card": card, "type": "card"},
        radar_options=order.get("radar_options") or {},
        **more,
    )
    if data := order.get("transfer_data"):
        charge["destination"] = data["destination"]
        charge["transfer_data"] = {"amount": data.get("amount"), "destination": data["destination"]}
        charge["transfer_group"] = charge["transfer_group"] or transfers.group_of(charge)
    if decline:
        failure = {"failure_code": decline.code, "failure_message": decline.message, "paid": False, "status": "failed"}
        return stripe.publish("charge.failed", stripe.store.create("charge", charge | failure))
    charge["receipt_url"] = shapes.receipt_url(charge["id"])
    if capture:
        return _succeed(stripe, charge | {"amount_captured": charge["amount"], "captured": True}, order)
    stripe.record("charge.authorized", stripe.store.create("charge", charge))
    return stripe.publish("charge.succeeded", charge)


def _succeed(stripe: Account, charge: Object, order: Object) -> Object:
    """With asynchronous capture, `charge.succeeded` names no balance transaction, transfer or fee. An update does."""
    made = proceeds.distribute(stripe, charge, charge["amount"], order)
    is_async = order.get("capture_method") == "automatic_async"
    charge = stripe.store.create("charge", charge if is_async else charge | made.changes)
    stripe.record("charge.succeeded", charge)
    stripe.publish("charge.succeeded", charge)
    proceeds.announce(stripe, made)
    return _after_capture(stripe, stripe.change(charge, made.changes, "charge.updated") if is_async else charge)


def take(stripe: Account, charge: Object, amount: int, terms: Object, *, is_final: bool = True) -> Object:
    """Captures a held charge, or a further part of it. `terms` are the changes that come with the capture."""
    changes = {name: terms[name] for name in _AT_CAPTURE.split() if terms.get(name) is not None}
    if (data := terms.get("transfer_data")) and charge["transfer_data"]:
        changes["transfer_data"] = charge["transfer_data"] | {"amount": data.get("amount")}
    made = proceeds.distribute(stripe, charge | changes, amount, terms)
    changes |= {"amount_captured": charge["amount_captured"] + amount, "captured": True, "refunded": False}
    charge = stripe.change(charge, changes | made.changes)
    stripe.record("charge.succeeded", charge, amount=amount)
    stripe.publish("charge.captured" if is_final else "charge.updated", charge)
    proceeds.announce(stripe, made)
    return _after_capture(stripe, charge)


def _after_capture(stripe: Account, charge: Object) -> Object:
    _send_receipt(stripe, charge)
    is_disputed = cards.last4_of(charge) in cards.DISPUTED and not charge["disputed"]
    return disputes.open_(stripe, charge) if is_disputed else charge


def _send_receipt(stripe: Account, charge: Object) -> None:
    if charge["receipt_email"] and charge["captured"]:
        stripe.record("receipt.sent", charge, to=charge["receipt_email"], amount=charge["amount_captured"])


def revise(stripe: Account, charge: Object, changes: Object) -> Object:
    """A new address gets the receipt too."""
    after = stripe.change(charge, changes, "charge.updated")
    if after["receipt_email"] != charge["receipt_email"]:
        _send_receipt(stripe, after)
    return after


def has_lapsed(stripe: Account, charge: Object) -> bool:
    card = (charge["payment_method_details"] or {}).get("card") or {}
    return bool(stripe.now() >= card.get("capture_before", charge["created"] + authorizations.HOLD_S))


_DESTINATION = params.hash_of("account! amount")


def _destination(value: Any, name: str) -> Any:
    return _DESTINATION(value, name) if isinstance(value, dict) else {"account": params.text(value, name)}


def _in_todays_terms(args: Object) -> Object:
    """`application_fee` and `destination` are the older names of Connect's parameters."""
    if fee := args.get("application_fee"):
        args["application_fee_amount"] = fee
    if old := args.get("destination"):
        args["transfer_data"] = {"amount": old.get("amount"), "destination": old["account"]}
        args["on_behalf_of"] = old["account"]
    return args


@endpoint(
    "POST /v1/charges",
    "charges.create",
    "charge",
    f"amount! currency! application_fee capture metadata radar_options transfer_data {_COPIED}",
    checks={"destination": _destination, "source": payment_methods.token_or_card},
    declinable=True,
    effects=EFFECTS,
)
def create(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    check_amount(args["amount"], args["currency"])
    proceeds.check(stripe, _in_todays_terms(args), args["amount"])
    method = _source(stripe, args)
    refusal = cards.GENERIC if decline else cards.DECLINES.get(method["card"]["last4"])
    source = sources.shown(payment_methods.checked(stripe, method))
    charge = attempt(stripe, args, method, refusal, capture=args.get("capture") is not False, source=source)
    if refusal:
        raise errors.declined(refusal.details(stripe.books.recorded_on) | {"charge": charge["id"]})
    return charge


def _source(stripe: Account, args: Object) -> Object:
    source = args.get("source")
    if "customer" not in args:
        if not source:
            raise errors.invalid("Must provide source or customer.", code="parameter_missing")
        return payment_methods.from_source(stripe, source)
    customer = stripe.need("customer", args["customer"], "customer")
    method = stripe.store.get("payment_method", source or customer["default_source"])
    if method and method["customer"] == customer["id"]:
        return method
    if source:
        message = f"Customer {customer['id']} does not have a linked source with ID {source}."
        raise errors.refused(message, code="missing", param="source")
    raise errors.no_card()


_UPDATED = "customer description fraud_details receipt_email shipping transfer_group"


@endpoint("POST /v1/charges/{id}", "charges.update", "charge", f"{_UPDATED} metadata", effects=["receipt.sent"])
def update(stripe: Account, call: Call, args: Object) -> Object:
    charge = stripe.need("charge", call.params["id"])
    if (customer := args.get("customer")) and charge["customer"] not in (None, customer):
        raise errors.refused("This charge already has a customer, which cannot be changed.", param="customer")
    if customer:
        stripe.need("customer", customer, "customer")
    return revise(stripe, charge, params.changes(charge, args, _UPDATED))


@endpoint(
    "POST /v1/charges/{id}/capture",
    "charges.capture",
    "charge",
    f"amount application_fee {_AT_CAPTURE}",
    checks={"transfer_data": params.transfer_amount},
    declinable=True,
    effects=CAPTURING,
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
    terms = charge | params.changes(charge, _in_todays_terms(args), _AT_CAPTURE) | proceeds.revised(charge, args)
    proceeds.check(stripe, terms, charge["amount"])
    return take(stripe, charge, amount, terms)
