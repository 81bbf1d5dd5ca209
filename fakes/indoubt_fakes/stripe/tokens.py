"""Tokens: a card or a bank account that can be used once."""

from indoubt.service import Call, Object, without
from indoubt_fakes.stripe import bank_accounts, errors, payment_methods, sources
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.scoping import PLATFORM

_CLIENT_IP = "192.0.2.1"


@endpoint(
    "POST /v1/tokens",
    "tokens.create",
    "token",
    "customer ?account ?cvc_update ?person ?pii",
    checks={"bank_account": bank_accounts.DETAILS, "card": payment_methods.token_or_card},
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    if details := args.get("bank_account"):
        bank = without(bank_accounts.described(stripe, details), "account", "default_for_currency")
        token = stripe.new("token", bank_account=bank, client_ip=_CLIENT_IP, type="bank_account")
        return stripe.store.create("token", without(token, "card") | {"id": f"b{token['id']}"})
    method = _shared(stripe, args) if "customer" in args else _typed(stripe, args)
    card = without(sources.shown(method), "allow_redisplay", "customer")
    token = stripe.new("token", card=card | {"networks": {"preferred": None}}, client_ip=_CLIENT_IP)
    stripe.books.token_cards[token["id"]] = method
    return stripe.store.create("token", token)


def _typed(stripe: Account, args: Object) -> Object:
    if not isinstance(given := args.get("card"), dict):
        raise errors.missing_param("card")
    return payment_methods.from_source(stripe, given)


def _shared(stripe: Account, args: Object) -> Object:
    """The card of one of the platform's customers, for a connected account to charge."""
    if not stripe.scope:
        raise errors.invalid("A token can be made from a customer only on a connected account.", "customer")
    with stripe.acting_as(PLATFORM):
        default = stripe.need("customer", args["customer"], "customer")["default_source"]
    if not (named := args.get("card") or default):
        raise errors.no_card()
    return payment_methods.clone(stripe, str(named), args["customer"]) | {"id": stripe.new_id("card_", 24)}
