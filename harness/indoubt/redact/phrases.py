"""Places in which even everyday words may be a password, a login, the answer to a secret question, or a name."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from indoubt.redact.field_names import (
    Path,
    ending,
    holds_a_login,
    is_about_people,
    is_sensitive,
    kind_of,
    snake,
    subject_of,
)
from indoubt.redact.pseudonyms import holds_pseudonym
from indoubt.redact.public_fields import role_of
from indoubt.redact.vocabulary import ALSO_NAMES, is_currency, is_strange, words_in

_FEW_WORDS = re.compile(r"[A-Za-z]+(?:(?: [A-Za-z]+){1,4}|(?:-[A-Za-z]+){2,5})")
# A sentence's grammar, or a name in code.
_NO_PASSPHRASE = re.compile(
    r"(?i:\b(?:\w{3,}(?:ed|ing)|an?|the|to|of|[io]n|at|by|for|with|is|not?|and|or)\b)|[a-z][A-Z]"
)
_LOGIN_OR_SEAT = re.compile(r"[A-Za-z][\w.-]*:[^\s:/]+|\d[A-Z]")
# The fields in which a few words are a message or a class of things, on which a job may branch.
_WORDED = re.compile(
    r"message|msg|error|desc|title|subject|text|body|content|note|name|label|summary|comment|detail|reason|tag|query"
    r"|prompt|output|input|memo|item|option|variant|colou?r|size|term|unit|department|queue|team|group|segment|class"
    r"|disposition|condition|shipping|delivery|source|location|warehouse|intent|result|value|status|type|purpose|cause"
)
_VARIABLES = ending(r"^envs? ^vars (?:env|config|environment)_?var(?:iable)?s? app_?settings secrets")
_ENVIRONMENT = ending("environments?")  # also a stage of deployment
_MAY_HOLD_VARIABLES = ending("environments? variables")  # also GraphQL's
_LOGIN = ending(r"(?:login|user_?name|user|nick|screen_name)s?(?:_ids?)?")
_OF_ACCESS = re.compile(r"(?:^|_)(?:secret|pass|password|pwd?|creds?|credentials?|unlock)_|(?:^|_)(?:word|phrase)$")
_SAYS_NOTHING = re.compile(
    r"(?i)[01]?|true|false|yes|no|on|off|null|none|(?:en|dis)abled|required|optional|default|auto"
)
# What an API says in the place of a person.
_NOBODY = re.compile(
    r"(?i)me|self|all|any|current|system|api|app|bot|user|end.user|agent|assistant|admin|customer|merchant|buyer|seller"
    r"|sender|recipient|owner|member|unassigned|unknown|anonymous|guest|root|test|demo"
)
# An API with foreign names for its fields often has its statuses in English.
_A_STATE = re.compile(r"(?i)\w{3,}ed|(?:pend|process)ing|(?:in)?active|open|new|paid|sent|done|ok|success|error")
_LONGEST = 200
_SHORT_ANSWER = re.compile(r"(?!(?i:yes|no|true|false|1900-01-01)$)\S+(?: \S+){0,3}")


def may_be_a_secret(value: str, path: Path, siblings: Mapping[str, Any]) -> bool:
    """For a value that its field does not vouch for. One word under a name that we can read is taken for an enum."""
    if not path or len(value) > _LONGEST or _SAYS_NOTHING.fullmatch(value):
        return False
    name = subject_of(path)[-1]
    if _LOGIN.search(name):
        return is_a_login(value)
    if role_of(path) is not None:
        return False
    if _OF_ACCESS.search(name) or _is_a_variable(value, path, siblings):
        return True
    if value.islower() and (holds_a_login(name) or (is_about_people(name) and " " in value)):
        return ALSO_NAMES.issuperset(value.split(" "))  # other words may name a team
    if value.isalpha():
        return _is_unreadable(name) and not _A_STATE.fullmatch(value) and not is_currency(value)
    if not siblings or _WORDED.search(name):
        return False
    return bool(_LOGIN_OR_SEAT.fullmatch(value) or (_FEW_WORDS.fullmatch(value) and not _NO_PASSPHRASE.search(value)))


def variable_path(name: str) -> Path:
    """For a name that stands alone. One in capitals is taken for a variable of the environment."""
    return ("env", snake(name)) if name.isupper() else (snake(name),)


def is_a_login(value: str) -> bool:
    is_words = value.isalpha() or _FEW_WORDS.fullmatch(value) or _LOGIN_OR_SEAT.fullmatch(value)
    return bool(is_words) and not _NOBODY.fullmatch(value)


def _is_a_variable(value: str, path: Path, siblings: Mapping[str, Any]) -> bool:
    """Of a program's environment: by what holds it, or by a name in capitals, as a key or beside the value."""
    name, is_paired = path[-1], "value" in siblings
    if is_paired and (isinstance(held := siblings["value"], dict | list) or str(held) != value):
        return False
    in_capitals = name.upper() in siblings or name.upper() in (siblings.get("name"), siblings.get("key"))
    if _is_under(_VARIABLES, path) or (is_paired and _is_under(_ENVIRONMENT, path)):
        return True
    is_compound = "_" in name and not value[-1].isdigit() and not _WORDED.search(name)
    return in_capitals and (is_compound or _is_under(_MAY_HOLD_VARIABLES, path))


@lru_cache(maxsize=4096)
def _is_under(holder: re.Pattern[str], path: Path) -> bool:
    return any(map(holder.search, path[-4:-1]))


@lru_cache(maxsize=4096)
def _is_unreadable(name: str) -> bool:
    words = words_in(name)
    return bool(words) and all(map(is_strange, words)) and not holds_pseudonym(name) and not _WORDED.search(name)


def guards_a_secret(path: Path, answer: str, siblings: Mapping[str, Any]) -> bool:
    if _SHORT_ANSWER.fullmatch(answer) and (path[-1] == "hint" or "question" in siblings):
        return True
    question = snake(str(siblings.get("question", ""))[-100:])
    return is_sensitive("_".join(path[-2:])) or is_sensitive(question) or kind_of((question,), answer, {}) is not None
