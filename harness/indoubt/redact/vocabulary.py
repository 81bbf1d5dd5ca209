"""The everyday words of APIs and commerce. They say nothing of anyone, so the allow-list lets them stay anywhere."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

# These are also people's names, so in a value they stay only in lower case.
_ALSO_NAMES = """
an april august avenue ban banks bells best bill bills bin black bond branch bridges brown browning case cash chase
day do don downing downs early east field fielding fields fine free gold golding good grace grant gray green grey
gross harding he house jan jun june key lane li link little long love manning mark marks masters max may min north
page post pound powers price reed rich road rolling ruby rules sellers short silver small so south spring street
strong summer summers sun wells west white will winter winters won young
"""
ALSO_NAMES = frozenset(_ALSO_NAMES.split())
_NAMES_AND_CURRENCIES = ("ang", "bob", "che", "ron")
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_CAMEL = re.compile(r"(?:[A-Z]{2,4}|[A-Z]?[a-z]{2,})(?:[A-Z][a-z]+)+(?:[A-Z]{2,4})?|[A-Z]?[a-z]{2,}[A-Z]{2,4}")
_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("ied", "y"), ("ly", ""), ("ily", "y"))
_VERB_ENDINGS = ("ed", "ing", "able")
_PREFIXES = ("un", "re", "non", "pre", "sub", "auto", "over", "under", "mis")
_SHORTEST_STEM = 3
_COMMON_CURRENCIES = ("usd", "eur", "gbp")


@cache
def _words() -> frozenset[str]:
    listed = re.sub(r"#.*", "", Path(__file__).with_name("words.txt").read_text(encoding="utf-8"))
    return frozenset(listed.split()) | ALSO_NAMES


@cache
def _currencies() -> frozenset[str]:
    """Loading them takes longer than redacting a small file."""
    from iso4217 import Currency

    return frozenset(currency.code.lower() for currency in Currency)


def _stems(word: str) -> Iterator[str]:
    for ending, restored in _ENDINGS:
        if word.endswith(ending):
            yield word.removesuffix(ending) + restored
    for ending in _VERB_ENDINGS:
        if word.endswith(ending):
            stem = word.removesuffix(ending)
            yield from (stem, stem + "e", re.sub(r"(.)\1$", r"\1", stem))


def _is_listed(word: str) -> bool:
    words = _words()
    return word in words or word == "ids" or any(len(stem) >= _SHORTEST_STEM and stem in words for stem in _stems(word))


@lru_cache(maxsize=1 << 14)
def is_known(word: str) -> bool:
    """For one word, in any case."""
    word = word.lower()
    rests = (word.removeprefix(prefix) for prefix in _PREFIXES if word.startswith(prefix))
    if _is_listed(word) or any(len(rest) > _SHORTEST_STEM and _is_listed(rest) for rest in rests):
        return True
    return len(word) == 3 and (word in _COMMON_CURRENCIES or word in _currencies())


@lru_cache(maxsize=1 << 14)
def is_harmless(run: str) -> bool:
    """For a run of letters and digits in a value: a known word that is nobody's name, or known words in camel case."""
    if _CAMEL.fullmatch(run):
        words = words_in(run)
        return all(map(is_known, words)) and not ALSO_NAMES.issuperset(map(str.lower, words))
    if len(run) == 3 and run.lower() in _NAMES_AND_CURRENCIES:
        return run.isupper()
    if run.islower():
        return is_known(run)
    return is_known(run) and run.lower() not in ALSO_NAMES


def words_in(name: str) -> list[str]:
    """`unitPrice_2` has `unit` and `Price`."""
    return _PIECE.findall(name)


@lru_cache(maxsize=1 << 14)
def known_share(name: str) -> float:
    """How much of a name is known words, from 0 to 1."""
    words = words_in(name)
    return sum(map(is_known, words)) / len(words) if words else 0
