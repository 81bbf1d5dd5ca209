"""The default policy: only what is known to be harmless stays.

A field's name can vouch for its value, as an id, an enum, an amount or a time. What has been vouched for once stays
everywhere, so that one value is never in clear here and a pseudonym there. All else is judged word by word.
"""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from indoubt.core.fake_hosts import fake_modules_for
from indoubt.redact import identifiers, keys, shapes
from indoubt.redact.choices import may_be_a_choice
from indoubt.redact.cues import hide_cued
from indoubt.redact.dialects import Dialects
from indoubt.redact.field_names import Path, holds_a_login, is_sensitive_at, private_name, snake, subject_of
from indoubt.redact.free_text import FreeText
from indoubt.redact.hosts import without_tenant
from indoubt.redact.ledger import Ledger
from indoubt.redact.people import may_be_a_name, names_someone, tells_of_someone
from indoubt.redact.phrases import guards_a_secret, may_be_a_secret
from indoubt.redact.pseudonyms import PSEUDONYM_OR_RUN
from indoubt.redact.public_fields import (
    ID_PREFIXES,
    PREFIXED_ID,
    fits,
    is_a_colour,
    is_a_standing,
    is_an_ending,
    is_name_in_code,
    is_named_freely,
    is_part_of_an_address,
    is_slack_id,
    may_be_made_up,
    role_of,
)
from indoubt.redact.quantities import says_little
from indoubt.redact.route_words import RouteWords
from indoubt.redact.vocabulary import (
    enums_of,
    has_strange_word,
    is_harmless,
    is_known,
    is_strange,
    known_share,
    words_in,
)
from indoubt.redact.wording import RUN, Wording

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?")
_ID = re.compile(r"(?!.*%40)[^\s@]{1,80}")
_PART_OF_ID = re.compile(PSEUDONYM_OR_RUN)
_SURELY_AN_ID = re.compile(r"(?:(?<!^s)(?<!^app_)id|idempotency_\w+)s?$")
_LONGEST_REFERENCE = 19  # anything longer may be a secret
_LOGIN = re.compile(r"[A-Za-z][a-z]+(?:[._ -][A-Za-z][a-z]*){0,2}\d{0,4}")
_COORDINATE = re.compile(r"-?\d{1,3}\.\d{5,}")
_POSTAL = re.compile(r"(?:^|_)(?:zip|zip_?code|post_?code|postal_?code|postal)$")
_VERSION = re.compile(r"v?\d{1,2}(?:\.\d{1,2}){0,2}(?:(?:alpha|beta)\d?)?|20\d\d-\d\d(?:-\d\d)?")
_LONGEST_VALUE_IN_A_ROUTE = 64
_JOINED_NUMBER = re.compile(r"[.,:/-]\d{1,4}(?![^\W_])|(?<![^\W_])\d{1,4}[.,:/-]\w")
# With no vendor's prefix, as a shared document's id is.
_MAY_OPEN_A_LINK = re.compile(r"(?![a-z]{2,12}[_-])(?=.*[a-z])(?=(?:[^A-Z]*[A-Z]){4})(?=.*\d)[\w-]{25,}")
_CURSORS = ("after", "before", "since")  # a time, or an id
_MOST_ROUNDS = 4


class AllowList:
    def __init__(self, ledger: Ledger, text: FreeText) -> None:
        self._ledger, self._text, self._wording = ledger, text, Wording(ledger)
        self._dialects = Dialects()
        self._routes = RouteWords(ledger, self._dialects)
        self._strange_enums: set[tuple[str, Path, str]] = set()  # with their hosts, until the first pass has ended
        self._choices: set[str] = set()  # likewise
        self._slight: set[str] = set()  # likewise: numbers that say little, unless one turns out to be an id
        self._secrets: set[str] = set()  # likewise: what stands where a secret may
        self._hidden_ids: set[str] = set()
        self._aliases: set[str] = set()  # those that are data, and so are the reply's keys
        self._own_choices: dict[str, bool] = {}  # as judged where each first stood
        self._first_as_link: dict[str, bool] = {}  # by route
        kept = "|".join(map(re.escape, sorted(ledger.rules.keep_values, key=len, reverse=True)))
        self._kept_values = re.compile(rf"(?<![\w.@])({kept})(?![\w@])", re.IGNORECASE) if kept else None

    def string(self, value: str, path: Path, siblings: Mapping[str, Any]) -> str | None:
        """None if neither the field nor the rest of the file says what the value is."""
        name = (subject_of(path) or ("",))[-1]
        if is_sensitive_at(path) or (name in ("answer", "hint") and guards_a_secret(path, value, siblings)):
            return self._wording.hide(self._text.certain(value))
        if _POSTAL.search(name) and len(value) <= 10:
            return self._ledger.swap("postal_code", value)
        if is_an_ending(name, value):
            return self._ledger.swap("ending", value)
        if login := _login_in(value, name):
            self._ledger.meet(login)
        if is_part_of_an_address(value, path):
            return self._wording.hide(value)
        if value in enums_of(name) and (self._ledger.learning or self._wording.is_shown(value)):
            self._choices.add(value)
            return value
        if is_a_colour(name, value):
            return self._shown(value)
        role = role_of(path)
        if is_slack_id(name, value):
            return self._id(value, name)
        if role == "id" and _is_id(value, name) and (new := self._id_that_stays(value, path, siblings)) is not None:
            return new
        if (new := self._vouched_for(value, path, siblings)) is not None:
            return new
        if kind := self._ledger.kind_seen(value):
            return self._ledger.swap(kind, value)
        if role == "code" and value.isdigit() and len(value) > 3:
            return self._ledger.swap("unlisted", value)
        return self._unnamed(value, path, siblings)

    def _id_that_stays(self, value: str, path: Path, siblings: Mapping[str, Any]) -> str | None:
        """Any other is replaced as it would be in text, so that it has one pseudonym wherever it stands."""
        is_a_secret = self._ledger.kind_seen(value) == "credential" and not identifiers.is_opaque(value)
        if not is_a_secret and identifiers.may_stay(value, path, siblings, self._ledger.sender):
            return self._id(value, subject_of(path)[-1])
        self._hidden_ids.add(value)
        self._ledger.ids.add(value)
        self._wording.show(identifiers.series_of(value))
        return None

    def _vouched_for(self, value: str, path: Path, siblings: Mapping[str, Any]) -> str | None:
        role = role_of(path)
        has_its_form = fits(role, value, path, siblings) if role else is_name_in_code(path, value, siblings)
        if not has_its_form or shapes.is_whole_card(value) or self._is_own_choice(value, path):
            return None
        if path[-1] in _CURSORS:
            return self._unless_an_id(value)
        if role in ("measure", "time"):
            return self._shown(value, parts=False)
        if self._is_channel(path) or is_named_freely(value, path, siblings) or _is_personal_enum(value, path):
            return self._without_names(self._text.certain(value))
        return (
            self._strange_enum(value, path)
            if role in ("enum", "code") and has_strange_word(value)
            else self._shown(value)
        )

    def _strange_enum(self, value: str, path: Path) -> str:
        """Only the whole file tells whether the word is somebody's name, and whether the API has many like it."""
        if self._ledger.learning:
            self._strange_enums.add((value, path, self._ledger.host))
            return value
        if self._is_the_apis_own(value, path, self._ledger.host):
            return self._shown(value)
        return RUN.sub(lambda run: self.text(run[0]) if has_strange_word(run[0]) else run[0], self._text.certain(value))

    def _is_the_apis_own(self, value: str, path: Path, host: str) -> bool:
        if any(is_strange(word) and self._ledger.is_name(word) for word in words_in(value)):
            return path[-1].endswith("name")  # a tool keeps its name, whoever that is after
        return not is_a_standing(value, path) or self._dialects.is_foreign(host)

    def settle(self) -> None:
        for value, path, host in self._strange_enums:
            if self._is_the_apis_own(value, path, host):
                self._wording.show(value)
        for value in self._choices:
            if not any(map(self._ledger.is_name, words_in(value))):
                self._wording.show(value, parts=False)
        for value in self._slight - self._hidden_ids - self._secrets:
            self._wording.show(value, parts=False)
        self._settle_secrets()
        if self._ledger.learning:
            self._ledger.keep_in_order([value for value in self._hidden_ids if value.isdecimal()])
        for waiting in (self._strange_enums, self._choices, self._slight, self._secrets):
            waiting.clear()

    def _settle_secrets(self) -> None:
        """Each goes everywhere, or stays everywhere."""
        for value in self._secrets:
            if value in self._routes.resources and is_harmless(value):
                self._wording.show(value)
            elif not self._wording.is_shown(value):
                self._ledger.swap("words", self._text.formatted(value))

    def _is_channel(self, path: Path) -> bool:
        """In other APIs, a channel is an enum such as `sms`."""
        return path[-1] == "channel" and any(host.endswith("slack.com") for host in self._ledger.hosts)

    def _without_names(self, value: str) -> str:
        new = value if value.isascii() and value.isdigit() else _PART_OF_ID.sub(self._part_of_id, value)
        self._wording.show(new)
        return new

    def _is_own_choice(self, value: str, path: Path) -> bool:
        """One that the job says first is a constant, which replay restores. But the job may branch on one that it is
        told, and a fake checks one that it is sent."""
        if not may_be_made_up(value, path):
            return False
        if value not in self._own_choices:
            host = self._ledger.sending_to
            self._own_choices[value] = host is not None and ("metadata" in path or not fake_modules_for(host))
        return self._own_choices[value]

    def _unnamed(self, value: str, path: Path, siblings: Mapping[str, Any]) -> str | None:
        is_number, learning = _NUMBER.fullmatch(value) is not None, self._ledger.learning
        if self._wording.is_shown(value):
            return self._shown(value, parts=not is_number)
        if learning and may_be_a_choice(value, path):
            self._choices.add(value)
        if may_be_a_secret(value, path, siblings):
            if not learning:
                return self._ledger.swap("words", self._text.formatted(value))
            self._secrets.add(value)
        elif is_number and says_little(value, path, siblings, self._ledger.started_at):
            return self._unless_an_id(value)
        if len(value) <= _LONGEST_VALUE_IN_A_ROUTE:
            self._routes.values.add(value)
        return None

    def _unless_an_id(self, value: str) -> str | None:
        """Only the whole file tells whether it is one."""
        if value in self._hidden_ids and not self._wording.is_shown(value):
            return None
        if not self._ledger.learning:
            return self._shown(value, parts=False)
        self._slight.add(value)
        return value

    def _shown(self, value: str, *, parts: bool = True) -> str:
        new = self._text.certain(value)
        if new == value:
            self._wording.show(value, parts=parts)
        return new

    def _id(self, value: str, name: str) -> str:
        """People choose some ids, and put names in them."""
        if shapes.SOCIAL_SECURITY.fullmatch(value):
            return self._ledger.swap("identifier", value)
        if shapes.LOCAL_PHONE.fullmatch(value):
            return self._ledger.swap("phone", value)
        if not _SURELY_AN_ID.search(name) and shapes.is_whole_card(value):
            return self._ledger.swap("card", value)
        new = self._text.certain(value)
        if not identifiers.is_opaque(new) and not (_SURELY_AN_ID.search(name) and new.isupper() and new.isalpha()):
            new = self._without_names(new)
        if new == value:
            self._wording.show(value)
            self._ledger.ids.add(value)
        return new

    def _part_of_id(self, found: re.Match[str]) -> str:
        return self._wording.scrub(found[0]) if found["run"] and may_be_a_name(found[0]) else found[0]

    def number(self, value: float, path: Path, siblings: Mapping[str, Any]) -> float:
        text, role = str(value), role_of(path)
        if isinstance(value, float) and (not math.isfinite(value) or "e" in text):
            return value
        if is_sensitive_at(path):
            return self._hidden_number(value)
        may_be_a_place = _COORDINATE.fullmatch(text) and path[-1:] in (("points",), ("start",), ("end",))
        may_be_a_cursor = isinstance(value, int) and role == "time" and path[-1] in _CURSORS
        if role in ("measure", "time", "label") and not may_be_a_place and not may_be_a_cursor:
            self._wording.show(text, parts=False)
            return value
        if isinstance(value, float):
            is_public = self._wording.is_shown(text) or says_little(text, path, siblings, self._ledger.started_at)
            return value if is_public else self._hidden_number(value)
        new = self.string(text, path, siblings) or self.text(text)
        return int(new) if new.lstrip("-").isdigit() else self._hidden_number(value)

    def _hidden_number(self, value: float) -> float:
        """A coordinate keeps its whole degrees, as it does in text."""
        whole, _, fraction = f"{Decimal(str(value)):f}".partition(".")
        if fraction and abs(value) < 1000:
            return float(f"{whole}.{self._wording.hide(fraction)}")
        return type(value)(self._wording.hide(whole))

    def text(self, text: str) -> str:
        if self._ledger.learning:
            return text
        if self._kept_values is None:
            return self._scrubbed(text)
        parts = self._kept_values.split(text)
        parts[::2] = map(self._scrubbed, parts[::2])
        return "".join(parts)

    def _scrubbed(self, text: str) -> str:
        """A number is judged by what it is joined to, which may now be a pseudonym. A check must find no more."""
        for _ in range(_MOST_ROUNDS):
            old, text = text, self._wording.scrub(hide_cued(self._text.formatted(text), self._hide_words))
            if text == old or not _JOINED_NUMBER.search(text):
                break
        return text

    def _hide_words(self, text: str) -> str:
        return self._ledger.swap("words", text, remember=False)

    def keep(self, value: str) -> None:
        self._wording.show(value)

    def label(self, label: str) -> str:
        """Text that may be the name of a field: a column's title, or the name in a pair of name and value."""
        if keys.is_code_name(label):
            return self._shown(label)
        # One that will be replaced whole must not vouch for its value meanwhile.
        is_one_name = label.isalnum() and len(words_in(label)) > 1 and not is_harmless(label)
        return "" if self._ledger.learning and is_one_name and not private_name(label) else self.text(label)

    def alias(self, alias: str) -> str:
        """In GraphQL. A job that asks about several people at once may name each answer after its person."""
        if keys.is_known_name(alias) or known_share(alias) >= 0.5 or not self._routes.is_data(alias):
            return alias
        self._aliases.add(alias)
        return self.text(alias)

    def keys(self, members: Mapping[str, Any], path: Path, *, in_list: bool) -> list[str]:
        is_record = keys.is_record(members)
        is_map = not is_record and keys.is_map(members, path, in_list=in_list)
        host, new = self._ledger.host, list(members)
        for at, (name, value) in enumerate(members.items()):
            if keys.is_known_name(name):
                self._dialects.hear(host, name)
            elif keys.may_name_a_member(name, value, path, in_list=in_list):  # so it is no sign of a dialect
                is_field = self._dialects.is_foreign(host)
                new[at] = self._unknown_key(name, members, is_record, is_map) if is_field else self.text(name)
            else:
                new[at] = self._unknown_key(name, members, is_record, is_map)
        return new

    def _unknown_key(self, name: str, members: Mapping[str, Any], is_record: bool, is_map: bool) -> str:
        if shapes.FILTERED.search(name):
            return self._text.certain(name)
        if keys.stands_out(name, members) or (
            known_share(name) < 0.5 and keys.is_field_name(name) and names_someone(name)
        ):
            return self.text(name)
        if name in self._aliases or any(self._ledger.is_name(word) and not is_known(word) for word in words_in(name)):
            return self.text(name)
        if is_record and not keys.holds_data(name):
            self._dialects.hear(self._ledger.host, name)
            return self._text.formatted(name)
        is_a_value = name in self._routes.values and (has_strange_word(name) or not keys.is_code_name(name))
        if keys.is_field_name(name) and not is_map and not is_a_value:
            self._dialects.hear(self._ledger.host, name)
            return self._text.certain(name)
        return self.text(name)

    def host(self, host: str) -> str:
        """In a link. The hosts that were called are in the file anyway."""
        name, colon, port = host.partition(":")
        new = self.called_host(name) if name.lower() in self._ledger.hosts or name == "127.0.0.1" else self.text(name)
        return new + colon + (port if port.isdigit() else self.text(port))

    def called_host(self, host: str) -> str:
        is_kept = host.casefold() in self._ledger.rules.keep_values
        return host if is_kept else without_tenant(host, self._wording.hide)

    def is_link(self, route: str, *, called: bool) -> bool:
        """A link that the job follows is still a link."""
        return self._first_as_link.setdefault(route, not called) or not called

    def segment(self, segment: str, before: str, *, in_link: bool) -> str:
        if kind := self._ledger.kind_seen(segment):
            return self._ledger.swap(kind, segment)
        if in_link and _MAY_OPEN_A_LINK.fullmatch(segment):
            return self._ledger.swap("credential", segment)
        if not in_link:
            self._routes.learn(segment, before)
        is_filtered = "<" in segment and not any(map(str.isalpha, shapes.FILTERED.sub("", segment)))
        if is_filtered:
            return self._shown(segment)
        if self._routes.has(segment) or _VERSION.fullmatch(segment) or self._wording.is_shown(segment):
            return self._text.certain(segment)
        is_an_id = segment.isdigit() and (
            len(segment) <= 3 or (not in_link and self._routes.numbers_a_member(segment, before))
        )
        if not is_an_id or shapes.is_whole_card(segment):
            return self.text(segment)
        return self._id_that_stays(segment, (f"{snake(before)}_id",), {}) or self.text(segment)


def _login_in(value: str, name: str) -> str:
    if "@" in value and shapes.EMAIL.fullmatch(value):
        return value.partition("@")[0]
    is_login = holds_a_login(name) and _LOGIN.fullmatch(value) and value.partition("_")[0] not in ID_PREFIXES
    return value if is_login else ""


def _is_personal_enum(value: str, path: Path) -> bool:
    """A tool or a time zone keeps its name, whoever that is after."""
    is_choice = role_of(path) in ("enum", "code") or path[-1].endswith(("model", "version", "plan", "product"))
    return is_choice and tells_of_someone(value)


def _is_id(value: str, name: str) -> bool:
    if not _ID.fullmatch(value):
        return False
    return len(value) <= _LONGEST_REFERENCE or bool(_SURELY_AN_ID.search(name) or PREFIXED_ID.fullmatch(value))
