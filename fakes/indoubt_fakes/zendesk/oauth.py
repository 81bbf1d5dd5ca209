"""OAuth tokens. A refresh token works once, and using it ends the access token that came with it."""

from indoubt.service import Call, Failure, Object, Refusal, route
from indoubt_fakes.zendesk import errors, params
from indoubt_fakes.zendesk.account import Account, Tokens

_SECRET_OF_GRANT = {"refresh_token": "refresh_token", "authorization_code": "code", "client_credentials": None}
_TAKES = """grant_type code refresh_token ~scope expires_in refresh_token_expires_in
    -client_id -client_secret -redirect_uri -code_verifier"""


@route("POST", "/oauth/tokens", "oauth.tokens", without=(Failure.EXPIRED, Failure.REFUSAL), takes=_TAKES)
def grant(zendesk: Account, call: Call) -> Object:
    grant_type, tokens = str(call.args.get("grant_type")), zendesk.tokens
    if grant_type not in _SECRET_OF_GRANT:
        raise _refusal("unsupported_grant_type", "The grant type is not supported.")
    lifetime_s = params.integer(call.args.get("expires_in") or 0, "expires_in")
    refresh_s = params.integer(call.args.get("refresh_token_expires_in") or 2_592_000, "refresh_token_expires_in")
    if name := _SECRET_OF_GRANT[grant_type]:
        _spend(tokens, str(call.args.get(name) or ""), zendesk.now())
    access, refresh = (zendesk.new_id("", 64, "0123456789abcdef") for _ in range(2))
    tokens.expiry[access] = zendesk.now() + lifetime_s if lifetime_s else float("inf")
    tokens.access_of[refresh], tokens.refresh_expiry[refresh] = access, zendesk.now() + refresh_s
    return {
        "access_token": access,
        "token_type": "bearer",
        "scope": call.args.get("scope", "read write"),
        **({"refresh_token": refresh, "refresh_token_expires_in": refresh_s} if name else {}),
        **({"expires_in": lifetime_s} if lifetime_s else {}),
    }


def _spend(tokens: Tokens, secret: str, now: float) -> None:
    if not secret or secret in tokens.spent or tokens.refresh_expiry.get(secret, now) < now:
        raise _refusal("invalid_grant", "The provided access grant is invalid, expired, or revoked.")
    tokens.spent.add(secret)
    if secret in tokens.access_of:
        tokens.expiry[tokens.access_of[secret]] = 0


def _refusal(error: str, description: str) -> Refusal:
    return Refusal(errors.reply(400, error, error_description=description))
