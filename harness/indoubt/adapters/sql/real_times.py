"""Whether some of a column's values were counted from the real clock.

One that is typed in the user's source was not. Any other was, if it is near today or has the time of day at which this
process ran. Further off, a value does not show how it was made, so the code that ran before the world must.
"""

import calendar
import logging
import re
import sys
import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache

from indoubt.adapters.sql import users_source
from indoubt.runtime import real

_HOUR_S, _DAY_S = 3600, 86_400
_NEAR_S, _FAR_S = 45 * _DAY_S, 30 * 365 * _DAY_S
_ZONE_STEP_S, _WIDEST_ZONE_S = 900, 14 * _HOUR_S
_UNIX_EPOCH_AS_JULIAN_DAY = 2_440_587.5
_STORED = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::\d\d)?)?)?")
_TYPED = re.compile(r"(?<!\d)(\d{4})" + r"(?:[-/,]\s*(\d\d?))" * 2 + r"(?:[t :,]\s*(\d\d?)(?!\d))?" * 3)
_TYPED_NUMBER = re.compile(r"\d[\d_]{8,}")
_READS_TODAY = re.compile(r"current_date|curdate\(|(today|localdate)\(|\bdate\(\s*'now'|now\([\w.]*\)(\.|::)date")
# A default gives the time itself, which is near.
_READS_CLOCK = re.compile(
    r"(?<!default )(?<!default \()"
    r"(\b(now|utcnow|today|time|time_ns|sysdate|\w+_timestamp)\(|\b(current_|local)timestamp|'now'\s*[,)]|unixepoch\(\))"
)


def are_among(values: list[str], table: str, worlds_s: float, *, is_arranged: bool) -> bool:
    """With `is_arranged`, the test has written to the table too, by the world's clock."""
    real_s = real.time()
    numbers = [each for each in map(_as_number, values) if each and not _is_typed(each)]
    if any(abs(each - real_s) > _FAR_S for each in numbers):
        numbers = []  # they are ids or amounts, and only some happen to look like times
    dates = [each for value in values for each in _dates_in(value) if abs(each - real_s) < _FAR_S]
    times = numbers + [each for each in dates if not _is_typed(each)]
    if any(_is_near(each, real_s, worlds_s) for each in times) or _are_days_from_now(times, real_s):
        return True
    if is_arranged:
        times = [each for each in times if _is_odd(each) and abs(each - worlds_s) > _NEAR_S]
    if any(map(_is_odd, times)) and _is_seeded_from(_READS_CLOCK, table):
        return True
    return any(each % _DAY_S == 0 for each in times) and _is_seeded_from(_READS_TODAY, table)


def _is_odd(time_s: float, step_s: int = _ZONE_STEP_S) -> bool:
    """A time that was counted from a typed one, or from the world's start, is round but for the clock's ticks."""
    return time_s % step_s > 0.05


def _is_near(time_s: float, real_s: float, worlds_s: float) -> bool:
    gap_s = abs(time_s - real_s)
    return gap_s < min(_NEAR_S, abs(time_s - worlds_s)) and (gap_s < _HOUR_S or _is_odd(time_s, 60))


def _are_days_from_now(times: list[float], real_s: float) -> bool:
    """However far off they are, they have the time of day at which this process wrote them."""
    age_s = real_s - _started_s()
    zones = {0, time.localtime(real_s).tm_gmtoff}
    shifts = {zone + summer for zone in zones for summer in (-_HOUR_S, 0, _HOUR_S)}
    odd = [each for each in times if _is_odd(each, 60)] or [each for each in times if _is_odd(each)]
    return bool(odd) and all(any((real_s + 1 + by - each) % _DAY_S < age_s + 2 for by in shifts) for each in odd)


def _started_s() -> float:
    """When pytest imported `logging`, by the real clock."""
    record = logging.makeLogRecord({})
    return record.created - record.relativeCreated / 1000


def _is_seeded_from(clock: re.Pattern[str], table: str) -> bool:
    stem = re.sub(r".*_(?=.)|(?<=..)(ies|es|s)$", "", table.lower())  # which a model's name has too
    return any(stem in each and clock.search(each) for each in users_source.set_ups())


def _as_number(value: str) -> float | None:
    """In seconds, from a Julian day or from any decimal part of a second."""
    if not (found := re.fullmatch(r"(\d+)(\.\d+)?", value)):
        return None
    digits = len(found[1])
    if digits == 7 and value.startswith("24"):
        return round((float(value) - _UNIX_EPOCH_AS_JULIAN_DAY) * _DAY_S, 3)
    return float(value) / 1000.0 ** ((digits - 9) // 3) if 9 <= digits <= 20 else None


def _dates_in(value: str) -> list[float]:
    times = []
    for text in _STORED.findall(value):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            times.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return times


def _is_typed(time_s: float) -> bool:
    """In any zone."""
    alike = _typed_times(len(sys.modules)).get(int(time_s) % _ZONE_STEP_S, ())
    return any(abs(each - time_s) <= _WIDEST_ZONE_S for each in alike)


@lru_cache(maxsize=1)
def _typed_times(module_count: int) -> dict[int, set[int]]:
    """By what no zone changes in them. The count only tells when to look again."""
    typed = defaultdict(set)
    for text in users_source.texts():
        for each in _typed_in(text):
            typed[each % _ZONE_STEP_S].add(each)
    return typed


@cache
def _typed_in(source: str) -> list[int]:
    times = [_as_number(each.replace("_", "")) or 0 for each in _TYPED_NUMBER.findall(source)]
    for fields in _TYPED.findall(source):
        with suppress(ValueError):
            times.append(calendar.timegm(tuple(int(each or 0) for each in fields)))
    return list(map(int, times))
