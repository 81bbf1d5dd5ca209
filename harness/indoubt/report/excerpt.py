"""Choosing the rows that tell the story, when a log has no room for them all."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from enum import IntEnum

from indoubt.core.effect import Effect
from indoubt.core.history import Attempt
from indoubt.report.timeline import Row

_SAME_ROW_SHOWN = 3


class _Rank(IntEnum):
    """Rows of a lower rank are chosen first."""

    KEY = 0
    ORDINARY = 1
    ROUTINE = 2
    MORE_OF_THE_SAME = 3


def telling(rows: list[Row], evidence: Collection[Effect], most: int) -> list[Row]:
    """The faults and the evidence, then what is nearest to them. A row comes with the title of its attempt."""
    titles = {row.attempt: index for index, row in enumerate(rows) if row.attempt and row.seq == row.attempt.seq}
    key = _key_rows(rows, evidence)[:most] or [len(rows)]
    chosen: set[int] = set()
    for rank, _, index in sorted(_ranked(rows, key)):
        attempt = rows[index].attempt
        wanted = {index, titles[attempt]} if attempt and attempt in titles else {index}
        if len(chosen | wanted) <= most and (rank < _Rank.MORE_OF_THE_SAME or len(rows) <= most):
            chosen |= wanted
    return [rows[index] for index in sorted(chosen)] or rows[-most:]


def _key_rows(rows: list[Row], evidence: Collection[Effect]) -> list[int]:
    return [index for index, row in enumerate(rows) if row.fault or any(each in evidence for each in row.effects)]


def _ranked(rows: list[Row], key: list[int]) -> Iterator[tuple[_Rank, int, int]]:
    """For each row worth showing: its rank, its distance from the nearest key row, and its index."""
    eventful, echoes = _eventful(rows), _echoes(rows)
    seen: Counter[tuple[object, ...]] = Counter()
    for index, row in enumerate(rows):
        if row.attempt and row.attempt not in eventful:
            continue
        look = (row.attempt, row.what.partition("#")[0], row.saw, row.fault)
        seen[look] += 1
        if row.attempt in echoes:
            rank = _Rank.MORE_OF_THE_SAME
        elif row.holds:
            rank = _Rank.ROUTINE
        elif seen[look] > _SAME_ROW_SHOWN and not (row.effects or row.said):
            rank = _Rank.MORE_OF_THE_SAME
        elif index in key:
            rank = _Rank.KEY
        else:
            rank = _Rank.ROUTINE if row.routine else _Rank.ORDINARY
        yield rank, min(abs(index - each) for each in key), index


def _eventful(rows: list[Row]) -> set[Attempt]:
    """A handler or sweep that did nothing and returned is left out, unless a fault struck its delivery."""
    struck = {row.what.strip() for row in rows if row.fault}
    return {
        row.attempt
        for row in rows
        if row.attempt
        and (row.saw or row.attempt.role == "job" or row.attempt.how != "ok" or row.attempt.job in struck)
    }


def _echoes(rows: list[Row]) -> set[Attempt]:
    """The sweeps and tasks that did nothing, in just the way that an earlier one did."""
    steps: defaultdict[Attempt, list[Row]] = defaultdict(list)
    for row in rows:
        if row.attempt and row.attempt.role in ("sweep", "task") and row.seq != row.attempt.seq:
            steps[row.attempt].append(row)
    firsts: dict[object, Attempt] = {}
    echoes = set()
    for attempt, own in steps.items():
        look = attempt.label, *((row.what.partition("#")[0], row.saw, row.committed) for row in own)
        is_idle = not any(row.fault or row.effects or row.said for row in own)
        if is_idle and firsts.setdefault(look, attempt) is not attempt:
            echoes.add(attempt)
    return echoes
