"""Spells a text or a count for people, and recognises one text in its many spellings."""

import json
import re
from urllib.parse import quote, quote_plus

_VARIABLE = re.compile(
    r"""
      [\w-]*\d[\w-]*(?:[:./,]\d[\w-]*)*(?:\s?[ap]m\b)?     # anything with a digit: numbers, times, most ids
    | \b[a-z]{2,5}_[A-Za-z]{12,}\b | \b[a-f]{6,}\b       # the ids that happen to have none
    | \b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"\+?[\d ().-]+")
_FEWEST_DIGITS = 7  # a shorter number with other punctuation is more likely another number


def printable(text: str) -> str:
    """A file's text must not reach the terminal as control codes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def masked(text: str) -> str:
    """Without the parts that differ between two sends of the same message."""
    return _VARIABLE.sub("#", text)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def spellings(value: str) -> re.Pattern[str]:
    """As it is, escaped for JSON or a URL, and for a phone or card number with any punctuation."""
    if _NUMBER.fullmatch(value) and (digits := re.sub(r"\D", "", value)):
        body = r"[ ().-]{0,2}".join(digits) if len(digits) >= _FEWEST_DIGITS else re.escape(value)
        # Not in the middle of a hash or a longer number.
        return re.compile(rf"(?:(?<![0-9a-f])|(?<=%2b)|(?<=\+\d)|(?<=\+\d\d)){body}(?![0-9a-f])", re.IGNORECASE)
    escaped = (json.dumps(value, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False))
    forms = {value, *escaped, repr(value)[1:-1], quote(value, safe=""), quote_plus(value)}
    return re.compile("|".join(map(re.escape, forms)))
