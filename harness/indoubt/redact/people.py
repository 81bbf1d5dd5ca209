"""Names inside what must otherwise stay: an id, an enum, a route's word or a field's name."""

import re
from functools import lru_cache

from indoubt.redact.shapes import GIVEN_NAMES
from indoubt.redact.vocabulary import has_strange_word, is_known, known_share, words_in

# Too short for their shape to tell.
_SHORT_GIVEN = "abe ada ava dan eli eva eve ian ida ivy jay jim jon kai ken kim lea lee leo liz lou luc meg tim zoe"
_GIVEN = frozenset([*map(str.lower, GIVEN_NAMES), *_SHORT_GIVEN.split()])
_SHORTEST_GIVEN = 4  # a shorter one is as often an abbreviation
_SURNAME = re.compile(
    r"mc[a-z]{4,}|[a-z]{2,}(?:(?:r|[ae]n)sen|sson|[wn]sk[iay]|czyk|[oe]vich|escu|berg|strom|gren|q[uv]ist|[gndlpr]ez)"
)
# How a word can begin, in the languages that APIs are written in.
_ONSET = r"(?:s?[cpt]h?|[bdfgkvw]|sch|s[kq]|[gkrsw]h|pf|ps|[csr]z|z)?[lrw]?|[gks]n|s(?:ch)?[mn]|[hjmnqsxy]|s[lvw]|[kt]v"
_PRONOUNCED = re.compile(rf"(?:{_ONSET})[aeiou]|(?!y)(?:{_ONSET})y")
_SHORTEST_LOGIN = 6
_LONGEST_ABBREVIATION = 4
_LIKE_A_NAME = re.compile(r"(?![a-f\d]+$)(?:[A-Z]?[a-z]{4,}|(?:[A-Z][a-z]{2,}){2,})\d{0,4}|.*[^\x00-\x7f].*")
_IN_CAPITALS = re.compile(
    r"[A-Z]{5,}|(?![A-F\d]+$)(?=[A-Z]{4})(?:[^\WAEIOU\d]{0,3}[AEIOU]){2,}[A-Z]{0,3}(?:\d?\d|20\d\d)?"
)
PRIVATE_LIFE = re.compile(
    r"(?i)pregnan|[mp]aternity|miscarr|fertility|divorc|bereave|cancer|diabet|psychi|therap|rehab"
)
_AFTER_A_PREPOSITION = re.compile(r"(?i)(?<=[_.-])(?:by|of|for|with|from)[_.-]([a-z]{4,})$")


@lru_cache(maxsize=1 << 14)
def names_someone(text: str) -> bool:
    """Strict enough for the names that code reads, which break a replay if they are replaced."""
    return any(len(word) >= _SHORTEST_GIVEN and _is_someones(word.lower()) for word in words_in(text))


def may_be_someone(text: str) -> bool:
    """For a name in an API whose other names we can read."""
    return has_strange_word(text) or names_someone(text)


def _is_someones(word: str) -> bool:
    if is_known(word):
        return False
    return word in _GIVEN or _SURNAME.fullmatch(word) is not None or _is_initial_and_surname(word)


def _is_initial_and_surname(word: str) -> bool:
    """No word begins as `nvasquez` does, but for an abbreviation before a known one, as in `dnsrecords`."""
    if len(word) < _SHORTEST_LOGIN or not word.isascii() or _PRONOUNCED.match(word) or not _PRONOUNCED.match(word, 1):
        return False
    cuts = range(1, min(_LONGEST_ABBREVIATION, len(word) - 3) + 1)
    return not any(is_known(word[cut:]) or (cut > 2 and is_known(word[:cut])) for cut in cuts)


def may_be_a_name(run: str) -> bool:
    """For a run of letters and digits in a value that a person chose, such as an id, a SKU or a coupon."""
    is_shaped = _LIKE_A_NAME.fullmatch(run) or _IN_CAPITALS.fullmatch(run) or run.rstrip("0123456789").lower() in _GIVEN
    return bool(is_shaped) and known_share(run) < 1


def tells_of_someone(value: str) -> bool:
    """For what has the form of an enum."""
    found = _AFTER_A_PREPOSITION.search(value)
    return bool(names_someone(value) or PRIVATE_LIFE.search(value) or (found and not is_known(found[1])))
