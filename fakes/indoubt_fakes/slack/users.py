"""Looking people up. Any well-formed id or address is a member of the workspace."""

import operator
import re

from indoubt.service import Call, Object
from indoubt_fakes.slack import channels, errors, params, shapes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method


@method("users.info", "user include_locale", writes=False)
def info(slack: Account, call: Call) -> Object:
    return {"ok": True, "user": _with_id(slack, call, params.required(call.args, "user"))}


@method("users.profile.get", "user -include_labels", writes=False)
def profile(slack: Account, call: Call) -> Object:
    user = _with_id(slack, call, params.optional(call.args, "user") or shapes.BOT_USER_ID)
    return {"ok": True, "profile": user["profile"]}


@method("users.list", f"include_locale {params.PAGED}", writes=False)
def list_(slack: Account, call: Call) -> Object:
    """A recording's users, or the app and the usual person, and whoever the test has added or the app has looked up."""
    ids = {*(slack.recorded_users or (shapes.BOT_USER_ID, shapes.PERSON_ID)), *slack.emails}
    known = [_with_id(slack, call, id_) for id_ in sorted(ids)]
    shown, cursor = params.page(call, known, "id", operator.ge, 1000)
    return {"ok": True, "members": shown, "cache_ts": int(slack.now()), "response_metadata": {"next_cursor": cursor}}


@method("team.info", "-team -domain", writes=False)
def team(slack: Account, call: Call) -> Object:
    about = {"id": shapes.TEAM_ID, "name": "Example", "domain": shapes.TEAM_DOMAIN, "email_domain": "example.com"}
    return {"ok": True, "team": {**about, "url": f"https://{shapes.TEAM_DOMAIN}.slack.com/", "icon": {}}}


def _with_id(slack: Account, call: Call, id_: str) -> Object:
    if not (id_ in slack.emails or id_ in slack.recorded_users or channels.USER_ID.fullmatch(id_)):
        raise errors.error("user_not_found")
    user = _user(slack, id_, slack.emails.get(id_) or f"{id_.lower()}@example.com")
    return user | shapes.locale(params.flag(call.args, "include_locale"))


@method("users.lookupByEmail", "email", writes=False)
def lookup_by_email(slack: Account, call: Call) -> Object:
    email = params.required(call.args, "email").lower()
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise errors.error("users_not_found")
    id_ = next((id_ for id_, known in slack.emails.items() if known == email), channels.derived_id("U", email))
    slack.emails[id_] = email
    return {"ok": True, "user": _user(slack, id_, email)}


def _user(slack: Account, id_: str, email: str) -> Object:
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
        **slack.recorded_users.get(id_, {}),
    }
