"""One amount as a person wrote it. No float is involved."""

import re
import unicodedata
from decimal import Decimal

from indoubt.core.money import exponent

BLANKS = ("", "-", "null", "none", "n/a", "na", "\\n")
MARKS = {"point": ".", "comma": ","}
_WRITTEN = re.compile(r"(?P<before>[^\d.,]*)(?P<number>[.,]?\d(?:[\d.,' ’]*\d)?)(?P<after>[^\d.,]*\.?)")
_SYMBOLS = re.compile(r"(?:[A-Z]{1,2})?\$|kr\.?|zł|Kč|Ft|Fr\.?|円|元")
_SIGNS = {"€": ("eur",), "£": ("gbp", "egp", "fkp", "gip", "lbp", "shp", "ssp", "syp"), "₹": ("inr",)}
_LARGEST = 10**17


def read_amount(
    written: str, currency: str | None, digits: int | None, mark: str | None, minor: bool, option: str
) -> int:
    """Minor units, or a ValueError that ends a sentence about the text. `option` is the flag that settles the mark."""
    if re.fullmatch(r"-?[0-9]([.,][0-9]+)?[eE][+-]?[0-9]{1,2}", written):
        written, mark = format(Decimal(written.replace(",", ".")), "f"), "."
    negative, number = _strip(written, currency)
    if digits is None:
        raise ValueError("has no currency, so its decimals are unknown; give --currency or --currency-column")
    mark = mark or _lone_mark(number, digits, option)
    thousands = "," if mark == "." else "."
    whole, _, fraction = number.partition(mark)
    grouped = re.fullmatch(rf"\d*|[1-9]\d{{0,2}}(?:[{thousands}' ’]\d{{2,3}})*[{thousands}' ’]\d{{3}}", whole)
    if not grouped or not re.fullmatch(r"\d*", fraction):
        raise ValueError(f"is not an amount with {mark!r} as the decimal mark (see {option})")
    exact = Decimal(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction or 0}").scaleb(digits)
    amount = round(exact)
    # A float that was printed in full, such as 0.30000000000000004, is noise on an exact amount.
    noise = len(number) >= 15 and abs(exact - amount) < Decimal("1e-4")
    if exact != amount and not noise:
        if minor:
            raise ValueError("is not a whole number of minor units; if the column is in major units, mark it :major")
        raise ValueError(f"has more than the {digits} decimals of {(currency or '').upper()}")
    if amount >= _LARGEST:
        raise ValueError("is too large to be an amount")
    return -amount if negative else amount


def _strip(written: str, currency: str | None) -> tuple[bool, str]:
    """Whether the amount is negative, and its digits and marks without sign or currency."""
    text = unicodedata.normalize("NFKC", written).replace("−", "-").replace("–", "-").lstrip("'")
    if not (match := _WRITTEN.fullmatch(text)):
        raise ValueError("is not an amount")
    around = _SYMBOLS.sub("", f"{match['before']}#{match['after']}")
    if (code := re.search("[A-Za-z]{3}", around)) and (code[0].lower() == currency or exponent(code[0]) is not None):
        if currency and code[0].lower() != currency:
            raise ValueError(f"is not in the row's currency, {currency.upper()}")
        around = around.replace(code[0], "")
    if currency and any(sign in around and currency not in codes for sign, codes in _SIGNS.items()):
        raise ValueError(f"is not in the row's currency, {currency.upper()}")
    signs = "".join(char for char in around if not char.isspace() and unicodedata.category(char) != "Sc")
    if signs not in ("#", "+#", "-#", "#-", "(#)"):
        raise ValueError("is not an amount")
    return signs in ("-#", "#-", "(#)"), match["number"]


def _lone_mark(number: str, digits: int, option: str) -> str:
    """The decimal mark of a cell such as 1,234, when the rest of its column does not tell."""
    if not re.search("[.,]", number) or (digits == 3 and "," not in number) or (digits == 0 and "," in number):
        return "."
    if digits == 0 and not number.endswith(".000"):
        return ","
    raise ValueError(f"is ambiguous: the mark may be a decimal or a thousands mark; give {option} point or comma")
