"""The `conversations.*` methods. History never lags, but any page may come short."""

import operator
from decimal import Decimal

from indoubt.service import Call, Object, UnknownRoute
from indoubt_fakes.slack import channels, errors, params, shapes, writes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method

_TYPE_NAMES = {"channel": "public_channel", "group": "private_channel", "im": "im"}
_WINDOW = f"channel oldest latest inclusive include_all_metadata {params.PAGED}"
_LISTS = f"types{{*}} exclude_archived {params.PAGED}"


@method("conversations.history", _WINDOW, writes=False)
def history(slack: Account, call: Call) -> Object:
    channel = channels.readable(_channel(slack, call))
    found = [each for each in slack.store.all("message") if each["channel"] == channel["id"] and _in_channel(each)]
    found = sorted(_in_window(call, found), key=lambda each: str(each["ts"]), reverse=True)
    shown, cursor = params.page(call, found, "ts", operator.le, 100)
    return {
        **_listing(slack, call, shown, cursor),
        "pin_count": 0,
        "channel_actions_ts": None,
        "channel_actions_count": 0,
    }


@method("conversations.replies", f"{_WINDOW} ts", writes=False)
def replies(slack: Account, call: Call) -> Object:
    ts = params.required(call.args, "ts")
    parent = writes.need(slack, channels.readable(_channel(slack, call)), ts, "thread_not_found")
    shown, cursor = params.page(call, [parent, *_in_window(call, _replies(slack, ts))], "ts", operator.ge, 1000)
    return _listing(slack, call, shown, cursor)


@method("conversations.list", _LISTS, writes=False)
def list_(slack: Account, call: Call) -> Object:
    return _list(slack, call, None)


@method("users.conversations", f"{_LISTS} user -exclude_muted", writes=False)
def of_user(slack: Account, call: Call) -> Object:
    return _list(slack, call, params.optional(call.args, "user") or shapes.BOT_USER_ID)


def _list(slack: Account, call: Call, member: str | None) -> Object:
    types = params.names(call.args, "types") or ["public_channel"]
    if not set(types) <= {*_TYPE_NAMES.values(), "mpim"}:
        raise errors.error("invalid_types")
    found = [
        channel
        for _, channel in sorted(slack.channels.by_id.items())
        if _TYPE_NAMES[shapes.channel_type(channel)] in types
        and not (params.flag(call.args, "exclude_archived") and channel["is_archived"])
        and member in (None, *slack.channels.members(channel))
        and (channel.get("is_member", True) or not channel["is_private"])
    ]
    shown, cursor = params.page(call, found, "id", operator.ge, 100)
    return {"ok": True, "channels": shown, "response_metadata": {"next_cursor": cursor}}


@method("conversations.info", "channel include_locale -include_num_members", writes=False)
def info(slack: Account, call: Call) -> Object:
    channel = _channel(slack, call) | shapes.locale(params.flag(call.args, "include_locale"))
    return {"ok": True, "channel": channels.readable(channel) if channel.get("is_private") else channel}


@method("conversations.join", "channel")
def join(slack: Account, call: Call) -> Object:
    channel = _channel(slack, call)
    if shapes.channel_type(channel) != "channel":
        raise errors.error("method_not_supported_for_channel_type")
    return {"ok": True, "channel": slack.channels.put(channels.writable({**channel, "is_member": True}))}


@method("conversations.open", "users{*} channel return_im ?prevent_creation=false|0")
def open_(slack: Account, call: Call) -> Object:
    users = params.names(call.args, "users")
    if len(users) > 1:
        raise UnknownRoute("The Slack fake opens a direct message with one user, not with several.")
    if not users and "channel" not in call.args:
        raise errors.error("users_list_not_supplied")
    channel = slack.channels.direct(users[0]) if users else _channel(slack, call)
    return {"ok": True, "channel": channel if params.flag(call.args, "return_im") else {"id": channel["id"]}}


def _channel(slack: Account, call: Call) -> Object:
    return slack.channels.with_id(params.required(call.args, "channel"))


def _in_channel(message: Object) -> bool:
    return bool(
        message.get("thread_ts", message["ts"]) == message["ts"] or message.get("subtype") == "thread_broadcast"
    )


def _in_window(call: Call, messages: list[Object]) -> list[Object]:
    oldest, latest = params.moment(call.args, "oldest"), params.moment(call.args, "latest")
    before = operator.le if params.flag(call.args, "inclusive") else operator.lt
    return [
        each
        for each in messages
        if (oldest is None or before(oldest, Decimal(each["ts"])))
        and (latest is None or before(Decimal(each["ts"]), latest))
    ]


def _replies(slack: Account, ts: str) -> list[Object]:
    return [found for each in sorted(slack.reply_stamps.get(ts, ())) if (found := slack.store.get("message", each))]


def _with_thread(slack: Account, message: Object) -> Object:
    if not (found := _replies(slack, message["ts"])):
        return message
    users = list(dict.fromkeys(each.get("user") for each in found))
    summary = {"reply_count": len(found), "reply_users": users, "reply_users_count": len(users)}
    return {**message, **summary, "thread_ts": message["ts"], "latest_reply": found[-1]["ts"], "is_locked": False}


def _listing(slack: Account, call: Call, shown: list[Object], cursor: str) -> Object:
    slack.store.shown("message", shown)
    payload = params.flag(call.args, "include_all_metadata")
    return {
        "ok": True,
        "messages": [shapes.shown(_with_thread(slack, each), payload=payload) for each in shown],
        "has_more": bool(cursor),
        **({"response_metadata": {"next_cursor": cursor}} if cursor else {}),
    }
