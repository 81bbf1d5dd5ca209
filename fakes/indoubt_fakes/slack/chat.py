"""The `chat.*` and `reactions.*` methods. None takes an idempotency key: each POST is a new message."""

from indoubt.service import Call, Object
from indoubt_fakes.slack import channels, errors, params, shapes, writes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method

MOST_UPDATE_CHARACTERS = 4000


@method("chat.postMessage", effects=["message.posted"])
def post_message(slack: Account, call: Call) -> Object:
    address = params.required(call.args, "channel")
    channel = channels.writable(slack.channels.addressed(address))
    parts = params.content(call.args) | shapes.from_bot()
    if username := params.optional(call.args, "username"):
        parts |= {"username": username, "subtype": "bot_message"}
    thread_ts = params.optional(call.args, "thread_ts")
    message = writes.post(slack, channel, parts, thread_ts, broadcast=params.flag(call.args, "reply_broadcast"))
    writes.commit(slack, "message.posted", address, channel, message)
    return {"ok": True, "channel": channel["id"], "ts": message["ts"], "message": shapes.shown(message)}


@method("chat.postEphemeral", effects=["ephemeral.posted"])
def post_ephemeral(slack: Account, call: Call) -> Object:
    address, user = params.required(call.args, "channel"), params.required(call.args, "user")
    channel = channels.writable(slack.channels.addressed(address))
    message = params.content(call.args) | {"ts": slack.next_ts(), "thread_ts": params.optional(call.args, "thread_ts")}
    writes.commit(slack, "ephemeral.posted", address, channel, message, user=user)
    return {"ok": True, "message_ts": message["ts"]}


@method("chat.update", effects=["message.updated"])
def update(slack: Account, call: Call) -> Object:
    channel, before = _own_message(slack, call, "cant_update_message")
    parts = params.content(call.args)
    if len(parts.get("text", "")) > MOST_UPDATE_CHARACTERS:
        raise errors.error("msg_too_long")
    message = writes.update(slack, channel, before, parts)
    writes.commit(slack, "message.updated", channel["id"], channel, message)
    shown = shapes.shown(message)
    return {"ok": True, "channel": channel["id"], "ts": shown.pop("ts"), "text": message["text"], "message": shown}


@method("chat.delete", effects=["message.deleted"])
def delete(slack: Account, call: Call) -> Object:
    channel, message = _own_message(slack, call, "cant_delete_message")
    writes.delete(slack, channel, message)
    writes.commit(slack, "message.deleted", channel["id"], channel, message)
    return {"ok": True, "channel": channel["id"], "ts": message["ts"]}


@method("chat.getPermalink", writes=False)
def get_permalink(slack: Account, call: Call) -> Object:
    channel, message = _message(slack, call, "message_ts")
    link = f"https://{shapes.TEAM_DOMAIN}.slack.com/archives/{channel['id']}/p{message['ts'].replace('.', '')}"
    return {"ok": True, "channel": channel["id"], "permalink": link}


@method("reactions.add", effects=["reaction.added"])
def add_reaction(slack: Account, call: Call) -> Object:
    return _react(slack, call, add=True)


@method("reactions.remove", effects=["reaction.removed"])
def remove_reaction(slack: Account, call: Call) -> Object:
    return _react(slack, call, add=False)


@method("reactions.get", writes=False)
def get_reactions(slack: Account, call: Call) -> Object:
    channel, message = _message(slack, call, "timestamp")
    return {
        "ok": True,
        "type": "message",
        "channel": channels.readable(channel)["id"],
        "message": shapes.shown(message),
    }


def _react(slack: Account, call: Call, *, add: bool) -> Object:
    name = params.required(call.args, "name")
    channel, message = _message(slack, call, "timestamp")
    writes.react(slack, channels.writable(channel), message, name, shapes.BOT_USER_ID, add=add)
    slack.effect("reaction.added" if add else "reaction.removed", channel=channel["id"], ts=message["ts"], name=name)
    return {"ok": True}


def _message(slack: Account, call: Call, argument: str) -> tuple[Object, Object]:
    id_, ts = params.required(call.args, "channel"), params.required(call.args, argument)
    channel = slack.channels.with_id(id_)
    return channel, writes.need(slack, channel, ts)


def _own_message(slack: Account, call: Call, code: str) -> tuple[Object, Object]:
    channel, message = _message(slack, call, "ts")
    if "bot_id" not in message:
        raise errors.error(code)
    return channel, message
