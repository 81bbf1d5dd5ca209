"""Redacts HTTP requests and replies: their URLs, headers and bodies of every type."""

import codecs
import re
from contextlib import suppress
from dataclasses import replace

from indoubt.core.http import Reply, Request
from indoubt.formats.limits import Malformed
from indoubt.formats.text import decode, encoding_of
from indoubt.redact.field_names import Path, snake
from indoubt.redact.redactor import FORM, Redactor
from indoubt.redact.streams import EVENT_STREAM, redact_stream

_PROTOCOL_HEADERS = re.compile(
    r"accept.*|content-(?:type|language|security-policy.*)|access-control-.*|cache-control|connection|date|expires|host"
    r"|last-modified|pragma|server|vary|etag|if-.*|retry-after|.*rate-?limit.*|.*-should-retry|idempotent-replayed|allow"
    r"|strict-transport-security|x-(?:content-type|frame)-options|x-xss-protection|referrer-policy|user-agent"
    r"|x-stainless-.*|sec-.*|stripe-account|x-shopify-shop-domain"
)
_COOKIE = re.compile(r"([^=;,\s]+)=([^;,]*)")
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_TEXTUAL = re.compile(r"text/|json|xml|urlencoded")
_PART_NAME = re.compile(rb'\bname="([^"]*)"')


def redact_request(redactor: Redactor, request: Request) -> Request:
    redactor.ledger.field = "url"
    route = redactor.route(request.host, request.path)
    path = resource_of(route)
    headers = _headers(redactor, request.headers)
    body = _body(redactor, request.body, request.headers.get("content-type", ""), path)
    return replace(request, path=route, query=redactor.form(request.query, path), headers=headers, body=body)


def redact_reply(redactor: Redactor, reply: Reply, route: str) -> Reply:
    body = _body(redactor, reply.body, reply.header("content-type") or "", resource_of(route))
    return Reply(reply.status, _headers(redactor, reply.headers), body)


def resource_of(route: str) -> Path:
    """The last word of the route stands as the body's parent: `name` under `/customers` is a person's."""
    words = re.findall(r"/([A-Za-z][A-Za-z_.-]*?)(?:\.json)?(?=/|$)", route)
    return (snake(words[-1]),) if words else ("body",)


def _headers(redactor: Redactor, headers: dict[str, str]) -> dict[str, str]:
    return {name: _header(redactor, name.lower(), value) for name, value in headers.items()}


def _header(redactor: Redactor, name: str, value: str) -> str:
    redactor.ledger.field = f"header.{snake(name)}"
    if name.endswith("authorization"):
        return redactor.text.authorization(value)
    if name in ("cookie", "set-cookie"):
        return _cookies(redactor, value)
    listed = redactor.rules.fields and redactor.rules.fields.match(redactor.ledger.field)
    if _PROTOCOL_HEADERS.fullmatch(name) and not listed:
        return redactor.text.certain(value)
    if name.endswith(("-key", "-session", "-session-id")) and "idempotency" not in name:
        return redactor.ledger.swap("credential", value)
    if name == "link":
        return re.sub(r"<([^<>]*)>", lambda found: f"<{redactor.url(found[1], ('header', 'link'))}>", value)
    return redactor.string(value, ("header", snake(name)))


def _cookies(redactor: Redactor, header: str) -> str:
    """Only names survive. A short value may be a word or an id that is no secret elsewhere, so it is not remembered."""
    pairs = [pair for pair in _COOKIE.findall(header) if pair[0].lower() not in _COOKIE_ATTRIBUTES]
    swap = redactor.ledger.swap
    if not pairs:
        return swap("credential", header)
    new = [(redactor.key(name), swap("credential", value, remember=len(value) >= 12)) for name, value in pairs]
    return "; ".join(f"{name}={value}" for name, value in new)


def _body(redactor: Redactor, body: bytes, content_type: str, path: Path) -> bytes:
    redactor.ledger.field = ".".join(path)
    if not body:
        return body
    if content_type.lower().startswith("multipart/") and body.lstrip().startswith(b"--"):
        return _multipart(redactor, body, path)
    text, encoding = _decode(body, content_type)
    if text is None:
        return _binary(redactor, body)
    new = _text(redactor, text, content_type.lower(), path)
    return body if new == text else new.encode(encoding, "replace")


def _decode(body: bytes, content_type: str) -> tuple[str | None, str]:
    """The body's text, if it is text, and the encoding to write it back in."""
    encoding = _encoding(body, content_type)
    try:
        text = decode(body, encoding) if _TEXTUAL.search(content_type) else body.decode(encoding)
    except (Malformed, ValueError, LookupError):
        return None, ""
    return (None, "") if _CONTROL.search(text) or text.startswith("%PDF") else (text, encoding)


def _encoding(body: bytes, content_type: str) -> str:
    """Servers often declare a charset and send UTF-8, so the declaration counts only where the bytes are not that."""
    encoding = encoding_of(body)
    try:
        body.decode(encoding)
    except UnicodeDecodeError:
        with suppress(LookupError):
            return codecs.lookup(re.findall(r"charset=\"?([\w-]+)", content_type)[0]).name
    return encoding


def _binary(redactor: Redactor, body: bytes) -> bytes:
    """Nobody can say what a PDF or an image shows, so it goes unless the project keeps such bodies."""
    if redactor.rules.keep_binary:
        redactor.ledger.report.unclassified[f"{redactor.ledger.field} (binary)"] += 1
        return body
    redactor.ledger.note("binary")
    return b""


def _text(redactor: Redactor, text: str, content_type: str, path: Path) -> str:
    if (document := redactor.json(text, path)) is not None:
        return document
    if "event-stream" in content_type or EVENT_STREAM.match(text) or (text.startswith("{") and "}\n{" in text):
        return redact_stream(redactor, text, path)
    if (FORM.fullmatch(text) and not text.endswith("=")) or ("urlencoded" in content_type and "=" in text.rstrip("=")):
        return redactor.form(text, path)
    if "graphql" in content_type:
        return redactor.graphql(text, path)
    return redactor.string(text, (*path, "body") if len(path) == 1 else path)


def _multipart(redactor: Redactor, body: bytes, path: Path) -> bytes:
    boundary = body.lstrip().splitlines()[0]
    return boundary.join(_part(redactor, part, path) for part in body.split(boundary))


def _part(redactor: Redactor, part: bytes, path: Path) -> bytes:
    sections = re.fullmatch(rb"(.*?)(\r?\n\r?\n)(.*?)(\r?\n)?", part, re.DOTALL)
    if sections is None:
        return part if not part.strip(b"-\r\n") else _body(redactor, part, "", path)
    head, gap, content, end = sections.groups(b"")
    name = found[1].decode("utf-8", "replace") if (found := _PART_NAME.search(head)) else "part"
    steps = tuple(map(snake, re.findall(r"[^\[\]]+", redactor.key(name)))) or ("part",)
    new_head = redactor.text.prose(head.decode("utf-8", "replace")).encode()
    return new_head + gap + _body(redactor, content, "", path + steps) + end
