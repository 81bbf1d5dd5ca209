"""Keyed stand-ins that keep a value's format.

Each carries a mark that real data lacks (`REDACTED`, `Anon...`, an area code that is never issued), and a marked value
maps to itself. So redacting twice changes nothing, and checking a file is redacting it and seeing what would change.
"""

import hashlib
import re
import string
import unicodedata
from collections.abc import Callable
from itertools import count

from indoubt.redact import published
from indoubt.redact.credentials import PREFIX, prefix_of

WORD = re.compile(r"[^\W\d_]+")
_RUN = re.compile(r"[^\W_]+")
_ANON = re.compile(r"anon(?:[bdfgklmnprstvz][aeiou]){4}", re.IGNORECASE)
_EMAIL_DOMAIN = "@redacted.example"
_OPAQUE = re.compile(r"redacted-[a-z]{10}")
_HEX = re.compile(r"[0-9a-f]{16,}")
_HARMLESS = re.compile(r"REDACTED[\w.+/=-]*|0{8}[0-9a-f]*|<[A-Za-z_ -]+>|\[[A-Z_ ]+\]|[*xX.]*|null|none|true|false")
# Ours in full, ours where the number is short, and Twilio's test numbers, whose digits choose a behaviour.
_FICTIONAL_PHONE = re.compile(r"\d*9\d5550\d{3}|\d{0,2}5550\d{3}|1?500555\d{4}")
_NUMBER_MARK = "99909"  # rare enough that a real number is not taken for a pseudonym
_CARD_MARK = "0999000"
_ENDING_MARK = "09"
_NUMBER = rf"{_NUMBER_MARK}\d{{4,}}"
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OUR_UUID = r"0{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_REPLACEMENT = re.compile(rf"{_ANON.pattern}[a-z0-9+/=]*|{_NUMBER}|0{{8}}[0-9a-f]{{8,}}|{_OUR_UUID}", re.IGNORECASE)
_MARKS = re.compile(
    rf"(?i:{_ANON.pattern})|REDACTED|{_OPAQUE.pattern}|9\d\W{{0,2}}555\W?0\d{{3}}\b|\b0{{8}}[0-9a-fA-F]{{8}}"
    rf"|(?<![^\W_])(?:{_NUMBER}|{_OUR_UUID}|\d\d{_CARD_MARK}\d{{3,}})"
)
_WHOLE = (  # compiled on first use: only `strict = false` needs it
    rf"(?i:{_ANON.pattern}(?:@redacted\.example|(?:[ '-]{_ANON.pattern})*)|\d{{3}} {_ANON.pattern} St)"
    rf"|{_OPAQUE.pattern}|(?:{PREFIX})?(?:REDACTED[\w.=-]*|0{{8}}[0-9a-f]{{8,}})"
    r"|(?:\w+:)?[-+(). \d]{0,12}5\W?5\W?5\W?0(?:\W?\d){3}"
)
_NUMBER_MARKS = re.compile(
    r"(?<![0-9])(?:0(?:[ -]?0){4}|[0-9]{2}09[ -]?9900[ -]?0)(?:[ -]?[0-9]){0,30}|192\.0\.2\.[0-9]{1,3}|1900-01-01"
)
_GAP = r"[ ()./-]{0,2}"
# The pseudonyms that have a format of their own, as they stand in a sentence.
IN_TEXT = (
    rf"(?:{PREFIX})?(?:REDACTED[\w.=-]*|0{{8}}[0-9a-f]{{8,}}(?![^\W_]))|{_OPAQUE.pattern}"
    rf"|(?i:{_ANON.pattern}{re.escape(_EMAIL_DOMAIN)}|\d{{3}} {_ANON.pattern} St\b)"
    rf"|(?:{_OUR_UUID}|1900-01-01|192\.0\.2\.\d{{1,3}}|1?500555\d{{4}}"
    rf"|(?:(?:\d{_GAP}){{0,6}}9{_GAP}\d{_GAP}|(?:\d{_GAP}){{0,2}})(?:5{_GAP}){{3}}0(?:{_GAP}\d){{3}}"
    r"|(?:[A-Z]{0,2}0(?:[ -]?0){4}|\d\d09[ .-]?9900[ .-]?0)(?:[ .-]?\d){0,30})(?![^\W_])"
)
PSEUDONYM_OR_RUN = rf"(?:{IN_TEXT})|(?P<run>{_RUN.pattern})"
_LONGEST_WORD = 20
_UUID_DIGITS = 32
_GREATEST_IN_COLUMNS = tuple(str(2**bits - 1) for bits in (31, 53, 63))
_ALPHANUMERIC = string.ascii_letters + string.digits


def holds_pseudonym(text: str) -> bool:
    return _MARKS.search(text) is not None


def marks_in(text: str) -> list[str]:
    """What tells the pseudonyms in a text apart, however they are spelt. Credentials all have the same mark."""
    marks = (re.sub(r"\W", "", mark).lower() for mark in _MARKS.findall(text))
    return [mark[:16] if mark.startswith("0" * 8) else mark for mark in marks]  # a UUID may have lost its hyphens


def number_marks_in(text: str) -> list[str]:
    """The same for accounts, cards, IP addresses and birth dates. Other data can look like these, so only a field's
    name settles it."""
    return [digits_of(mark) for mark in _NUMBER_MARKS.findall(text)]


def is_replacement(run: str) -> bool:
    return _REPLACEMENT.fullmatch(run) is not None


def may_be_hidden_as(clear: str, redacted: str) -> bool:
    """Words are replaced one by one, so the others must agree. A pseudonym with a format may stand for anything."""
    if re.search(IN_TEXT, redacted):
        return True
    ours, theirs = _RUN.findall(clear), _RUN.findall(redacted)
    return len(ours) == len(theirs) and all(a == b or holds_pseudonym(b) for a, b in zip(ours, theirs, strict=True))


def is_card_pseudonym(text: str) -> bool:
    digits = digits_of(text)
    return len(digits) >= 12 and digits[2:9] == _CARD_MARK


def postal_code(value: str) -> str:
    """The first three characters stay: they name a district, on which shipping and tax depend."""
    return value[:3] + re.sub(r"[A-Za-z]", "A", re.sub(r"\d", "0", value[3:]))


def only_pseudonyms(text: str) -> bool:
    return re.fullmatch(_WHOLE, text) is not None


def digits_of(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)


def luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


def _by_size(digits: str) -> tuple[int, str]:
    return len(digits), digits


def _with_digits(template: str, digits: str) -> str:
    supply = iter(digits)
    return re.sub(r"[0-9]", lambda _: next(supply), template)


class Pseudonyms:
    def __init__(self, key: bytes) -> None:
        self._key = hashlib.sha256(key).digest()
        self._phones: dict[str, str] = {}
        self._numbers: dict[str, str] = {}
        self._endings: dict[str, str] = {}
        self._taken: set[str] = set()

    def _draw(self, subject: str, alphabet: str, length: int) -> str:
        stream = hashlib.shake_256(self._key + subject.encode("utf-8", "replace")).digest(length)
        return "".join(alphabet[byte % len(alphabet)] for byte in stream)

    def _word(self, subject: str) -> str:
        pairs = zip(self._draw(subject, "bdfgklmnprstvz", 4), self._draw(f"+{subject}", "aeiou", 4), strict=True)
        return "anon" + "".join(map("".join, pairs))

    def credential(self, value: str) -> str:
        value = unicodedata.normalize("NFC", value)
        prefix = prefix_of(value)
        secret = value[len(prefix) :]
        if _HARMLESS.fullmatch(secret) or _OPAQUE.fullmatch(secret):
            return value
        if _HEX.fullmatch(secret):
            secret = "0" * 8 + self._draw(value, "0123456789abcdef", len(secret) - 8)
        else:
            shape = secret[8:256].ljust(8, "x")
            drawn = zip(shape, self._draw(value, _ALPHANUMERIC, len(shape)), strict=True)
            secret = "REDACTED" + "".join(old if old in "-._=" else new for old, new in drawn)
        return prefix.replace("_live_", "_test_").replace("EZAK", "EZTK") + secret

    def email(self, value: str) -> str:
        return value if value.lower().endswith(_EMAIL_DOMAIN) else self._word(value.casefold()) + _EMAIL_DOMAIN

    def name(self, value: str) -> str:
        """Word by word, so that a full name still equals its first and last names joined."""
        return WORD.sub(lambda found: self._name_word(found.group()), value)

    def _name_word(self, word: str) -> str:
        if _ANON.fullmatch(word):
            return word
        new = self._word(word.casefold())
        return new.upper() if word.isupper() else new if word.islower() else new.capitalize()

    def address(self, value: str) -> str:
        if re.fullmatch(rf"(?:\d+ )?{_ANON.pattern}(?: St)?", value, re.IGNORECASE):
            return value
        subject = " ".join(value.casefold().split())
        street = self._word(subject).capitalize()
        new = f"{self._draw(subject, '123456789', 3)} {street} St" if " " in subject else street
        return new.upper() if value.isupper() else new

    def phone(self, value: str) -> str:
        """The last ten digits name a line however it is written, so they alone are replaced."""
        digits = digits_of(value)
        if len(digits) < 7 or _FICTIONAL_PHONE.fullmatch(digits) or digits.startswith(_NUMBER_MARK):
            return value
        line = digits[-10:]
        if line not in self._phones:
            self._phones[line] = self._free_line(line)
        country = (1 if digits[0] in "17" or len(digits) == 10 else 2) if value.startswith("+") else 0
        kept = max(len(digits) - 10, min(country, len(digits) - 7))
        return _with_digits(value, digits[:kept] + self._phones[line][kept - len(digits) :])

    def _free_line(self, line: str) -> str:
        """There are few fictional numbers, and two people must not share one."""
        for attempt in range(100):
            subject = f"{line}/{attempt}"
            drawn = self._draw(subject, string.digits, 4)
            new = f"{self._draw(f'+{subject}', '2345678', 1)}9{drawn[0]}5550{drawn[1:]}"
            if new not in self._taken:
                break
        self._taken.add(new)
        return new

    def card(self, value: str) -> str:
        digits = digits_of(value)
        if len(digits) < 12:  # masked, or cut down to its end
            return value if len(digits) < 4 else _with_digits(value, digits[:-4] + self.ending(digits[-4:]))
        if digits[2:9] == _CARD_MARK:
            return value
        head = digits[:2] + _CARD_MARK
        if digits in published.CARDS:
            options = (head + digits[7:-7] + check + digits[-4:] for check in string.digits)
        else:
            drawn = (head + self._draw(f"{digits}/{attempt}", string.digits, len(digits) - 9) for attempt in count())
            options = (each for each in drawn if each[-4:] not in published.ENDINGS)
        return _with_digits(value, next(filter(luhn, options)))

    def ending(self, digits: str) -> str:
        """Still four digits, since they are stored in columns of that width. Two share one only once all are taken."""
        if digits in published.ENDINGS or digits.startswith(_ENDING_MARK):
            return digits
        if digits not in self._endings:
            first = int(self._draw(digits, string.digits, 2))
            options = [f"{_ENDING_MARK}{(first + step) % 100:02}" for step in range(100)]
            self._endings[digits] = next((each for each in options if each not in self._taken), options[0])
            self._taken.add(self._endings[digits])
        return self._endings[digits]

    def ip(self, value: str) -> str:
        if re.fullmatch(r"192\.0\.2\.\d+", value):
            return value
        return f"192.0.2.{int(self._draw(value, string.digits, 6)) % 254 + 1}"

    def birth_date(self, value: str) -> str:
        return "1900-01-01"

    def identifier(self, value: str) -> str:
        """An account, tax or security number."""
        digits = digits_of(value)
        if not digits or len(WORD.findall(value)) > 1 or re.search(r"[^\W\d_]{3}", value):
            return self.custom(value)
        if digits.startswith("0" * min(len(digits), 5)):
            return value
        if digits in published.FAILING_ACCOUNTS:
            return _with_digits(value, digits[-4:].zfill(len(digits)))
        return _with_digits(value, ("0" * 5 + self._draw(digits, string.digits, len(digits)))[: len(digits)])

    def custom(self, value: str) -> str:
        return value if _OPAQUE.fullmatch(value) else "redacted-" + self._draw(value, string.ascii_lowercase, 10)

    def unlisted(self, run: str) -> str:
        """A word, a number, or what may be an id or a secret. The last keeps its length, if the mark fits in it."""
        if is_replacement(run):
            return run
        if run.isdigit():
            return self._number(run)
        folded = run.lower()
        if _HEX.fullmatch(folded) or UUID.fullmatch(folded):
            new = self._hexadecimal(folded)
            return new.upper() if run.isupper() else new
        is_word = run.isalpha() and (run.islower() or run.isupper() or run.istitle() or not run.isascii())
        return self._name_word(run) if is_word and len(run) <= _LONGEST_WORD else self._token(run)

    def _hexadecimal(self, run: str) -> str:
        """A UUID keeps its version, and has the same digits with its hyphens and without."""
        old = run.replace("-", "")
        new = list("0" * 8 + self._draw(old, "0123456789abcdef", len(old) - 8))
        if len(old) == _UUID_DIGITS:
            new[12], new[16] = old[12], old[16]
        supply = iter(new)
        return "".join(each if each == "-" else next(supply) for each in run)

    def words(self, value: str) -> str:
        """Every word and number, however harmless."""
        return re.sub(PSEUDONYM_OR_RUN, lambda found: self.unlisted(found[0]) if found["run"] else found[0], value)

    def _token(self, run: str) -> str:
        body, head = run.rstrip("="), self._word(run.casefold())
        rest = self._draw(run.casefold(), _ALPHANUMERIC, max(len(body) - len(head) - 1, 0))
        new = head + self._draw(f"#{run.casefold()}", string.digits, 1) + rest + run[len(body) :]
        return new.upper() if run.isupper() else new.lower() if run.islower() else new

    def _number(self, digits: str) -> str:
        """Two numbers must not share one, so it grows when those of its length run short."""
        attempt = 0
        # The mark is a high number, and must not push an id out of its column.
        width = len(digits) - any(len(digits) == len(most) and digits <= most for most in _GREATEST_IN_COLUMNS)
        while digits not in self._numbers:
            length = max(width - len(_NUMBER_MARK), 4) + attempt // 4
            # As a fraction, it would lose a last 0.
            new = _NUMBER_MARK + self._draw(f"{digits}/{attempt}", "123456789", length)
            if new not in self._taken:
                self._taken.add(new)
                self._numbers[digits] = new
            attempt += 1
        return self._numbers[digits]

    def keep_in_order(self, numbers: list[str]) -> None:
        """Deals these numbers' pseudonyms out again, the lowest to the lowest."""
        real = sorted((each for each in numbers if not is_replacement(each)), key=_by_size)
        self._numbers.update(zip(real, sorted(map(self._number, real), key=_by_size), strict=True))

    def maker(self, kind: str) -> Callable[[str], str]:
        make: Callable[[str], str] = postal_code if kind == "postal_code" else getattr(self, kind)
        return make
