"""Text can name a value as a field does. After such a cue, even everyday words and small numbers are private."""

import re
from collections.abc import Callable

from indoubt.redact.field_names import holds_a_login, is_sensitive, kind_of, snake
from indoubt.redact.filters import hide_compared
from indoubt.redact.phrases import may_be_a_secret, variable_path
from indoubt.redact.pseudonyms import holds_pseudonym, number_marks_in
from indoubt.redact.public_fields import role_of
from indoubt.redact.vocabulary import ALSO_NAMES

# These patterns are slow to compile, so each waits for text that may need it.
# The value is only looked at, since it may hold the next cue.
_NAMED = (
    r"(?<![^\W_])(?P<name>[A-Za-z][\w-]{0,40}+(?: [A-Za-z]{1,20}+){0,2})(?P<link> ?= ?|: | is )"
    r"(?=(?P<value>[^\s\"'&,;<>\\(){}\[\]]{1,200}))"
)
_NAME_WORD = rf"(?:{'|'.join(sorted(ALSO_NAMES))})\b"
_INTRODUCED = re.compile(rf"\b((?i:name is|I am|I['’]m|this is|dear|hi|hello) )({_NAME_WORD}(?: {_NAME_WORD}){{1,2}})")
# In a command, or a line of `.netrc`.
_OPTION = (
    r"""((?<![\w-])(?:--(?:user(?:name)?|login|pass(?:word|phrase)?|token|secret|api-key)[ =]"""
    r"""|-u (?=["']?[\w.-]{1,64}(?::| -p))|sshpass -p |login (?=\S{1,64} password )))(?![$<-])([^\s,;]{2,200})"""
    r"""(?:( -p ?| password )([^\s,;]{2,200}))?"""
)
_TOLD = (
    r"(?i)(\b(?:pass(?:word|phrase|code)|(?:safe|secret|code|memorable) (?:word|phrase)|(?:security|secret) answer"
    r"|maiden name|(?:my|your|his|her|their) (?:login|user ?name))(?: is| was|:) )([a-z]+(?:[ -][a-z]+){0,5})\b"
)
# How an error about a password goes on.
_A_VERDICT = (
    r"(?i)(?:(?:in|un)\w*|\w+(?:ed|ing|ory|ive)|not?|too|wrong|empty|blank|weak|correct|valid|null|none|optional|an?|the"
    r"|now|case|set|reset|about|due|must|should|can(?:not)?|is|does|has|at|this|required)\b"
)
# A login and its password: after a label, after a word about access, or by the name of a shared account.
_PAIR = (
    r"(?i)(?:\b(?P<label>[a-z][\w-]{1,30}+)(?:: | ?= ?)"
    r"|\b(?:log ?[io]ns?|sign[ -]?in|cred(?:ential)?s|access|vpn|wi-?fi)"
    r"(?: [a-z]{1,20}+){0,4} |(?<!\S)(?=(?:admin|administrator|root|staff|guest) ?/))"
    r"(?!(?:and|n|yes|read|text|image|audio|video|application|multipart)/)"
    r"(?P<pair>[a-z]{3,30}+\d{0,3}+(?: ?/ ?|:)[a-z]{3,30}+\d{0,3}+)(?![\w/:@+-]|\.\w)"
)
_HOLDS_A_PATH = ("branch", "base", "head", "repo", "repository", "path", "folder", "directory", "file", "route", "via")
_PRIVATE_KINDS = ("credential", "identifier", "birth_date")
_SAYS_NOTHING = re.compile(r"[\W0]*|(?i:true|false|null|none)")


def hide_cued(text: str, hide: Callable[[str], str]) -> str:
    if " " in text:
        text = _INTRODUCED.sub(lambda found: found[1] + hide(found[2]), text)
    if "--" in text or "-u " in text or "-p " in text or " password " in text:
        text = re.sub(_OPTION, lambda found: _hidden_after_options(found, hide), text)
    if " is " in text or " was " in text or ": " in text:
        text = re.sub(_TOLD, lambda found: found[1] + hide(found[2]) if _is_a_secret(found[2]) else found[0], text)
    if " " in text and ("/" in text or ":" in text):
        text = re.sub(_PAIR, lambda found: _hidden_pair(found, hide), text)
    text = hide_compared(text, hide)
    if "=" not in text and ": " not in text and " is " not in text:
        return text
    pieces, done = [], 0
    for found in re.finditer(_NAMED, text):
        if found.end() >= done and _is_private(found["name"], found["link"], found["value"]):
            pieces += [text[done : found.end()], hide(found["value"])]
            done = found.end("value")
    return "".join(pieces) + text[done:]


def _hidden_pair(found: re.Match[str], hide: Callable[[str], str]) -> str:
    label = snake(found["label"] or "login")
    stays = label in _HOLDS_A_PATH or role_of((label,)) or holds_pseudonym(found["pair"])
    return found[0] if stays else found[0].removesuffix(found["pair"]) + hide(found["pair"])


def _hidden_after_options(found: re.Match[str], hide: Callable[[str], str]) -> str:
    option, value, next_option, next_value = found.groups("")
    return option + hide(value) + next_option + hide(next_value)


def _is_a_secret(words: str) -> bool:
    return not re.match(_A_VERDICT, words) and not holds_pseudonym(words)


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
