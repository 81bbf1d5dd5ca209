"""Cards as payment methods, and the tokens that stand for them."""

from indoubt.service import Call, Object, UnknownRoute
from indoubt_fakes.stripe import cards, errors, params, shapes
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import CURSORS, listing

_CARD_FIELDS = "address_city address_country address_line1 address_line2 address_state address_zip name"
_CARD = params.hash_of(f"cvc exp_month exp_year number token currency {_CARD_FIELDS}", networks=params.any_hash)
_OTHER_TYPES = "?acss_debit ?au_becs_debit ?bacs_debit ?ideal ?link ?paypal ?sepa_debit ?sofort ?us_bank_account"
_DATA = "allow_redisplay billing_details metadata radar_options"
DATA = params.hash_of(f"type! {_DATA} {_OTHER_TYPES}", card=_CARD)
_SPENT = (
    "This PaymentMethod was previously used without being attached to a Customer or was detached from a Customer, "
    "and may not be used again."
)


def resolve(stripe: Account, id_: str, param: str = "payment_method", status: int = 400) -> Object:
    """A test value such as `pm_card_visa` gives a new payment method each time. `keep` stores it once it is used."""
    if number := cards.number_of(id_, "pm_card_"):
        return stripe.new("payment_method", card=_test_card(stripe, number))
    return stripe.need("payment_method", id_, param, status)


def from_token(stripe: Account, id_: str, param: str) -> Object:
    if number := cards.number_of(id_, "tok_"):
        return stripe.new("payment_method", card=_test_card(stripe, number))
    if stripe.need("token", id_, param)["used"]:
        raise errors.refused(f"You cannot use a Stripe token more than once: {id_}.", code="token_already_used")
    stripe.store.update("token", id_, used=True)
    return stripe.new("payment_method", card=stripe.books.token_cards[id_])


def from_data(stripe: Account, data: Object) -> Object:
    if data["type"] != "card":
        raise UnknownRoute(f"Cards are the only payment methods that the fake models, not {data['type']!r}.")
    if not (card := data.get("card")):
        raise errors.missing_param("card")
    if card.get("token"):
        method = from_token(stripe, card["token"], "token")
    else:
        method = stripe.new("payment_method", card=cards.entered(card, stripe.today().year, stripe.books.real_cards))
    method |= _changes(method, data)
    address, checks = method["billing_details"]["address"], method["card"]["checks"]
    given = {f"address_{name}_check": "unchecked" for name in ("line1", "postal_code") if address[name]}
    return method | {"card": method["card"] | {"checks": checks | given}}


def keep(stripe: Account, method: Object) -> Object:
    return stripe.store.get("payment_method", method["id"]) or stripe.store.create("payment_method", method)


def checked(stripe: Account, method: Object) -> Object:
    """The payment method once the card's issuer has been asked about it."""
    method = keep(stripe, method)
    checks = {name: result and "pass" for name, result in method["card"]["checks"].items()}
    return stripe.store.update("payment_method", method["id"], card=method["card"] | {"checks": checks})


def check_usable(stripe: Account, method: Object, customer: str | None) -> None:
    if method["id"] in stripe.books.spent_methods:
        raise errors.refused(_SPENT, param="payment_method")
    if method["customer"] not in (None, customer):
        message = f"The PaymentMethod belongs to the Customer {method['customer']}. Please include it as `customer`."
        raise errors.refused(message, param="payment_method")


def saving_decline(method: Object) -> cards.Decline | None:
    last4 = method["card"]["last4"]
    return None if last4 in cards.DECLINES_ONLY_CHARGES else cards.DECLINES.get(last4)


def check_attachable(stripe: Account, method: Object, customer: str) -> None:
    if method["customer"] not in (None, customer):
        raise errors.refused("The payment method you provided has already been attached to a customer.")
    check_usable(stripe, method, customer)
    if decline := saving_decline(method):
        raise errors.declined(decline.details())


def save(stripe: Account, method: Object, customer: str) -> Object:
    method = checked(stripe, method)
    if method["customer"] == customer:
        return method
    method = stripe.change(method, {"customer": customer})
    stripe.record("payment_method.attached", method)
    stripe.publish("payment_method.attached", method)
    return method


@endpoint(
    "POST /v1/payment_methods",
    "payment_methods.create",
    "payment_method",
    f"type! {_DATA} {_OTHER_TYPES} ?customer ?payment_method",
    checks={"card": _CARD},
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    return keep(stripe, from_data(stripe, args))


@endpoint("GET /v1/payment_methods/{id}", "payment_methods.retrieve", "payment_method")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return keep(stripe, resolve(stripe, call.params["id"], status=404))


@endpoint(
    "POST /v1/payment_methods/{id}",
    "payment_methods.update",
    "payment_method",
    _DATA,
    checks={"card": params.hash_of("exp_month exp_year", networks=params.any_hash)},
)
def update(stripe: Account, call: Call, args: Object) -> Object:
    method = resolve(stripe, call.params["id"], status=404)
    if not method["customer"]:
        raise errors.refused("You must save this PaymentMethod to a customer before you can update it.")
    changes = _changes(method, args)
    if expiry := {name: value for name, value in (args.get("card") or {}).items() if value and name != "networks"}:
        changes["card"] = method["card"] | expiry
    return stripe.change(method, changes, "payment_method.updated")


@endpoint(
    "POST /v1/payment_methods/{id}/attach",
    "payment_methods.attach",
    "payment_method",
    "customer!",
    declinable=True,
    effects=["payment_method.attached"],
)
def attach(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    method = resolve(stripe, call.params["id"], status=404)
    check_attachable(stripe, method, stripe.need("customer", args["customer"], "customer")["id"])
    if decline:
        raise errors.declined(cards.GENERIC.details())
    return save(stripe, method, args["customer"])


@endpoint(
    "POST /v1/payment_methods/{id}/detach",
    "payment_methods.detach",
    "payment_method",
    effects=["payment_method.detached"],
)
def detach(stripe: Account, call: Call, args: Object) -> Object:
    method = resolve(stripe, call.params["id"], status=404)
    if not method["customer"]:
        message = "The payment method you provided is not attached to a customer so detachment is impossible."
        raise errors.refused(message)
    customer = stripe.store.get("customer", method["customer"])
    if customer and customer["invoice_settings"]["default_payment_method"] == method["id"]:
        settings = customer["invoice_settings"] | {"default_payment_method": None}
        stripe.change(customer, {"invoice_settings": settings}, "customer.updated")
    stripe.books.spent_methods.add(method["id"])
    stripe.record("payment_method.detached", method, undoes=stripe.effects_of(method["id"], "payment_method.attached"))
    return stripe.change(method, {"customer": None}, "payment_method.detached")


_LIST = f"{CURSORS} allow_redisplay type"


@endpoint("GET /v1/payment_methods", "payment_methods.list", "[payment_method]", f"{_LIST} customer")
@endpoint("GET /v1/customers/{id}/payment_methods", "customers.list_payment_methods", "[payment_method]", _LIST)
def list_(stripe: Account, call: Call, args: Object) -> Object:
    if "id" in call.params:
        args["customer"] = stripe.need("customer", call.params["id"])["id"]
    elif "customer" in args:
        stripe.need("customer", args["customer"], "customer")
    return listing(stripe, call, args, "payment_method", "allow_redisplay customer type")


@endpoint("GET /v1/customers/{customer}/payment_methods/{id}", "customers.retrieve_payment_method", "payment_method")
def retrieve_of_customer(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.need("customer", call.params["customer"])
    method = stripe.need("payment_method", call.params["id"], "payment_method", 404)
    if method["customer"] != customer["id"]:
        raise errors.no_such("payment_method", method["id"], "payment_method", 404)
    return method


@endpoint(
    "POST /v1/tokens",
    "tokens.create",
    "token",
    "?account ?bank_account ?customer ?cvc_update ?person ?pii",
    checks={"card": _CARD},
)
def create_token(stripe: Account, call: Call, args: Object) -> Object:
    if not (given := args.get("card")):
        raise errors.missing_param("card")
    card = cards.entered(given, stripe.today().year, stripe.books.real_cards)
    typed = {name: given.get(name) for name in _CARD_FIELDS.split()}
    token = stripe.new("token", card=as_source(stripe.new_id("card_", 24), card) | typed, client_ip="192.0.2.1")
    stripe.books.token_cards[token["id"]] = card
    return stripe.store.create("token", token)


def as_source(id_: str, card: Object) -> Object:
    """A card in the form that predates payment methods."""
    brands = {"amex": "American Express", "mastercard": "MasterCard", "jcb": "JCB", "diners": "Diners Club"}
    return {
        "id": id_,
        "object": "card",
        **shapes.nulls(
            f"{_CARD_FIELDS} address_line1_check address_zip_check dynamic_last4 tokenization_method wallet"
        ),
        **shapes.pick(card, "country exp_month exp_year fingerprint funding last4"),
        "brand": brands.get(card["brand"], card["brand"].title()),
        "cvc_check": card["checks"]["cvc_check"],
        "metadata": {},
        "networks": {"preferred": None},
        "regulated_status": "unregulated",
    }


def _test_card(stripe: Account, number: str) -> Object:
    today = stripe.today()
    return cards.describe(number, today.month, today.year + 1)


def _changes(method: Object, args: Object) -> Object:
    changes = params.changes(method, args, "allow_redisplay")
    if details := args.get("billing_details"):
        details = method["billing_details"] | details
        changes["billing_details"] = details | {"address": details["address"] or shapes.ADDRESS}
    return changes
