"""Who the caller is, and token rotation. A refresh token is revoked shortly after its first use."""

import math
import re

from indoubt.service import Call, Failure, Object
from indoubt_fakes.slack import errors, params, shapes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method

TOKEN_LIFETIME_S = 43_200
NEED_NO_TOKEN = ("api.test", "oauth.v2.access", "webhook.send", "response_url.send", "files.send")
_WELL_FORMED = re.compile(r"(xoxe\.)?xox[abp]-.+")


def check(slack: Account, token: str | None) -> None:
    if token is None or token in slack.tokens.refused:
        raise errors.error(slack.tokens.refused.get(token, "not_authed"))
    if token in slack.tokens.expiry:
        if slack.now() >= slack.tokens.expiry[token]:
            raise errors.error(errors.EXPIRED)
    elif not (_WELL_FORMED.fullmatch(token) and slack.accepts(token)):
        raise errors.error("invalid_auth")


@method("api.test", "*", writes=False, without=[Failure.EXPIRED])
def api_test(slack: Account, call: Call) -> Object:
    error = params.optional(call.args, "error")
    return {"ok": not error, **({"error": error} if error else {}), "args": call.args}


@method("auth.test", "", writes=False)
def auth_test(slack: Account, call: Call) -> Object:
    return {
        "ok": True,
        "url": f"https://{shapes.TEAM_DOMAIN}.slack.com/",
        "team": "Example",
        "user": "app",
        "team_id": shapes.TEAM_ID,
        "user_id": shapes.BOT_USER_ID,
        "bot_id": shapes.BOT_ID,
        "is_enterprise_install": False,
    }


@method(
    "oauth.v2.access",
    "grant_type code refresh_token -client_id -client_secret -redirect_uri -code_verifier",
    without=[Failure.EXPIRED, Failure.REFUSAL],
)
def access(slack: Account, call: Call) -> Object:
    name = "refresh_token" if call.args.get("grant_type") == "refresh_token" else "code"
    secret = params.optional(call.args, name)
    if secret is None or slack.tokens.spent.get(secret, math.inf) <= slack.now():
        raise errors.error(f"invalid_{name}")
    slack.tokens.spent.setdefault(secret, slack.now() + (slack.refresh_grace_s if name == "refresh_token" else 0))
    token = slack.new_id("xoxe.xoxb-1-", 40)
    slack.tokens.expiry[token] = slack.now() + TOKEN_LIFETIME_S
    return {
        "ok": True,
        "app_id": shapes.APP_ID,
        "authed_user": {"id": shapes.PERSON_ID},
        "scope": "chat:write,channels:history,channels:read,reactions:write",
        "token_type": "bot",
        "access_token": token,
        "bot_user_id": shapes.BOT_USER_ID,
        "refresh_token": slack.new_id("xoxe-1-", 40),
        "expires_in": TOKEN_LIFETIME_S,
        "team": {"id": shapes.TEAM_ID, "name": "Example"},
        "enterprise": None,
        "is_enterprise_install": False,
    }
