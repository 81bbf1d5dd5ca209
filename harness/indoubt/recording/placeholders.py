"""Undoes the damage of a recorder's filter.

VCR and its kin replace every occurrence of a secret with a placeholder. Where the "secret" was a dummy such as `1`,
that cuts through paths, field names and numbers: `/v<VENDOR_ID>/charges`. Such a value can be worked out, because it
turns the broken words into known ones and occurs nowhere else in the exchanges that were filtered. A real secret stands
alone as a value, completes no word, and stays hidden.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from indoubt.core.http import Reply, Request
from indoubt.recording.model import Exchange, Recording

PLACEHOLDER = re.compile(r"<[A-Z][A-Z0-9_ -]{2,60}>|<[a-z0-9]+(?:[_-][a-z0-9]+)+>|\{\{[A-Za-z][\w-]{2,60}\}\}")
FILTERED_FORMATS = ("vcrpy", "ruby-vcr", "betamax")
_WORD = re.compile(r"\w+", re.ASCII)
_MARKED_WORD = re.compile(r"[\w\0\1]+", re.ASCII)
_IN_A_NUMBER = re.compile(r'": ?-?[0-9.]*\0[0-9.\0]*[,}\n]')
_HTTP_WORDS = "Expose Max max Expires nginx text https json application charset utf gzip keep alive true false null"
_LONGEST_VALUE = 12
_ENOUGH_LETTERS = 4  # around a value, in all the words that it completes
_BEYOND_DOUBT = 60  # as many such letters outweigh any occurrences that redaction has added
_MOST_PLACEHOLDERS, _MOST_WORDS = 20, 400


def restore(recording: Recording, modules: Iterable[str]) -> dict[str, str]:
    """Rewrites the exchanges in place, and returns the values that it found. The fakes' modules supply known words."""
    found: dict[str, str] = {}
    texts = [_text(exchange) for exchange in recording.exchanges]
    names = [name for name, _ in Counter(PLACEHOLDER.findall("\n".join(texts))).most_common(_MOST_PLACEHOLDERS)]
    names = [name for name in names if any(_cuts_a_word(name, text) for text in texts)]
    if not names:
        return found
    known = _known_words(recording, texts, modules)
    # A word that two placeholders cut is evidence for the second only once the first is known.
    for name in (*names, *names):
        if name not in found and (value := _value_of(name, [text for text in texts if name in text], known)):
            found[name] = value
            texts = [text.replace(name, value) for text in texts]
    for exchange in recording.exchanges if found else ():
        _rewrite(exchange, lambda text: PLACEHOLDER.sub(lambda each: found.get(each[0], each[0]), text))
    return found


def _messages(exchange: Exchange) -> list[Request | Reply]:
    return [exchange.request] if exchange.reply is None else [exchange.request, exchange.reply]


def _text(exchange: Exchange) -> str:
    """All that a filter has been over."""
    parts = [exchange.request.path, exchange.request.query]
    for message in _messages(exchange):
        parts += [*message.headers.values(), message.body.decode("latin-1")]
    return "\n".join(parts)


def _cuts_a_word(name: str, text: str) -> bool:
    return name in text and re.search(rf"{re.escape(name)}(?:\w|(?<=\w{re.escape(name)}))", text) is not None


def _known_words(recording: Recording, texts: list[str], modules: Iterable[str]) -> str:
    """One word a line."""
    from email.utils import formatdate  # slow to load, and few files come this far

    dates = " ".join(formatdate(each.at) for each in recording.exchanges if each.at and 0 < each.at < 2**33)
    whole = {word for text in texts for word in _MARKED_WORD.findall(PLACEHOLDER.sub("\1", text)) if "\1" not in word}
    words = {*_WORD.findall(f"{_HTTP_WORDS} {dates}"), *whole}.union(*map(_words_of, modules))
    return "\n".join(word for word in words if len(word) < 50)


@cache
def _words_of(module: str) -> frozenset[str]:
    """A fake's source has its vendor's paths, parameters and fields. Reading it is much quicker than importing it."""
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None)
    else:
        file = getattr(find_spec(module), "origin", None)
    if file is None:
        return frozenset()
    files = Path(file).parent.rglob("*.py") if "." in module else [Path(file)]
    return frozenset(word for each in files for word in _WORD.findall(each.read_text(errors="replace")))


def _value_of(name: str, texts: list[str], known: str) -> str | None:
    marked = PLACEHOLDER.sub("\1", "\n".join(texts).replace(name, "\0"))
    missing_digits = [digit for digit in "0123456789" if digit not in marked]
    if len(missing_digits) == 1 and _IN_A_NUMBER.search(marked):
        return missing_digits[0]
    broken = Counter(word for word in _MARKED_WORD.findall(marked) if "\0" in word and "\1" not in word)
    # A word with random ends, such as a token, is in no fake's source. The fixed part between them may be.
    broken.update("_\0_" for word in list(broken) if "_\0_" in word)
    votes = _votes(broken, known)
    if (winner := _winner(votes, marked)) is None:
        return None
    if len(winner) == 1 and winner not in marked and len(broken) > 1:
        return winner
    return winner if votes[winner] >= max(_ENOUGH_LETTERS, max(votes.values()) / 3) else None


def _votes(broken: Counter[str], known: str) -> Counter[str]:
    """For each value, the letters around it in the words that it would complete."""
    votes: Counter[str] = Counter()
    for word, _ in broken.most_common(_MOST_WORDS):
        if around := word.replace("\0", ""):
            # Any run of digits completes some number, so a number speaks only for a single one.
            fillings = (value for value in _fillings(word, known) if len(value) == 1 or not around.isdigit())
            votes.update(dict.fromkeys(fillings, len(around)))
    return votes


def _winner(votes: Counter[str], marked: str) -> str | None:
    """None in a tie. The filter leaves no occurrence of the value, but redaction may have added some since."""
    uses = marked.count("\0")
    scored = ((marked.count(value), weight, value) for value, weight in votes.most_common(200))
    likely = (
        (weight, -left, "_" not in value, value)
        for left, weight, value in scored
        if left <= uses // 2 or weight >= _BEYOND_DOUBT
    )
    ranked = sorted(likely, reverse=True)  # a dummy is more often one word than two
    if not ranked or (ranked[1:] and ranked[1][:3] == ranked[0][:3]):
        return None
    return ranked[0][3]


def _fillings(word: str, known: str) -> Iterator[str]:
    first, *rest = word.split("\0")
    pattern = rf"^{first}(\w{{1,{_LONGEST_VALUE}}})" + r"(?:\1)".join(rest) + "$"
    return (found[1] for found in re.finditer(pattern, known, re.MULTILINE))


def _rewrite(exchange: Exchange, mend: Callable[[str], str]) -> None:
    request = exchange.request
    request.path, request.query = mend(request.path), mend(request.query)
    for message in _messages(exchange):
        message.headers = {mend(name): mend(value) for name, value in message.headers.items()}
        message.body = mend(message.body.decode("latin-1")).encode("latin-1")
