"""The everyday words of APIs and commerce. They say nothing of anyone, so the allow-list lets them stay anywhere.

A wider vocabulary may stay in the names that code reads. A word outside both is strange, and may be a name.
"""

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
API_WORDS = Path(__file__).with_name("api_words.txt")
API_ENUMS = API_WORDS.with_name("api_enums.txt")
SHORTEST_STRANGE = 5  # a shorter word is as often an abbreviation
_ENGLISH_FORM = re.compile(
    r".{3,}(?:[st]ion|ment|ness|ity|[ai]ble|ship|ful|less|ous|ive|ize|[ae]nc[ey]|ology)s?|.{4,}ed"
)


def _listed_in(file: Path) -> frozenset[str]:
    return frozenset(re.sub(r"#.*", "", file.read_text(encoding="utf-8")).split())


@cache
def _words() -> frozenset[str]:
    return _listed_in(API_WORDS.with_name("words.txt")) | ALSO_NAMES


@cache
def _words_of_code() -> frozenset[str]:
    return _words() | _listed_in(API_WORDS)


@cache
def _enums() -> bytes:
    return API_ENUMS.read_bytes()


@lru_cache(maxsize=4096)
def enums_of(field: str) -> frozenset[str]:
    """The values that some SDK declares for a field of this name, but for those in everyday words."""
    listed, heading = _enums(), f"\n{field} ".encode(errors="replace")
    if (start := listed.find(heading)) < 0:
        return frozenset()
    return frozenset(listed[start + len(heading) : listed.index(b"\n", start + 1)].decode().split())


@cache
def _currencies() -> frozenset[str]:
    """Loading them takes longer than redacting a small file."""
    from iso4217 import Currency

    return frozenset(currency.code.lower() for currency in Currency)


def is_currency(code: str) -> bool:
    return len(code) == 3 and (code.lower() in _COMMON_CURRENCIES or code.lower() in _currencies())


def _stems(word: str) -> Iterator[str]:
    for ending, restored in _ENDINGS:
        if word.endswith(ending):
            yield word.removesuffix(ending) + restored
    for ending in _VERB_ENDINGS:
        if word.endswith(ending):
            stem = word.removesuffix(ending)
            yield from (stem, stem + "e", re.sub(r"(.)\1$", r"\1", stem))


def _is_listed(word: str, words: frozenset[str]) -> bool:
    return word in words or word == "ids" or any(len(stem) >= _SHORTEST_STEM and stem in words for stem in _stems(word))


def _is_derived(word: str, words: frozenset[str]) -> bool:
    rests = (word.removeprefix(prefix) for prefix in _PREFIXES if word.startswith(prefix))
    return _is_listed(word, words) or any(len(rest) > _SHORTEST_STEM and _is_listed(rest, words) for rest in rests)


@lru_cache(maxsize=1 << 14)
def is_known(word: str) -> bool:
    """For one word, in any case."""
    word = word.lower()
    return _is_derived(word, _words()) or is_currency(word)


@lru_cache(maxsize=1 << 14)
def is_strange(word: str) -> bool:
    word = word.lower()
    if len(word) < SHORTEST_STRANGE or is_known(word) or _ENGLISH_FORM.fullmatch(word):
        return False
    return not is_word_of_code(word) and not _is_compound(word)


def is_word_of_code(word: str) -> bool:
    """For one word in lower case."""
    return _is_derived(word, _words_of_code())


def _is_compound(word: str) -> bool:
    """Like `invoiceitems`. Many surnames are compounds too, but seldom of the words of APIs alone."""
    words = _words_of_code()
    cuts = range(_SHORTEST_STEM, min(len(word) - _SHORTEST_STEM, 15) + 1)
    halves = ((word[:cut], word[cut:]) for cut in cuts if word[:cut] in words)
    return any(_is_listed(end, words) and ALSO_NAMES.isdisjoint((start, end)) for start, end in halves)


@lru_cache(maxsize=1 << 14)
def has_strange_word(name: str) -> bool:
    return any(map(is_strange, words_in(name)))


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
