"""The fields of the effect, from a message as it was sent."""

import hashlib
from collections.abc import Iterator
from email import message_from_bytes
from email.headerregistry import HeaderRegistry
from email.message import Message
from typing import Any

_AS_TEXT = HeaderRegistry(use_default_map=False)


def fields_of(sender: str, recipients: list[str], data: bytes) -> dict[str, Any]:
    message = message_from_bytes(data)
    headers = {name.lower(): _header(value) for name, value in message.raw_items()}
    texts: dict[str, str] = {}
    attachments: list[Message] = []
    for part in _leaves(message):
        kind, is_attached = (
            part.get_content_type(),
            part.get_filename() or part.get_content_disposition() == "attachment",
        )
        if kind in ("text/plain", "text/html") and kind not in texts and not is_attached:
            texts[kind] = _decoded(_content(part), part.get_content_charset()).replace("\r\n", "\n").rstrip("\n")
        else:
            attachments.append(part)
    return {
        "to": recipients,
        "from": sender,
        "subject": headers.get("subject", ""),
        "body": texts.get("text/plain") or texts.get("text/html", ""),
        "html": texts.get("text/html"),
        "attachments": [_header(part.get_filename("")) for part in attachments],
        "digests": [hashlib.sha256(_content(part)).hexdigest()[:16] for part in attachments],
        "headers": headers,
    }


def _leaves(part: Message) -> Iterator[Message]:
    """An attached message is one leaf."""
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        for each in part.get_payload():
            assert isinstance(each, Message)
            yield from _leaves(each)
    else:
        yield part


def _content(part: Message) -> bytes:
    payloads = (each.get_payload(decode=True) for each in part.walk())
    return b"".join(each for each in payloads if isinstance(each, bytes))


def _header(value: str) -> str:
    unfolded = _decoded("".join(value.splitlines()).encode(errors="surrogateescape"), None).strip()
    return str(_AS_TEXT("any", unfolded)) if "=?" in unfolded else unfolded


def _decoded(data: bytes, charset: str | None) -> str:
    try:
        return data.decode(charset or "utf-8")
    except (LookupError, ValueError):
        return data.decode(errors="replace")
