"""XML and HTML, well formed or not. Tags and the names of attributes stay, and say what the text in them is."""

import html
import re

from indoubt.redact.field_names import Path, snake
from indoubt.redact.values import Values

_NAME = r"[A-Za-z_][\w:.-]{0,80}"
_ATTRIBUTE = re.compile(rf"""({_NAME})(\s*=\s*)(["'])((?:(?!\3)[^<])*+)\3""")
_TAG = re.compile(
    rf"""<(?P<closes>/?)(?P<name>\??{_NAME})(?P<attributes>(?:\s+{_NAME}\s*=\s*(?:"[^"<]*+"|'[^'<]*+'))*+)\s*(?P<empty>[/?]?)>"""
    r"|<!\[CDATA\[(?P<data>(?:[^\]<]|\](?!\]>)|<(?!!\[))*+)\]\]>"
)
_OPENING = re.compile(r"\s*<[A-Za-z?!]")
_PROTOCOL = re.compile(r"xmlns(?::.*)?|xsi:.*|encoding|charset|standalone")
_LABELS = ("name", "key", "Name", "Key")
_LABELLED = ("value", "string", "integer")
_TOKEN = re.compile(r"(?=[A-Za-z]{0,19}\d)[A-Za-z0-9]{20}")
_DEEPEST = 20  # HTML leaves tags open


def is_markup(text: str) -> bool:
    return _OPENING.match(text) is not None and ("</" in text or "/>" in text)


def redact_markup(values: Values, text: str, path: Path) -> str:
    pieces, done = [], 0
    open_tags: list[str] = []
    label = None  # in `<key>pin</key><string>...`, the first element names the second
    for tag in _TAG.finditer(text):
        here = (*path, *open_tags[-_DEEPEST:]) if open_tags else (*path, "markup")
        between = text[done : tag.start()]
        pieces.append(_text(values, between, here))
        done = tag.end()
        if tag["data"] is not None:
            pieces.append(f"<![CDATA[{values.string(tag['data'], here)}]]>")
        elif tag["closes"]:
            label = snake(values.policy.label(between.strip())) if tag["name"] in _LABELS else None
            del open_tags[-1:]
            pieces.append(_tag(values, tag, here)[0])
        else:
            new, step = _tag(values, tag, here)
            pieces.append(new)
            open_tags += [] if tag["empty"] else [label if label and step in _LABELLED else step]
    return "".join(pieces) + values.prose(text[done:])


def _tag(values: Values, tag: re.Match[str], path: Path) -> tuple[str, str]:
    """The tag, and what it calls its content: `<field name="pin">` holds a PIN."""
    attributes = {found[1]: found[4] for found in _ATTRIBUTE.finditer(tag["attributes"])}
    label = next((values.policy.label(attributes[name]) for name in _LABELS if name in attributes), None)
    name = tag["name"] if tag["name"].startswith("?") else values.key(tag["name"], ())
    step = snake(label or name.rpartition(":")[2])

    def attribute(found: re.Match[str]) -> str:
        if _PROTOCOL.fullmatch(found[1]) and not _TOKEN.search(found[4]):
            return found[0]
        inner = (*path, step) if found[1].lower() in ("value", "content") else (*path, step, snake(found[1]))
        new = values.policy.label(found[4]) if found[1] in _LABELS else _text(values, found[4], inner, quote=True)
        return f"{values.key(found[1], ())}{found[2]}{found[3]}{new}{found[3]}"

    head, tail = tag.string[tag.start() : tag.start("name")], tag.string[tag.end("attributes") : tag.end()]
    return head + name + _ATTRIBUTE.sub(attribute, tag["attributes"]) + tail, step


def _text(values: Values, raw: str, path: Path, *, quote: bool = False) -> str:
    if "<" in raw:  # a comment, or a tag that is written loosely
        return values.prose(raw)
    plain = html.unescape(raw.strip())
    new = values.string(plain, path)
    return raw if new == plain else raw.replace(raw.strip(), html.escape(new, quote), 1)
