"""Text can name a value as a field does. After such a cue, even everyday words and small numbers are private."""

import re
from collections.abc import Callable

from indoubt.redact.field_names import holds_a_login, is_sensitive, kind_of, snake
from indoubt.redact.phrases import may_be_a_secret, variable_path
from indoubt.redact.pseudonyms import holds_pseudonym, number_marks_in
from indoubt.redact.vocabulary import ALSO_NAMES

# The value is only looked at, since it may hold the next cue.
_NAMED = re.compile(
    r"(?<![^\W_])(?P<name>[A-Za-z][\w-]{0,40}+(?: [A-Za-z]{1,20}+){0,2})(?P<link> ?= ?|: | is )"
    r"(?=(?P<value>[^\s\"'&,;<>\\(){}\[\]]{1,200}))"
)
_NAME_WORD = rf"(?:{'|'.join(sorted(ALSO_NAMES))})\b"
_INTRODUCED = re.compile(rf"\b((?i:name is|I am|I['’]m|this is|dear|hi|hello) )({_NAME_WORD}(?: {_NAME_WORD}){{1,2}})")
# In a command, or a line of `.netrc`.
_OPTION = re.compile(
    r"""((?<![\w-])(?:--(?:user(?:name)?|login|pass(?:word|phrase)?|token|secret|api-key)[ =]"""
    r"""|-u (?=["']?[\w.-]{1,64}(?::| -p))|sshpass -p |login (?=\S{1,64} password )))(?![$<-])([^\s,;]{2,200})"""
    r"""(?:( -p ?| password )([^\s,;]{2,200}))?"""
)
_TOLD = re.compile(
    r"(?i)(\b(?:pass(?:word|phrase|code)|(?:safe|secret|code|memorable) (?:word|phrase)|(?:security|secret) answer"
    r"|maiden name|(?:my|your|his|her|their) (?:login|user ?name))(?: is| was|:) )([a-z]+(?:[ -][a-z]+){0,5})\b"
)
# How an error about a password goes on.
_A_VERDICT = re.compile(
    r"(?i)(?:(?:in|un)\w*|\w+(?:ed|ing|ory|ive)|not?|too|wrong|empty|blank|weak|correct|valid|null|none|optional|an?|the"
    r"|now|case|set|reset|about|due|must|should|can(?:not)?|is|does|has|at|this|required)\b"
)
_PRIVATE_KINDS = ("credential", "identifier", "birth_date")
_SAYS_NOTHING = re.compile(r"[\W0]*|(?i:true|false|null|none)")


def hide_cued(text: str, hide: Callable[[str], str]) -> str:
    if " " in text:
        text = _INTRODUCED.sub(lambda found: found[1] + hide(found[2]), text)
    if "-" in text or " password " in text:
        text = _OPTION.sub(lambda found: _hidden_after_options(found, hide), text)
    if " is " in text or " was " in text or ": " in text:
        text = _TOLD.sub(lambda found: found[1] + hide(found[2]) if _is_a_secret(found[2]) else found[0], text)
    if "=" not in text and ": " not in text and " is " not in text:
        return text
    pieces, done = [], 0
    for found in _NAMED.finditer(text):
        if found.end() >= done and _is_private(found["name"], found["link"], found["value"]):
            pieces += [text[done : found.end()], hide(found["value"])]
            done = found.end("value")
    return "".join(pieces) + text[done:]


def _hidden_after_options(found: re.Match[str], hide: Callable[[str], str]) -> str:
    option, value, next_option, next_value = found.groups("")
    return option + hide(value) + next_option + hide(next_value)


def _is_a_secret(words: str) -> bool:
    return not _A_VERDICT.match(words) and not holds_pseudonym(words)


def _is_private(spelt: str, link: str, value: str) -> bool:
    name = snake(spelt)
    is_assigned = link == "=" and may_be_a_secret(value, variable_path(spelt.rpartition(" ")[2]), {})
    is_a_pair = ":" in value and holds_a_login(name)
    if not (is_assigned or is_a_pair or is_sensitive(name) or kind_of((name,), value, {}) in _PRIVATE_KINDS):
        return False
    if holds_pseudonym(value) or number_marks_in(value) or _SAYS_NOTHING.fullmatch(value.rstrip(".")):
        return False
    # A job may branch on a message such as "token is invalid" or "Authorization: Bearer ...".
    return "=" in link or not value.rstrip(".:!?").replace("_", "").isalpha()
