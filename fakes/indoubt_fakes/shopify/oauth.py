"""Access tokens. A refresh token works once."""

from indoubt.service import Call, Failure, Object, Refusal, Reply, route
from indoubt_fakes.shopify.account import Account

_HEX = "0123456789abcdef"
_SCOPE = "write_orders,write_merchant_managed_fulfillment_orders,write_inventory,write_products,write_customers"
_PROOFS = {
    "authorization_code": "code",
    "refresh_token": "refresh_token",
    "client_credentials": "client_secret",
    "urn:ietf:params:oauth:grant-type:token-exchange": "subject_token",
}


def _refusal(error: str, description: str) -> Refusal:
    return Refusal(Reply.json({"error": error, "error_description": description}, 400))


# No client can survive the loss of the only reply that holds its new refresh token, so those faults are left out.
@route(
    "POST",
    "/admin/oauth/access_token",
    "oauth.access_token",
    without=(Failure.EXPIRED, Failure.REFUSAL, "in doubt", "late_commit", "crash_after"),
)
def access_token(shop: Account, call: Call) -> Object:
    grant = str(call.args.get("grant_type", "authorization_code"))
    if not (call.args.get("client_id") and call.args.get("client_secret")):
        raise _refusal("invalid_client", "The client id or secret is missing.")
    if grant not in _PROOFS or not isinstance(proof := call.args.get(_PROOFS[grant]), str) or not proof:
        raise _refusal("invalid_request", "The grant is unknown or incomplete.")
    if grant == "refresh_token":
        if proof in shop._spent_refresh_tokens:
            raise _refusal("invalid_grant", "The refresh token is invalid, expired or already used.")
        shop._spent_refresh_tokens.add(proof)
    issued: Object = {"access_token": shop.new_id("shpat_", 32, _HEX), "scope": _SCOPE}
    shop._issued_tokens.add(issued["access_token"])
    if grant == "client_credentials":
        return {**issued, "expires_in": 86_399}
    if grant == "refresh_token" or str(call.args.get("expiring")) == "1":
        refresh = {"refresh_token": shop.new_id("shprt_", 32, _HEX), "refresh_token_expires_in": 90 * 86_400}
        return {**issued, "expires_in": 3600, **refresh}
    return issued
