"""Guesses at which constant of the user's code a pseudonym hides.

A job that looks for `"zapier"` among some tags finds a pseudonym, and takes another path although it is unchanged.
The key is gone, so only a run with the constant put back can tell whether that explains a difference.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

from indoubt.recording import jsonl
from indoubt.recording.model import Recording
from indoubt.redact import is_pseudonym
from indoubt.redact.field_names import snake
from indoubt.redact.pseudonyms import is_replacement
from indoubt.redact.shapes import EMAIL
from indoubt.redact.vocabulary import is_harmless
from indoubt.redact.wording import RUN
from indoubt.replay.documents import document_of, text_of

_MOST_RUNS = 40
_MOST_AT_ONCE = 3
_MOST_WORDS = 5  # a longer constant is a message of the job's own
_SHORTEST_HIDDEN = 3
_UNNAMED = ""


class Guess(NamedTuple):
    field: str
    hidden: str
    constant: str
    swaps: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return f"{self.hidden}{f' in {self.field}' if self.field else ''} stands for {self.constant!r}"


class Hidden:
    """The values with pseudonyms that a recording gives to its job, each after its field."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        messages = [*(each.reply for each in recording.exchanges), *(each.request for each in recording.webhooks)]
        told = [recording.input, *(document_of(each) or text_of(each) for each in messages)]
        told += [call.arguments for turn in recording.turns for call in turn.calls]
        self.values = [each for each in dict.fromkeys(_values_in(told, _UNNAMED)) if is_pseudonym(each[1])]

    def worth_trying(self, constants: Iterable[str], names: Iterable[str], written: str) -> Iterator[tuple[Guess, ...]]:
        """For the fields that the code names. A constant that the job has `written` is no guess: it has been compared
        with the recording already, and may be the very change, such as a fixed payee."""
        fields = {_UNNAMED, *map(snake, names)}
        values = [each for each in self.values if snake(each[0]) in fields]
        in_clear = f"{self.revealed(()).decode(errors='replace')} {written}".casefold()
        words = set(RUN.findall(in_clear))
        found: dict[object, Guess] = {}
        for constant in constants:
            if "@" in constant and constant.casefold() not in in_clear:
                guesses = _as_an_address(constant, values)
            else:
                guesses = _as_words(constant, values, words)
            for guess in islice(guesses, _MOST_RUNS):
                found.setdefault(guess.swaps, guess)
        ranked = sorted(found.values(), key=lambda guess: (guess.field, guess.hidden) not in values)[:_MOST_RUNS]
        sets = chain.from_iterable(combinations(ranked, size) for size in range(1, _MOST_AT_ONCE + 1))
        return islice(filter(_are_one_to_one, sets), _MOST_RUNS)

    def revealed(self, guesses: Iterable[Guess]) -> bytes:
        """The recording as a file, with the constants in place."""
        text = b"".join(jsonl.lines(self._recording)).decode(errors="surrogateescape")
        for pseudonym, constant in (swap for guess in guesses for swap in guess.swaps):
            text = _swapped(text, pseudonym, constant)
        return text.encode(errors="surrogateescape")


def _values_in(node: Any, field: str) -> Iterator[tuple[str, str]]:
    """A key may be data too."""
    if isinstance(node, dict):
        for key, child in node.items():
            yield field, str(key)
            yield from _values_in(child, field if is_pseudonym(str(key)) else str(key))
    elif isinstance(node, list):
        for child in node:
            yield from _values_in(child, field)
    else:
        yield field, str(node)


def _as_an_address(constant: str, values: list[tuple[str, str]]) -> Iterator[Guess]:
    """The whole address, or its domain."""
    for field, value in values:
        address = value.partition("@")[0] + constant if constant.startswith("@") else constant
        if EMAIL.fullmatch(value) and EMAIL.fullmatch(address):
            yield Guess(field, value, address, ((value, address),))


def _as_words(constant: str, values: list[tuple[str, str]], in_clear: set[str]) -> Iterator[Guess]:
    """Wherever the constant's words could have become those of a value, or of a part of it."""
    wanted = RUN.findall(constant)
    rare = {word for word in wanted if len(word) >= _SHORTEST_HIDDEN and not is_harmless(word)}
    rare = {word for word in rare if word.casefold() not in in_clear}
    for field, value in values if rare and len(wanted) <= _MOST_WORDS else ():
        runs = list(RUN.finditer(value))
        for window in (runs[start : start + len(wanted)] for start in range(len(runs) - len(wanted) + 1)):
            pairs = zip(window, wanted, strict=True)
            swaps = tuple((run[0], word) for run, word in pairs if run[0].casefold() != word.casefold())
            if swaps and all(is_replacement(a) and b in rare and a.isdigit() == b.isdigit() for a, b in swaps):
                yield Guess(field, value[window[0].start() : window[-1].end()], constant, swaps)


def _are_one_to_one(guesses: tuple[Guess, ...]) -> bool:
    swaps = {(one.casefold(), other.casefold()) for guess in guesses for one, other in guess.swaps}
    return len(swaps) == len(dict(swaps)) == len({other for _, other in swaps})


def _swapped(text: str, pseudonym: str, constant: str) -> str:
    spellings = {spell(pseudonym): spell(constant) for spell in (str.lower, str.upper, str.capitalize, str)}
    pattern = re.escape(pseudonym).replace("@", "(?:@|%40)")
    return re.sub(pattern, lambda found: spellings.get(found[0], constant), text, flags=re.IGNORECASE)
