"""Rows that were stamped with the real time, before the world opened, as by a fixture of a wider scope.

Their age by the world's clock depends on today's date. Only a change to the user's data could mend that, so a job that
reads such a column has a blind spot, whether SQL or Python does the comparing.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from indoubt.adapters.sql import real_times
from indoubt.adapters.sql.sessions import Session
from indoubt.adapters.sql.statements import WRITES, Rows, Statement
from indoubt.core import blind_spots
from indoubt.runtime import real
from indoubt.runtime.clock import Clock

_WORD = re.compile(r"\w+|(?<!\()\*(?=\s*(?:,|;|\)|$|from\b|into\b))")
_ASSIGNED = re.compile(r"""(\bset\s|,|\bnew\.)\s*["`]?\w+["`]?\s*:?=""")
# The ends of each hour's or fortnight's times, so that a large table gives a small answer. Dates may sit inside text.
_TIMES_IN_COLUMN = """
SELECT {at}, min(v), max(v) FROM (SELECT {text} AS v FROM {table}) AS cells
WHERE v LIKE '%____-__-__%' OR (length(v) BETWEEN 9 AND 26 AND substr(v, 1, 1) BETWEEN '1' AND '9')
GROUP BY CASE WHEN length(v) > 35 THEN v WHEN v LIKE '____-__-%' THEN substr(v, 1, 13) ELSE substr(v, 1, 4) END
"""
_COLUMNS_IN_A_QUERY = 100
_REMEDY = "Insert them in a function-scoped fixture, or give them a fixed time."


@dataclass
class _Survey:
    test: str
    columns: set[tuple[str, str]] = field(default_factory=set)  # each a table and a column
    # What a view, a function or a parent table stands for, and under "written", what a table's triggers do.
    behind: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    def words_reached_by(self, statement: Statement) -> set[str]:
        words = _words(statement.sql)
        pending = list(words)
        while pending:
            name = pending.pop()
            for use in ("named", "written") if statement.verb in WRITES else ("named",):
                pending += (new := self.behind.get((use, name), set()) - words)
                words |= new
        return words


class RealRows:
    _latest: ClassVar[_Survey] = _Survey("")

    def __init__(self, clock: Clock, test: str, *, is_baseline: bool) -> None:
        """Such rows are there from a search's start, so its baselines look for them on behalf of every run."""
        self._clock, self._surveys = clock, is_baseline or RealRows._latest.test != test
        if self._surveys:
            RealRows._latest = _Survey(test)
        self._found = RealRows._latest
        self._databases: set[str] = set()
        self._arranged: set[str] = set()  # the words of the test's own writes, which have the world's time

    def before_tests(self, statement: Statement) -> None:
        if self._surveys and statement.verb in WRITES:
            self._arranged |= _words(statement.detail)

    def before(self, session: Session, statement: Statement) -> None:
        """For a job's statement. The first to a database comes before any job has a lock or a snapshot."""
        if self._surveys and session.database not in self._databases and (columns := session.columns()) is not None:
            self._databases.add(session.database)
            self._survey(session, columns)
        if not (self._found.columns and statement.is_point):
            return
        words = self._found.words_reached_by(statement)
        if statement.verb != "insert" or words & {"update", "select"}:
            for table, column in sorted(self._found.columns):
                if _words(table) <= words and ("*" in words or _words(column) <= words):
                    what = f"rows of {table} have the real time in {column}, and a job that reads it has the world's"
                    blind_spots.record("clock", what, _REMEDY)

    def _survey(self, session: Session, columns: Rows) -> None:
        if abs(real.time() - (worlds_s := self._clock.wall())) < 60:
            return
        for (table, column), values in _values_like_times(session, columns).items():
            if real_times.are_among(values, table, worlds_s, is_arranged=_words(table) <= self._arranged):
                self._found.columns.add((table, column))
        for use, name, text in session.definitions() if self._found.columns else ():
            self._found.behind[use, name.lower()] |= _words(text)


def _words(sql: str) -> set[str]:
    """Less the columns that it only assigns to."""
    return set(_WORD.findall(_ASSIGNED.sub(" ", sql.lower())))


def _values_like_times(session: Session, columns: Rows) -> dict[tuple[str, str], list[str]]:
    values: dict[tuple[str, str], list[str]] = defaultdict(list)
    for query in _queries(session, columns):
        for at, *ends in session.sample(query):
            table, column, *_ = columns[int(at)]
            values[table, column] += ends
    return values


def _queries(session: Session, columns: Rows) -> Iterator[str]:
    by_table: dict[str, list[str]] = defaultdict(list)
    for at, (_, _, table, text) in enumerate(columns):
        by_table[table].append(_TIMES_IN_COLUMN.format(at=at, text=text, table=table))
    for table, parts in by_table.items():
        if session.sample(f"SELECT 1 FROM {table} LIMIT 1"):
            for start in range(0, len(parts), _COLUMNS_IN_A_QUERY):
                yield "UNION ALL".join(parts[start : start + _COLUMNS_IN_A_QUERY])
