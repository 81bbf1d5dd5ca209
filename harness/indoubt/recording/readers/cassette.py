"""Cassettes of Ruby VCR and its descendants: vcrpy (every layout), Betamax, and the ports to Go, PHP, Elixir and R."""

import json
import re
from typing import Any
from urllib.parse import urlencode

from indoubt.core.http import Reply
from indoubt.formats.limits import Malformed
from indoubt.formats.pasted import keyword
from indoubt.formats.text import from_base64
from indoubt.recording import fields
from indoubt.recording.fields import need, text_of
from indoubt.recording.model import Exchange, Gap, Provenance, Recording
from indoubt.recording.readers.unread import Unread

_YAML_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,40})(?:\.[0-9]+(?:e[-+][0-9]+)?)?")
_BODIES = ("body", "content", "parsed_body")
_TRANSPORT = (
    *("proto", "transfer_encoding", "content_length", "remote_addr", "request_uri", "duration"),
    *("curl_info", "options", "type"),
)
_IN_A_CASSETTE = ("interactions", "http_interactions", "version", "recorded_with")
_IN_AN_INTERACTION = ("request", "response", "recorded_at", "recorded_with")
_IN_A_REQUEST = (*_BODIES, "method", "uri", "url", "protocol", "host", "port", "path", "headers", *_TRANSPORT)
_IN_A_RESPONSE = (
    *_BODIES,
    "status",
    "status_code",
    "code",
    "message",
    "headers",
    "url",
    "http_version",
    "adapter_metadata",
    *_TRANSPORT,
)


class _Numeral(str):
    """A fraction or a negative number as it was written: a header of `1.10` is not `1.1`."""


def unquoted(text: str) -> Any:
    """Reads a YAML value that has no quotes."""
    if text.isascii() and text.isdigit() and len(text) < 19 and (text == "0" or text[0] != "0"):
        return int(text)
    return _Numeral(text) if _JSON_NUMBER.fullmatch(text) else _YAML_WORDS.get(text, text)


def recognises(document: Any) -> bool:
    if isinstance(document, list):
        first = document[0] if document else None
        request = first.get("request") if isinstance(first, dict) else None
        return isinstance(request, dict) and "method" in request
    return isinstance(document, dict) and ("interactions" in document or "http_interactions" in document)


def read(document: Any) -> Recording:
    if isinstance(document, list):
        interactions, provenance = document, Provenance("vcrpy")
    elif "interactions" in document:
        if document.get("version", 1) not in (1, 2, "1", "2"):
            raise Malformed("this cassette version is not known", "version")
        interactions, provenance = need(document, "interactions", list), Provenance("vcrpy")
    else:
        tool = text_of(document.get("recorded_with"))
        interactions = need(document, "http_interactions", list)
        provenance = Provenance("betamax" if tool.startswith("betamax") else "ruby-vcr", tool or None)
    unread = Unread()
    unread.note(document if isinstance(document, dict) else {}, _IN_A_CASSETTE, "cassette")
    exchanges = fields.each(interactions, "interaction", lambda interaction: _exchange(interaction, unread))
    return Recording(exchanges=exchanges, provenance=provenance, warnings=unread.warnings())


def _exchange(interaction: Any, unread: Unread) -> Exchange:
    sent, received = need(interaction, "request", dict), need(interaction, "response", dict)
    beside = unread.note(interaction, _IN_AN_INTERACTION, "interaction")
    method = need(sent, "method", str).lstrip(":")  # Ruby may write a symbol
    form, headers = _form_of(sent.get("post_fields")), fields.headers_of(sent.get("headers"))
    # aiohttp's stub keeps a form as the mapping that it was given.
    is_form = any(name.lower() == "content-type" and "urlencoded" in value for name, value in headers.items())
    given = _form_of(sent.get("body")) if is_form and not _is_wrapper(sent.get("body")) else b""
    request = fields.request_to(method, _url(sent), headers, given or _body_in(sent) or form)
    # go-vcr's `form` repeats the body or the query.
    known = (*_IN_A_REQUEST, "post_fields" if form else "", "form" if request.body or request.query else "")
    gaps: tuple[Gap, ...] = ("request-body",) if unread.note(sent, known, "request") and not request.body else ()
    code = _status(received)
    at = fields.time_of(interaction.get("recorded_at"))
    if not code:
        return Exchange(request, None, at, "no reply", gaps)
    reply = Reply(code, fields.headers_of(received.get("headers")), _body_in(received))
    if (unread.note(received, _IN_A_RESPONSE, "response") or beside) and not reply.body:
        gaps += ("reply-body",)
    elif received.keys().isdisjoint(_BODIES):
        raise Malformed("the response has no 'body'; the file may be cut short")
    return Exchange(request, reply, at or fields.time_of(reply.header("date")), None, gaps)


def _status(received: dict[str, Any]) -> int:
    if received.get("type") == "error":  # ExVCR's word for a call that got no reply
        return 0
    holder = received["status"] if isinstance(received.get("status"), dict) else received
    return fields.status_of(next((holder[key] for key in ("code", "status_code", "status") if key in holder), None))


def _form_of(form: Any) -> bytes:
    """PHP-VCR keeps a form by its fields. One with nested fields or files has no sure spelling, and stays unread."""
    is_flat = isinstance(form, dict) and all(isinstance(value, str | int) for value in form.values())
    return urlencode(form, errors="replace").encode() if is_flat else b""


def _url(sent: dict[str, Any]) -> str:
    if "host" not in sent or "uri" in sent or "url" in sent:
        return text_of(sent.get("url")) or need(sent, "uri", str)
    port = f":{fields.whole(sent['port'])}" if sent.get("port") else ""
    return f"{keyword(need(sent, 'protocol', str))}://{need(sent, 'host', str)}{port}{need(sent, 'path', str)}"


def _body_in(message: dict[str, Any]) -> bytes:
    if (parsed := message.get("parsed_body")) is not None:
        return fields.json_bytes(_with_numbers(parsed))
    return _body(message.get("body")) or _body(message.get("content"))


def _with_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_numbers(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return json.loads(value) if isinstance(value, _Numeral) else value


def _is_wrapper(body: Any) -> bool:
    return isinstance(body, dict) and not body.keys().isdisjoint(("string", "base64_string"))


def _body(body: Any) -> bytes:
    match body:
        case {"state": [bytes(content), int(), None], **rest} if not rest:  # a BytesIO, as vcrpy pickles it
            return content
    if isinstance(body, dict):
        if body.get("base64_string"):
            return from_base64(need(body, "base64_string", str))
        if "string" in body and body.get("file") in ("yes", True):
            raise Malformed("the body is kept in a file of its own; record it again without writing to disk")
        if body.keys() - ({"file"} if "string" in body else set()) <= {"string", "encoding", "base64_string"}:
            body = body.get("string")
    if isinstance(body, bytes):
        return body
    if isinstance(body, dict | list):  # aiohttp's stub keeps the data that it was given
        return fields.json_bytes(_with_numbers(body))
    return fields.bytes_of(text_of(body))
