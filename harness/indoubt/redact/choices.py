"""Values that are spelt as an API's fixed choices. Jobs branch on these, and replay restores only what a job sends."""

import re
from functools import lru_cache

from indoubt.redact.field_names import Path, ending, holds_a_login, is_about_people, subject_of
from indoubt.redact.people import PRIVATE_LIFE, names_someone, tells_of_someone
from indoubt.redact.public_fields import role_of
from indoubt.redact.vocabulary import (
    ALSO_NAMES,
    SHORTEST_STRANGE,
    is_harmless,
    is_strange,
    is_word_of_code,
    known_share,
    words_in,
)

_IN_CODE = re.compile(
    r"[a-z]+(?:_(?:[a-z]+|\d\d?(?=_[a-z]))){1,7}|[A-Z]+(?:_(?:[A-Z]+|\d\d?(?=_[A-Z]))){1,7}"
    r"|[A-Za-z][a-z]+(?:[A-Z][a-z]+){1,7}"
)
_IN_WORDS = re.compile(r"[A-Z][a-z]+(?:'t)?(?:[ /][A-Za-z]+){1,3}")
_LONGEST = 60
_HAS_NAMED_CHOICES = re.compile(r"(?:status|state|stage|type|priority|resolution|transition)(?:e?s)?$")
_VERBS_OF_A_STANDING = ("do", "won")  # To Do, Closed Won, Won't Fix
_INITIALS = re.compile(r"[^aeiou]{1,2}|qa")
_NAMES_IN_APIS = ending(
    "adelaide alexa alma aria athena aurora bert cassandra claude georgia hana hill kendra lora lucia luna nick nielsen"
    " paulo petra rico rocky roman sage stone sydney virginia ward"
)
# The words of APIs that say something of a person when they stand in a value.
_PERSONAL = re.compile(
    r"(?i)abus|adult|alcohol|allerg|anxi|arrest|birth|bleed|blood|chinese|cholest|clinic|crim[ei]|dental|diagnos|drug"
    r"|ethnic|male|gambl|gender|glucose|harass|heart|impair|japanese|korean|latino|medic|militar|miscond|nationalit"
    r"|parental|pharma|politic|porn|race|religio|sex|sick|smok|symptom|tobacco|treatment|vegan|veteran|violen|wom[ae]n"
)


def may_be_a_choice(value: str, path: Path) -> bool:
    """Like `FIRST_TIME_CONTRIBUTOR` in most fields, or `Closed Won` in one for a stage."""
    if len(value) > _LONGEST or value.isdigit() or not path or not _has_the_words_of_one(value):
        return False
    subject = subject_of(path)
    name = subject[-1]
    if _IN_CODE.fullmatch(value):
        return not (name.endswith("name") or is_about_people(name) or holds_a_login(name))
    owner = "".join(subject[-2:-1]) if name == "name" else name.removesuffix("_name")
    return role_of(path) == "enum" or _HAS_NAMED_CHOICES.search(owner) is not None


@lru_cache(maxsize=1 << 12)
def _has_the_words_of_one(value: str) -> bool:
    """Not if all are everyday words, which stay anyway."""
    if not (_IN_CODE.fullmatch(value) or _IN_WORDS.fullmatch(value)) or known_share(value) < 0.5:
        return False
    others = [word.lower() for word in words_in(value) if not is_harmless(word)]
    return bool(others) and all(_may_stay(word, " " in value) for word in others) and not tells_of_someone(value)


def says_nothing_of_anyone(value: str) -> bool:
    """For a value that an SDK declares."""
    is_a_name = value.isalpha() and (names_someone(value) or value.lower() in ALSO_NAMES)
    return not (is_a_name or PRIVATE_LIFE.search(value) or _PERSONAL.search(value))


def _may_stay(word: str, in_an_enum: bool) -> bool:
    if word in ALSO_NAMES or _NAMES_IN_APIS.search(word) or _PERSONAL.search(word):
        return in_an_enum and word in _VERBS_OF_A_STANDING
    if len(word) < SHORTEST_STRANGE:
        return is_word_of_code(word) or _INITIALS.fullmatch(word) is not None
    return not is_strange(word) if in_an_enum else is_word_of_code(word)
