"""Reads our own format.

Two things make it fast: bodies whose stated size holds are sliced out unparsed, and the rest of many lines goes to the
JSON parser at once. Any line that is unusual, an edited one included, is parsed whole and checked field by field.
"""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from indoubt.core.http import Reply, Request
from indoubt.formats.limits import Malformed, check_nesting, too_deep
from indoubt.formats.pasted import keyword, read_json
from indoubt.formats.text import from_base64
from indoubt.recording import fields
from indoubt.recording.fields import maybe, need
from indoubt.recording.jsonl import BODY, FORMAT, VERSION
from indoubt.recording.model import Exchange, Gap, Provenance, Recording, ToolCall, Turn, Webhook
from indoubt.recording.readers.unread import Unread

_BATCH_LINES = 256
_IN_A_PLAIN_LINE = frozenset({"kind", "call", "at", "model", "method", "url", "status", "headers", "text"})
_IN_A_LINE = _IN_A_PLAIN_LINE | {"json", "base64", "size", "gaps", "error", "service", "prompt", "calls"}
_from_iso = datetime.fromisoformat
_Entry = tuple[dict[str, Any], bytes]


def recognises(first_line: bytes) -> bool:
    return re.search(rb'(?<!\\)"format"\s*:\s*"' + FORMAT.encode(), first_line) is not None


def read(source: Iterable[bytes]) -> tuple[Recording, bool]:
    """The recording, and whether it is a journal that the recorder never finished."""
    reader, lines, number = _Reader(), iter(source), 0
    while batch := list(islice(lines, _BATCH_LINES)):
        for place in reader.take_plain_calls(batch):
            line = batch[place]
            try:
                if not line.isspace():
                    reader.take(line)
            except Malformed as error:
                if not reader.live or line.endswith(b"\n"):
                    raise error.within(f"line {number + place + 1}") from None
                reader.recording.warnings.append(f"line {number + place + 1} is torn and was left out")
        number += len(batch)
    if reader.live:
        reader.recording.warnings.append("the recorder did not finish, so free text is withheld")
    elif not reader.ended:
        raise Malformed("the file is cut short: it has no end line", f"line {number}")
    reader.recording.warnings += reader.unread.warnings()
    return reader.recording, reader.live


def _heads(parts: list[tuple[bytes, bytes, bytes]]) -> list[Any]:
    """Each line without its inline body, or nothing for any if one of them is not JSON."""
    try:
        heads = json.loads(b"[%s]" % b",".join([head + b"}" if found else head for head, found, _ in parts]))
    except (ValueError, RecursionError):
        heads = []
    return heads if len(heads) == len(parts) else [None] * len(parts)


def _parse(line: bytes) -> _Entry:
    try:
        entry = read_json(json.loads, line.decode())
    except json.JSONDecodeError as error:
        raise Malformed(f"not valid JSON: {error.msg}", f"column {error.colno}") from None
    except ValueError:
        raise Malformed("not JSON in UTF-8") from None
    except RecursionError:
        raise too_deep() from None
    if not isinstance(entry, dict):
        raise Malformed("expected an object")
    entry = {name: value for name, value in entry.items() if value is not None or name == "json"}
    head, found, tail = line.partition(BODY)
    inline = tail.rstrip()[:-1]
    if found and entry.get("size") == len(inline) and "json" in entry and _heads([(head, found, tail)])[0]:
        return entry, inline
    return entry, _body(entry)


def _body(entry: dict[str, Any]) -> bytes:
    if "text" in entry:
        return fields.bytes_of(need(entry, "text", str))
    if "json" in entry:
        return fields.json_bytes(entry["json"])
    return from_base64(need(entry, "base64", str)) if "base64" in entry else b""


class _Reader:
    def __init__(self) -> None:
        self.recording = Recording()
        self.unread = Unread()
        self.live = self.ended = self._begun = False
        self._waiting: dict[int, Exchange] = {}
        self._origins: dict[tuple[str, str], Request] = {}

    def take_plain_calls(self, lines: list[bytes]) -> Iterator[int]:
        """Takes the usual request and reply lines, and yields the place of any other for `take` to read or refuse."""
        parts = [line.partition(BODY) for line in lines]
        for place, entry in enumerate(_heads(parts)):
            try:
                if tail := parts[place][2]:
                    body = tail.rstrip()[:-1]
                    plain = entry["size"] == len(body)
                else:
                    body = entry["text"].encode() if "text" in entry else b""
                    plain = entry.keys() <= _IN_A_PLAIN_LINE
                "".join(entry["headers"].values())  # fails unless all are text
                take = self._take_plain_reply if entry["kind"] == "reply" else self._take_plain_request
                if plain and not self.ended and type(entry["call"]) is int and take(entry, body):
                    continue
            except (LookupError, TypeError, AttributeError, ValueError):
                pass
            yield place

    def _take_plain_reply(self, entry: dict[str, Any], body: bytes) -> bool:
        if type(status := entry["status"]) is not int or not 100 <= status <= 999 or "gaps" in entry:
            return False
        exchange = self._waiting.pop(entry["call"])
        exchange.reply, exchange.error = Reply(status, entry["headers"], body), None
        return True

    def _take_plain_request(self, entry: dict[str, Any], body: bytes) -> bool:
        if entry["kind"] != "request" or entry["call"] in self._waiting:
            return False
        address, _, query = entry["url"].partition("?")
        slash = address.index("/", 8)
        to = self._origins[entry["method"], address[:slash]]
        at = _from_iso(entry["at"]).timestamp() if "at" in entry else None
        if at is not None and (at < 0 or entry["at"][-1] != "Z"):
            return False
        request = Request(to.method, to.host, address[slash:], query, entry["headers"], body, to.scheme, to.port)
        self._waiting[entry["call"]] = exchange = Exchange(
            request, None, at, "no reply", (), entry.get("model") is True
        )
        self.recording.exchanges.append(exchange)
        return True

    def take(self, line: bytes) -> None:
        entry, body = _parse(line)
        kind = keyword(fields.text_of(entry.get("kind")))
        lacks_body = self._begun and self.unread.note(entry, _IN_A_LINE, "line") and not body
        if not self._begun:
            self._header(entry)
        elif self.ended:
            raise Malformed("more follows the end line; a file holds one recording")
        elif kind == "request":
            self._begin_call(entry, body, ("request-body",) if lacks_body else ())
        elif kind in ("reply", "unknown"):
            self._end_call(entry, body, ("reply-body",) if lacks_body and kind == "reply" else (), kind == "reply")
        elif kind == "webhook":
            self.recording.webhooks.append(self._webhook(entry, body))
        elif kind == "turn":
            self.recording.turns.append(_turn(entry))
        elif kind == "end":
            self.ended = True
        else:
            raise Malformed("'kind' must be request, reply, unknown, webhook, turn or end")

    def _header(self, entry: dict[str, Any]) -> None:
        version = need(entry, "version", int)
        if version != VERSION:
            raise Malformed(
                f"format version {version} is not {VERSION}, which this release reads; upgrade pytest-indoubt"
            )
        check_nesting(entry)
        origin = maybe(entry, "provenance", dict)
        tool, label, redaction = (maybe(origin, key, str) or None for key in ("tool", "label", "redaction"))
        self.recording.provenance = Provenance(maybe(origin, "format", str) or "indoubt", tool, label, redaction)
        self.recording.input = entry.get("input")
        self.recording.started_at = fields.time_of(entry.get("started_at"))
        self.live, self._begun = entry.get("live") is True, True

    def _begin_call(self, entry: dict[str, Any], body: bytes, gaps: tuple[Gap, ...]) -> None:
        number = need(entry, "call", int)
        if number in self._waiting:
            raise Malformed(f"call {number} begins twice")
        at = fields.time_of(entry.get("at"))
        exchange = Exchange(self._request(entry, body), None, at, "no reply", gaps, entry.get("model") is True)
        self._waiting[number] = exchange
        self.recording.exchanges.append(exchange)

    def _end_call(self, entry: dict[str, Any], body: bytes, gaps: tuple[Gap, ...], is_reply: bool) -> None:
        exchange = self._waiting.pop(need(entry, "call", int), None)
        if exchange is None:
            raise Malformed(f"call {entry['call']} has no request before it")
        stated = maybe(entry, "gaps", list)
        if any(gap not in ("request-body", "reply-body", "document") for gap in stated):
            raise Malformed("'gaps' may hold request-body, reply-body and document")
        exchange.gaps = tuple(dict.fromkeys((*exchange.gaps, *stated, *gaps)))
        if not is_reply:
            exchange.error = maybe(entry, "error", str) or None
        else:
            exchange.reply, exchange.error = (
                Reply(fields.status_of(entry.get("status")), _headers(entry), body),
                None,
            )

    def _webhook(self, entry: dict[str, Any], body: bytes) -> Webhook:
        at, service = fields.time_of(entry.get("at")), maybe(entry, "service", str) or None
        return Webhook(self._request(entry, body), at, len(self.recording.exchanges), service)

    def _request(self, entry: dict[str, Any], body: bytes) -> Request:
        """Parsing a URL costs as much as the rest of a call, so each origin is parsed once."""
        address, _, query = need(entry, "url", str).partition("?")
        slash = address.find("/", address.find("://") + 3)
        start, path = (address[:slash], address[slash:]) if slash > 0 else (address, "/")
        method = need(entry, "method", str)
        key = method, start
        to = self._origins.get(key) or self._origins.setdefault(key, fields.request_to(method, start, {}, b""))
        return Request(to.method, to.host, path, query, _headers(entry), body, to.scheme, to.port)


def _headers(entry: dict[str, Any]) -> dict[str, str]:
    try:
        headers = {name: value for name, value in entry.get("headers", {}).items() if value is not None}
        "".join(headers.values())
    except (AttributeError, TypeError):
        raise Malformed("'headers' must map names to text") from None
    return headers


def _turn(entry: dict[str, Any]) -> Turn:
    check_nesting(entry)
    calls = fields.each(maybe(entry, "calls", list), "tool call", _tool_call)
    return Turn(maybe(entry, "text", str), calls, maybe(entry, "prompt", str) or None)


def _tool_call(entry: Any) -> ToolCall:
    return ToolCall(
        need(entry, "name", str), entry.get("arguments"), maybe(entry, "id", str) or None, entry.get("result")
    )
