"""Cassettes of vcrpy (every layout since the first), Ruby VCR and Betamax, which descend from one format."""

from typing import Any

from indoubt.core.http import Reply
from indoubt.formats.limits import Malformed
from indoubt.formats.text import from_base64
from indoubt.recording import fields
from indoubt.recording.fields import need, text_of
from indoubt.recording.model import Exchange, Provenance, Recording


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
    return Recording(exchanges=fields.each(interactions, "interaction", _exchange), provenance=provenance)


def _exchange(interaction: Any) -> Exchange:
    sent, received = need(interaction, "request", dict), need(interaction, "response", dict)
    method = need(sent, "method", str).lstrip(":")  # Ruby may write a symbol
    request = fields.request_to(method, _url(sent), fields.headers_of(sent.get("headers")), _body(sent.get("body")))
    status = received.get("status", received.get("status_code", received.get("code")))
    code = fields.status_of(status.get("code") if isinstance(status, dict) else status)
    at = fields.time_of(interaction.get("recorded_at"))
    if not code:
        return Exchange(request, None, at, "no reply")
    if "body" not in received and "content" not in received:
        raise Malformed("the response has no 'body'; the file may be cut short")
    reply = Reply(
        code, fields.headers_of(received.get("headers")), _body(received.get("body", received.get("content")))
    )
    return Exchange(request, reply, at or fields.time_of(reply.header("date")))


def _url(sent: dict[str, Any]) -> str:
    if "host" not in sent or "uri" in sent:
        return text_of(sent.get("url")) or need(sent, "uri", str)
    port = f":{sent['port']}" if sent.get("port") else ""
    return f"{need(sent, 'protocol', str)}://{need(sent, 'host', str)}{port}{need(sent, 'path', str)}"


def _body(body: Any) -> bytes:
    if isinstance(body, dict):
        if body.get("base64_string"):
            return from_base64(need(body, "base64_string", str))
        if body.keys() <= {"string", "encoding", "base64_string"}:
            body = body.get("string")
    if isinstance(body, bytes):
        return body
    if isinstance(body, dict | list):  # aiohttp's stub keeps the data that it was given
        return fields.json_bytes(body)
    return fields.bytes_of(text_of(body))
