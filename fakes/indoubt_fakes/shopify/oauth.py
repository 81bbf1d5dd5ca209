"""Access tokens. A refresh token works until its replacement is used, for up to 30 days."""

import math

from indoubt.service import Call, Failure, Object, Refusal, Reply, route
from indoubt_fakes.shopify.account import Account

_HEX = "0123456789abcdef"
_DAY_S = 86_400
_OWNER = {
    "id": 1,
    "first_name": "Shop",
    "last_name": "Owner",
    "email": "owner@example.com",
    "email_verified": True,
    "account_owner": True,
    "locale": "en",
    "collaborator": False,
}
_SCOPE = "write_orders,write_merchant_managed_fulfillment_orders,write_inventory,write_products,write_customers"
_PROOFS = {
    "authorization_code": "code",
    "refresh_token": "refresh_token",
    "client_credentials": "client_secret",
    "urn:ietf:params:oauth:grant-type:token-exchange": "subject_token",
}


def _refusal(error: str, description: str) -> Refusal:
    return Refusal(Reply.json({"error": error, "error_description": description}, 400))


@route(
    "POST",
    "/admin/oauth/access_token",
    "oauth.access_token",
    without=(Failure.EXPIRED, Failure.REFUSAL),
    takes="""grant_type client_id client_secret code refresh_token subject_token requested_token_type expiring
        -subject_token_type -redirect_uri -scope""",
)
def access_token(shop: Account, call: Call) -> Object:
    grant = str(call.args.get("grant_type", "authorization_code"))
    if not (call.args.get("client_id") and call.args.get("client_secret")):
        raise _refusal("invalid_client", "The client id or secret is missing.")
    if grant not in _PROOFS or not isinstance(proof := call.args.get(_PROOFS[grant]), str) or not proof:
        raise _refusal("invalid_request", "The grant is unknown or incomplete.")
    is_online = str(call.args.get("requested_token_type")).endswith(":online-access-token")
    if grant == "refresh_token":
        _redeem(shop, proof)
    elif is_online or grant == "client_credentials":
        user = {"associated_user": _OWNER, "associated_user_scope": _SCOPE} if is_online else {}
        return _issue(shop, _DAY_S - 1) | user
    elif str(call.args.get("expiring")).lower() not in ("1", "true"):
        return _issue(shop, None)
    issued = _issue(shop, 3600) | {"refresh_token": shop.new_id("shprt_", 32, _HEX)}
    shop._expiry[issued["refresh_token"]], shop._replaces[issued["refresh_token"]] = shop.now() + 90 * _DAY_S, proof
    return issued | {"refresh_token_expires_in": 90 * _DAY_S}


def _redeem(shop: Account, token: str) -> None:
    now, until = shop.now(), shop._expiry.get(token, math.inf)
    if until <= now:
        raise _refusal("invalid_grant", "The refresh token is invalid, expired or already used.")
    shop._expiry[token] = min(until, now + 30 * _DAY_S)
    if token in shop._replaces:
        shop._expiry[shop._replaces[token]] = now


def _issue(shop: Account, lifetime_s: int | None) -> Object:
    token = shop.new_id("shpat_", 32, _HEX)
    shop._expiry[token] = shop.now() + (lifetime_s or math.inf)
    return {"access_token": token, "scope": _SCOPE, **({"expires_in": lifetime_s} if lifetime_s else {})}


def is_valid(shop: Account, token: str) -> bool:
    return shop.now() < shop._expiry[token] if token in shop._expiry else shop.accepts(token)
