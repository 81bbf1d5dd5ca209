"""What to compare and how each file is written. Flags and a mapping file give the same options."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from indoubt.core.errors import UsageError, near_misses
from indoubt.core.money import exponent
from indoubt.tools.reconcile.presets import PRESETS

# Each option's placeholder and help. A placeholder that ends in "..." may be repeated.
OPTIONS = {
    "key": ("OURS=THEIRS...", "The business key's columns."),
    "field": ("OURS=THEIRS...", "Columns that must agree."),
    "money": (
        "OURS:UNIT=THEIRS:UNIT...",
        "Amounts that must agree. UNIT is minor or major; add :negate, :abs or :gross.",
    ),
    "time": ("OURS=THEIRS", "When each row happened."),
    "time-tolerance": ("DURATION", "How far those times may differ. Without it they are not compared."),
    "since": ("TIME", "Report nothing earlier than this."),
    "until": ("TIME", "Report nothing from this time on."),
    "cutoff": ("DURATION", "A row this near an end of the window may be missing on the other side."),
    "stuck": ("STATUS...", "A status that is not final."),
    "stuck-after": ("DURATION", "How long a row may stay in such a status."),
    "as-of": ("TIME", "The time that ages are counted to [default: the latest in the files]."),
}
# These hold for both files, or for one as --ours-NAME or --theirs-NAME.
SIDE_OPTIONS = {
    "currency": ("CODE", "The currency of rows that name none."),
    "currency-column": ("COLUMN", "The column with the currency [default: currency]."),
    "status-column": ("COLUMN", "The column that --stuck reads [default: status]."),
    "map": ("[COLUMN:]FROM=TO...", "Read one value of a field as another."),
    "where": ("COLUMN=A,B...", "Compare only these rows; != for all but these."),
    "rows": ("one|sum", "Whether a key has one row, or several whose amounts add up."),
    "head": ("COLUMN", "A row with this column blank continues another row with its key."),
    "preset": ("NAME", f"{', '.join(PRESETS)} or none [default: told from the header]."),
    "decimal": ("point|comma", "The decimal mark."),
    "dates": ("day-first|month-first|year-first", "How to read 03/04/26."),
    "timezone": ("ZONE", "The zone of times that name none [default: UTC]."),
    "encoding": ("NAME", "The text encoding."),
    "delimiter": ("CHAR", "The separator of cells."),
    "sheet": ("NAME", "The Excel sheet."),
    "query": ("SQL", "The SQLite query, or a table's name."),
}
_CHOICES = {
    "rows": ("one", "sum"),
    "preset": (*PRESETS, "none"),
    "decimal": ("point", "comma"),
    "dates": ("day-first", "month-first", "year-first"),
}
_SPELLINGS = {".": "point", ",": "comma", "dmy": "day-first", "mdy": "month-first", "ymd": "year-first"}
_MODIFIERS = ("minor", "major", "abs", "negate", "gross")
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?")


@dataclass(frozen=True)
class Column:
    """A column as the user named it. `implied` means that the name is the other side's, so a preset may replace it."""

    name: str
    implied: bool = False
    modifiers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Side:
    name: str
    keys: tuple[Column, ...]
    fields: tuple[Column, ...]
    money: tuple[Column, ...]
    time: Column | None
    map: tuple[tuple[str, str], ...]
    where: tuple[tuple[str, bool, tuple[str, ...]], ...]
    currency: str | None = None
    currency_column: str | None = None
    status_column: str | None = None
    rows: str | None = None
    head: str | None = None
    preset: str | None = None
    decimal: str | None = None
    dates: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    query: str | None = None


@dataclass(frozen=True, kw_only=True)
class Plan:
    ours: Side
    theirs: Side
    since: str | None
    until: str | None
    as_of: str | None
    cutoff: timedelta | None
    time_tolerance: timedelta | None
    stuck: tuple[str, ...]
    stuck_after: timedelta | None

    @property
    def needs_time(self) -> bool:
        given = (self.ours.time, self.since, self.until, self.cutoff, self.time_tolerance, self.stuck_after)
        return any(option is not None for option in given)

    @property
    def seeks_stuck(self) -> bool:
        return bool(self.stuck) or self.stuck_after is not None


def repeats(option: str) -> bool:
    name = option.removeprefix("ours-").removeprefix("theirs-")
    return (OPTIONS | SIDE_OPTIONS)[name][0].endswith("...")


def plan_from(options: Mapping[str, Any]) -> Plan:
    """`options` has flags' names without the dashes, and a text or, for one that repeats, a list of texts."""
    if not options.get("key"):
        raise UsageError("say which columns hold the business key: --key OURS=THEIRS, or `key` in a --mapping file")
    return Plan(
        ours=_side("ours", options),
        theirs=_side("theirs", options),
        since=options.get("since"),
        until=options.get("until"),
        as_of=options.get("as-of"),
        cutoff=_duration("cutoff", options),
        time_tolerance=_duration("time-tolerance", options),
        stuck=tuple(status for text in options.get("stuck", ()) for status in text.split(",")),
        stuck_after=_duration("stuck-after", options),
    )


def _side(name: str, options: Mapping[str, Any]) -> Side:
    def columns(option: str) -> tuple[Column, ...]:
        texts = options.get(option, ())
        return tuple(_column(option, text, name) for text in ([texts] if isinstance(texts, str) else texts))

    def both(option: str) -> list[str]:
        return [*options.get(option, ()), *options.get(f"{name}-{option}", ())]

    single = {
        option.replace("-", "_"): _checked(option, value)
        for option in SIDE_OPTIONS
        if not repeats(option) and (value := options.get(f"{name}-{option}", options.get(option))) is not None
    }
    return Side(
        name=name,
        keys=columns("key"),
        fields=columns("field"),
        money=columns("money"),
        time=next(iter(columns("time")), None),
        map=tuple(_halves("map", text) for text in both("map")),
        where=tuple(map(_condition, both("where"))),
        **single,
    )


def _halves(option: str, text: str) -> tuple[str, str]:
    left, equals, right = text.partition("=")
    if not equals:
        raise UsageError(f"--{option} {text!r}: write it as {SIDE_OPTIONS[option][0].rstrip('.')}")
    return left.strip(), right.strip()


def _condition(text: str) -> tuple[str, bool, tuple[str, ...]]:
    column, values = _halves("where", text)
    return column.removesuffix("!").strip(), not column.endswith("!"), tuple(values.split(","))


def _column(option: str, text: str, side: str) -> Column:
    ours, equals, theirs = text.partition("=")
    name = (theirs if equals and side == "theirs" else ours).strip()
    modifiers: list[str] = []
    while option == "money" and ":" in name and (word := name.rpartition(":")[2].strip().lower()) in _MODIFIERS:
        modifiers.append(word)
        name = name.rpartition(":")[0].strip()
    if not name:
        raise UsageError(f"--{option} {text!r}: write it as {OPTIONS[option][0].rstrip('.')}")
    if {"minor", "major"} <= set(modifiers):
        raise UsageError(f"--{option} {text!r}: an amount is in minor or major units, not both")
    return Column(name, side == "theirs" and not equals, tuple(modifiers))


def _duration(option: str, options: Mapping[str, Any]) -> timedelta | None:
    if (text := options.get(option)) is None:
        return None
    units = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?"
    if match := re.fullmatch(rf"(\d{{1,5}}(?:\.\d+)?) ?({units})", "0s" if text == "0" else text.strip().lower()):
        return timedelta(seconds=float(match[1]) * _UNITS_S[match[2][0]])
    raise UsageError(f"--{option} {text!r} is not a duration such as 90s, 15m, 2h or 3d")


def _checked(option: str, value: str) -> str:
    if option in _CHOICES:
        value = _SPELLINGS.get(value.strip().lower(), value.strip().lower())
        if value not in _CHOICES[option]:
            raise UsageError(f"--{option} {value!r} is not one of {', '.join(_CHOICES[option])}")
    elif option == "currency":
        value = value.strip().lower()
        if exponent(value) is None:
            raise UsageError(f"--currency {value!r} is not an ISO 4217 code; for a column, use --currency-column")
    elif option == "delimiter":
        value = "\t" if value.lower() in ("tab", "\\t") else value
        if len(value) != 1 or value in '"\r\n ':
            raise UsageError(f"--delimiter {value!r} must be one character, or `tab`")
    elif option == "encoding":
        try:
            "".encode(codecs.lookup(value).name)
        except LookupError:
            raise UsageError(f"--encoding {value!r} is not known; try utf-8, utf-16 or cp1252") from None
    elif option == "timezone":
        return _zone(value.strip())
    return value


def _zone(name: str) -> str:
    from zoneinfo import available_timezones

    if OFFSET.fullmatch(name):
        return name
    zones = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() not in zones:
        raise UsageError(f"--timezone {name!r} is not known. {near_misses(name, zones.values())}")
    return ZoneInfo(zones[name.lower()]).key
