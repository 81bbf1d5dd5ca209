"""JSON, GraphQL and base64, in a body or inside a string. Text with nothing to hide keeps its exact spelling."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from indoubt.redact.field_names import Path, snake
from indoubt.redact.values import Values

GRAPHQL = re.compile(r"\s*(?:#.*\n\s*)*+(?:(?:query|mutation|subscription|fragment)\b[^{]*)?\{\s*[a-z_.#]")
_LITERAL = re.compile(
    r'(?:\b(\w+)(\s*:\s*\[?\s*))?("""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*+"|(?<![\w.])\d{4,}(?![\w.])|[{}])|#[^\n]*'
)
_ALIAS = re.compile(r"(?<![\w$])[A-Za-z_]\w*+(?=\s*+:\s*+\w++\s*+\()")
_BASE64 = re.compile(r"(data:[\w/+.;=-]{0,100};base64,)?([A-Za-z0-9+/_-]{16,}(?:\r?\n[A-Za-z0-9+/]+)*+={0,2})\s*")
_FILE_MARKS = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\x1f\x8b\x08", b"RIFF")
_EMPTIED_FILE = "REDACTED"  # itself valid base64
_MOST_AROUND = 8
_LONGEST_TOKEN_BYTES = 512


def redact_json(values: Values, text: str, path: Path) -> str | None:
    """None if the text is not a JSON object or list."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    repeats: list[bool] = []

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            repeats.append(True)  # the earlier value is never seen, so the text cannot be kept
        return members

    try:
        document = json.loads(text, object_pairs_hook=build, strict=False)
    except ValueError:
        return None
    new = values.walk(document, path)
    if values.ledger.learning or (new == document and not repeats):
        return text
    return json.dumps(new, ensure_ascii=text.isascii(), separators=None if '": ' in text[:200] else (",", ":"))


def redact_graphql(values: Values, document: str, path: Path) -> str:
    """The literals, the comments and the aliases."""
    around: list[str] = []  # for each open brace, the argument or the input's field that it is the value of

    def literal(found: re.Match[str]) -> str:
        if not found[3]:
            return values.prose(found[0])
        if found[3] == "{":
            around.append(snake(found[1] or ""))
            return found[0]
        if found[3] == "}":
            del around[-1:]
            return found[0]
        try:
            value = json.loads(found[3])
        except ValueError:
            value = found[3].strip('"')
        new = values.walk(value, (*path, *filter(None, around[-_MOST_AROUND:]), snake(found[1] or "literal")))
        return found[0] if new == value else f"{found[1] or ''}{found[2] or ''}{json.dumps(new)}"

    return _ALIAS.sub(lambda found: values.policy.alias(found[0]), _LITERAL.sub(literal, document))


def redact_octets(values: Values, items: Sequence[Any], path: Path, siblings: Mapping[str, Any]) -> list[int] | None:
    """None unless the list spells text byte by byte, as Node's buffers and a model's tokens do."""
    if not items or (path[-1:] != ("bytes",) and siblings.get("type") != "Buffer"):
        return None
    try:
        text = bytes(items).decode(errors="replace")
    except (TypeError, ValueError):
        return None
    new = values.prose(text)
    return list(items if new == text else new.encode())


def redact_base64(values: Values, value: str, path: Path) -> str | None:
    """None unless the value is a text or a file in base64."""
    if (found := _BASE64.fullmatch(value)) is None:
        return None
    head, ledger = found[1] or "", values.ledger
    try:
        data = base64.b64decode(found[2] + "==", altchars=b"-_")
    except ValueError:
        return None
    text = data.decode(errors="replace")
    is_text = "\ufffd" not in text and "".join(text.split()).isprintable()
    if data.startswith(_FILE_MARKS) or (not is_text and ledger.rules.strict and len(data) > _LONGEST_TOKEN_BYTES):
        if ledger.rules.keep_binary:
            return value
        ledger.note("binary")
        return head + _EMPTIED_FILE
    if not is_text:
        return None
    if (new := values.string(text, path)) == text:
        return value
    alphabet = b"-_" if re.search("[-_]", found[2]) else None
    return head + base64.b64encode(new.encode("utf-8", "replace"), alphabet).decode()
