"""Dates and times as people write them, to UTC."""

import re
import unicodedata
from datetime import datetime, timedelta

import polars as pl

from indoubt.core.errors import UsageError
from indoubt.tools.reconcile.amounts import Complain
from indoubt.tools.reconcile.mapping import OFFSET
from indoubt.tools.reconcile.one_amount import BLANKS

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMERIC = r"^(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d{2})\b"
_CLOCK = re.compile(
    r"(?:T|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([AP]M)? ?(Z|UTC|GMT|(?:UTC|GMT)?[+-][\d:]+)?$", re.I
)
LOOKS_DATED = (
    rf"(?i)^\d{{4}}[/.-]\d\d?[/.-]\d\d?(?:$|[T ])|{_NUMERIC}(?:$|[T, ])|(?:{'|'.join(_MONTHS)})[a-z]*[-., ]+\d"
)
_EPOCH = datetime(1970, 1, 1)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_TIME = pl.Datetime("us")


def to_utc(cells: pl.DataFrame, *, zone: str, order: str | None, side: str, complain: Complain) -> pl.Series:
    """`cells` has `row` and `text`. Gives times in UTC without a zone, and null for a blank cell."""
    cells = _read_usual(cells)
    unread = pl.col("wall").is_null() & pl.col("utc").is_null() & ~pl.col("text").str.to_lowercase().is_in(BLANKS)
    rest = cells.filter(unread).unique("text", keep="first", maintain_order=True)
    if rest.height:
        order = order or _order_shown(rest["text"])
        walls, utcs = [], []
        for row, text in rest.select("row", "text").iter_rows():
            try:
                wall, offset = _read(text, order, side)
            except (ValueError, OverflowError) as error:
                cause = str(error) if str(error).startswith("is ") else f"is not a date or time ({error})"
                raise complain(row, f"{text!r} {cause}") from None
            walls.append(wall if offset is None else None)
            utcs.append(None if offset is None else wall - offset)
        read = rest.select("text", late_wall=pl.Series(walls, dtype=_TIME), late_utc=pl.Series(utcs, dtype=_TIME))
        cells = cells.join(read, on="text", how="left", maintain_order="left").with_columns(
            wall=pl.coalesce("wall", "late_wall"), utc=pl.coalesce("utc", "late_utc")
        )
    cells = cells.with_columns(time=pl.coalesce("utc", _from_zone(pl.col("wall"), zone)))
    skipped = cells.filter(pl.col("time").is_null() & pl.col("wall").is_not_null())
    if skipped.height:
        row, text = skipped.select("row", "text").row(0)
        raise complain(row, f"{text!r} never happened in {zone}: the clocks went forward (see --{side}-timezone)")
    return cells["time"]


def moment(option: str, text: str | None, zone: str, order: str | None) -> datetime | None:
    """A time given as an option."""
    if text is None:
        return None
    cells = pl.DataFrame({"row": [0], "text": [text.strip()]})
    read = to_utc(cells, zone=zone, order=order, side="ours", complain=lambda _, why: UsageError(f"--{option} {why}"))
    if not isinstance(when := read[0], datetime):
        raise UsageError(f"--{option} {text!r} is not a date or time")
    return when


def _read_usual(cells: pl.DataFrame) -> pl.DataFrame:
    """ISO 8601 and Unix times, a column at a time. Each form is tried only on cells that are still unread."""
    text = pl.col("text")
    cells = cells.with_columns(wall=pl.lit(None, _TIME), utc=pl.lit(None, _TIME))
    day, clock = r"^\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d"
    spaced = text.str.replace("T", " ", literal=True)
    zoned = spaced.str.replace(r" ?(Z|UTC)$", "+00:00").str.replace(r" ([+-])", "$1")
    forms = [
        ("wall", rf"{day}{clock}:\d\d(\.\d+)?$", spaced, "%Y-%m-%d %H:%M:%S%.f"),
        ("wall", rf"{day}{clock}$", spaced, "%Y-%m-%d %H:%M"),
        ("wall", rf"{day}$", text, "%Y-%m-%d"),
        ("utc", rf"{day}{clock}:\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)$", zoned, "%Y-%m-%d %H:%M:%S%.f%z"),
        ("utc", r"^1\d{9}$", text, "%s"),
    ]
    for column, pattern, cleaned, form in forms:
        if (fits := cells["text"].str.contains(pattern)).any():
            parsed = cleaned.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
            cells = cells.with_columns(pl.when(fits).then(parsed).otherwise(column).alias(column))
            if fits.all():
                break
    return cells


def _from_zone(wall: pl.Expr, zone: str) -> pl.Expr:
    if zone == "UTC":
        return wall
    if OFFSET.fullmatch(zone):
        return wall - _offset(zone)
    local = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def _offset(text: str) -> timedelta:
    if text.upper() in ("Z", "UTC", "GMT"):
        return timedelta()
    if not (match := OFFSET.fullmatch(text.upper())):
        raise ValueError("is not a time with a known offset")
    return timedelta(hours=int(match[2]), minutes=int(match[3] or 0)) * (-1 if match[1] == "-" else 1)


def _order_shown(texts: pl.Series) -> str | None:
    """One 13th or later of a month settles the whole column."""
    first, second = (texts.str.extract(_NUMERIC, group).cast(pl.Int64, strict=False) for group in (1, 2))
    day_first, month_first = (first > 12).any(), (second > 12).any()
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def _read(text: str, order: str | None, side: str) -> tuple[datetime, timedelta | None]:
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return _EPOCH + timedelta(seconds=float(text) / (1000 if float(text) > 1e11 else 1)), timedelta()
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400)), None
    if not (clock := _CLOCK.search(text)):
        return _day(text, order, side), None
    hour, minute, second, fraction, half, zone = clock.groups()
    wall = _day(text[: clock.start()], order, side).replace(
        hour=int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour),
        minute=int(minute),
        second=int(second or 0),
        microsecond=int((fraction or "").ljust(6, "0")[:6]),
    )
    return wall, _offset(zone) if zone else None


def _day(text: str, order: str | None, side: str) -> datetime:
    if match := re.fullmatch(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)", text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return datetime(int(match[1]), int(match[2]), int(match[3]))
    if match := re.fullmatch(_NUMERIC, text):
        a, b, c = map(int, match.groups())
        if order is None and a != b and "." not in text:
            raise ValueError(
                f"is ambiguous: the day or the month may be first; give --{side}-dates day-first or month-first"
            )
        year, month, day = (a, b, c) if order == "year-first" else (c, a, b) if order == "month-first" else (c, b, a)
    else:
        words = re.findall(r"[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
        months = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
        numbers = list(map(int, re.findall(r"\d+", text)))
        if len(months) != 1 or len(numbers) != 2:
            raise ValueError("is not a date or time")
        month = months[0]
        year, day = numbers if numbers[0] > 31 else reversed(numbers)
    return datetime(year + 2000 if year < 100 else year, month, day)
