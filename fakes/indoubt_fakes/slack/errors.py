"""Slack's errors. The Web API answers 200 and puts the error in the body; a hook answers with a status and a word."""

import json
from typing import Any

from indoubt.service import Call, Failure, Refusal, Reply

EXPIRED = "token_expired"
HOOKS_HOST = "hooks.slack.com"
FILES_HOST = "files.slack.com"
_REJECTIONS = {"chat.update": "edit_window_closed", "chat.delete": "cant_delete_message"}


def reply(code: str, status: int = 200, **more: Any) -> Reply:
    return Reply.json({"ok": False, "error": code, **more}, status)


def error(code: str, *details: str) -> Refusal:
    messages = [f"[ERROR] {each}" for each in details]
    return Refusal(reply(code, response_metadata={"messages": messages}) if details else reply(code))


def missing(name: str) -> Refusal:
    return error("invalid_arguments", f"missing required field: {name}")


def invalid(name: str, wanted: str) -> Refusal:
    return error("invalid_arguments", f"must provide {wanted} [json-pointer:/{name}]")


def plain(status: int, word: str) -> Reply:
    return Reply(status, {"Content-Type": "text/html"}, word.encode())


def code_of(answer: Reply) -> str | None:
    if not answer.body.startswith(b'{"ok": false, "error"'):
        return None
    return str(json.loads(answer.body)["error"])


def failure(fault: str, call: Call) -> Reply:
    hook = call.request.host in (HOOKS_HOST, FILES_HOST)
    if fault == Failure.REFUSAL:
        return (
            plain(403, "action_prohibited")
            if hook
            else reply(_REJECTIONS.get(call.operation.name, "restricted_action"))
        )
    if fault == Failure.EXPIRED:
        return reply(EXPIRED)
    if fault == Failure.RATE_LIMIT:
        limited = plain(429, "rate_limited") if hook else reply("ratelimited", 429)
        limited.headers["Retry-After"] = "1"
        return limited
    if fault == Failure.GATEWAY:
        return plain(504, "<html><body><h1>504 Gateway Timeout</h1></body></html>")
    status, code = (503, "service_unavailable") if fault == Failure.UNAVAILABLE else (500, "internal_error")
    return plain(status, code) if hook else reply(code, status)
