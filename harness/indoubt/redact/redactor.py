"""Redacts values: JSON, and whatever its strings hold (more JSON, forms, URLs, GraphQL, base64, markup, tables, prose).

A value whose field names its kind gets a pseudonym of that kind. The project's policy judges all others. A value may
appear before any field says what it is, so everything is gone over twice: the first pass only learns.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from indoubt.redact import embedded, links, markup, shapes
from indoubt.redact.allow_list import AllowList
from indoubt.redact.deny_list import DenyList
from indoubt.redact.field_names import NAMED_BY_SIBLINGS, Path, kind_of, snake, subject_of
from indoubt.redact.free_text import FreeText
from indoubt.redact.labels import private_labels
from indoubt.redact.ledger import Ledger, Note, Report
from indoubt.redact.pseudonyms import only_pseudonyms
from indoubt.redact.rules import Rules
from indoubt.redact.tables import private_columns, redact_table
from indoubt.redact.values import NO_SIBLINGS
from indoubt.redact.vocabulary import is_harmless

T = TypeVar("T")
_URL_IN_TEXT = re.compile(r"(https?://[^\s\"'<>\\]*[^\s\"'<>\\.,;)])")
_GRAPHQL_FIELDS = ("query", "document", "mutation", "graphql")
# In {"name": "phone", "value": ...}, the first names the second.
_LABELS = ("name", "key", "Name", "Key", "label", "field", "title")
_LABELLED = ("value", "Value", "values")
_JUDGED_BY_SIBLINGS = (*NAMED_BY_SIBLINGS, "code", "answer")
_LONGEST_REMEMBERED = 4096


class Redactor:
    def __init__(self, rules: Rules | None = None) -> None:
        self.rules = rules or Rules.of_project()
        self.ledger = Ledger(self.rules)
        self.text = FreeText(self.rules, self.ledger)
        self.policy: AllowList | DenyList = (AllowList if self.rules.strict else DenyList)(self.ledger, self.text)
        # Traffic repeats itself. These are the values of this pass, with what came of each.
        self._seen: dict[tuple[str, Path], tuple[str, list[Note]]] = {}

    def twice(self, redact: Callable[[], T]) -> T:
        for learning in (True, False):
            self.text.clean.clear()
            self._seen.clear()
            self.ledger.learning, self.ledger.report = learning, Report()
            result = redact()
            self.policy.settle()
        return result

    def value(self, value: Any) -> Any:
        return self.twice(lambda: self.walk(value, ()))

    def walk(self, value: Any, path: Path, siblings: Mapping[str, Any] = NO_SIBLINGS, *, in_list: bool = False) -> Any:
        if isinstance(value, str):
            return self.string(value, path, siblings)
        if isinstance(value, dict):
            return self._object(value, path, in_list)
        if isinstance(value, list | tuple):
            return self._list(value, path, siblings)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float):
            return self._number(value, path, siblings)
        return self.string(value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value), path, siblings)

    def _list(self, items: Sequence[Any], path: Path, siblings: Mapping[str, Any]) -> list[Any]:
        if (octets := embedded.redact_octets(self, items, path, siblings)) is not None:
            return octets
        first, columns = private_columns(items, siblings)
        if not columns:
            return [self.walk(child, path, siblings, in_list=True) for child in items]
        paths = {at: (*path, name) for at, name in columns.items()}
        titles = [self.walk(row, path, siblings, in_list=True) for row in items[:first]]
        return titles + [
            [self.walk(cell, paths.get(at, path), siblings, in_list=True) for at, cell in enumerate(row)]
            for row in items[first:]
        ]

    def _object(self, members: dict[Any, Any], path: Path, in_list: bool) -> dict[Any, Any]:
        named = {str(name): child for name, child in members.items()}
        has_value = not named.keys().isdisjoint(_LABELLED)
        label_at = next((name for name in _LABELS if isinstance(named.get(name), str)), None) if has_value else None
        label = label_at and self._label(named[label_at], (*path, snake(label_at)), named)
        private = private_labels(named)
        new = {}
        for (name, child), new_name in zip(named.items(), self._keys(named, path, in_list), strict=True):
            step = private.get(name) or (label if label and name in _LABELLED else new_name)
            new[new_name] = label if name == label_at else self.walk(child, (*path, snake(step)), named)
        return new

    def _label(self, label: str, path: Path, siblings: Mapping[str, Any]) -> str:
        is_plain = self.rules.strict and not self._is_kept(".".join(path)) and not self._is_listed(".".join(path))
        return self.policy.label(label) if is_plain else self.string(label, path, siblings)

    def _keys(self, members: Mapping[str, Any], path: Path, in_list: bool) -> list[str]:
        self.ledger.field = ".".join(path)
        if not self.rules.keep:
            return self.policy.keys(members, path, in_list=in_list)
        kept = {name for name in members if self._is_kept(".".join((*path, snake(name))))}
        others = iter(self.policy.keys({k: v for k, v in members.items() if k not in kept}, path, in_list=in_list))
        return [self.text.credentials(name) if name in kept else next(others) for name in members]

    def key(self, name: str, path: Path) -> str:
        """A field's name that stands alone, as in a form."""
        return self._keys({name: None}, path, in_list=True)[0]

    def _is_kept(self, dotted: str) -> bool:
        return self.rules.keep is not None and self.rules.keep.match(dotted) is not None

    def _is_listed(self, dotted: str) -> bool:
        return self.rules.fields is not None and self.rules.fields.match(dotted) is not None

    def string(self, value: str, path: Path, siblings: Mapping[str, Any] = NO_SIBLINGS) -> str:
        if not value or value.casefold() in self.rules.keep_values:
            return value
        if not value.isascii() and (composed := unicodedata.normalize("NFC", value)) != value:
            # macOS writes an accent apart from its letter, which would cut a name in two.
            new = self.string(composed, path, siblings)
            return value if new == composed else new
        if len(value) > _LONGEST_REMEMBERED or not path or _depends_on_siblings(value, path):
            return self._string(value, path, siblings)
        ledger = self.ledger
        if (seen := self._seen.get((value, path))) is not None:
            ledger.enter(seen[1])
            return seen[0]
        notes: list[Note] = []
        outer, ledger.trail = ledger.trail, notes
        new = self._string(value, path, siblings)
        ledger.trail = outer
        if outer is not None:
            outer += notes
        self._seen[value, path] = new, notes
        return new

    def _string(self, value: str, path: Path, siblings: Mapping[str, Any]) -> str:
        self.ledger.field = dotted = ".".join(path)
        if self._is_kept(dotted):
            self.policy.keep(value)
            return self.text.credentials(value)  # no setting keeps a recognisable credential
        if value.endswith("[bot]") and all(map(is_harmless, re.split(r"[-\[]", value[:-1]))):
            return value
        if kind := kind_of(path, value, siblings):
            has_scheme = kind == "credential" and value.startswith(("Bearer ", "Basic "))
            return self.text.authorization(value) if has_scheme else self.ledger.swap(kind, value)
        if self._is_listed(dotted):
            return self._listed(value)
        if self._is_harmless_when_whole(value, path, siblings):
            return value
        inner = self._embedded(value, path)
        return self._by_policy(value, path, siblings) if inner is None else inner

    def _is_harmless_when_whole(self, value: str, path: Path, siblings: Mapping[str, Any]) -> bool:
        """A cassette's own filter cuts through ids and versions, which then lose their form."""
        if "<" not in value or not self.rules.strict:
            return False
        whole = shapes.FILTERED.sub("1", value)
        return whole != value and self.policy.string(whole, path, siblings) == whole

    def _listed(self, value: str) -> str:
        if shapes.EMAIL.fullmatch(value):
            return self.ledger.swap("email", value)
        return self.ledger.swap("phone" if shapes.INTERNATIONAL_PHONE.fullmatch(value) else "custom", value)

    def _embedded(self, value: str, path: Path) -> str | None:
        """The value redacted as the format that it holds, or None if it is just text."""
        if (document := embedded.redact_json(self, value, path)) is not None:
            return document
        if path and path[-1] in _GRAPHQL_FIELDS and embedded.GRAPHQL.match(value):
            return embedded.redact_graphql(self, value, path)
        if links.URL.fullmatch(value) and not value.startswith("gid://"):
            return links.redact_url(self, value, path)
        if "&" in value and links.FORM.fullmatch(value):
            return links.redact_form(self, value, path)
        if self.rules.strict and markup.is_markup(value):
            return markup.redact_markup(self, value, path)
        return embedded.redact_base64(self, value, path)

    def _by_policy(self, value: str, path: Path, siblings: Mapping[str, Any]) -> str:
        if (new := self.policy.string(value, path, siblings)) is not None:
            return new
        new = self._unlabelled(value, path)
        if not self.rules.strict and not only_pseudonyms(new):
            self.ledger.note_unclassified(".".join(path))
        return new

    def _unlabelled(self, text: str, path: Path) -> str:
        def cell(value: str, column: str, row: Mapping[str, str]) -> str:
            inner = (*path, column)
            is_judged = self.rules.strict or self._is_listed(".".join(inner)) or kind_of(inner, value, row)
            return self.string(value, inner, row) if is_judged else value

        table = redact_table(text, self.policy.label, cell) if "\n" in text else None
        self.ledger.field = ".".join(path)
        return table if table is not None and self.rules.strict else self.prose(table or text)

    def prose(self, text: str) -> str:
        if "://" not in text:
            return self.policy.text(text)
        field, parts = self.ledger.field, _URL_IN_TEXT.split(text)
        parts[1::2] = [links.redact_url(self, url, (field,)) for url in parts[1::2]]
        self.ledger.field = field
        if not self.rules.strict:  # its cues and shapes reach into a link
            return self.policy.text("".join(parts))
        parts[::2] = map(self.policy.text, parts[::2])
        return "".join(parts)

    def _number(self, value: float, path: Path, siblings: Mapping[str, Any]) -> float:
        self.ledger.field = dotted = ".".join(path)
        text = str(value)
        if value in (0, 1) or text in self.rules.keep_values or self._is_kept(dotted):
            self.policy.keep(text)
            return value
        kind = kind_of(path, text, siblings) or ("custom" if self._is_listed(dotted) else None)
        if kind is None:
            return self.policy.number(value, path, siblings)
        if kind in ("card", "phone") and isinstance(value, int):
            return int(self.ledger.swap(kind, text))
        if kind == "birth_date" and value == 1900:
            return value
        self.ledger.note(kind)
        if kind == "birth_date":
            return 1900 if path[-1] == "year" else 1
        return type(value)(0)


def _depends_on_siblings(value: str, path: Path) -> bool:
    return value.isdigit() or subject_of(path)[-1] in _JUDGED_BY_SIBLINGS
