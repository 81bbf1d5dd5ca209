"""Redacts HTTP requests and replies: their URLs, headers and bodies of every type."""

import codecs
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from urllib.parse import quote, unquote

from indoubt.core.http import Reply, Request
from indoubt.formats.limits import Malformed
from indoubt.formats.text import decode, encoding_of
from indoubt.redact.embedded import redact_graphql, redact_json
from indoubt.redact.field_names import Path, is_about_people, snake
from indoubt.redact.links import FORM, redact_field_name, redact_form, redact_route
from indoubt.redact.redactor import Redactor
from indoubt.redact.streams import EVENT_STREAM, redact_stream

_PROTOCOL_HEADERS = re.compile(
    r"accept(?:-\w+)?|content-(?:language|transfer-encoding)|access-control-(?!allow-origin).*|cache-control|connection"
    r"|date|expires|last-modified|pragma|vary|if-(?:un)?modified-since|retry-after|.*rate-?limit.*|.*-should-retry"
    r"|idempotent-replayed|allow|strict-transport-security|x-(?:content-type|frame)-options|x-xss-protection|alt-svc"
    r"|referrer-policy|x-stainless-(?!helper).*|sec-(?:ch|fetch)-.*|stripe-account|x-amz-target"
)
_OWN_PARAMETER = re.compile(
    r"""(?P<cue>;\s*+(?!(?:charset|boundary|type|version|odata[\w.]*|(?<=form-data; )name)=)"""
    r"""[\w.-]+(?:\*\d?\*?)?=(?:"|[\w-]+'[\w-]*')?)(?P<name>(?<=")[^"]*|[^;]*)""",
    re.IGNORECASE,
)
_COOKIE = re.compile(r"([^=;,\s]+)=([^;,]*)")
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_TEXTUAL = re.compile(r"text/|json|xml|urlencoded")
_PART_NAME = re.compile(r"""(?<=form-data; name=)("?)([^";]*)\1""", re.IGNORECASE)
_PART_HEADER = re.compile(r"([\w-]+):[ \t]*(.*)")


def redact_request(redactor: Redactor, request: Request, service: str | None = None) -> Request:
    redactor.ledger.field = "url"
    redactor.ledger.hosts.add(request.host)
    redactor.ledger.host, redactor.ledger.sender = request.host, service or request.host
    host = redactor.policy.called_host(request.host)
    route = redact_route(redactor, request.host, request.path, called=True)
    path = resource_of(route)
    headers = _headers(redactor, request.headers)
    body = _body(redactor, request.body, request.headers.get("content-type", ""), path)
    query = request.query and redact_form(redactor, request.query, path)
    return replace(request, host=host, path=route, query=query, headers=headers, body=body)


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
    if name in ("content-type", "content-disposition"):
        return _OWN_PARAMETER.sub(lambda found: _parameter(redactor, found), redactor.text.certain(value))
    if name in ("host", "x-shopify-shop-domain") and not listed:
        return redactor.policy.called_host(redactor.text.certain(value))
    if _is_protocol(name) and not listed:
        return redactor.text.certain(value)
    if name.endswith(("-key", "-session", "-session-id")) and "idempotency" not in name:
        return redactor.ledger.swap("credential", value)
    if name == "link":
        return redactor.prose(value)
    return redactor.string(value, ("header", snake(name)))


@lru_cache(maxsize=1024)
def _is_protocol(name: str) -> bool:
    return _PROTOCOL_HEADERS.fullmatch(name) is not None and not is_about_people(snake(name))


def _parameter(redactor: Redactor, found: re.Match[str]) -> str:
    """Mostly a file's name."""
    name = unquote(found["name"])
    new = redactor.policy.text(name)
    return found[0] if new == name else found["cue"] + (quote(new) if "%" in found["name"] else new)


def _cookies(redactor: Redactor, header: str) -> str:
    """Only names survive. A short value may be a word or an id that is no secret elsewhere, so it is not remembered."""
    pairs = [pair for pair in _COOKIE.findall(header) if pair[0].lower() not in _COOKIE_ATTRIBUTES]
    swap = redactor.ledger.swap
    if not pairs:
        return swap("credential", header)
    return "; ".join(
        f"{_cookie_name(redactor, name)}={swap('credential', value, remember=len(value) >= 12)}"
        for name, value in pairs
    )


def _cookie_name(redactor: Redactor, name: str) -> str:
    """One of many parts has a client or a user among them."""
    return redactor.policy.text(name) if name.count(".") > 2 else redactor.key(name, ())


def _body(redactor: Redactor, body: bytes, content_type: str, path: Path) -> bytes:
    redactor.ledger.field = ".".join(path)
    if not body:
        return body
    if boundary := _boundary(body, content_type):
        return boundary.join(_part(redactor, part, path) for part in body.split(boundary))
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
        redactor.ledger.note_unclassified(f"{redactor.ledger.field} (binary)")
        return body
    redactor.ledger.note("binary")
    return b""


def _text(redactor: Redactor, text: str, content_type: str, path: Path) -> str:
    if (document := redact_json(redactor, text, path)) is not None:
        return document
    if "event-stream" in content_type or EVENT_STREAM.match(text) or (text.startswith("{") and "}\n{" in text):
        return redact_stream(redactor, text, path)
    if (FORM.fullmatch(text) and not text.endswith("=")) or ("urlencoded" in content_type and "=" in text.rstrip("=")):
        return redact_form(redactor, text, path)
    if "graphql" in content_type:
        return redact_graphql(redactor, text, path)
    return redactor.string(text, (*path, "body") if len(path) == 1 else path)


def _boundary(body: bytes, content_type: str) -> bytes | None:
    declared = re.match(r'multipart/.*?boundary="?([^";\r]+)', content_type, re.IGNORECASE)
    boundary = b"--" + declared[1].encode("utf-8", "replace") if declared else None
    return boundary if boundary and boundary in body else None


def _part(redactor: Redactor, part: bytes, path: Path) -> bytes:
    sections = re.fullmatch(rb"(.*?)(\r?\n\r?\n)(.*?)(\r?\n)?", part, re.DOTALL)
    if sections is None:
        return part if not part.strip(b"-\r\n") else _body(redactor, part, "", (*path, "part"))
    head, gap, content, end = sections.groups(b"")
    text, inner = head.decode("utf-8", "replace"), (*path, "part")
    if named := _PART_NAME.search(text):
        name, inner = redact_field_name(redactor, named[2], path)
        text = text[: named.start(2)] + name + text[named.end(2) :]
    content_type = found[1] if (found := re.search(r"(?im)^content-type:\s*(.*)", text)) else ""
    new_head = re.sub(r"[^\r\n]+(?:\r?\n[ \t][^\r\n]*)*", lambda line: _part_header(redactor, line[0]), text)
    return new_head.encode("utf-8", "replace") + gap + _body(redactor, content, content_type, inner) + end


def _part_header(redactor: Redactor, line: str) -> str:
    header = _PART_HEADER.fullmatch(re.sub(r"\r?\n", "", line))
    if header is None:
        return redactor.prose(line)
    new = _header(redactor, header[1].lower(), header[2])
    return line if new == header[2] else f"{header[1]}: {new}"
