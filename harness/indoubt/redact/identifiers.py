"""Which ids stay. Most could be a person's, or mean something outside the API, so an id needs a reason to stay."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from indoubt.core.fake_hosts import has_a_fake
from indoubt.redact import shapes
from indoubt.redact.field_names import Path, ending, parent_of, subject_of
from indoubt.redact.people import may_be_a_name
from indoubt.redact.pseudonyms import UUID
from indoubt.redact.public_fields import ID_PREFIXES, OBJECTS, PREFIXED_ID, VENDOR_ID, role_of
from indoubt.redact.vocabulary import known_share

# Jobs hold the ids of these as constants, look them up in a database, and find them in text by a pattern.
_THINGS = ending(
    rf"(?:{OBJECTS}|product|variant|item|line|price|coupon|discount|location|warehouse|store|shop|project|board|list"
    r"|queue|pipeline|template|form|field|group|tag|label|calendar|tool_(?:call|use)|status|type|stage|priority"
    r"|category|currency|country|language|plan|model|version|method|service|carrier|role|event|topic|action)(?:e?s)?"
    " categories"
)
_ANY_COLLECTION = ending("^items? list")
_OF_A_THING = re.compile(r"(.*?)_?(?:ids?|sids?|gid|uuids?|guid|ref|reference|number|num|no|key)?")
_OWN_ID = re.compile(
    r"(?!.*(?:external|client|custom(?!er)))(?:\w+_)?(?:ids?|sids?|gid|uuids?)|starting_after|ending_before"
)
_OF_A_REQUEST = ending(r"idempotency_(?:key|token) (?:request|invocation|correlation)_?id")
_FILLED_BY_THE_CALLER = re.compile(r"metadata|propert|attribute|custom(?!er)|fields?$|^(?:value|text|body|content)")
_STORES_OF_ANY_DATA = ("aws", "google")
_RANDOM = re.compile(r"(?=.*[A-Za-z])(?=.*\d|.*[a-z].*[A-Z].*[a-z].*[A-Z])[A-Za-z0-9]{12,}")
_SLUG = re.compile(r"[a-z]+(?:[_/-][a-z]+)+")
_SERIES = re.compile(r"[A-Za-z]{2,4}(?=[-_]\d)")
_MOST_DIGITS_THAT_SAY_LITTLE = 3


def may_stay(value: str, path: Path, siblings: Mapping[str, Any], sender: str) -> bool:
    """`sender` is the host, or a webhook's service."""
    if value.isdigit() and len(value) <= _MOST_DIGITS_THAT_SAY_LITTLE:
        return True
    if _SLUG.fullmatch(value) and known_share(value) > 0.5:  # a programmer's, such as a branch or a button's action
        return True
    if shapes.IBAN.fullmatch(value) and shapes.is_iban(value):
        return False
    if _is_of_a_thing(path) or is_opaque(value) or _is_a_plain_uuid(value, path):
        return True
    # Beside a login, it leads to a public profile.
    return _is_filled_by_the_vendor(path) and "login" not in siblings and _is_a_known_vendor(sender)


def is_opaque(value: str) -> bool:
    """A vendor's prefix, and nothing that a person chose."""
    if (found := PREFIXED_ID.fullmatch(value)) is None:
        return VENDOR_ID.fullmatch(value) is not None
    return found[1] in ID_PREFIXES or _RANDOM.fullmatch(re.split("[_-]", value)[-1]) is not None


def series_of(value: str) -> str:
    """The `EMP` of `EMP-40211`, by which a job may tell one sort of id from another."""
    found = _SERIES.match(value)
    return found[0] if found and not may_be_a_name(found[0]) else ""


@lru_cache(maxsize=256)
def _is_a_known_vendor(sender: str) -> bool:
    """One that has a fake, so we know that it issues its records' ids itself."""
    name = sender.removesuffix(".com").rpartition(".")[2].removeprefix("my")  # as in `myshopify.com`
    return name not in _STORES_OF_ANY_DATA and has_a_fake(name)


@lru_cache(maxsize=4096)
def _is_filled_by_the_vendor(path: Path) -> bool:
    return _OWN_ID.fullmatch(path[-1]) is not None and not any(map(_FILLED_BY_THE_CALLER.search, path[1:-1]))


@lru_cache(maxsize=4096)
def _is_of_a_thing(path: Path) -> bool:
    """A paper of commerce, an entry in a catalogue, or a choice such as a status."""
    subject = subject_of(path)
    found = _OF_A_THING.fullmatch(subject[-1])
    thing = (found and found[1]) or parent_of(tuple(name for name in subject if not _ANY_COLLECTION.search(name)))
    return _THINGS.search(thing) is not None


def _is_a_plain_uuid(value: str, path: Path) -> bool:
    """A request's, or a record's own. A session's is a secret."""
    if not UUID.fullmatch(value.lower()):
        return False
    is_own = path[-1] in ("id", "uuid") and role_of((f"{parent_of(path).removesuffix('s')}_id",)) == "id"
    return is_own or _OF_A_REQUEST.search(path[-1]) is not None
