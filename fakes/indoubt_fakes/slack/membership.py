"""Making and changing channels, and who is in them."""

import operator
import re

from indoubt.service import Call, Object
from indoubt_fakes.slack import channels, errors, params, shapes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method

_MOST_NAME_CHARACTERS = 80
_MOST_TOPIC_CHARACTERS = 250
_UPDATED = ["channel.updated"]


def _name(slack: Account, call: Call) -> str:
    name = params.required(call.args, "name")
    if len(name) > _MOST_NAME_CHARACTERS:
        raise errors.error("invalid_name_maxlength")
    if name != name.lower() or not re.fullmatch(r"[\w-]+", name):
        raise errors.error("invalid_name_specials")
    if slack.channels.has_name(name):
        raise errors.error("name_taken")
    return name


def _channel(slack: Account, call: Call) -> Object:
    channel = slack.channels.with_id(params.required(call.args, "channel"))
    if channel.get("is_im"):
        raise errors.error("method_not_supported_for_channel_type")
    return channels.readable(channel)


def _change(slack: Account, channel: Object, **changes: object) -> Object:
    changed = slack.channels.put(channel | changes)
    slack.effect(
        "channel.updated",
        id=channel["id"],
        channel=channel["id"],
        name=changed["name"],
        archived=changed["is_archived"],
        **{name: changed[name].get("value") for name in ("topic", "purpose")},
    )
    return {"ok": True, "channel": changed}


@method("conversations.create", "name is_private", effects=["channel.created"])
def create(slack: Account, call: Call) -> Object:
    name, private = _name(slack, call), params.flag(call.args, "is_private")
    id_ = slack.channels.id_of(name)
    own = {"is_private": private, "creator": shapes.BOT_USER_ID, "created": int(slack.now())}
    channel = slack.channels.seat(shapes.channel(id_, name) | own, [shapes.BOT_USER_ID])
    slack.effect("channel.created", id=id_, channel=id_, name=name, private=private)
    return {"ok": True, "channel": channel}


@method("conversations.rename", "channel name", effects=_UPDATED)
def rename(slack: Account, call: Call) -> Object:
    channel = channels.writable(_channel(slack, call))
    if call.args.get("name") == channel["name"]:
        return {"ok": True, "channel": channel}
    name, earlier = _name(slack, call), [channel["name"], *channel["previous_names"]]
    return _change(slack, channel, name=name, name_normalized=name, previous_names=earlier)


@method("conversations.setTopic", "channel topic", effects=_UPDATED)
def set_topic(slack: Account, call: Call) -> Object:
    return _describe(slack, call, "topic")


@method("conversations.setPurpose", "channel purpose", effects=_UPDATED)
def set_purpose(slack: Account, call: Call) -> Object:
    return _describe(slack, call, "purpose")


def _describe(slack: Account, call: Call, part: str) -> Object:
    channel, text = channels.writable(_channel(slack, call)), params.optional(call.args, part) or ""
    if len(text) > _MOST_TOPIC_CHARACTERS:
        raise errors.error("too_long")
    said = {"value": text, "creator": shapes.BOT_USER_ID, "last_set": int(slack.now())}
    return _change(slack, channel, **{part: said})


@method("conversations.archive", "channel", effects=_UPDATED)
def archive(slack: Account, call: Call) -> Object:
    channel = _channel(slack, call)
    if channel["is_archived"] or channel["is_general"]:
        raise errors.error("already_archived" if channel["is_archived"] else "cant_archive_general")
    _change(slack, channel, is_archived=True)
    return {"ok": True}


@method("conversations.unarchive", "channel", effects=_UPDATED)
def unarchive(slack: Account, call: Call) -> Object:
    if not (channel := _channel(slack, call))["is_archived"]:
        raise errors.error("not_archived")
    _change(slack, channel, is_archived=False)
    return {"ok": True}


@method("conversations.invite", "channel users{*} force", effects=["member.invited"])
def invite(slack: Account, call: Call) -> Object:
    """One user who cannot be invited stops them all, unless `force` is set."""
    channel = channels.writable(_channel(slack, call))
    members, force = slack.channels.members(channel), params.flag(call.args, "force")
    if not (users := params.names(call.args, "users")):
        raise errors.error("no_user")
    refused = {user: code for user in users if (code := _objection(user, members))}
    if refused and (not force or len(refused) == len(users)):
        raise errors.error(next(iter(refused.values())))
    invited = [user for user in users if user not in refused]
    for user in invited:
        slack.effect("member.invited", id=f"{channel['id']}/{user}", channel=channel["id"], user=user)
    return {"ok": True, "channel": slack.channels.seat(channel, [*members, *invited])}


def _objection(user: str, members: list[str]) -> str | None:
    if user == shapes.BOT_USER_ID:
        return "cant_invite_self"
    if user in members:
        return "already_in_channel"
    return None if channels.USER_ID.fullmatch(user) else "user_not_found"


@method("conversations.kick", "channel user", effects=["member.removed"])
def kick(slack: Account, call: Call) -> Object:
    channel, user = channels.writable(_channel(slack, call)), params.required(call.args, "user")
    members, id_ = slack.channels.members(channel), f"{channel['id']}/{user}"
    if user == shapes.BOT_USER_ID or user not in members:
        raise errors.error("cant_kick_self" if user in members else "not_in_channel")
    slack.channels.seat(channel, [each for each in members if each != user])
    slack.effect(
        "member.removed", undoes=slack.effects_of(id_, "member.invited"), id=id_, channel=channel["id"], user=user
    )
    return {"ok": True}


@method("conversations.leave", "channel")
def leave(slack: Account, call: Call) -> Object:
    channel = slack.channels.with_id(params.required(call.args, "channel"))
    if not channel.get("is_member", True):
        return {"ok": True, "not_in_channel": True}
    others = [each for each in slack.channels.members(channel) if each != shapes.BOT_USER_ID]
    slack.channels.seat(channels.writable(_channel(slack, call)), others)
    return {"ok": True}


@method("conversations.members", f"channel {params.PAGED}", writes=False)
def members(slack: Account, call: Call) -> Object:
    channel = slack.channels.with_id(params.required(call.args, "channel"))
    people = sorted(slack.channels.members(channels.readable(channel) if channel.get("is_private") else channel))
    shown, cursor = params.page(call, [{"id": each} for each in people], "id", operator.ge, 100)
    return {"ok": True, "members": [each["id"] for each in shown], "response_metadata": {"next_cursor": cursor}}
