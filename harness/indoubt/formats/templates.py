"""Finds the ids in a URL's path, so that `/orders/17` and `/orders/18` are one route."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from indoubt.formats.values import looks_like_id, singular, snake

_SUFFIX = re.compile(r"(\.json|\.xml|\.csv|\.pdf|:[a-zA-Z]+)?\Z")
_WORD_WITH_DIGITS = re.compile(r"v\d{1,2}(\.\d+)*((alpha|beta)\d*)?|oauth2|2fa|3ds|s3|b2b|i18n|ipv[46]")
_FIRST_VERSION = re.compile(r"\d(\.\d+)*|\d{4}-\d\d(-\d\d)?")
_LATER_VERSION = re.compile(r"v\d+\w*|\d{4}-\d\d(-\d\d)?|\d\.\d+")
_MAY_BE_ID = re.compile(r"[\d@%]|^[A-Za-z]+_(?=.*[A-Z])(?=.*[a-z])[A-Za-z]{8,}$")


class Segment(NamedTuple):
    stem: str
    suffix: str  # as in `.json`
    is_id: bool
    follows: str  # the stem before it, unless that is an id


def segments(path: str, given: Container[str] = (), *, eager: bool = False) -> Iterator[Segment]:
    """`given` are the values that the service has given out as ids.

    A doubtful word, such as `a1` or `ec2`, is an id after a plural; with `eager`, it is one anywhere.
    """
    follows = ""
    for position, text in enumerate(path.split("/")):
        stem, suffix = _SUFFIX.split(text, maxsplit=1)[:2]
        is_first = position == 1 or follows == "api"
        if not stem or _WORD_WITH_DIGITS.fullmatch(stem) or (is_first and _FIRST_VERSION.fullmatch(stem)):
            is_id = False
        elif eager:
            is_id = stem in given or _MAY_BE_ID.search(stem) is not None
        else:
            is_id = position > 1 and _is_surely_id(unquote(stem), follows, given)
        yield Segment(stem, suffix or "", is_id, follows)
        follows = "" if is_id else stem


def _is_surely_id(value: str, follows: str, given: Container[str]) -> bool:
    if follows.endswith("s"):
        return value in given or re.search(r"\d", value) is not None or looks_like_id(value)
    return looks_like_id(value) and not _LATER_VERSION.fullmatch(value)


def template(path: str, given: Container[str] = ()) -> tuple[str, dict[str, str]]:
    """`/orders/17/notes/2` as `/orders/{id}/notes/{id2}`, and the values of those parameters."""
    parts: list[str] = []
    params: dict[str, str] = {}
    for stem, suffix, is_id, _ in segments(path, given, eager=True):
        if is_id:
            name = f"id{len(params) + 1}" if params else "id"
            params[name], stem = stem, f"{{{name}}}"
        parts.append(stem + suffix)
    return "/".join(parts), params


def named_template(path: str, given: Container[str] = ()) -> str:
    """`/orders/17/notes/2` as `/orders/{order}/notes/{note}`."""
    parts: list[str] = []
    names: Counter[str] = Counter()
    for stem, suffix, is_id, follows in segments(path, given):
        if is_id:
            name = re.sub(r"\W", "", singular(snake(follows))) or "id"
            names[name] += 1
            parts.append(f"{{{name}{names[name] if names[name] > 1 else ''}}}{suffix}")
        else:
            parts.append(stem.replace("{", "%7B").replace("}", "%7D") + suffix)
    return "/".join(parts)
