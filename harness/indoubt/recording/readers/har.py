"""HTTP Archive files, as browsers and proxies write them."""

import base64
from typing import Any
from urllib.parse import quote_plus, unquote_plus

from indoubt.core.http import Reply
from indoubt.formats.limits import Malformed
from indoubt.formats.text import from_base64
from indoubt.recording import fields
from indoubt.recording.fields import maybe, need, text_of
from indoubt.recording.model import Exchange, Gap, Provenance, Recording
from indoubt.recording.readers.unread import Unread

_IN_AN_ENTRY = (
    "request",
    "response",
    "pageref",
    "time",
    "startedDateTime",
    "cache",
    "timings",
    "serverIPAddress",
    "connection",
)
_IN_A_MESSAGE = ("httpVersion", "cookies", "headers", "headersSize", "bodySize")
_IN_A_REQUEST = (*_IN_A_MESSAGE, "method", "url", "queryString", "postData")
_IN_A_RESPONSE = (*_IN_A_MESSAGE, "status", "statusText", "content", "redirectURL")
_IN_A_BODY = ("mimeType", "text", "params", "encoding", "_encoding", "comment", "size", "compression")
# A tool's own members begin with an underscore. Outside a body, only these hold traffic.
_OWN_TRAFFIC = ("_webSocketMessages", "_eventSourceMessages")
_NOT_TRAFFIC = ("data:", "blob:", "about:", "file:", "chrome", "moz-extension:", "safari-")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("log"), dict)


def read(document: Any) -> Recording:
    log = document["log"]
    unread = Unread()
    entries = fields.each(need(log, "entries", list), "entry", lambda entry: _exchange(entry, unread))
    exchanges = [entry for entry in entries if entry]
    if all(exchange.at is not None for exchange in exchanges):
        exchanges.sort(key=lambda exchange: exchange.at or 0)  # the format does not promise an order
    creator = log.get("creator")
    tool = text_of(creator.get("name")) if isinstance(creator, dict) else None
    recording = Recording(exchanges=exchanges, provenance=Provenance("har", tool), warnings=unread.warnings())
    if skipped := len(entries) - len(exchanges):
        recording.warnings.append(
            f"entries left out because they never left the browser, or only opened a proxy's tunnel: {skipped}"
        )
    return recording


def attach(document: Any, files: dict[str, bytes], most: int) -> None:
    """Playwright keeps each body in a file beside the log. One file may serve many, so `most` bounds them all."""
    unused = set(files)
    for entry in need(document["log"], "entries", list):
        sent, received = need(entry, "request", dict), maybe(entry, "response", dict)
        for body in (maybe(sent, "postData", dict), maybe(received, "content", dict)):
            if (name := text_of(body.get("_file"))) in files:
                if (most := most - len(files[name])) < 0:
                    raise Malformed("its bodies unpack past the limit of a file")
                del body["_file"]
                body.update(text=base64.b64encode(files[name]).decode(), encoding="base64")
                unused.discard(name)
    if unused:
        raise Malformed(f"files in the zip file that are no body of its HAR file: {len(unused)}; unpack it")


def _exchange(entry: Any, unread: Unread) -> Exchange | None:
    sent, received = need(entry, "request", dict), maybe(entry, "response", dict)
    url = need(sent, "url", str)
    if url.startswith(_NOT_TRAFFIC) or sent.get("method") == "CONNECT":
        return None
    # HTTP Toolkit keeps a body that is not text in a member of its own.
    posted, content = maybe(sent, "postData", dict) or maybe(sent, "_content", dict), maybe(received, "content", dict)
    request = fields.request_to(need(sent, "method", str), url, _headers(sent, posted), _posted(posted))
    at = fields.time_of(entry.get("startedDateTime"))
    elsewhere = unread.note(_without_notes(sent), _IN_A_REQUEST, "request") | unread.note(
        posted, _IN_A_BODY, "postData"
    )
    # A body's type with nothing beside it: the tool did not keep the text, and -1 says that it knows no size.
    is_typed_alone = bool(posted.get("mimeType")) and posted.get("text") is None and request.method != "GET"
    is_withheld = is_typed_alone and fields.whole(sent.get("bodySize")) != 0
    lacks_body = not request.body and (elsewhere or is_withheld or _positive(sent.get("bodySize")))
    gaps: tuple[Gap, ...] = ("request-body",) if lacks_body else ()
    status = fields.status_of(received.get("status")) if received else 0
    if not status:
        return Exchange(request, None, at, text_of(received.get("_error")) or "no reply", gaps)
    reply = Reply(status, _headers(received, content), _body(content))
    places = (entry, _IN_AN_ENTRY, "entry"), (received, _IN_A_RESPONSE, "response")
    unknown = [unread.note(_without_notes(members), known, where) for members, known, where in places]
    unknown.append(unread.note(content, _IN_A_BODY, "content"))
    if not reply.body and (any(unknown) or _positive(content.get("size"))):
        gaps += ("reply-body",)
    return Exchange(request, reply, at, None, gaps)


def _without_notes(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key in _OWN_TRAFFIC or not key.startswith(("_", "comment"))}


def _positive(size: Any) -> bool:
    size = fields.whole(size)
    return isinstance(size, int | float) and size > 0


def _headers(message: dict[str, Any], content: dict[str, Any]) -> dict[str, str]:
    headers = fields.headers_of(message.get("headers"))
    if content.get("mimeType") and not any(name.lower() == "content-type" for name in headers):
        headers["Content-Type"] = text_of(content["mimeType"])
    return headers


def _body(content: dict[str, Any]) -> bytes:
    text = maybe(content, "text", str)
    if "base64" not in (content.get("encoding"), content.get("_encoding")):
        return fields.bytes_of(text)
    chunks = fields.json_or_text(text) if text.startswith('["') else None  # Polly.JS keeps a list of chunks
    return b"".join(from_base64(text_of(chunk)) for chunk in (chunks if isinstance(chunks, list) else [text]))


def _posted(posted: dict[str, Any]) -> bytes:
    if body := _body(posted):
        return body
    pairs = [(need(param, "name", str), text_of(param.get("value"))) for param in maybe(posted, "params", list)]
    return "&".join(f"{_escaped(name)}={_escaped(value)}" for name, value in pairs).encode()


def _escaped(text: str) -> str:
    """Chrome leaves parameters percent-encoded; other tools decode them."""
    return quote_plus(fields.bytes_of(unquote_plus(text) if "%" in text else text))
