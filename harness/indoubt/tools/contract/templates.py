"""Finds the parameters in a URL's path."""

import re
from collections.abc import Container
from urllib.parse import unquote

from indoubt.tools.contract.values import looks_like_id, singular, snake

_VERSION = re.compile(r"v\d+\w*|\d{4}-\d\d(-\d\d)?|\d\.\d+")
_SUFFIX = re.compile(r"\.(json|xml|csv|pdf)$")


def template(path: str, ids: Container[str], echoed: Container[str]) -> str:
    """`ids` are values that replies gave as ids. `echoed` are those of this request's own reply, such as a slug."""
    parts: list[str] = []
    names: list[str] = []
    previous = ""
    for position, segment in enumerate(path.split("/")):
        stem = _SUFFIX.sub("", segment)
        value = unquote(stem)
        versioned = _VERSION.fullmatch(value) and not previous.endswith("s")
        api_number = position <= 2 and previous in ("", "api") and value.isdigit() and len(value) == 1
        in_collection = previous.endswith("s") and (value in ids or value in echoed or re.search(r"\d", value))
        if value and not versioned and not api_number and (in_collection or (position > 1 and looks_like_id(value))):
            name = re.sub(r"\W", "", singular(snake(previous))) or "id"
            names.append(name)
            parts.append(f"{{{name}{names.count(name) if names.count(name) > 1 else ''}}}{segment[len(stem) :]}")
            previous = ""
        else:
            parts.append(segment.replace("{", "%7B").replace("}", "%7D"))
            previous = stem
    return "/".join(parts)
