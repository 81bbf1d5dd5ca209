"""hooks.slack.com: incoming webhooks, and the `response_url` that comes with a click."""

from indoubt.service import Call, Failure, Object, Refusal, Reply, Takes, route
from indoubt_fakes.slack import channels, errors, params, shapes, writes
from indoubt_fakes.slack.account import Account, Click

RESPONSE_LIFETIME_S = 1800
MOST_RESPONSES = 5
# An app's hook takes its channel, its name and its picture from the app, whatever the body says.
_TAKES = f"""payload{{*}} {params.CONTENT} {params.RENDERING} thread_ts reply_broadcast -channel -username -icon_emoji
    -icon_url"""
_POSTS = f"{_TAKES} -response_type -replace_original -delete_original"
_RESPONDS = f"{_TAKES} response_type replace_original delete_original"
_STATUS_OF_ERROR = {"channel_not_found": 404, "message_not_found": 404, "is_archived": 410}
_HOOK_WORDS = {
    "invalid_json": "invalid_payload",
    "json_not_object": "invalid_payload",
    "is_archived": "channel_is_archived",
}


@route(
    "POST",
    "/services/{team}/{bot}/{secret}",
    "webhook.send",
    effects=["message.posted"],
    without=[Failure.EXPIRED],
    takes=_POSTS,
)
def incoming(slack: Account, call: Call) -> Reply:
    args = _payload(call)
    parts = params.content(args) | {"subtype": "bot_message", "bot_id": shapes.BOT_ID}
    channel = channels.writable(slack.channels.named(f"webhook-{call.params['bot'].lower()}"))
    message = _post(slack, channel, parts, args)
    writes.commit(slack, "message.posted", channel["id"], channel, message)
    return errors.plain(200, "ok")


@route(
    "POST",
    "/actions/{team}/{number}/{secret}",
    "response_url.send",
    effects=["message.updated", "message.deleted", "message.posted", "ephemeral.posted"],
    without=[Failure.EXPIRED],
    takes=_RESPONDS,
)
def respond(slack: Account, call: Call) -> Object:
    click = slack.clicks.get(call.params["secret"])
    if click is None or slack.now() - click.at > RESPONSE_LIFETIME_S:
        raise Refusal(errors.reply("expired_url", 404))
    if click.responses >= MOST_RESPONSES:
        raise Refusal(errors.reply("used_url", 404))
    _respond(slack, click, _payload(call))
    click.responses += 1
    return {"ok": True}


def in_hook_form(reply: Reply) -> Reply:
    """The checks that hooks share with the Web API raise its errors, which a hook gives as a status and a word."""
    code = errors.code_of(reply) if reply.status == 200 else None
    return errors.plain(_STATUS_OF_ERROR.get(code, 400), _HOOK_WORDS.get(code, code)) if code else reply


def _payload(call: Call) -> Object:
    payload = params.decoded(call.args.get("payload", call.args), "invalid_json")
    if not isinstance(payload, dict):
        raise errors.error("invalid_json")
    Takes.of(call.operation.takes or "").check(payload)
    return payload


def _post(slack: Account, channel: Object, parts: Object, args: Object) -> Object:
    thread_ts = params.optional(args, "thread_ts")
    return writes.post(slack, channel, parts, thread_ts, broadcast=params.flag(args, "reply_broadcast"))


def _respond(slack: Account, click: Click, args: Object) -> None:
    channel, id_ = click.channel, click.channel["id"]
    if params.flag(args, "delete_original"):
        original = writes.need(slack, channel, click.ts)
        writes.delete(slack, channel, original)
        writes.commit(slack, "message.deleted", id_, channel, original)
    elif args.get("replace_original") is None or params.flag(args, "replace_original"):
        message = writes.update(slack, channel, writes.need(slack, channel, click.ts), params.content(args))
        writes.commit(slack, "message.updated", id_, channel, message)
    elif args.get("response_type") == "in_channel":
        parts = params.content(args) | shapes.from_bot()
        writes.commit(slack, "message.posted", id_, channel, _post(slack, channel, parts, args))
    else:
        message = params.content(args) | {"ts": slack.next_ts(), "thread_ts": params.optional(args, "thread_ts")}
        writes.commit(slack, "ephemeral.posted", id_, channel, message, user=click.user)
