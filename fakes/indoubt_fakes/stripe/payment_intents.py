"""Payment intents: create, confirm, capture and cancel."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import cards, charges, errors, intents, params, payment_methods, shapes, versions
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint

_FIELDS = """amount application_fee_amount capture_method currency customer description receipt_email
    setup_future_usage shipping statement_descriptor statement_descriptor_suffix transfer_data transfer_group"""
_IGNORED = "amount_details hooks payment_details"
_EDITING = f"{_FIELDS} {intents.METHODS} {_IGNORED} metadata payment_method_configuration ?customer_account"
_CONFIRMING = f"{intents.CONFIRMING} error_on_requires_action mandate off_session radar_options"
_EFFECTS = ("charge.succeeded", "charge.authorized")


@endpoint(
    "POST /v1/payment_intents",
    "payment_intents.create",
    "payment_intent",
    f"amount! currency! {_EDITING} {_CONFIRMING} automatic_payment_methods confirm confirmation_method on_behalf_of",
    checks=intents.CHECKS,
    declinable=True,
    effects=("payment_intent.created", *_EFFECTS),
)
def create(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    charges.check_amount(args["amount"], args["currency"])
    intent = intents.new(stripe, "payment_intent", args)
    if stripe.version >= versions.ASYNC_CAPTURE:
        intent["capture_method"] = "automatic_async"
    changes, method = intents.revise(stripe, intent, args, f"{_FIELDS} confirmation_method on_behalf_of")
    intent |= changes
    if args.get("confirm"):
        intents.require_method(stripe, intent, method)
    if method:
        payment_methods.keep(stripe, method)
    stripe.store.create("payment_intent", intent)
    stripe.record("payment_intent.created", intent)
    stripe.publish("payment_intent.created", intent)
    return charge(stripe, intent, method, args, decline) if method and args.get("confirm") else intent


@endpoint("GET /v1/payment_intents/{id}", "payment_intents.retrieve", "payment_intent", "client_secret")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return _current(stripe, call)


@endpoint("POST /v1/payment_intents/{id}", "payment_intents.update", "payment_intent", _EDITING, checks=intents.CHECKS)
def update(stripe: Account, call: Call, args: Object) -> Object:
    intent = _current(stripe, call)
    if args.keys() - {"description", "expand", "metadata", "receipt_email", "shipping", "transfer_group"}:
        intents.require(stripe, intent, "update", intents.UNCONFIRMED)
    changes, method = intents.revise(stripe, intent, args, _FIELDS)
    if "amount" in args or "currency" in args:
        charges.check_amount(args.get("amount") or intent["amount"], args.get("currency") or intent["currency"])
    if method:
        payment_methods.keep(stripe, method)
    return stripe.change(intent, changes)


_SET_AT_CONFIRM = "capture_method receipt_email setup_future_usage shipping"


@endpoint(
    "POST /v1/payment_intents/{id}/confirm",
    "payment_intents.confirm",
    "payment_intent",
    f"{_SET_AT_CONFIRM} {intents.METHODS} {_CONFIRMING} {_IGNORED} amount_to_confirm client_secret",
    checks=intents.CHECKS,
    declinable=True,
    effects=_EFFECTS,
)
def confirm(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    intent = _current(stripe, call)
    intents.require(stripe, intent, "confirm", intents.UNCONFIRMED)
    changes, method = intents.revise(stripe, intent, args, _SET_AT_CONFIRM)
    method = intents.require_method(stripe, intent, method)
    return charge(stripe, stripe.change(intent, changes) if changes else intent, method, args, decline)


def _hold_lapsed(stripe: Account, call: Call, args: Object) -> Object:
    if (intent := _current(stripe, call))["status"] == "requires_capture":
        stripe.fail(intent["latest_charge"], "charge.authorized")  # no cancellation of the caller's, so no effect
        _cancelled(stripe, intent, "automatic")
    return capture(stripe, call, args)


@endpoint(
    "POST /v1/payment_intents/{id}/capture",
    "payment_intents.capture",
    "payment_intent",
    f"""amount_to_capture application_fee_amount final_capture metadata statement_descriptor
    statement_descriptor_suffix transfer_data {_IGNORED}""",
    rejected=_hold_lapsed,
    effects=["charge.succeeded"],
)
def capture(stripe: Account, call: Call, args: Object) -> Object:
    intent = _current(stripe, call)
    intents.require(stripe, intent, "capture", ("requires_capture",))
    amount = args.get("amount_to_capture") or intent["amount_capturable"]
    if amount > intent["amount_capturable"]:
        message = "The amount to capture is greater than the amount that can be captured."
        raise errors.refused(message, code="amount_too_large", param="amount_to_capture")
    changes = params.changes(intent, args, "application_fee_amount statement_descriptor statement_descriptor_suffix")
    charges.take(stripe, stripe.need("charge", intent["latest_charge"]), amount)
    changes |= {"amount_capturable": 0, "amount_received": amount, "status": "succeeded"}
    return stripe.publish("payment_intent.succeeded", stripe.change(intent, changes))


@endpoint(
    "POST /v1/payment_intents/{id}/cancel",
    "payment_intents.cancel",
    "payment_intent",
    checks={"cancellation_reason": params.one_of("abandoned duplicate fraudulent requested_by_customer")},
    effects=["payment_intent.canceled"],
)
def cancel(stripe: Account, call: Call, args: Object) -> Object:
    intent = _current(stripe, call)
    if intent["id"] in stripe.books.invoice_of:
        raise errors.refused("You cannot cancel a PaymentIntent that an invoice created. Void the invoice instead.")
    intents.require(stripe, intent, "cancel", (*intents.UNCONFIRMED, "requires_capture", "processing"))
    return abandon(stripe, intent, args.get("cancellation_reason"))


def charge(stripe: Account, intent: Object, method: Object, args: Object, decline: bool) -> Object:
    """Tries the card. A decline leaves a failed charge, and the intent waiting for another payment method."""
    refusal = cards.GENERIC if decline else cards.DECLINES.get(method["card"]["last4"])
    if not refusal and intents.needs_authentication(method, bool(args.get("off_session")), intent):
        if not (args.get("off_session") or args.get("error_on_requires_action")):
            action = shapes.next_action(intent["id"], args.get("return_url"))
            waiting = {"next_action": action, "payment_method": method["id"], "status": "requires_action"}
            payment_methods.keep(stripe, method)
            return stripe.publish("payment_intent.requires_action", stripe.change(intent, waiting))
        refusal = cards.UNAUTHENTICATED
    intent = conclude(stripe, intent, method, refusal)
    if refusal:
        raise intents.decline_of(stripe, intent, intent["last_payment_error"])
    expanded = any(path.startswith("latest_charge") for path in args.get("expand") or ())
    if expanded and intent["capture_method"] == "automatic_async":
        # The balance transaction is made just after this reply.
        made = stripe.need("charge", intent["latest_charge"])
        return intent | {"latest_charge": made | {"balance_transaction": None}}
    return intent


def conclude(stripe: Account, intent: Object, method: Object, refusal: cards.Decline | None) -> Object:
    held = intent["capture_method"] == "manual"
    made = charges.attempt(stripe, intent, method, refusal, capture=not held)
    changes = {"last_payment_error": None, "latest_charge": made["id"], "next_action": None}
    if refusal:
        error = refusal.details() | {"charge": made["id"], "payment_method": method, "payment_method_type": "card"}
        changes |= {"last_payment_error": error, "payment_method": None, "status": "requires_payment_method"}
        return stripe.publish("payment_intent.payment_failed", stripe.change(intent, changes))
    if intent["customer"] and intent["setup_future_usage"]:
        payment_methods.save(stripe, method, intent["customer"])
    elif not method["customer"]:
        stripe.books.spent_methods.add(method["id"])
    changes["payment_method"] = method["id"]
    if held:
        changes |= {"amount_capturable": intent["amount"], "status": "requires_capture"}
        return stripe.publish("payment_intent.amount_capturable_updated", stripe.change(intent, changes))
    changes |= {"amount_received": intent["amount"], "status": "succeeded"}
    intent = stripe.publish("payment_intent.succeeded", stripe.change(intent, changes))
    stripe.intent_succeeded(intent)
    return intent


def abandon(stripe: Account, intent: Object, reason: str | None) -> Object:
    undone = stripe.effects_of(intent["id"]) + stripe.effects_of(intent["latest_charge"], "charge.authorized")
    stripe.record("payment_intent.canceled", intent, undoes=undone)
    return _cancelled(stripe, intent, reason)


def _cancelled(stripe: Account, intent: Object, reason: str | None) -> Object:
    changes = {"amount_capturable": 0, "canceled_at": int(stripe.now()), "cancellation_reason": reason}
    canceled = stripe.change(intent, changes | {"next_action": None, "status": "canceled"})
    return stripe.publish("payment_intent.canceled", canceled)


def _current(stripe: Account, call: Call) -> Object:
    """A hold lapses when it is next looked at. A timer would make every `settle` wait the seven days out."""
    intent = intents.need(stripe, "payment_intent", call)
    held = stripe.store.get("charge", intent["latest_charge"]) if intent["status"] == "requires_capture" else None
    return abandon(stripe, intent, "automatic") if held and charges.has_lapsed(stripe, held) else intent
