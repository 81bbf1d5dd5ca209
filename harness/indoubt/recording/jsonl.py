"""Writes our own format: one JSON object a line, described in docs/recording-format.md.

A request and its reply are separate lines, so a kill between them leaves what is true: an unknown outcome. A JSON body
stands unescaped at the end of its line, after its size, so that it reads well and can be sliced out unparsed.
"""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from indoubt.core.http import Request
from indoubt.recording import fields
from indoubt.recording.model import Exchange, Recording, Webhook

FORMAT = "indoubt-recording"
VERSION = 1
BODY = b',"json":'
_LINE_BREAK = re.compile(r"[\r\n]\s*")


def lines(recording: Recording) -> Iterator[bytes]:
    yield header_line(recording)
    webhooks = sorted(recording.webhooks, key=lambda webhook: webhook.after)[::-1]
    for number, exchange in enumerate(recording.exchanges, 1):
        while webhooks and webhooks[-1].after < number:
            yield webhook_line(webhooks.pop())
        yield request_line(number, exchange)
        yield outcome_line(number, exchange)
    yield from map(webhook_line, reversed(webhooks))
    for turn in recording.turns:
        yield _line({"kind": "turn", "prompt": turn.prompt, "text": turn.text, "calls": [*map(asdict, turn.calls)]})
    yield _line({"kind": "end"})


def header_line(recording: Recording, *, live: bool = False) -> bytes:
    start = {"format": FORMAT, "version": VERSION, "started_at": iso(recording.started_at), "live": live or None}
    return _line({**start, "provenance": asdict(recording.provenance), "input": recording.input})


def request_line(number: int, exchange: Exchange) -> bytes:
    head = {"kind": "request", "call": number, "at": iso(exchange.at), "model": exchange.model or None}
    return _request_line(head, exchange.request)


def outcome_line(number: int, exchange: Exchange) -> bytes:
    reply, gaps = exchange.reply, exchange.gaps or None
    if reply is None:
        return _line({"kind": "unknown", "call": number, "error": exchange.error, "gaps": gaps})
    head = {"kind": "reply", "call": number, "status": reply.status, "gaps": gaps, "headers": reply.headers}
    return _line(head, reply.body)


def webhook_line(webhook: Webhook) -> bytes:
    return _request_line({"kind": "webhook", "at": iso(webhook.at), "service": webhook.service}, webhook.request)


def iso(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


def _request_line(head: dict[str, Any], request: Request) -> bytes:
    return _line({**head, "method": request.method, "url": request.url, "headers": request.headers}, request.body)


def _line(head: dict[str, Any], body: bytes = b"") -> bytes:
    entry = {key: value for key, value in head.items() if value is not None}
    if "headers" in entry:
        # Their order means nothing, and would only add noise to the diff of a recording that is made again.
        entry["headers"] = dict(sorted(entry["headers"].items(), key=lambda header: header[0].lower()))
    inline = b""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        entry["base64"] = base64.b64encode(body).decode()
    else:
        if _can_stand_inline(text):
            inline = _LINE_BREAK.sub("", text).strip().encode()
            entry["size"] = len(inline)
        elif text:
            entry["text"] = text
    line = fields.bytes_of(json.dumps(entry, ensure_ascii=False, separators=(",", ":"), default=fields.text_of))
    return line[:-1] + BODY + inline + b"}\n" if inline else line + b"\n"


def _can_stand_inline(text: str) -> bool:
    try:
        return text.startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False
