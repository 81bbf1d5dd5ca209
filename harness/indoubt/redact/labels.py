"""Values whose own field says nothing, such as a form's answers, and which a label beside them names as private."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from indoubt.redact.field_names import kind_of, private_name, snake

_TYPES = ("string", "text", "number", "numeric", "int", "integer", "decimal", "quantity", "date", "date_time")
_VALUES = {"value", "values", "answer", "answers", "display_value", "field_value"}
_VALUES |= {name for each in _TYPES for name in (f"value_{each}", f"{each}_value")}
_BARE = ("number", "text", "response")  # an issue has these too, beside a title that does not name them
_TITLES = ("name", "title")
_LABELS = (*_TITLES, "key", "label", "field", "property", "question", "prompt")
_CLASSES = ("ref", "type", "kind", "code", "slug", "attribute", "definition", "column", "field_id", "question_id")
_INSIDE = (*_LABELS, *_CLASSES, "id", "text", "display", "coding")
_HAS_A_YEAR = re.compile(r"(?:19|20)\d\d|\d[./-]\d\d?[./-]\d")
_DEEPEST = 3
_LONGEST = 200
# A question need not end with its subject.
_ASKS_FOR = {
    "possible_dob": r"(?:^|_)(?:birth(?:day|date)?|born|dob)(?:_|$)",
    "age": r"(?:^|_)(?:^age|(?:your|their|child|patient|s)_age|how_old)(?:_|$)",
    "login": r"^login$",
}


def private_labels(members: Mapping[str, Any]) -> dict[str, str]:
    """By member, the private name that stands for its own. Labels are read as written, since they may be replaced."""
    values, holders = _values_and_holders(tuple(members))
    if not holders:
        return {}
    labels = ((holder, _private(text)) for holder in holders for text in _texts_in(members[holder], _DEEPEST))
    found = [(snake(holder), label) for holder, label in labels if label]
    return {name: label for holder, label in found[::-1] for name in values if _names(holder, label, name, members)}


@lru_cache(maxsize=1024)
def _values_and_holders(names: tuple[str, ...]) -> tuple[list[str], list[str]]:
    values = [name for name in names if snake(name) in _VALUES or snake(name) in (*_BARE, "date")]
    return values, [name for name in names if snake(name).endswith((*_LABELS, *_CLASSES))] if values else []


def _texts_in(node: Any, depth: int) -> Iterator[str]:
    if isinstance(node, str) and len(node) <= _LONGEST:
        yield node
    elif depth and isinstance(node, dict | list):
        inner = node if isinstance(node, list) else [node[name] for name in node if snake(str(name)).endswith(_INSIDE)]
        for child in inner:
            yield from _texts_in(child, depth - 1)


@lru_cache(maxsize=4096)
def _private(label: str) -> str | None:
    return private_name(label) or next(
        (name for name, asks in _ASKS_FOR.items() if re.search(asks, snake(label))), None
    )


def _names(holder: str, label: str, name: str, members: Mapping[str, Any]) -> bool:
    kind = kind_of((label,), "", {})
    if label == "possible_dob" and not _HAS_A_YEAR.search(str(members[name])):
        return False
    if snake(name) == "date":
        return kind == "birth_date"
    if holder.endswith(_LABELS):
        return snake(name) not in _BARE or not holder.endswith(_TITLES)
    # A payment's type may be `authorization` or `income`, and an error's code `invalid_pin`.
    return kind != "credential" and "currency" not in members and snake(name) not in ("text", "response")
