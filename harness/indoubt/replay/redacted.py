"""Whether what a job sends now can be the value that a recording holds redacted.

A job that passes on what it was given sends the pseudonym itself. A constant of its code comes in clear.
"""

import re
from collections.abc import Set
from contextlib import suppress

from indoubt.formats.limits import Malformed
from indoubt.formats.text import from_base64
from indoubt.redact.field_names import is_about_people, is_sensitive, kind_of
from indoubt.redact.pseudonyms import (
    holds_pseudonym,
    is_card_pseudonym,
    is_replacement,
    marks_in,
    number_marks_in,
    postal_code,
)
from indoubt.redact.public_fields import role_of
from indoubt.redact.vocabulary import is_harmless
from indoubt.redact.wording import RUN

_SENDER = ("from", "sender", "reply_to")
_ADDRESSEE = ("to", "cc", "bcc", "beneficiary", "login", "username")
_SERVED = re.compile(r"(?:.*_)?(?:customer|user|recipient|payee|patient|member|employee|contact|guest)(?:s|_ids?)")
_NUMBER_KINDS = ("identifier", "card", "ip", "birth_date")
_PLAIN_WORDS = re.compile(r"[\w .:#-]+")
_SHORTEST_BASE64 = 16
_SHORTEST_RANDOM = 8
_BARE_NAME = re.compile(r"""(?i)(?<=["=>])(?:anon[a-z]{8}[ +,'.-]{0,2}){1,6}(?=[\\"&<]|$)""")


def names_in(text: str) -> list[str]:
    """The marks of the words that stand as a name by themselves, and not in a title or a sentence."""
    return [f"name:{mark}" for name in _BARE_NAME.findall(text) for mark in marks_in(name)]


def can_stand_for(recorded: str, now: str, name: str, given: Set[str]) -> bool:
    """`given` are the marks of the pseudonyms that reached the job before it sent them."""
    if re.search(r"zip|post", name) and postal_code(now) == recorded:
        return True
    name = "card_number" if name == "number" and is_card_pseudonym(recorded) else name
    kind = kind_of((name,), recorded, {})
    if kind in _NUMBER_KINDS and not recorded.strip("0"):  # too short, or too numeric, for a pseudonym of its own
        return True
    if not holds_pseudonym(recorded) and kind not in _NUMBER_KINDS:
        return _agree_in_base64(recorded, now, given)
    find_marks = marks_in if holds_pseudonym(recorded) else number_marks_in
    marks = set(find_marks(recorded))
    if not marks or given & set(find_marks(now)) - marks:  # it sends somebody else's
        return False
    if name in _SENDER or "redacted" in marks:
        return True
    return _may_be_a_constant(recorded, now, name, given, was_given=marks <= given)


def _may_be_a_constant(recorded: str, now: str, name: str, given: Set[str], *, was_given: bool) -> bool:
    kind = kind_of((name,), recorded, {})
    if kind == "name" and given.isdisjoint(f"name:{mark}" for mark in marks_in(recorded)):
        was_given = False
    if was_given:  # a constant may also be in a reply, but a person's details are not taken for one
        is_person = kind is not None or "@" in recorded or is_about_people(name) or name in _ADDRESSEE
        return not (is_person or _SERVED.fullmatch(name)) and _fits(recorded, now, given)
    is_personal = kind is not None or is_sensitive(name) or name.endswith("name")
    # Where a secret may stand, even everyday words are replaced.
    is_all_hidden = role_of((name,)) is None and all(map(is_replacement, RUN.findall(recorded)))
    return is_personal or is_all_hidden or not _is_words(recorded) or _fits(recorded, now, given)


def _agree_in_base64(recorded: str, now: str, given: Set[str]) -> bool:
    one, other = _decoded(recorded), _decoded(now)
    return bool(one and other) and (one == other or can_stand_for(one, other, "", given))


def _decoded(text: str) -> str:
    with suppress(Malformed, UnicodeDecodeError):
        return from_base64(text).decode() if len(text) >= _SHORTEST_BASE64 and " " not in text else ""
    return ""


def _is_words(recorded: str) -> bool:
    """Not a token, a number or an address, which take any shape and may differ between production and a test."""
    hidden = filter(holds_pseudonym, RUN.findall(recorded))
    if not _PLAIN_WORDS.fullmatch(recorded) or recorded.endswith((" St", " ST")):
        return False
    return any(map(str.isalpha, recorded)) and all(run.isalpha() and is_replacement(run) for run in hidden)


def _fits(recorded: str, now: str, given: Set[str]) -> bool:
    """Word for word the same, but for the words that redaction would have replaced."""
    if recorded.startswith("0" * 8) and is_replacement(recorded):  # a UUID or a hash, which has no words
        return not holds_pseudonym(now) and len(now) >= _SHORTEST_RANDOM
    ours, theirs = RUN.findall(recorded), RUN.findall(now)
    return len(ours) == len(theirs) and all(_fits_run(*pair, given) for pair in zip(ours, theirs, strict=True))


def _fits_run(recorded: str, now: str, given: Set[str]) -> bool:
    if recorded == now or not is_replacement(recorded):
        return recorded == now
    if recorded.isdigit() != now.isdigit():
        return False
    if is_replacement(now) and not given.isdisjoint(marks_in(recorded)):  # it once passed this on, and now computes
        return False
    may_be_a_name = not recorded.islower() and given.isdisjoint(marks_in(recorded))
    return may_be_a_name or len(now) <= 2 or not is_harmless(now)
