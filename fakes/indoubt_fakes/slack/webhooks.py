"""Events API deliveries and button clicks. Both are signed with the app's signing secret."""

import json
from typing import Any
from urllib.parse import urlencode

from indoubt.service import Event, Object, Request, public, sign_hex
from indoubt_fakes.slack import shapes

CLICK, SUBMISSION = INTERACTIONS = "block_actions", "view_submission"
EVENT_TYPES = ("message", "message_changed", "message_deleted", "app_mention", "reaction_added", "reaction_removed")


def body(event: Event, now: float) -> Object:
    if event.type in INTERACTIONS:
        return _interaction(event, now) | (_click(event, now) if event.type == CLICK else _submission(event))
    bot = {"team_id": shapes.TEAM_ID, "user_id": shapes.BOT_USER_ID, "is_bot": True}
    return {
        "token": shapes.VERIFICATION_TOKEN,
        "team_id": shapes.TEAM_ID,
        "api_app_id": shapes.APP_ID,
        "event": _inner(event),
        "type": "event_callback",
        "event_id": event.id,
        "event_time": int(event.at),
        "authorizations": [{"enterprise_id": None, **bot, "is_enterprise_install": False}],
        "is_ext_shared_channel": False,
        "event_context": f"4-{event.id}",
    }


def delivery(event: Event, document: Any, url: str, secret: str, retry: int, now: float) -> Request:
    raw, content_type = json.dumps(document), "application/json"
    if event.type in INTERACTIONS:
        raw, content_type = urlencode({"payload": raw}), "application/x-www-form-urlencoded"
    signature = sign_hex(secret, f"v0:{int(now)}:{raw}".encode())
    headers = {
        "Content-Type": content_type,
        "User-Agent": "Slackbot 1.0 (+https://api.slack.com/robots)",
        "X-Slack-Request-Timestamp": str(int(now)),
        "X-Slack-Signature": f"v0={signature}",
    }
    if retry:
        headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": event.extra.get("reason", "http_timeout")}
    return Request.to("POST", url, headers, raw.encode())


def _inner(event: Event) -> Object:
    message, channel, stamp = shapes.shown(event.object), event.extra["channel"], f"{event.at:.6f}"
    place = {"channel": channel["id"], "channel_type": shapes.channel_type(channel)}
    if event.type == "message":
        return {**message, **place, "event_ts": message["ts"]}
    if event.type == "app_mention":
        return {**message, "type": event.type, "channel": channel["id"], "event_ts": message["ts"]}
    if event.type.startswith("reaction_"):
        item = {"type": "message", "channel": channel["id"], "ts": message["ts"]}
        who = {"user": event.extra["user"], "item_user": message.get("user")}
        return {"type": event.type, **who, "reaction": event.extra["reaction"], "item": item, "event_ts": stamp}
    hidden = {"type": "message", "subtype": event.type, "hidden": True, **place, "ts": stamp, "event_ts": stamp}
    if event.type == "message_deleted":
        return {**hidden, "deleted_ts": message["ts"], "previous_message": message}
    return {**hidden, "message": message, "previous_message": shapes.shown(event.extra["previous"])}


def _interaction(event: Event, now: float) -> Object:
    """Slack never resends one, so a second delivery is a double click: it has its own time and trigger."""
    user = event.extra["user"]
    return {
        "type": event.type,
        "user": {"id": user, "username": user.lower(), "name": user.lower(), "team_id": shapes.TEAM_ID},
        "api_app_id": shapes.APP_ID,
        "token": shapes.VERIFICATION_TOKEN,
        "trigger_id": f"{now:.6f}.{event.id.lower()}",
        "team": {"id": shapes.TEAM_ID, "domain": shapes.TEAM_DOMAIN},
        "enterprise": None,
        "is_enterprise_install": False,
    }


def _click(event: Event, now: float) -> Object:
    channel, ts = event.extra["channel"], event.object["ts"]
    return {
        "container": {"type": "message", "message_ts": ts, "channel_id": channel["id"], "is_ephemeral": False},
        "channel": {"id": channel["id"], "name": channel.get("name", "directmessage")},
        "message": shapes.shown(event.object),
        "state": {"values": {}},
        "response_url": event.extra["response_url"],
        "actions": [{**event.extra["action"], "action_ts": f"{now:.6f}"}],
    }


def _submission(event: Event) -> Object:
    return {"view": public(event.object) | {"state": {"values": event.extra["values"]}}, "response_urls": []}
