"""The `chat.*` and `reactions.*` methods. None takes an idempotency key: each POST is a new message."""

from indoubt.service import Call, Object
from indoubt_fakes.slack import channels, errors, params, shapes, writes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method

MOST_UPDATE_CHARACTERS = 4000
POSTS = f"channel thread_ts {params.CONTENT} {params.PERSONA} {params.RENDERING}"
_UPDATES = f"""channel ts reply_broadcast {params.CONTENT} {params.RENDERING} -unfurled_attachments -thread_ts -username
    -icon_emoji -icon_url"""


@method(
    "chat.postMessage",
    f"{POSTS} reply_broadcast -container_id -current_draft_last_updated_ts -client_msg_id",
    effects=["message.posted"],
)
def post_message(slack: Account, call: Call) -> Object:
    address = params.required(call.args, "channel")
    channel = channels.writable(slack.channels.addressed(address))
    parts = params.content(call.args) | shapes.from_bot() | params.persona(call.args)
    thread_ts = params.optional(call.args, "thread_ts")
    message = writes.post(slack, channel, parts, thread_ts, broadcast=params.flag(call.args, "reply_broadcast"))
    writes.commit(slack, "message.posted", address, channel, message)
    return {"ok": True, "channel": channel["id"], "ts": message["ts"], "message": shapes.shown(message)}


@method("chat.postEphemeral", f"{POSTS} user -username -icon_emoji -icon_url", effects=["ephemeral.posted"])
def post_ephemeral(slack: Account, call: Call) -> Object:
    address, user = params.required(call.args, "channel"), params.required(call.args, "user")
    channel = channels.writable(slack.channels.addressed(address))
    message = params.content(call.args) | {"ts": slack.next_ts(), "thread_ts": params.optional(call.args, "thread_ts")}
    writes.commit(slack, "ephemeral.posted", address, channel, message, user=user)
    return {"ok": True, "message_ts": message["ts"]}


@method(
    "chat.update",
    _UPDATES,
    effects=["message.updated", "message.broadcast"],
)
def update(slack: Account, call: Call) -> Object:
    channel, before = _own_message(slack, call, "cant_update_message")
    if params.flag(call.args, "reply_broadcast") and before.get("thread_ts", before["ts"]) != before["ts"]:
        message = _broadcast(slack, call, channel, before)
    else:
        parts = params.content(call.args)
        if len(parts.get("text", "")) > MOST_UPDATE_CHARACTERS:
            raise errors.error("msg_too_long")
        message = writes.update(slack, channel, before, parts)
        writes.commit(slack, "message.updated", channel["id"], channel, message)
    shown = shapes.shown(message)
    return {"ok": True, "channel": channel["id"], "ts": shown.pop("ts"), "text": message["text"], "message": shown}


def _broadcast(slack: Account, call: Call, channel: Object, reply: Object) -> Object:
    if any(call.args.get(name) for name in ("text", "blocks", "attachments", "markdown_text")):
        raise errors.error("no_dual_broadcast_content_update")
    if reply.get("subtype") != "thread_broadcast":
        reply = writes.update(slack, channel, reply, {"subtype": "thread_broadcast"})
        writes.commit(slack, "message.broadcast", channel["id"], channel, reply)
    return reply


@method("chat.delete", "channel ts -as_user", effects=["message.deleted"])
def delete(slack: Account, call: Call) -> Object:
    channel, message = _own_message(slack, call, "cant_delete_message")
    writes.delete(slack, channel, message)
    writes.commit(slack, "message.deleted", channel["id"], channel, message)
    return {"ok": True, "channel": channel["id"], "ts": message["ts"]}


@method("chat.getPermalink", "channel message_ts", writes=False)
def get_permalink(slack: Account, call: Call) -> Object:
    channel, message = _message(slack, call, "message_ts")
    link = f"https://{shapes.TEAM_DOMAIN}.slack.com/archives/{channel['id']}/p{message['ts'].replace('.', '')}"
    return {"ok": True, "channel": channel["id"], "permalink": link}


@method("reactions.add", "channel timestamp name", effects=["reaction.added"])
def add_reaction(slack: Account, call: Call) -> Object:
    return _react(slack, call, add=True)


@method("reactions.remove", "channel timestamp name", effects=["reaction.removed"])
def remove_reaction(slack: Account, call: Call) -> Object:
    return _react(slack, call, add=False)


@method("reactions.get", "channel timestamp -full", writes=False)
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
