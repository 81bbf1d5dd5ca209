"""Reading and checking a method's arguments, which come as a query, a form or JSON."""

import re
from collections.abc import Callable
from decimal import Decimal
from email import message_from_bytes
from typing import Any
from urllib.parse import parse_qsl

from indoubt.service import (
    Call,
    Object,
    Params,
    Request,
    authorization,
    decode_cursor,
    encode_cursor,
    flat_form,
    json_or_refuse,
    without,
)
from indoubt_fakes.slack import errors

MOST_BLOCKS = 50
MOST_ATTACHMENTS = 100
MOST_SECTION_CHARACTERS = 3000
MOST_TEXT_CHARACTERS = 40_000  # more is cut off
PAGED = "cursor limit"
CONTENT = "text blocks{*} attachments{*} metadata{*} markdown_text"
PERSONA = "username icon_emoji icon_url"
RENDERING = "-as_user -parse -mrkdwn -link_names -unfurl_links -unfurl_media -unfurl_app_links"  # text is kept as sent
_TS = re.compile(r"[0-9]{1,20}(\.[0-9]{0,20})?")
_PARAMS = Params("Slack", lambda name, wanted, value: errors.invalid(name, wanted), errors.missing)
required = _PARAMS.needed


def parse(request: Request) -> dict[str, Any]:
    args = flat_form(request.query)
    if not request.body or request.host == errors.FILES_HOST:
        return args
    is_json = "json" in request.headers.get("content-type", "")
    if not is_json and not (request.host == errors.HOOKS_HOST and request.body.lstrip().startswith(b"{")):
        return args | flat_form(request.body)
    body = decoded(request.body, "invalid_json")
    if not isinstance(body, dict):
        raise errors.error("json_not_object")
    # Slack does not look for a token in a JSON body.
    return args | without(body, "token")


def token(request: Request) -> str | None:
    scheme, value = authorization(request)
    if scheme == "bearer":
        return value or None
    form = "" if "json" in request.headers.get("content-type", "") else request.body.decode(errors="replace")
    return dict(parse_qsl(f"{request.query}&{form}")).get("token")


def decoded(value: Any, code: str) -> Any:
    """Structured arguments arrive as JSON text in a form."""
    return json_or_refuse(value, lambda: errors.error(code)) if isinstance(value, str | bytes) else value


def optional(args: Object, name: str) -> str | None:
    return _PARAMS.text(args, name) or None


def flag(args: Object, name: str) -> bool:
    return str(args.get(name)).lower() in ("1", "true")


def number(args: Object, name: str, usual: int) -> int:
    value = optional(args, name)
    return usual if value is None else _PARAMS.as_whole(value, name)


def names(args: Object, name: str) -> list[str]:
    """A list, or text with commas."""
    given = args.get(name) or []
    parts = (str(each).strip() for each in (given if isinstance(given, list) else str(given).split(",")))
    return list(dict.fromkeys(filter(None, parts)))


def uploaded(request: Request) -> bytes:
    """The body itself, or the file in a multipart form."""
    if not (media_type := request.headers.get("content-type", "")).startswith("multipart/"):
        return request.body
    form = message_from_bytes(f"Content-Type: {media_type}\r\n\r\n".encode() + request.body)
    contents = (part.get_payload(decode=True) for part in form.walk() if part.get_filename())
    return next((each for each in contents if isinstance(each, bytes)), b"")


def persona(args: Object) -> Object:
    """The name and the picture that a message is shown under, if not the app's own."""
    found: Object = {"username": name, "subtype": "bot_message"} if (name := optional(args, "username")) else {}
    icons = {"emoji": optional(args, "icon_emoji"), "image_48": optional(args, "icon_url")}
    return found | ({"icons": {kind: icon for kind, icon in icons.items() if icon}} if any(icons.values()) else {})


def moment(args: Object, name: str) -> Decimal | None:
    value = optional(args, name)
    if value is not None and not _TS.fullmatch(value):
        raise errors.error(f"invalid_ts_{name}")
    return (Decimal(value) or None) if value else None


def is_ts(value: Any) -> bool:
    return isinstance(value, str) and _TS.fullmatch(value) is not None


def page(
    call: Call, items: list[Object], key: str, onward: Callable[[str, str], bool], usual: int
) -> tuple[list[Object], str]:
    """One page and the next cursor. A cursor holds the next item's key; `onward(key, cursor)` keeps the rest."""
    limit = optional(call.args, "limit") or "0"
    if not re.fullmatch(r"[0-9]{1,9}", limit):
        raise errors.invalid("limit", "a number")
    if cursor := optional(call.args, "cursor"):
        label, _, start = decode_cursor(cursor).partition(":")
        if label != f"next_{key}":
            raise errors.error("invalid_cursor")
        items = [item for item in items if onward(item[key], start)]
    shown, more = call.page(items, min(int(limit) or usual, max(usual, 999)))
    return shown, encode_cursor(f"next_{key}:{items[len(shown)][key]}") if more else ""


def content(args: Object) -> Object:
    """The parts of a message that the arguments name."""
    found: Object = {}
    if text := optional(args, "text"):
        found["text"] = text[:MOST_TEXT_CHARACTERS]
    for name, check in (("blocks", blocks), ("attachments", _attachments), ("metadata", _metadata)):
        if args.get(name) not in (None, ""):
            found[name] = check(args[name])
    if markdown := optional(args, "markdown_text"):
        if found.get("text") or found.get("blocks"):
            raise errors.error("markdown_text_conflict")
        found["text"] = markdown
    if not any(found.get(name) for name in ("text", "blocks", "attachments")):
        raise errors.error("no_text")
    return found


def blocks(value: Any, most: int = MOST_BLOCKS) -> list[Object]:
    listed = decoded(value, "invalid_blocks_format")
    if not isinstance(listed, list):
        raise errors.error("invalid_blocks_format")
    if len(listed) > most:
        raise errors.error("invalid_blocks", f"no more than {most} items allowed [json-pointer:/blocks]")
    for index, block in enumerate(listed):
        if problem := _block_problem(block):
            raise errors.error("invalid_blocks", f"{problem} [json-pointer:/blocks/{index}]")
    return listed


def _block_problem(block: Any) -> str | None:
    if not isinstance(block, dict) or not isinstance(block.get("type"), str):
        return "missing required field: type"
    if block["type"] in ("actions", "context") and not block.get("elements"):
        return "missing required field: elements"
    if block["type"] in ("section", "header") and not block.get("fields"):
        text = block["text"].get("text") if isinstance(block.get("text"), dict) else None
        if not isinstance(text, str) or not 0 < len(text) <= MOST_SECTION_CHARACTERS:
            return f"must provide a text object of 1 to {MOST_SECTION_CHARACTERS} characters"
    return None


def _attachments(value: Any) -> list[Object]:
    attachments = decoded(value, "invalid_attachments")
    if not isinstance(attachments, list) or not all(isinstance(each, dict) for each in attachments):
        raise errors.error("invalid_attachments")
    if len(attachments) > MOST_ATTACHMENTS:
        raise errors.error("too_many_attachments")
    return attachments


def _metadata(value: Any) -> Object:
    metadata = decoded(value, "invalid_metadata_format")
    if not isinstance(metadata, dict):
        raise errors.error("invalid_metadata_format")
    if metadata and not (
        isinstance(metadata.get("event_type"), str) and isinstance(metadata.get("event_payload"), dict)
    ):
        raise errors.error("invalid_metadata_schema")
    return metadata
