"""Gives out pseudonyms, and remembers what was replaced so that it can be found again in text that has no labels."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from indoubt.redact.pseudonyms import WORD, Pseudonyms, digits_of, holds_pseudonym
from indoubt.redact.rules import Rules
from indoubt.redact.shapes import NOT_NAMES
from indoubt.redact.vocabulary import is_strange

Note = tuple[str, str | None]  # a field, and the kind of value replaced in it, or None for one kept unclassified

_TOKEN = re.compile(r"[^\W_]+")
_WHOLE_WORD = re.compile(r"\b[^\W\d_]+\b")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")
_SHORTEST_PHRASE = {"credential": 6, "address": 8, "identifier": 7, "custom": 5, "words": 6}
_LONGEST_PHRASE = 1000


@dataclass
class Report:
    """Kinds and places only: a report is printed in logs, so it never holds a value."""

    replaced: Counter[str] = field(default_factory=Counter)
    places: dict[tuple[str, str, str], None] = field(default_factory=dict)  # entry, field and kind, in order
    unclassified: Counter[str] = field(default_factory=Counter)


class Ledger:
    def __init__(self, rules: Rules) -> None:
        self.report = Report()
        self.entry = self.field = ""
        self.learning = False  # in the first of two passes, whose result is thrown away
        self.sending_to: str | None = None  # the host, while in a request that the job makes
        self.host = ""  # of the exchange in hand
        self.sender = ""  # the same, or the service that sent the webhook in hand
        self.ids: set[str] = set()
        self.hosts: set[str] = set()  # those that were called
        self.started_at: float | None = None
        self.trail: list[Note] | None = None  # while it is a list, notes are copied to it
        self.rules = rules
        self._given: dict[tuple[str, str], str] = {}
        self._kinds: dict[str, str] = {}
        self._pseudonyms = Pseudonyms(rules.key)
        self._names: set[str] = set()
        self._lines: set[str] = set()
        self._phrases: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}  # by a phrase's first word, so that a search is one pass

    def note(self, kind: str) -> None:
        self.enter([(self.field, kind)])

    def note_unclassified(self, field: str) -> None:
        self.enter([(field, None)])

    def enter(self, notes: Iterable[Note]) -> None:
        for place, kind in () if self.learning else notes:
            if kind is None:
                self.report.unclassified[place] += 1
            else:
                self.report.replaced[kind] += 1
                self.report.places[self.entry, place, kind] = None
            if self.trail is not None:
                self.trail.append((place, kind))

    def swap(self, kind: str, value: str, *, remember: bool = True) -> str:
        if not value.strip() or value.casefold() in self.rules.keep_values:
            return value
        if (new := self._given.get((kind, value))) is None:
            new = self._pseudonyms.maker(kind)(value)
            if remember:
                self._given[kind, value] = new
                self._remember(kind, value, new)
        if new != value:
            self.note(kind)
        return new

    def keep_in_order(self, numbers: list[str]) -> None:
        """A job may take the highest id for the newest. With a lasting key, other recordings must agree instead."""
        if not self.rules.has_lasting_key:
            self._pseudonyms.keep_in_order(numbers)
            for number in numbers:
                self._given.pop(("unlisted", number), None)

    def kind_seen(self, value: str) -> str | None:
        """The kind that a field has revealed for this very value."""
        return self._kinds.get(value)

    def is_name(self, word: str) -> bool:
        return word.casefold() in self._names

    def meet(self, login: str) -> None:
        """A strange word in a login is somebody's name, wherever else it stands."""
        self._names.update(
            word.casefold() for word in WORD.findall(login) if is_strange(word) and not holds_pseudonym(word)
        )

    def _remember(self, kind: str, value: str, new: str) -> None:
        if kind == "words" or (kind not in ("name", "unlisted") and len(value) > 3 and not value.isalpha()):
            self._kinds.setdefault(value, kind)
        if new == value:
            return
        if kind == "name":
            words = {word.casefold() for word in WORD.findall(value) if len(word) > 1 and not holds_pseudonym(word)}
            self._names |= words if self.rules.strict else words - NOT_NAMES
        elif kind == "phone":
            self._lines.add(digits_of(value)[-10:])
        elif _is_telling(kind, value) and (first := _TOKEN.search(value)):
            phrase = value[first.start() :].rstrip()
            self._phrases[phrase.lower()] = kind
            self._lengths.setdefault(first.group().lower(), set()).add(len(phrase))

    def knows_phone(self, digits: str) -> bool:
        return digits[-10:] in self._lines and digits not in self.ids

    def recall_phrases(self, text: str) -> str:
        """Replaces credentials, addresses and identifiers that were seen under a telling name."""
        if not self._phrases:
            return text
        pieces, done = [], 0
        for token in _TOKEN.finditer(text):
            start, lengths = token.start(), self._lengths.get(token.group().lower())
            for length in sorted(lengths, reverse=True) if lengths and start >= done else ():
                end = start + length
                kind = self._phrases.get(text[start:end].lower())
                if kind and not text[end : end + 1].isalnum():
                    pieces += [text[done:start], self.swap(kind, text[start:end])]
                    done = end
                    break
        return "".join(pieces) + text[done:]

    def recall_names(self, text: str) -> str:
        """A name may also be a word ("will", "brown"), so in lower case it counts only alone or beside another name."""
        if not self._names or text.casefold() in self.rules.keep_values:
            return text
        known = [word for word in _WHOLE_WORD.finditer(text) if word.group().casefold() in self._names]
        starts, ends = {word.start() for word in known}, {word.end() for word in known}
        pieces, done = [], 0
        for word in known:
            if not word.group().islower() or word.end() + 1 in starts or word.start() - 1 in ends or word[0] == text:
                pieces += [text[done : word.start()], self.swap("name", word.group())]
                done = word.end()
        text = "".join(pieces) + text[done:]
        return text if text.isascii() else _UNSPACED_SCRIPT.sub(self._recall_unspaced, text)

    def _recall_unspaced(self, found: re.Match[str]) -> str:
        run = found.group()
        inside = {run[start : start + size] for size in range(2, 9) for start in range(len(run))} & self._names
        for name in sorted(inside, key=lambda name: (-len(name), name)):
            run = run.replace(name, self.swap("name", name))
        return run


def _is_telling(kind: str, value: str) -> bool:
    """Whether the same text elsewhere is surely the same secret."""
    if not _SHORTEST_PHRASE.get(kind, _LONGEST_PHRASE) <= len(value) < _LONGEST_PHRASE:
        return False
    if kind == "words":
        return not value.isalnum()
    if kind == "credential":  # not an everyday word, such as "required" in an error about a password
        return not (value.isalpha() and value.islower() and len(value) < 12)
    return kind != "address" or bool(digits_of(value))  # not a line such as "United States"
