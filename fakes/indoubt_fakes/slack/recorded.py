"""What a recorded exchange shows to have existed before it."""

import json
from typing import Any

from indoubt.service import Object, Refusal, Reply, Request
from indoubt_fakes.slack import params, shapes, writes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.errors import EXPIRED

_AUTH_ERRORS = ("not_authed", "invalid_auth", "token_revoked", EXPIRED, "account_inactive")
_STATE_OF_ERROR: dict[str, Object] = {"not_in_channel": {"is_member": False}, "is_archived": {"is_archived": True}}
_NOT_OURS = ("cant_update_message", "cant_delete_message")


def assume(slack: Account, request: Request, reply: Reply) -> None:
    try:
        args, document = params.parse(request), json.loads(reply.body)
    except (Refusal, ValueError, RecursionError):
        return
    if not isinstance(document, dict) or reply.status != 200:
        return
    error, token = str(document.get("error", "")), params.token(request)
    if error in _AUTH_ERRORS:
        slack.tokens.refused[token] = error
        return
    if token:  # a scrubbed token no longer looks like one
        slack.tokens.refused.pop(token, None)
        slack.tokens.expiry.setdefault(token, float("inf"))
    for listed in _having("id", document.get("channels")) + _having("id", document.get("channel")):
        if listed["id"] not in slack.channels.by_id:
            slack.channels.put(shapes.channel(listed["id"], str(listed.get("name", ""))) | listed)
    for user in _having("id", document.get("members")) + _having("id", document.get("user")):
        _user(slack, user, args.get("email"))
    if isinstance(document.get("profile"), dict) and isinstance(args.get("user"), str):
        _user(slack, {"id": args["user"], "profile": document["profile"]}, None)
    if isinstance(args.get("channel"), str) and (channel := _channel(slack, args["channel"], document, error)):
        _messages(slack, channel, request.path.rpartition("/")[2], args, document, error)


def _having(key: str, value: Any) -> list[Object]:
    found = value if isinstance(value, list) else [value]
    return [each for each in found if isinstance(each, dict) and isinstance(each.get(key), str)]


def _user(slack: Account, user: Object, asked_by: Any) -> None:
    """Slack shows a profile's address only to an app with that scope."""
    slack.recorded_users[user["id"]] = user | slack.recorded_users.get(user["id"], {})
    shown = [each["email"] for each in _having("email", user.get("profile"))]
    if address := asked_by or next(iter(shown), None):
        slack.emails[user["id"]] = str(address).lower()


def _channel(slack: Account, address: str, document: Object, error: str) -> Object | None:
    name = address.removeprefix("#")
    if error == "channel_not_found":
        slack.channels.absent.add(address)
        return None
    id_ = document.get("channel")
    if not isinstance(id_, str):
        id_ = address if address.isupper() else slack.channels.id_of(name)
    if known := slack.channels.by_id.get(id_):
        is_new_name = name.islower() and not name.startswith("@") and not slack.channels.has_name(name)
        return slack.channels.put(known | {"name": name}) if is_new_name else known
    return slack.channels.put(shapes.channel(id_, name.lower()) | _STATE_OF_ERROR.get(error, {}))


def _messages(slack: Account, channel: Object, method: str, args: Object, document: Object, error: str) -> None:
    earlier = _having("ts", document.get("messages"))
    if not error or error in (*_NOT_OURS, "already_reacted", "no_reaction", "msg_too_long", "no_text"):
        author: Object = {"user": shapes.PERSON_ID} if error in _NOT_OURS else shapes.from_bot()
        if error == "already_reacted" or (method == "reactions.remove" and not error):
            author["reactions"] = [{"name": str(args.get("name")), "users": [shapes.BOT_USER_ID], "count": 1}]
        earlier += [{"ts": args.get(name), **author} for name in ("ts", "thread_ts", "timestamp", "message_ts")]
    for message in earlier:
        if params.is_ts(message["ts"]) and slack.store.get("message", message["ts"]) is None:
            writes.keep(slack, channel, {"type": "message", "text": "", **message})
