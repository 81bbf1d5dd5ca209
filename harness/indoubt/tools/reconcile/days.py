"""One day as a person wrote it. dateutil reads those with a month's name, in the languages that Babel gives it."""

import re
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dateutil.parser import parser

# No two of these give one name to different months.
_LANGUAGES = ("en", "de", "de_AT", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "fi", "pl", "tr", "id", "ru")
_FORMATS = {"day-first": "%d %m %y", "month-first": "%m %d %y", "year-first": "%y %m %d"}
EXCEL_EPOCH = datetime(1899, 12, 30)
YEAR_LAST = r"^(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d{2})\b"


def read_day(text: str, order: str | None, option: str) -> date:
    """Raises ValueError. `order` settles 03/04/26, and `option` is the flag that gives it."""
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if numbers := re.fullmatch(r"(\d{4}) ?[/.年년-] ?(\d\d?) ?[/.月월-] ?(\d\d?)[.日일]?", text):
        return date(*map(int, numbers.groups()))
    if numbers := re.fullmatch(rf"(?:[^\W\d]+\.?,? )?{YEAR_LAST[1:]}\.?", text):
        if order is None and int(numbers[1]) != int(numbers[2]) and not re.search(r"\d\.", text):
            raise ValueError(f"is ambiguous: the day or the month may be first; give {option} day-first or month-first")
        form = _FORMATS[order or "day-first"].replace("%y", "%Y" if len(numbers[3]) == 4 else "%y")
        try:
            return datetime.strptime(" ".join(numbers.groups()), form).date()
        except ValueError:
            raise ValueError(f"is not a date when it is read {order or 'day-first'} (see {option})") from None
    return _with_a_name(text, order == "year-first")


def _with_a_name(text: str, year_first: bool) -> date:
    if len(re.findall(r"\d+", text)) == 2:
        words = re.sub(r"[.,]", " ", text)
        for language in _LANGUAGES:
            try:
                # What the text lacks comes from the default, so two defaults show whether it lacks anything.
                one, other = (
                    _parser(language).parse(words, default, yearfirst=year_first)
                    for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
                )
            except (ValueError, OverflowError):
                continue
            if one == other:
                return one.date()
    raise ValueError("is not a date or time")


@cache
def _parser(language: str) -> "parser":
    from dateutil.parser import parser, parserinfo

    if language == "en":
        return parser()
    from babel import Locale

    locale = Locale.parse(language)
    forms = [(context, width) for context in ("format", "stand-alone") for width in ("wide", "abbreviated")]
    months = [{locale.months[context][width][month].rstrip(".") for context, width in forms} for month in range(1, 13)]
    weekdays = {name.rstrip(".") for context, width in forms for name in locale.days[context][width].values()}

    class Names(parserinfo):
        # Excel and banks also cut a name to three letters, and write "Mrz" in German.
        MONTHS = [(*names, *_cuts(names, months)) for names in months]  # type: ignore[misc]
        JUMP = [*parserinfo.JUMP, "de", "del", "den", "der", "le", "er", "г", *weekdays.difference(*months)]
        WEEKDAYS = []

    return parser(Names())


def _cuts(names: set[str], months: list[set[str]]) -> set[str]:
    others = {name[:3] for month in months if month is not names for name in month}
    return {name[:3] for name in names} - others | ({"Mrz"} if "März" in names else set())
