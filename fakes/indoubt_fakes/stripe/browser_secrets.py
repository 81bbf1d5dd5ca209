"""Short-lived secrets for a browser or an app. No browser is modelled, so they are handed out and not kept."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.endpoints import endpoint

_LIFE_S = 1800
_COMPONENT = params.hash_of("enabled! -features", features=params.any_hash)


def _components(value: object, name: str) -> Object:
    given = params.any_hash(value, name)
    return {key: {"enabled": _COMPONENT(each, f"{name}[{key}]")["enabled"]} for key, each in given.items()}


def _session(stripe: Account, type_: str, prefix: str, args: Object) -> Object:
    return {
        "object": type_,
        "client_secret": stripe.new_id(f"{prefix}_secret_", 40),
        "components": args["components"],
        "expires_at": int(stripe.now()) + _LIFE_S,
        "livemode": False,
    }


@endpoint(
    "POST /v1/account_sessions",
    "account_sessions.create",
    "account_session",
    "account! components!",
    checks={"components": _components},
)
def create_for_account(stripe: Account, call: Call, args: Object) -> Object:
    account = stripe.need_account(args["account"], "account")
    return _session(stripe, "account_session", "accs", args) | {"account": account["id"]}


@endpoint(
    "POST /v1/customer_sessions",
    "customer_sessions.create",
    "customer_session",
    "customer! components! ?customer_account",
    checks={"components": _components},
)
def create_for_customer(stripe: Account, call: Call, args: Object) -> Object:
    customer = stripe.need("customer", args["customer"], "customer")
    owner = {"created": int(stripe.now()), "customer": customer["id"], "customer_account": None}
    return _session(stripe, "customer_session", "cuss", args) | owner


@endpoint(
    "POST /v1/ephemeral_keys",
    "ephemeral_keys.create",
    "ephemeral_key",
    "customer ?issuing_card ?nonce ?verification_session",
)
def create_key(stripe: Account, call: Call, args: Object) -> Object:
    if "customer" not in args:
        raise errors.missing_param("customer")
    customer, now = stripe.need("customer", args["customer"], "customer"), int(stripe.now())
    return {
        "id": stripe.new_id("ephkey_", 24),
        "object": "ephemeral_key",
        "associated_objects": [{"id": customer["id"], "type": "customer"}],
        "created": now,
        "expires": now + 2 * _LIFE_S,
        "livemode": False,
        "secret": stripe.new_id("ek_test_", 40),
    }
