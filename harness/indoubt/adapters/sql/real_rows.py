"""Rows that were stamped with the real time, before the world opened, as by a fixture of a wider scope.

Their age by the world's clock depends on today's date. Only a change to the user's data could mend that, so a job that
reads such a column has a blind spot, whether SQL or Python does the comparing.
"""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import ClassVar

from indoubt.adapters.sql import users_source
from indoubt.adapters.sql.sessions import Session
from indoubt.adapters.sql.statements import WRITES, Statement
from indoubt.core import blind_spots
from indoubt.runtime import real
from indoubt.runtime.clock import Clock

_HOLDS_TIME = re.compile(
    r"date|time|until|expir|deadline|due|lease|created|beat|(^|_)(at|on|ts|after)\b", re.IGNORECASE
)
_WORD = re.compile(r"\w+|(?<!\()\*")
_READS_TODAY = re.compile(r"current_date|curdate\(|(today|localdate)\(|\bdate\(\s*'now'|now\([\w.]*\)(\.|::)date")
_HOUR_S, _DAY_S = 3600, 86_400
_NEAR_S, _FAR_S = 45 * _DAY_S, 30 * 365 * _DAY_S
_REMEDY = "Insert them in a function-scoped fixture, or give them a fixed time."


class RealRows:
    _latest: ClassVar[tuple[str, set[tuple[str, str]]]] = "", set()  # a test, and what its last survey found

    def __init__(self, clock: Clock, test: str, *, is_baseline: bool) -> None:
        """Such rows are there from a search's start, so its baselines look for them on behalf of every run."""
        self._clock, self._surveys = clock, is_baseline or RealRows._latest[0] != test
        if self._surveys:
            RealRows._latest = test, set()
        self._columns = RealRows._latest[1]  # each a table and a column
        self._databases: set[str] = set()
        self._arranged: set[str] = set()  # the words of the test's own writes, which have the world's time

    def before_tests(self, statement: Statement) -> None:
        if self._surveys and statement.verb in WRITES:
            self._arranged.update(_WORD.findall(statement.detail.lower()))

    def before(self, session: Session, statement: Statement) -> None:
        """For a job's statement. The first to a database comes before any job has a lock or a snapshot."""
        if self._surveys and session.database not in self._databases and (columns := session.columns()) is not None:
            self._databases.add(session.database)
            self._columns.update(self._with_real_times(session, columns))
        if not (self._columns and statement.is_point):
            return
        words = set(_WORD.findall(statement.sql.lower()))
        if statement.verb != "insert" or words & {"update", "select"}:
            for table, column in sorted(self._columns):
                if table.lower() in words and words & {column.lower(), "*"}:
                    what = f"rows of {table} have the real time in {column}, and a job that reads it has the world's"
                    blind_spots.record("clock", what, _REMEDY)

    def _with_real_times(self, session: Session, columns: list[list[str]]) -> Iterator[tuple[str, str]]:
        real_s, worlds_s = real.time(), self._clock.wall()
        if abs(real_s - worlds_s) < 60:
            return
        for table, column, kind, sampling in columns:
            if _HOLDS_TIME.search(f"{column} {kind}"):
                times = [each for (text,) in session.sample(sampling) for each in _seconds(text)]
                times = [each for each in times if abs(each - real_s) < _FAR_S]
                is_real = any(_is_near(each, real_s, worlds_s) for each in times) or _are_days_from_now(times, real_s)
                if is_real or self._may_count_from_today(table, column, times):
                    yield table, column

    def _may_count_from_today(self, table: str, column: str, times: list[float]) -> bool:
        """A date does not show how it was made, so the tests' source must."""
        if table.lower() in self._arranged or not any(each % _DAY_S == 0 for each in times):
            return False
        sources = (each for each in users_source.texts() if "fixture" in each or "def test" in each)
        return any((table.lower() in each or column.lower() in each) and _READS_TODAY.search(each) for each in sources)


def _is_near(time_s: float, real_s: float, worlds_s: float) -> bool:
    """A time that was typed, or counted from the world's start, falls on a whole minute."""
    gap_s = abs(time_s - real_s)
    return gap_s < min(_NEAR_S, abs(time_s - worlds_s)) and (gap_s < _HOUR_S or time_s % 60 > 0.05)


def _are_days_from_now(times: list[float], real_s: float) -> bool:
    """However far off they are, they have the time of day at which this process wrote them."""
    age_s = real_s - _started_s()
    zones = {0, time.localtime(real_s).tm_gmtoff}
    shifts = {zone + summer for zone in zones for summer in (-_HOUR_S, 0, _HOUR_S)}
    odd = [each for each in times if each % 60 > 0.05] or [each for each in times if each % 900 > 0.05]
    return bool(odd) and all(any((real_s + 1 + by - each) % _DAY_S < age_s + 2 for by in shifts) for each in odd)


def _started_s() -> float:
    """When pytest imported `logging`, by the real clock."""
    record = logging.makeLogRecord({})
    return record.created - record.relativeCreated / 1000


def _seconds(text: str) -> list[float]:
    """The times that a value may stand for."""
    with suppress(ValueError):
        return [float(text), float(text) / 1000]
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return [moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()]
    return []
