"""Reading and validating a request, and an e-mail above all."""

import hashlib
import re
from base64 import b64decode
from dataclasses import dataclass
from typing import Any

from indoubt.service import Object, Params, Request, UnknownRoute, flat_form, json_or_refuse, parse_time
from indoubt_fakes.resend import errors

_ADDRESS = r"[^\s@<>,]+@[^\s@<>,.]+(?:\.[^\s@<>,.]+)+"
_MAILBOX = re.compile(rf"({_ADDRESS})|[^<>]*<({_ADDRESS})>")
_UNIT_S = {"sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_LATEST_S = 30 * 86_400
_PARAMS = Params("Resend", lambda name, wanted, value: errors.invalid(name, f"It must be {wanted}."), errors.missing)
mapping, mappings = _PARAMS.mapping, _PARAMS.mappings


@dataclass(frozen=True, slots=True)
class Draft:
    fields: Object  # those that the e-mail's resource shows
    tags: dict[str, str]
    template: Object
    send_at: float | None
    topic: str | None
    headers: list[Object]
    attachments: list[tuple[str, str]]  # each one's name, and its URL or the SHA-256 of its content


def parse(request: Request) -> Object:
    if request.method == "GET" or not request.body.strip():
        return flat_form(request.query)
    body = json_or_refuse(request.body, errors.malformed)
    if request.path == "/emails/batch":
        return {"emails": body if isinstance(body, list) else None}
    if not isinstance(body, dict | None):
        raise errors.refusal(422, "validation_error", "The request body must be an object.")
    return body or {}


def draft(given: object, now: float) -> Draft:
    if not isinstance(given, dict):
        raise errors.refusal(422, "validation_error", "An e-mail must be an object.")
    template = _template(given)
    fields = _content(given, template)
    if fields["from"]:
        _mailboxes(given, "from")
    fields |= {name: _mailboxes(given, name) for name in ("to", "cc", "bcc", "reply_to")}
    headers = [{"name": name, "value": value} for name, value in mapping(given, "headers").items()]
    attachments = [_attachment(each) for each in mappings(given, "attachments")]
    return Draft(fields, _tags(given), template, send_at(given, now), text(given, "topic_id"), headers, attachments)


def _attachment(given: Object) -> tuple[str, str]:
    content, path = given.get("content"), text(given, "path") or ""
    if not (content or path):
        raise errors.refusal(422, "invalid_attachment", "An attachment must have either a `content` or a `path`.")
    name = text(given, "filename") or path.partition("?")[0].rpartition("/")[2]
    return name, hashlib.sha256(_bytes_of(content)).hexdigest() if content else path


def _bytes_of(content: Any) -> bytes:
    """It comes as base64, as a list of bytes or as Node's buffer. Other text is taken as it stands."""
    content = content.get("data") if isinstance(content, dict) else content
    try:
        return bytes(content) if isinstance(content, list) else b64decode(content, validate=True)
    except (ValueError, TypeError):
        return str(content).encode(errors="replace")


def _content(given: Object, template: Object) -> Object:
    """The sender, the subject and the body, which a template supplies if there is one."""
    for name in ("to",) if template else ("to", "from", "subject"):
        if not given.get(name):
            raise errors.missing(name)
    fields: Object = {name: text(given, name) for name in ("from", "subject", "html", "text")}
    if template and (fields["html"] or fields["text"]):
        raise errors.invalid("template", "It cannot be sent with `html` or `text`.")
    if not (template or fields["html"] or fields["text"]):
        raise errors.refusal(422, "validation_error", "Missing `html` or `text` field.")
    return fields


def bare(mailbox: str) -> str:
    """The address without its display name."""
    found = _MAILBOX.fullmatch(mailbox.strip())
    return found[1] or found[2] if found else mailbox


def send_at(given: Object, now: float) -> float | None:
    if not (value := text(given, "scheduled_at")):
        return None
    when = _moment(value, now)
    if when > now + _LATEST_S:
        raise errors.invalid("scheduled_at", "It must be within 30 days.")
    return max(when, now)


def _moment(value: str, now: float) -> float:
    if found := re.fullmatch(rf"in ([0-9]{{1,9}}) ({'|'.join(_UNIT_S)})s?", value.lower()):
        return now + int(found[1]) * _UNIT_S[found[2]]
    if (when := parse_time(value)) is not None:
        return when
    if re.search(r"\b(tomorrow|today|tonight|next|in an?|[a-z]{3,6}day)\b", value.lower()):
        raise UnknownRoute(
            f"Of times in words, such as {value!r}, only the form 'in 2 hours' is modelled. Use ISO 8601."
        )
    raise errors.invalid("scheduled_at", "It must be an ISO 8601 time or a phrase like `in 1 hour`.")


def text(given: Object, name: str) -> str | None:
    value = given.get(name)
    if value is not None and not isinstance(value, str):
        raise errors.invalid(name, "It must be a string.")
    return value


def needed(given: Object, name: str) -> str:
    if value := text(given, name):
        return value
    raise errors.missing(name)


def flag(given: Object, name: str) -> bool:
    if not isinstance(value := given.get(name), bool):
        raise errors.invalid(name, "It must be true or false.")
    return value


def address(given: Object, name: str) -> str:
    if not re.fullmatch(_ADDRESS, value := needed(given, name)):
        raise errors.invalid(name, "It must look like `email@example.com`.")
    return value


def _mailboxes(given: Object, name: str) -> list[str]:
    values = given.get(name) or []
    values = values if isinstance(values, list) else [values]
    if not all(isinstance(each, str) and _MAILBOX.fullmatch(each.strip()) for each in values):
        raise errors.invalid(name, "An address must look like `email@example.com` or `Name <email@example.com>`.")
    if len(values) > 50:
        raise errors.invalid(name, "It can have 50 addresses at most.")
    return values


def _tags(given: Object) -> dict[str, str]:
    pairs = [(text(tag, "name") or "", text(tag, "value") or "") for tag in _PARAMS.mappings(given, "tags")]
    if not all(name and re.fullmatch(r"[A-Za-z0-9_-]+", name + value) for name, value in pairs):
        raise errors.invalid("tags", "Tags can have only ASCII letters, numbers, underscores and dashes.")
    return dict(pairs)


def _template(given: Object) -> Object:
    template = given.get("template") or {}
    if not isinstance(template, dict) or (template and not text(template, "id")):
        raise errors.invalid("template", "It must be an object with an `id`.")
    return template
