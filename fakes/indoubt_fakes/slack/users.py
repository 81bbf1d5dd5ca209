"""Looking people up. Any well-formed id or address is a member of the workspace."""

import re

from indoubt.service import Call, Object
from indoubt_fakes.slack import channels, errors, params, shapes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method


@method("users.info", writes=False)
def info(slack: Account, call: Call) -> Object:
    id_ = params.required(call.args, "user")
    if not channels.USER_ID.fullmatch(id_):
        raise errors.error("user_not_found")
    return {"ok": True, "user": _user(id_, slack.emails.get(id_) or f"{id_.lower()}@example.com")}


@method("users.lookupByEmail", writes=False)
def lookup_by_email(slack: Account, call: Call) -> Object:
    email = params.required(call.args, "email").lower()
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise errors.error("users_not_found")
    id_ = next((id_ for id_, known in slack.emails.items() if known == email), channels.derived_id("U", email))
    slack.emails[id_] = email
    return {"ok": True, "user": _user(id_, email)}


def _user(id_: str, email: str) -> Object:
    name = email.partition("@")[0]
    return {
        "id": id_,
        "team_id": shapes.TEAM_ID,
        "name": name,
        "real_name": name,
        "deleted": False,
        "tz": "UTC",
        "tz_offset": 0,
        "profile": {"real_name": name, "display_name": name, "email": email, "team": shapes.TEAM_ID},
        "is_bot": id_ == shapes.BOT_USER_ID,
        **dict.fromkeys(("is_admin", "is_owner", "is_restricted", "is_ultra_restricted", "is_app_user"), False),
    }
