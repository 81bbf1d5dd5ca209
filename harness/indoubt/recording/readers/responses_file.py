"""What the recorder of the `responses` library writes: each reply with only the method and URL of its request."""

from typing import Any

from indoubt.core.http import Reply
from indoubt.recording import fields
from indoubt.recording.fields import need, text_of
from indoubt.recording.model import Exchange, Gap, Provenance, Recording
from indoubt.recording.readers.unread import Unread

_KNOWN = ("method", "url", "body", "status", "headers", "content_type", "auto_calculate_content_length")


def recognises(document: Any) -> bool:
    listed = document.get("responses") if isinstance(document, dict) else None
    first = listed[0] if isinstance(listed, list) and listed else None
    return isinstance(first, dict) and isinstance(first.get("response"), dict) and "url" in first["response"]


def read(document: Any) -> Recording:
    unread = Unread()
    unread.note(document, ("responses",), "file")
    exchanges = fields.each(document["responses"], "response", lambda entry: _exchange(entry, unread))
    return Recording(exchanges=exchanges, provenance=Provenance("responses"), warnings=unread.warnings())


def _exchange(entry: Any, unread: Unread) -> Exchange:
    saved = need(entry, "response", dict)
    request = fields.request_to(need(saved, "method", str), need(saved, "url", str), {}, b"")
    headers = fields.headers_of(saved.get("headers"))
    if saved.get("content_type") and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = text_of(saved["content_type"])
    body = saved.get("body")
    reply = Reply(
        fields.status_of(saved.get("status")),
        headers,
        body if isinstance(body, bytes) else fields.bytes_of(text_of(body)),
    )
    gaps: tuple[Gap, ...] = () if request.method in ("GET", "HEAD") else ("request-body",)
    if (unread.note(entry, ("response",), "entry") | unread.note(saved, _KNOWN, "response")) and not reply.body:
        gaps += ("reply-body",)
    return Exchange(request, reply, None, None, gaps)
