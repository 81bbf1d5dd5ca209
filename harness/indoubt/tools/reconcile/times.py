"""A column of dates and times as people write them, to UTC.

A column has many times but few days and zones. So a cell is cut at its clock; clocks are read a column at a time, and
each distinct day and zone once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

import polars as pl

from indoubt.core.errors import UsageError
from indoubt.tools.reconcile.amounts import Complain
from indoubt.tools.reconcile.days import EXCEL_EPOCH, YEAR_LAST, read_day
from indoubt.tools.reconcile.one_amount import BLANKS
from indoubt.tools.reconcile.zones import read_zone

T = TypeVar("T")

_HALF = r"(?P<half>[ap])\.? ?m\b\.?"
_HALVES_BEFORE = {"am": "오전|上午|午前", "pm": "오후|下午|午後"}
_CLOCK = rf"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?:{_HALF}|Uhr)?"
LOOKS_CLOCKED = rf"(?i)^\d\d?[:.h]\d\d(?:[:.]\d\d(?:\.\d+)?)? ?(?:{_HALF}|Uhr)?(?: ?[a-z]{{1,5}}| ?[+-][\d:]+)?$"
_CUT = (
    rf"(?i)^(?P<day>.*?\d.*?[\d.日일]|.*?\d.*?\pL)(?:T|,? (?:(?:at|um|à|a las|às|om|klo?\.?|-) )?){_CLOCK}"
    r"(?: ?(?P<zone>.*?))??(?P<year> \d{4})?$"
)
LOOKS_DATED = (
    rf"(?i)^\d{{4}}[/.年-] ?\d\d?[/.月-] ?\d\d?(?:$|[T .日])|{YEAR_LAST}(?:$|[T, ])"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-., ]+\d"
    r"|^\d\d?\.?[ -](?:de )?\pL{3,}\.?[ -](?:de )?\d{4}\b"
)
_TIME = pl.Datetime("us")
_UNIX_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, kw_only=True)
class TimeReader:
    """`zone` is that of times that name none. `neighbours` are the file's other cells, which may show the `order`."""

    zone: str
    order: str | None
    side: str
    complain: Complain
    neighbours: tuple[str, ...] = ()

    def to_utc(self, cells: pl.DataFrame) -> pl.Series:
        """`cells` has `row`, `text`, and may have `zone`. Gives times in UTC without a zone, and null for a blank."""
        cells = self.as_written(cells).with_columns(pl.col("zone").replace("", None).fill_null(self.zone))
        zones = self._each(cells, "zone", lambda zone: read_zone(zone, self.zone, f"--{self.side}-timezone"))
        offsets = {text: zone for text, zone in zones.items() if isinstance(zone, timedelta)}
        time = pl.col("wall") - pl.col("zone").replace_strict(offsets, default=None, return_dtype=pl.Duration("us"))
        cells = cells.with_columns(time=time)
        for text, zone in zones.items():
            if isinstance(zone, str):
                local = pl.col("wall").dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
                utc = local.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
                cells = cells.with_columns(time=pl.when(pl.col("zone") == text).then(utc).otherwise("time"))
        skipped = cells.filter(pl.col("time").is_null() & pl.col("wall").is_not_null())
        if skipped.height:
            row, text, name = skipped.select("row", "text", "zone").row(0)
            cause = f"{text!r} never happened in {name}: the clocks went forward (see --{self.side}-timezone)"
            raise self.complain(row, cause)
        return cells["time"]

    def as_written(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Adds `wall`, the time on the writer's clock, and `zone`, as the cell or else its row names it."""
        stated = pl.col("zone") if "zone" in cells.columns else pl.lit(None, pl.String)
        cells = _read_usual(cells.with_columns(stated=stated))
        unread = cells.filter(pl.col("wall").is_null() & ~pl.col("text").str.to_lowercase().is_in(BLANKS))
        if unread.height:
            read = self._read_rest(unread.select("row", "text"))
            cells = cells.join(read, on="row", how="left", maintain_order="left").with_columns(
                wall=pl.coalesce("wall", "wall_right"), zone=pl.coalesce("zone", "zone_right")
            )
        return cells.with_columns(zone=pl.coalesce("zone", "stated"))

    def _read_rest(self, cells: pl.DataFrame) -> pl.DataFrame:
        tidy = pl.col("text").str.normalize("NFKC").str.replace_all(r"\s\s+", " ").str.strip_chars(" '")
        for half, words in _HALVES_BEFORE.items():
            tidy = tidy.str.replace(rf" ?(?:{words}) ?([\d:]+)", f" $1 {half}")
        cells = _read_numbers(cells.with_columns(tidy=tidy))
        numbers, cells = cells.filter(pl.col("wall").is_not_null()), cells.filter(pl.col("wall").is_null())
        compact = r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z?)$"
        cells = cells.select("row", "text", pl.col("tidy").str.replace(compact, "$1 $2:$3:$4$5"))
        cells = cells.with_columns(pl.col("tidy").str.extract_groups(_CUT).struct.unnest())
        cells = cells.with_columns(day=(pl.col("day") + pl.col("year").fill_null("")).fill_null(pl.col("tidy")))
        neighbours = pl.Series(self.neighbours, dtype=pl.String)
        order = self.order or _order_shown(cells["day"].unique()) or _order_shown(neighbours)
        days = self._each(cells, "day", lambda day: read_day(day, order, f"--{self.side}-dates"))
        midnight = pl.col("day").replace_strict(days, default=None, return_dtype=pl.Date).cast(_TIME)
        cells = cells.with_columns(wall=midnight + _since_midnight(), zone=pl.col("zone").replace("", None))
        for row, text in cells.filter(pl.col("wall").is_null()).select("row", "text").head(1).iter_rows():
            raise self.complain(row, f"{text!r} is not a date or time: no clock shows that")
        return pl.concat(each.select("row", "wall", "zone") for each in (numbers, cells))

    def _each(self, cells: pl.DataFrame, column: str, read: Callable[[str], T]) -> dict[str, T]:
        """Reads each distinct value of a column, and complains of the first row with one that cannot be read."""
        values = {}
        for row, text, value in cells.unique(column, keep="first").sort("row").select("row", "text", column).rows():
            try:
                values[value] = read(value)
            except (ValueError, OverflowError) as error:
                cause = str(error) if str(error).startswith(("is ", "has ")) else f"is not a date or time ({error})"
                raise self.complain(row, f"{text!r} {cause}") from None
        return values


def moment(option: str, text: str | None, zone: str, order: str | None) -> datetime | None:
    """A time given as an option."""
    if text is None:
        return None
    reader = TimeReader(zone=zone, order=order, side="ours", complain=lambda _, why: UsageError(f"--{option} {why}"))
    if not isinstance(when := reader.to_utc(pl.DataFrame({"row": [0], "text": [text.strip()]}))[0], datetime):
        raise UsageError(f"--{option} {text!r} is not a date or time")
    return when


def _read_usual(cells: pl.DataFrame) -> pl.DataFrame:
    """ISO 8601, which most files have. Each form is tried only if some cell has it."""
    text = pl.col("text")
    cells = cells.with_columns(wall=pl.lit(None, _TIME), zone=pl.lit(None, pl.String))
    day, clock = r"^\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d"
    spaced = text.str.replace("T", " ", literal=True)
    zone = r"(?:Z|UTC|[+-]\d\d:?\d\d)$"
    forms = [
        (rf"{day}{clock}:\d\d(\.\d+)?$", spaced, "%Y-%m-%d %H:%M:%S%.f", None),
        (rf"{day}{clock}$", spaced, "%Y-%m-%d %H:%M", None),
        (rf"{day}$", text, "%Y-%m-%d", None),
        (rf"{day}{clock}:\d\d(\.\d+)? ?{zone}", spaced.str.replace(f" ?{zone}", ""), "%Y-%m-%d %H:%M:%S%.f", zone),
    ]
    for pattern, cleaned, form, named in forms:
        if (fits := cells["text"].str.contains(pattern)).any():
            parsed = cleaned.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            cells = cells.with_columns(wall=pl.when(fits).then(parsed).otherwise("wall"))
            if named:
                cells = cells.with_columns(zone=pl.when(fits).then(text.str.extract(named, 0)))
            if fits.all():
                break
    return cells


def _read_numbers(cells: pl.DataFrame) -> pl.DataFrame:
    """Unix seconds or milliseconds, which are UTC, and Excel's count of days, which has no zone."""
    text = pl.col("tidy").str.replace(r"^/Date\((\d+)[+\d-]*\)/$", "$1")
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_unix, is_excel = text.str.contains(r"^\d{9,13}(\.\d+)?$"), text.str.contains(r"^[2-7]\d{4}([.,]\d+)?$")
    unix_us = (number * pl.when(number > 1e11).then(1e3).otherwise(1e6)).round().cast(pl.Int64, strict=False)
    excel_s = pl.when(is_excel).then(number * 86400).round().cast(pl.Int64)
    unix = _UNIX_EPOCH + pl.duration(microseconds=pl.when(is_unix).then(unix_us))
    wall = pl.coalesce(unix, EXCEL_EPOCH + pl.duration(seconds=excel_s))
    return cells.with_columns(wall=wall, zone=pl.when(is_unix).then(pl.lit("UTC")))


def _since_midnight() -> pl.Expr:
    """Null for a time that no clock shows."""
    hour, minute, second = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0) for name in ("hour", "minute", "second")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null() | (hour > 23)).then(hour).otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int64))
    microseconds = pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    elapsed = pl.duration(hours=hour, minutes=minute, seconds=second, microseconds=microseconds)
    return pl.when((hour < 24) & (minute < 60) & (second < 60)).then(elapsed)


def _order_shown(texts: pl.Series) -> str | None:
    """One 13th or later of a month settles them all."""
    texts = texts.str.replace(r"^\pL+\.?,? ", "")
    first, second = (texts.str.extract(YEAR_LAST, group).cast(pl.Int64, strict=False) for group in (1, 2))
    day_first, month_first = (first > 12).any(), (second > 12).any()
    return None if day_first == month_first else "day-first" if day_first else "month-first"
