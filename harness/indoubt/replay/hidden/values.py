"""Which of the values that a job handles were made by redaction, and in which field of the recording."""

import datetime
import numbers
import pathlib
import re
import uuid
from collections.abc import Iterator, KeysView, Mapping, ValuesView
from itertools import chain, islice
from typing import Any

from indoubt.recording.model import Recording
from indoubt.redact.field_names import Path, kind_of, snake
from indoubt.redact.pseudonyms import marks_in, postal_code
from indoubt.replay.documents import arguments_of, document_of, text_of

SCALARS = (str, bytes, numbers.Number, datetime.date, datetime.timedelta, uuid.UUID, pathlib.PurePath)
COLLECTIONS = (list, tuple, set, frozenset, KeysView, ValuesView)
_DOMAIN = re.compile(r"redacted\.example", re.IGNORECASE)
_UNMARKED_KINDS = ("birth_date", "ip", "identifier")
_POSTAL_FIELD = re.compile(r"zip|post(?:al|_?code)")
_ENDING = re.compile(r"09\d\d")
MOST_ITEMS = 1_000


def is_a(value: Any, kinds: type | tuple[type, ...]) -> bool:
    """By type, since `isinstance` would wake a lazy object."""
    return issubclass(type(value), kinds)


def scalars_in(value: Any, depth: int = 2) -> Iterator[Any]:
    if is_a(value, SCALARS):
        yield value
    elif depth and is_a(value, (dict, *COLLECTIONS)):
        for part in islice(chain(value, value.values()) if is_a(value, dict) else value, MOST_ITEMS):
            yield from scalars_in(part, depth - 1)


def text_in(value: Any, depth: int = 2) -> str:
    return " ".join(map(str, scalars_in(value, depth)))


class Replaced:
    def __init__(self, recording: Recording) -> None:
        self._fields: dict[str, str] = {}  # by mark, or by the whole of a pseudonym that has none
        self._unmarked: set[str] = set()  # each of which many values share, as with a birth date
        for path, text in _leaves(_told(recording), ()):
            marks = marks_in(text)
            if not marks and path and _is_unmarked_pseudonym(path, text):
                self._unmarked.add(text)
                marks = [text]
            for mark in (*marks, *_DOMAIN.findall(text)):
                self._fields.setdefault(mark, path[-1] if path else "")

    def __bool__(self) -> bool:
        return bool(self._fields)

    def is_shared(self, value: Any) -> bool:
        """Whether it stands for many values, so that two being equal says nothing."""
        text = str(value)
        return text in self._unmarked or (_DOMAIN.search(text) is not None and not marks_in(text))

    def first_in(self, value: Any, depth: int = 2) -> str | None:
        texts = map(str, scalars_in(value, depth))
        return next((text for text in texts if marks_in(text) or self.is_shared(text)), None)

    def could_be(self, one: Any, other: Any) -> bool:
        """Whether two values that differ may have been equal before redaction. Two pseudonyms were not."""
        if self.first_in([one, other]) is None or not (text_in(one) and text_in(other)):
            return False
        is_settled = bool(marks_in(text_in(one)) and marks_in(text_in(other)))
        return not is_settled and all(is_a(one, kind) == is_a(other, kind) for kind in (str, bool, SCALARS))

    def field_of(self, text: str) -> str:
        marks = (*marks_in(text), text, *_DOMAIN.findall(text.lower()))
        return next((self._fields[mark] for mark in marks if mark in self._fields), "")


def _is_unmarked_pseudonym(path: Path, text: str) -> bool:
    if _POSTAL_FIELD.search(path[-1]):
        return len(text) > 3 and postal_code(text) == text
    return bool(_ENDING.fullmatch(text) or (text.strip("0") and kind_of(path, text, {}) in _UNMARKED_KINDS))


def _told(recording: Recording) -> list[Any]:
    replies = [each.reply for each in recording.exchanges if each.reply]
    return [
        {"input": recording.input},
        *(document_of(each) or text_of(each) for each in replies),
        *(arguments_of(each.request) for each in recording.webhooks),
        *(call.arguments for turn in recording.turns for call in turn.calls),
        *({"text": turn.text} for turn in recording.turns),
        *({"header": dict(each.headers)} for each in replies),
    ]


def _leaves(node: Any, path: Path) -> Iterator[tuple[Path, str]]:
    """A key may be data too."""
    if isinstance(node, Mapping):
        for key, child in node.items():
            is_data = bool(marks_in(str(key)))
            yield from [(path, str(key))] if is_data else ()
            yield from _leaves(child, path if is_data else (*path, snake(str(key))))
    elif isinstance(node, list):
        for child in node:
            yield from _leaves(child, path)
    elif node is not None:
        yield path, str(node)
