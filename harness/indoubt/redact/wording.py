"""The allow-list in running text: a word or a number stays only if it is known to be harmless.

Each is replaced by itself, so text that a job puts together from pseudonyms equals the redacted text that it recorded.
"""

import re

from indoubt.redact.ledger import Ledger
from indoubt.redact.pseudonyms import IN_TEXT, is_replacement
from indoubt.redact.public_fields import ID_PREFIXES, PREFIXED_ID, VENDOR_ID
from indoubt.redact.vocabulary import is_harmless

RUN = re.compile(r"[^\W_]+")
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?"
_RECENT = r"20[1-3]\d"  # an earlier date may well be a birthday
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:r?uary|ch|il|[ey]|ust|(?:t?em|o)ber)?"
_NO_DIGIT_AFTER = r"(?![^\W_]|[.,:]\d)"
_STAYS = (
    IN_TEXT,
    rf"(?:{VENDOR_ID.pattern})(?!\w)",
    rf"(?:{_RECENT}|1970|0001|9999)-\d\d-\d\d(?:[T ]{_CLOCK})?(?![^\W_])",
    rf"(?:{_WEEKDAY},? )?(?:\d\d? {_MONTH}|{_MONTH} \d\d?,?) {_RECENT}(?: {_CLOCK})?(?![^\W_])",
    r"P(?=T?\d)(?:\d{1,4}[YMWD])*(?:T(?:\d{1,4}[HMS])+)?(?![^\W_])",  # a duration
    rf"(?<![\d][:.,-]){_CLOCK}{_NO_DIGIT_AFTER}",
    rf"(?<!\d[.,])(?:\d{{1,3}}(?:,\d{{3}})+\.\d\d|\d{{1,3}}(?:\.\d{{3}})+,\d\d|\d{{1,7}}[.,]\d\d?){_NO_DIGIT_AFTER}",
    rf"(?<=[$€£¥])\d{{1,3}}(?:,?\d{{3}}){{0,2}}{_NO_DIGIT_AFTER}",
    r"(?<=[A-Za-z0-9]/)\d{1,3}(?:\.\d{1,3}){1,2}(?![\w.])",  # a version
    r"arn:aws(?:-cn|-us-gov)?:[a-z\d-]{2,40}:(?:[a-z]{2}-[a-z-]{4,16}\d)?(?=:)",  # up to the account
    r"(?<=<)[A-Z][A-Z0-9]*(?:[_-][A-Z0-9]+)+(?=>)",  # the placeholder of a cassette's own filter
)
_PIECES = re.compile(
    rf"\\[nrt]|(?:(?<![^\W_])|(?<=\\[nrt]))(?:{'|'.join(_STAYS)}"
    rf"|(?P<birth_date>(?:19\d\d|200\d)-\d\d-\d\d|\d\d?[./-]\d\d?[./-](?:19\d\d|200\d))(?!\d)(?:T{_CLOCK})?"
    r"|(?P<token>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}(?![^\W_])"
    r"|(?<![-_])(?:[A-Za-z0-9_-]{4}){5,}+[A-Za-z0-9_-]{2}==(?![\w=\"'])"
    r"|(?<![+/])(?:[A-Za-z0-9+/]{4}){5,}+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)(?![\w=\"']))"
    r"|(?<![\d.])\d{1,3}\.(?P<fraction>\d{4,})(?![^\W_]|\.\d)"
    r"|(?<!\d\.)(?P<digits>\d\d?(?: \d\d?){2,}(?![^\W_])))"
)
_CHUNK = re.compile(r"[^\s\"',;()\[\]{}<>]+")
# Too short to say anything, unless there are several in a row.
_CRUMB = re.compile(r"[A-Za-z0-9]|[A-Z0-9]{2}|[a-z]\d|\d[a-z]|\d\d?(?:st|nd|rd|th|[ap]m)")
_MOST_CRUMBS = 2
_ORDER_NAME = re.compile(r"#\d{1,6}")
_TOO_LONG_FOR_AN_ID = re.compile(r"[_-](?![0-9a-f]{32}$)[A-Za-z0-9]{30,}$")
_YEAR_OR_ZEROS = re.compile(rf"{_RECENT}|0+")  # zeros are a PIN's pseudonym


class Wording:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._shown: set[str] = set()  # what stays elsewhere in the file, so hiding it here would only break a match
        self._prefixes = set(ID_PREFIXES)

    def show(self, value: str, *, parts: bool = True) -> None:
        if value in self._shown:
            return
        self._shown.add(value)
        if parts and not value.isalnum():
            self._shown.update(run for run in RUN.findall(value) if not _CRUMB.fullmatch(run))
            if found := PREFIXED_ID.fullmatch(value):
                self._prefixes.update([found[1]] if not is_harmless(found[1]) else [])

    def is_shown(self, value: str) -> bool:
        """Whether the whole value is known for an id, an enum or an amount."""
        if value in self._shown or _ORDER_NAME.fullmatch(value):
            return True
        prefixed = PREFIXED_ID.fullmatch(value)
        if prefixed is None:
            return VENDOR_ID.fullmatch(value) is not None
        return prefixed[1] in self._prefixes and not _TOO_LONG_FOR_AN_ID.search(value)

    def scrub(self, text: str) -> str:
        if text.isalpha() and not text.startswith("REDACTED"):
            return self._run(text)
        pieces, done = [], 0
        for found in _PIECES.finditer(text):
            pieces += [_CHUNK.sub(self._chunk, text[done : found.start()]), self._piece(found)]
            done = found.end()
        return "".join(pieces) + _CHUNK.sub(self._chunk, text[done:])

    def hide(self, text: str) -> str:
        """Every word and number, however harmless."""
        return RUN.sub(lambda run: self._ledger.swap("unlisted", run[0]), text)

    def _piece(self, found: re.Match[str]) -> str:
        if found.lastgroup is None or found[0] in self._shown:
            return found[0]
        if found.lastgroup == "birth_date":
            return self._ledger.swap("birth_date", found["birth_date"]) + found[0].removeprefix(found["birth_date"])
        if found.lastgroup in ("digits", "fraction"):
            return found.string[found.start() : found.start(found.lastgroup)] + self.hide(found[found.lastgroup])
        return self._ledger.swap("unlisted", found[0])

    def _chunk(self, found: re.Match[str]) -> str:
        chunk = found[0]
        if chunk.isalpha():
            return self._run(chunk)
        if self.is_shown(chunk.strip(".:!?*`")):
            return chunk
        if sum(1 for run in RUN.findall(chunk) if _CRUMB.fullmatch(run)) > _MOST_CRUMBS:
            return RUN.sub(lambda run: self.hide(run[0]) if _CRUMB.fullmatch(run[0]) else self._run(run[0]), chunk)
        return RUN.sub(lambda run: self._run(run[0]), chunk)

    def _run(self, run: str) -> str:
        if self._ledger.is_name(run) and not (run.islower() and is_harmless(run)):
            return self._ledger.swap("name", run)
        if run not in self._shown and self._ledger.kind_seen(run) == "words":
            return self._ledger.swap("words", run)
        if run in self._shown or is_harmless(run) or _CRUMB.fullmatch(run) or _YEAR_OR_ZEROS.fullmatch(run):
            return run
        if self._ledger.kind_seen(run) == "ending":
            return self._ledger.swap("ending", run)
        return run if is_replacement(run) else self._ledger.swap("unlisted", run)
