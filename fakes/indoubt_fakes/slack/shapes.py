"""Slack's objects, and the one workspace and app that they belong to."""

import string

from indoubt.service import Object, objects_in

TEAM_ID = "T0INDOUBT01"
TEAM_DOMAIN = "example"
APP_ID = "A0INDOUBT01"
BOT_ID = "B0INDOUBT01"
BOT_USER_ID = "U0INDOUBTBOT"
PERSON_ID = "U0PERSON001"
VERIFICATION_TOKEN = "indoubtVerificationToken"
ID_ALPHABET = string.ascii_uppercase + string.digits
_WORDED = ("text", "title", "pretext", "fallback", "value")


def from_bot() -> Object:
    profile = {"id": BOT_ID, "app_id": APP_ID, "name": "app", "icons": {}, "deleted": False, "updated": 0}
    return {"user": BOT_USER_ID, "bot_id": BOT_ID, "app_id": APP_ID, "bot_profile": {**profile, "team_id": TEAM_ID}}


def shown(message: Object, *, payload: bool = True) -> Object:
    """A message as Slack shows it: without its channel, and with empty parts left out."""
    found = {name: value for name, value in message.items() if name != "channel" and value not in ([], {})}
    if not payload and "metadata" in found:
        found["metadata"] = {"event_type": found["metadata"].get("event_type")}
    return found


def wording(message: Object) -> str:
    """What a reader sees in the blocks and attachments. A button's value is not seen."""
    nodes = objects_in([message.get("blocks"), message.get("attachments")])
    parts = (node.get(name) for node in nodes for name in _WORDED if name != "value" or "type" not in node)
    return "\n".join(part for part in parts if isinstance(part, str))


def channel(id_: str, name: str) -> Object:
    if id_.startswith("D"):
        return {"id": id_, "created": 0, "is_im": True, "is_archived": False, "is_org_shared": False, "user": name}
    return {
        "id": id_,
        "name": name,
        "name_normalized": name,
        "created": 0,
        "creator": PERSON_ID,
        "is_channel": True,
        "is_group": False,
        "is_im": False,
        "is_mpim": False,
        "is_private": id_.startswith("G"),
        "is_archived": False,
        "is_general": name == "general",
        "is_member": True,
        "is_shared": False,
        "is_ext_shared": False,
        "is_org_shared": False,
        "context_team_id": TEAM_ID,
        "topic": {"value": "", "creator": "", "last_set": 0},
        "purpose": {"value": "", "creator": "", "last_set": 0},
        "previous_names": [],
        "num_members": 2,
    }


def channel_type(found: Object) -> str:
    return "im" if found.get("is_im") else "group" if found.get("is_private") else "channel"


def locale(is_asked_for: bool) -> Object:
    return {"locale": "en-US"} if is_asked_for else {}
