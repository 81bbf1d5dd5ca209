"""One amount as a person wrote it. No float is involved."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from indoubt.tools.reconcile import currencies

DASHES = ("-", "--", "–", "—")
BLANKS = ("", *DASHES, "null", "none", "n/a", "#n/a", "na", "nan", "\\n")
MARKS = {"point": ".", "comma": ","}
# 12,- is twelve with no cents.
NO_CENTS = r"(\d[.,])[-–—]{1,2}"
_WRITTEN = re.compile(r"(?P<before>(?:[^\d.,]|(?<=[^\W\d])\.)*?)(?P<number>[.,]?\d(?:[\d.,' ’]*\d)?)(?P<after>[^\d,]*)")
_SIDE_OF_ACCOUNT = re.compile(r"(?i:\b(?:(dr|db|debit)|cr|credit)\b\.?)|(?<=#) ?(?:([SD])|[HC])$")
_LARGEST = 10**17


@dataclass(frozen=True)
class Written:
    """`-$1,500` is the number "1,500", negative, with the sign "$", which `leads`."""

    number: str
    negative: bool = False
    is_credit: bool = False
    sign: str = ""
    leads: bool = False


def take_apart(written: str) -> Written:
    """Raises ValueError, with the end of a sentence about the text."""
    text = "".join(char for char in unicodedata.normalize("NFKC", written) if unicodedata.category(char) != "Cf")
    text = re.sub("[−–—‐]", "-", re.sub(NO_CENTS, r"\g<1>00", text)).lstrip("'")
    text = re.sub(r"(?<=\d):-", "", text)  # 12:- is twelve crowns
    if not re.search(r"\d", text):
        text = re.sub(r"-[-?\s]*", "0", text, count=1)  # an accountant's zero, as in "$ -"
    if not (match := _WRITTEN.fullmatch(text)):
        raise ValueError("is not an amount")
    around = f"{match['before']}#{match['after']}".strip().removesuffix(".")
    side = _SIDE_OF_ACCOUNT.search(around)
    around = _SIDE_OF_ACCOUNT.sub("", around)
    marks = re.sub(r"[^-+()#]", "", around)
    if marks not in ("#", "+#", "#+", "-#", "#-", "(#)"):
        raise ValueError("is not an amount")
    before, _, after = (part.strip() for part in re.sub(r"[-+()]", "", around).partition("#"))
    is_debit = bool(side and side.lastindex)
    negative = is_debit or marks in ("-#", "#-", "(#)")
    return Written(match["number"], negative, bool(side) and not is_debit, _sign(before, after), bool(before))


def _sign(before: str, after: str) -> str:
    """A lone letter after a number is more often "thousand" or "million" than a currency."""
    if re.fullmatch("(?i)[a-z]", after) or not all(currencies.meanings(part) for part in (before, after) if part):
        raise ValueError("is not an amount")
    return after if currencies.is_code(after) else before or after


def read_amount(
    written: str, currency: str | None, digits: int | None, mark: str | None, minor: bool, option: str
) -> int:
    """Minor units, or a ValueError that ends a sentence about the text. `option` is the flag that settles the mark."""
    if re.fullmatch(r"-?[0-9]([.,][0-9]+)?[eE][+-]?[0-9]{1,2}", written):
        written, mark = format(Decimal(written.replace(",", ".")), "f"), "."
    parts = take_apart(written)
    if parts.sign and currency and not currencies.can_mean(parts.sign, currency):
        raise ValueError(f"is not in the row's currency, {currency.upper()}")
    if digits is None:
        raise ValueError("has no currency, so its decimals are unknown; give --currency or --currency-column")
    exact = _number(parts.number, mark or _lone_mark(parts, currency, digits, option), option).scaleb(digits)
    amount = round(exact)
    # A float that was printed in full, such as 0.30000000000000004, is noise on an exact amount.
    noise = len(parts.number) >= 15 and abs(exact - amount) < Decimal("1e-4")
    if exact != amount and not noise:
        raise ValueError(_too_fine(currency, digits, minor))
    if amount >= _LARGEST:
        raise ValueError("is too large to be an amount")
    return -amount if parts.negative else amount


def _too_fine(currency: str | None, digits: int, minor: bool) -> str:
    if minor:
        return "is not a whole number of minor units; if the column is in major units, mark it :major"
    if currency == currencies.UNNAMED:
        return "has more than two decimals and no currency; give --currency or --currency-column"
    return f"has more than the {digits} decimals of {(currency or '').upper()}"


def _number(number: str, mark: str, option: str) -> Decimal:
    """Thousands marks must stand where some country puts them, or 12,34 would be read as 1234."""
    if re.fullmatch(rf"\d*[{mark}]?\d+", number):
        return Decimal(number.replace(mark, "."))
    from babel.numbers import NumberFormatError, parse_decimal

    thousands, locales = (",", ("en", "en_IN")) if mark == "." else (".", ("de",))
    for locale in locales:
        try:
            return parse_decimal(re.sub("[' ’]", thousands, number), locale, strict=True)
        except (NumberFormatError, ArithmeticError):
            continue
    raise ValueError(f"is not an amount with {mark!r} as the decimal mark (see {option})")


def _lone_mark(parts: Written, currency: str | None, digits: int, option: str) -> str:
    """The decimal mark of a cell such as 1,234, when the rest of its file does not tell."""
    if not (found := re.search("[.,]", parts.number)):
        return "."
    if digits == 3 and found[0] == ".":
        return "."
    is_whole = digits == 0 and not parts.number.endswith(".000")
    if is_whole or (digits < 3 and found[0] in _thousands_marks(parts, currency, digits)):
        return "." if found[0] == "," else ","
    raise ValueError(f"is ambiguous: the mark may be a decimal or a thousands mark; give {option} point or comma")


def _thousands_marks(parts: Written, currency: str | None, digits: int) -> str:
    """Beside a currency's sign, a number is written as in that currency's country: $1,500 and 1.500 €."""
    if not parts.sign:
        return "," if digits == 0 else ""
    currency = currency or currencies.meanings(parts.sign)[0]
    if currency == "eur":
        return ".," if parts.leads else "."
    from babel.numbers import get_decimal_symbol

    locale = currencies.home(currency)
    return ".,".replace(get_decimal_symbol(locale), "") if locale else ""
