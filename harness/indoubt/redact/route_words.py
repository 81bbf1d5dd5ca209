"""Tells the words of an API's routes, which must stay, from the names of its members."""

import re

from indoubt.redact.dialects import Dialects
from indoubt.redact.field_names import is_about_people
from indoubt.redact.ledger import Ledger
from indoubt.redact.people import may_be_someone, names_someone
from indoubt.redact.pseudonyms import holds_pseudonym
from indoubt.redact.public_fields import fits
from indoubt.redact.vocabulary import has_strange_word, is_harmless, is_known, known_share, words_in
from indoubt.redact.wording import RUN

_ROUTE_WORDS = re.compile(
    r"[$_.]?(?:(?:[A-Za-z][a-z]+(?:[A-Z][a-z]+)*[A-Z]{0,4}|[A-Z]{2,}|[a-z])\d{0,2}(?:[_.:-]+|$))++"
)
_FILE_NAME = re.compile(
    r"\.(?:pdf|csv|xlsx?|docx?|pptx?|txt|png|jpe?g|gif|webp|heic|zip|eml|vcf|ics|mp[34]|wav|md)$", re.I
)
_DOMAIN = re.compile(r"\.(?:com|net|org|io|dev|co|edu|gov|(?:co|com|org)\.[a-z]{2}|de|fr|nl|ca|eu)$")
_BEFORE_A_NAME = re.compile(r"u|in|account|org|team|home|lookup|search|by[-_]?\w+")
_NUMBERED_IN_PRIVATE = re.compile(r"(?i)phone|number|card|code|verif|track")
_BEFORE_A_MODEL = ("model", "models", "deployments")
_BEFORE_A_RESOURCE = re.compile(rf"(?i)|api|rest|odata|{'|'.join(_BEFORE_A_MODEL)}|.*\d.*")


class RouteWords:
    def __init__(self, ledger: Ledger, dialects: Dialects) -> None:
        self._ledger, self._dialects = ledger, dialects
        self.values: set[str] = set()  # a job may put one that it has read into a route or a key
        self.resources: set[str] = set()  # the words that cannot be a member's name, by their place
        self._words: set[str] = set()
        self._misplaced: set[str] = set()  # strange ones that stand where a name may

    def learn(self, segment: str, before: str) -> None:
        if self._is_routing(segment, before):
            self._words.add(segment)
            self.resources.update([segment] if _BEFORE_A_RESOURCE.fullmatch(before) or _is_collection(segment) else [])
            self._misplaced.update([segment] if _stands_as_a_member(segment, before) else [])

    def has(self, segment: str) -> bool:
        if segment not in self._words or self.is_data(segment):
            return False
        return segment not in self._misplaced or self._dialects.is_foreign(self._ledger.host)

    def numbers_a_member(self, digits: str, before: str) -> bool:
        is_private = _NUMBERED_IN_PRIVATE.search(before) or self._ledger.knows_phone(digits)
        return _is_collection(before) and not is_private

    def _is_routing(self, segment: str, before: str) -> bool:
        """A word of the API's own, and not one that names a member of a collection."""
        if before in _BEFORE_A_MODEL:
            return fits("label", segment, ("model",), {})
        if not _ROUTE_WORDS.fullmatch(segment) or _FILE_NAME.search(segment) or names_someone(segment):
            return False
        if _DOMAIN.search(segment) and has_strange_word(segment):
            return False
        if known_share(segment) == 1:
            return not _is_collection(before) or segment.islower() or all(map(is_harmless, RUN.findall(segment)))
        return not _is_collection(before) and not _may_name_someone(segment, before)

    def is_data(self, segment: str) -> bool:
        unknown = [word for word in words_in(segment) if not is_known(word)]
        return bool(unknown) and (segment in self.values or any(map(self._ledger.is_name, unknown)))


def _may_name_someone(segment: str, before: str) -> bool:
    if is_about_people(before.lower()) or _BEFORE_A_NAME.fullmatch(before.lower()):
        return True
    return segment.istitle() and before.isalpha() and before.islower() and before not in ("api", "rest", "odata")


def _stands_as_a_member(segment: str, before: str) -> bool:
    """An API's own word comes first, follows a member, or names a collection."""
    follows_a_word = (
        not _BEFORE_A_RESOURCE.fullmatch(before) and not may_be_someone(before) and not holds_pseudonym(before)
    )
    return has_strange_word(segment) and follows_a_word and (before.endswith(".php") or not _is_collection(segment))


def _is_collection(segment: str) -> bool:
    return segment.endswith("s") and not segment.endswith("ss")
