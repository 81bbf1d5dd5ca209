"""Scheduled messages. One counts as posted when Slack accepts it, and deleting it in time undoes that."""

import operator

from indoubt.service import Call, Object
from indoubt_fakes.slack import channels, chat, errors, params, shapes, writes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method

_FURTHEST_S = 120 * 86_400


@method("chat.scheduleMessage", f"{chat.POSTS} post_at reply_broadcast", effects=["message.posted"])
def schedule(slack: Account, call: Call) -> Object:
    args, address = call.args, params.required(call.args, "channel")
    channel = channels.writable(slack.channels.addressed(address))
    parts = params.content(args) | shapes.from_bot() | params.persona(args)
    if not params.is_ts(when := params.required(args, "post_at")):
        raise errors.error("invalid_time")
    if not 0 < (wait_s := float(when) - slack.now()) <= _FURTHEST_S:
        raise errors.error("time_too_far" if wait_s > 0 else "time_in_past")
    id_, thread_ts = slack.new_id("Q", 10, shapes.ID_ALPHABET), params.optional(args, "thread_ts")
    broadcast, post_at = params.flag(args, "reply_broadcast"), int(float(when))
    listed = {"channel_id": channel["id"], "post_at": post_at, "date_created": int(slack.now())}
    slack.store.create("scheduled_message", {"id": id_, **listed, "text": parts.get("text", "")})
    writes.commit(slack, "message.posted", address, channel, parts | {"ts": id_, "thread_ts": thread_ts})

    def release() -> None:
        if slack.store.get("scheduled_message", id_):
            slack.store.delete("scheduled_message", id_)
            writes.post(slack, channel, parts, thread_ts, broadcast=broadcast)

    slack.later(wait_s, release, awaited=False)
    message = {"type": "message", **parts}
    return {"ok": True, "channel": channel["id"], "scheduled_message_id": id_, "post_at": post_at, "message": message}


@method("chat.deleteScheduledMessage", "channel scheduled_message_id -as_user", effects=["message.unscheduled"])
def delete(slack: Account, call: Call) -> Object:
    channel = slack.channels.addressed(params.required(call.args, "channel"))["id"]
    found = slack.store.get("scheduled_message", id_ := params.required(call.args, "scheduled_message_id"))
    if found is None or found["channel_id"] != channel:
        raise errors.error("invalid_scheduled_message_id")
    slack.store.delete("scheduled_message", id_)
    slack.effect("message.unscheduled", undoes=slack.effects_of(id_), id=id_, channel=channel, message=id_)
    return {"ok": True}


@method("chat.scheduledMessages.list", f"channel oldest latest {params.PAGED}", writes=False)
def list_(slack: Account, call: Call) -> Object:
    address = params.optional(call.args, "channel")
    channel = address and slack.channels.addressed(address)["id"]
    oldest, latest = params.moment(call.args, "oldest"), params.moment(call.args, "latest")
    found = [
        each
        for each in sorted(slack.store.all("scheduled_message"), key=operator.itemgetter("id"))
        if channel in (None, each["channel_id"]) and (oldest or 0) <= each["post_at"] <= (latest or each["post_at"])
    ]
    shown, cursor = params.page(call, found, "id", operator.ge, 100)
    slack.store.shown("scheduled_message", shown)
    return {"ok": True, "scheduled_messages": shown, "response_metadata": {"next_cursor": cursor}}
