"""Whether the keys of an object are the names of fields, which code reads and so must stay, or data."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from indoubt.redact.field_names import Path, ending
from indoubt.redact.public_fields import role_of
from indoubt.redact.vocabulary import ALSO_NAMES, is_known, is_strange, is_word_of_code, known_share, words_in

_WORDS = r"[A-Za-z][a-z]*+(?:[A-Z]{1,5}[a-z]++){0,8}[A-Z]{0,5}\d{0,3}|[A-Z]{2,24}\d{0,3}|\d{1,3}"
_FIELD_NAME = re.compile(rf"[@$#_]{{0,2}}(?:(?>(?:{_WORDS})(?![A-Za-z0-9]))(?:[_.:-]{{1,2}}|$)){{1,16}}")
_CODE_NAME = re.compile(r"_?[a-z][a-z0-9]*(?:[_.-][a-z]+\d?|[A-Z][a-z]+)+|(?:[A-Z][a-z]+){3,}")
# Their keys are names that the caller made up.
_OWN_FIELDS = ending(
    r"fields attributes properties props arguments args params parameters variables options settings headers details"
    r" values columns extensions features flags contents status address credentials inputs? outputs labels annotations"
    r" defs metadata"
)
_MOST_COMPARED = 20
_GROUPING = re.compile(r"(?:^|_)(?:by|per)_|(?:s|people|staff|map|index|directory|leaderboard|roster)$")


@lru_cache(maxsize=1 << 14)
def is_field_name(name: str) -> bool:
    return _FIELD_NAME.fullmatch(name) is not None


@lru_cache(maxsize=1 << 14)
def is_known_name(name: str) -> bool:
    """Made of known words, like `unit_price` and `Bill To`, or too short to say anything."""
    if len(name) <= 2 and name.isascii() and not name.istitle():
        return True
    words = name.split(" ")
    if len(words) > 1 and ALSO_NAMES.issuperset(map(str.lower, words)):
        return False
    return known_share(name) == 1 and all(map(is_field_name, words))


def is_code_name(name: str) -> bool:
    """Like `kestrel_order_id`: a programmer wrote it, although we do not know every word."""
    return _CODE_NAME.fullmatch(name) is not None and is_field_name(name) and known_share(name) >= 0.5


def is_record(members: Mapping[str, Any]) -> bool:
    return any(len(name) > 1 and name[0].isalpha() and is_known_name(name) for name in members)


def is_map(members: Mapping[str, Any], path: Path, *, in_list: bool) -> bool:
    """For an object in which no key is known: whether it holds things by name."""
    parent = path[-1] if len(path) > 1 else ""
    if _OWN_FIELDS.search(parent) or any(known_share(name) >= 0.5 or _is_a_plural_of_code(name) for name in members):
        return False
    if parent and not in_list and known_share(parent) == 1 and _GROUPING.search(parent):
        return True
    if parent and all(name.istitle() for name in members):
        return True
    return len(members) > 1 and _holds_like_things(members)


def _is_a_plural_of_code(name: str) -> bool:
    return name.endswith("s") and is_word_of_code(name[:-1])


def may_name_a_member(name: str, value: Any, path: Path, *, in_list: bool) -> bool:
    """As in `"shifts": {"total": 3, "okafor": 2}`, where known keys stand beside it."""
    parent = path[-1] if len(path) > 1 and not in_list else ""
    is_grouping = _GROUPING.search(parent) and not _OWN_FIELDS.search(parent) and role_of(path) is None
    return bool(is_grouping) and name.isalpha() and not isinstance(value, str | None) and is_strange(name)


def _holds_like_things(members: Mapping[str, Any]) -> bool:
    """Objects with the same fields, or a number for each capitalised name."""
    values = members.values()
    if all(isinstance(value, dict) for value in values):
        return len(set(map(frozenset, values))) == 1
    return all(name.istitle() and type(value) in (int, float) for name, value in members.items())


def stands_out(name: str, members: Mapping[str, Any]) -> bool:
    """An unknown, capitalised word among fields that are spelt in lower case."""
    if not name.isalpha() or not name.istitle() or len(members) < 2:
        return False
    others = (other for other in islice(members, _MOST_COMPARED) if other != name)
    return all(other[:1].islower() for other in others)


def holds_data(name: str) -> bool:
    """For a key among the names of fields. Vendors number custom fields, so an id is no sign of data."""
    if is_field_name(name) or re.fullmatch(r"[a-z_]{3,20}_\d{1,12}(?:_[a-z]+)?|[0-9a-f]{40}", name):
        return False
    unknown = [word for word in words_in(name) if not is_known(word)]
    return len(unknown) > 1 or known_share(name) < 0.5 or re.search(r"\d{4}", name) is not None
