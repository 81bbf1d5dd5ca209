"""A filter names a field and compares it with a value: `username:$eq:page`, `age>34`, `LastName = 'green'`."""

import re
from collections.abc import Callable

from indoubt.redact.field_names import holds_a_login, is_sensitive, kind_of, snake
from indoubt.redact.phrases import is_a_login
from indoubt.redact.pseudonyms import holds_pseudonym, number_marks_in
from indoubt.redact.wording import RUN

_OPERATOR = r"(?:n?eq|ne|[gl][te]e?|n?in|i?like|co|sw|ew|contains|equals|regex)"
# The value is only looked at, since it may hold the next comparison.
_COMPARISON = (
    r"(?<![\w</-])(?P<name>[A-Za-z]\w{1,40}+)\}?"
    rf"(?P<sign>[:=|]\$?{_OPERATOR}[:=|.]| ?(?:[=!<>]=|[=~<>]) ?|:[<>]?=?| (?i:{_OPERATOR}) (?=[\"'(\d]))"
    r"""(?=(?P<value>\([^()]{1,200}\)|"[^"]{1,200}"|'[^']{1,200}'|[^\s"'&,;<>\\(){}\[\]]{1,200}+(?!\()))"""
)
_MAY_COMPARE = re.compile(r"""[:=<>~|]| ["'(0-9]""")
_PRIVATE_KINDS = ("credential", "identifier", "birth_date", "name")
_NO_VALUE = ("true", "false", "null", "none", "empty", "asc", "desc", "read", "write", "email", "follow")  # or a scope


def hide_compared(text: str, hide: Callable[[str], str]) -> str:
    if not _MAY_COMPARE.search(text):
        return text
    pieces, done = [], 0
    for found in re.finditer(_COMPARISON, text):
        if found.end() >= done and _is_private(snake(found["name"]).removesuffix("_c"), found["sign"], found["value"]):
            pieces += [text[done : found.end()], RUN.sub(lambda word: hide(word[0]), found["value"])]
            done = found.end("value")
    return "".join(pieces) + text[done:]


def _is_private(name: str, sign: str, value: str) -> bool:
    words, kind = RUN.findall(value), kind_of((name,), value, {})
    if holds_a_login(name):
        is_private = all(map(is_a_login, words))
    else:  # `token:expired` is an error's code
        is_private = is_sensitive(name) or (kind in _PRIVATE_KINDS and (sign, kind) != (":", "credential"))
    if not is_private or not words or words[0].lower() in _NO_VALUE or not "".join(words).strip("0"):
        return False
    return not holds_pseudonym(value) and not number_marks_in(value)
