"""One export as a table. Only the compared columns are kept; whole rows are read again for the discrepancies."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, count, islice
from operator import itemgetter
from pathlib import Path

import polars as pl

from indoubt.core.errors import BadInput, near_misses
from indoubt.tools.reconcile.mapping import Side
from indoubt.tools.reconcile.presets import PRESETS
from indoubt.tools.reconcile.sources import OPENING, open_source

Progress = Callable[[str], None]

_BATCH = 20_000
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_RULE = re.compile(r"[-=_*\s]*")


def fold(name: str) -> str:
    """Column names match whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass
class SetAside:
    """The rows that are not compared, by reason. Every row is either compared or in here."""

    rows: dict[str, list[int]] = field(default_factory=dict)

    def add(self, reason: str, rows: Iterable[int]) -> None:
        if numbers := list(rows):
            self.rows.setdefault(reason, []).extend(numbers)


class Table:
    """Rows are numbered as a spreadsheet shows them; in JSON and SQLite the first record is 1."""

    def __init__(self, path: Path, side: Side) -> None:
        self.path, self.side = path, side
        named = [column.name for column in (*side.keys, *side.fields, *side.money)]
        self._wanted = set(map(fold, named))
        self._signs = [set(map(fold, sign)) for preset in PRESETS.values() for sign in preset.signs]
        self.source = open_source(path, side, lambda rows: max(map(self._score, rows), default=(0, 0)))
        opening = list(islice(self.source.rows(), 1 if self.source.keyed else OPENING))
        self._top = max(range(len(opening)), key=lambda index: self._score(opening[index]))
        self._header = opening[self._top] or ([] if self.source.keyed else [""])
        self._first = 1 if self.source.keyed else self._top + 2
        self.columns = _distinct(self._header)
        self.set_aside = SetAside()
        self.set_aside.add("above the header", (n for n, row in enumerate(opening[: self._top], 1) if any(row)))
        self.count = 0

    def _score(self, row: list[str]) -> tuple[int, int]:
        names = {fold(cell) for cell in row} - {""}
        hits = len(names & self._wanted) + sum(len(sign) for sign in self._signs if sign <= names)
        return hits, len(names)

    def find(self, *names: str) -> int | None:
        """The index of the first of these columns that exists."""
        for name in names:
            found = [index for index, cell in enumerate(self._header) if cell.strip() == name]
            found = found or [index for index, column in enumerate(self.columns) if column == name]
            found = found or [index for index, cell in enumerate(self._header) if fold(cell) == fold(name) != ""]
            if len(found) > 1:
                places = " and ".join(str(index + 1) for index in found)
                raise BadInput(self.path, f"columns {places} are both named {name!r}; rename one")
            if found:
                return found[0]
        return None

    def need(self, name: str) -> int:
        if (index := self.find(name)) is not None:
            return index
        if not self._header:
            # An empty JSON list has no rows, so it lacks no column.
            self.columns.append(name)
            return len(self.columns) - 1
        hint = near_misses(name, self.columns)
        hint = f"{hint} " if hint.startswith("Did") else ""
        raise BadInput(self.path, f"no column {name!r}. {hint}Columns: {', '.join(self.columns)}")

    def bad_cell(self, row: int, column: int, cause: str) -> BadInput:
        return BadInput(self.path, cause, f"row {row}, column {self.columns[column]!r}")

    def _batches(self) -> Iterator[tuple[int, list[list[str]]]]:
        rows = islice(self.source.rows(), self._top + 1, None)
        for start in count(self._first, _BATCH):
            if not (batch := list(islice(rows, _BATCH))):
                return
            yield start, batch

    def load(self, columns: Iterable[int], progress: Progress) -> pl.DataFrame:
        """`row`, and each of these columns, trimmed, under its index as a name."""
        wanted = sorted(set(columns))
        frames = [_frame([], [], wanted)]
        for start, batch in self._batches():
            numbers: Iterable[int] = range(start, start + len(batch))
            if not self._is_regular(batch):
                keep = [self._admit(number, row, wanted) for number, row in zip(numbers, batch, strict=True)]
                numbers, batch = list(compress(numbers, keep)), list(compress(batch, keep))
            frames.append(_frame(numbers, batch, wanted).with_columns(pl.exclude("row").str.strip_chars()))
            self.count += len(batch)
            progress(f"{self.path.name}: {self.count:,} rows")
        return pl.concat(frames)

    def _is_regular(self, batch: list[list[str]]) -> bool:
        """A quick look that clears most batches: full rows whose first cells are nothing special."""
        if set(map(len, batch)) != {len(self._header)} or not self._header:
            return False
        firsts = pl.Series(list(map(itemgetter(0), batch)), dtype=pl.String)
        odd = firsts.str.contains(rf"(?i)^\s*(?:{_RULE.pattern}|{_TOTAL.pattern})\s*$") | (firsts == self._header[0])
        return not odd.any()

    def _admit(self, number: int, row: list[str], wanted: list[int]) -> bool:
        width = len(self._header)
        filled = [cell.strip() for cell in row if cell.strip()]
        if not filled:
            return False
        if not self.source.keyed and (reason := self._not_data(row, filled)):
            self.set_aside.add(reason, [number])
            return False
        if "".join(row[width:]).strip() or len(row) <= wanted[-1]:
            cause = "is a separator inside a value not quoted?" if len(row) > width else "is it cut short?"
            raise BadInput(self.path, f"{len(row)} cells where the header has {width}; {cause}", f"row {number}")
        return True

    def _not_data(self, row: list[str], filled: list[str]) -> str | None:
        if row == self._header:
            return "the header again"
        if _RULE.fullmatch("".join(filled)):
            return "a ruled line"
        if _TOTAL.fullmatch(filled[0]) and not any(re.search(r"[^\W\d]{4}", cell) for cell in filled[1:]):
            return "a total"
        is_short = len(row) < len(self._header)
        if is_short and (filled[0].startswith("# ") or (len(row) == 1 and " " in filled[0])):
            return "a remark"
        return None

    def whole_rows(self, numbers: Iterable[int]) -> pl.DataFrame:
        """`row`, and every column as it is in the file."""
        wanted, every = set(numbers), list(range(len(self.columns)))
        frames, last = [_frame([], [], every)], max(wanted, default=0)
        for start, batch in self._batches() if wanted else ():
            if start > last:
                break
            found = sorted(wanted.intersection(range(start, start + len(batch))))
            frames.append(_frame(found, [batch[number - start] + [""] * len(every) for number in found], every))
        return pl.concat(frames)


def _frame(numbers: Iterable[int], rows: list[list[str]], columns: list[int]) -> pl.DataFrame:
    cells = [pl.Series(str(index), list(map(itemgetter(index), rows)), dtype=pl.String) for index in columns]
    return pl.DataFrame([pl.Series("row", numbers, dtype=pl.Int64), *cells])


def _distinct(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = cell.strip().lstrip("\ufeff")
        names.append(name if name and name not in names else f"{name} (column {position})".strip())
    return names
