"""One export as a table. Only the compared columns are kept; whole rows are read again for the discrepancies."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from operator import itemgetter, methodcaller
from pathlib import Path

import polars as pl

from indoubt.core.errors import BadInput, near_misses
from indoubt.tools.reconcile import labels
from indoubt.tools.reconcile.cell_formats import sign_of
from indoubt.tools.reconcile.json_grids import distinct
from indoubt.tools.reconcile.keys import BLANK_KEYS
from indoubt.tools.reconcile.mapping import Side
from indoubt.tools.reconcile.presets import PRESETS
from indoubt.tools.reconcile.sources import OPENING, open_source

Progress = Callable[[str], None]

_BATCH = 20_000
_SAMPLE = 200
_BY_NUMBER = re.compile(r"[1-9]\d?(?: ?[+-] ?[1-9]\d?)*")
CELL_JOINER = "\x1f"
RULE = r"[-=_*+|:`~\s]*"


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
    """Rows are numbered as a spreadsheet shows them; in JSON and SQLite the first record is 1.

    `sample` has the first rows' cells by column. `doubtful` has the `row` and the joined `cells` of each row that may
    be no record, and `usual_fill` is how many cells a record fills.
    """

    def __init__(self, path: Path, side: Side) -> None:
        self.path, self.side = path, side
        named = [column.name for column in (*side.keys, *side.fields, *side.money)]
        self._wanted = set(map(fold, named))
        self._signs = [set(map(fold, sign)) for preset in PRESETS.values() for sign in preset.signs]
        self.source = open_source(path, side, lambda rows: max(map(self._score, rows), default=(0, 0)))
        opening = list(islice(self.source.rows(), _SAMPLE))
        self._top, self.header = self._find_header(opening, named)
        self._first = 1 if self.source.keyed else self._top + 2
        self.columns = distinct(self.header)
        self.names = set(map(fold, self.header)) - {""}
        above = opening[: max(self._top, 0)]
        self.title = "\n".join(" ".join(row) for row in above)
        self.sample = _by_column(opening[self._top + 1 :], self.header)
        self.set_aside = SetAside()
        self.set_aside.add("above the header", (n for n, row in enumerate(above, 1) if any(row)))
        self.doubtful = pl.DataFrame(schema={"row": pl.Int64, "cells": pl.String})
        self.count = self.usual_fill = 0

    def _find_header(self, opening: list[list[str]], named: list[str]) -> tuple[int, list[str]]:
        """Where columns are named by their numbers, the file has none, and it stands at -1."""
        if self.source.keyed:
            return 0, opening[0]
        if all(_BY_NUMBER.fullmatch(name) for name in named) and not set(named) <= set(opening[0]):
            return -1, [str(number) for number in range(1, max(map(len, opening)) + 1)]
        top = max(range(min(len(opening), OPENING)), key=lambda index: self._score(opening[index]))
        return top, opening[top] or [""]

    def _score(self, row: list[str]) -> tuple[int, int]:
        names = {fold(cell) for cell in row} - {""}
        hits = len(names & self._wanted) + sum(len(sign) for sign in self._signs if sign <= names)
        return hits, len(names)

    def find(self, *names: str) -> int | None:
        """The index of the first of these columns that exists."""
        for name in names:
            found = [index for index, cell in enumerate(self.header) if cell.strip() == name]
            found = found or [index for index, column in enumerate(self.columns) if column == name]
            found = found or [index for index, cell in enumerate(self.header) if fold(cell) == fold(name) != ""]
            if len(found) > 1:
                places = " and ".join(str(index + 1) for index in found)
                raise BadInput(self.path, f"columns {places} are both named {name!r}; rename one")
            if found:
                return found[0]
        return None

    def need(self, name: str) -> int:
        if (index := self.find(name)) is not None:
            return index
        if not self.header:
            # An empty JSON list has no rows, so it lacks no column.
            self.columns.append(name)
            return len(self.columns) - 1
        hint = near_misses(name, self.columns)
        hint = f"{hint} " if hint.startswith("Did") else ""
        if not self.source.keyed and any(re.fullmatch(r"[-+]?[\d,.]+[.,]\d\d", cell) for cell in self.header):
            hint = "If the file has no header, name its columns by number, from 1. "
        raise BadInput(self.path, f"no column {name!r}. {hint}Columns: {', '.join(self.columns)}")

    def bad_cell(self, row: int, column: int, cause: str) -> BadInput:
        return BadInput(self.path, cause, f"row {row}, column {self.columns[column]!r}")

    def _batches(self) -> Iterator[tuple[int, list[list[str]]]]:
        rows = islice(self.source.rows(), self._top + 1, None)
        for start in count(self._first, _BATCH):
            if not (batch := list(islice(rows, _BATCH))):
                return
            yield start, batch

    def signs(self, column: int) -> dict[int, str]:
        """By row, the currency sign that a cell's format shows."""
        cells = self.source.formats.get(column, {})
        signs = {code: sign for code in set(cells.values()) if (sign := sign_of(code))}
        return {row: signs[code] for row, code in cells.items() if code in signs}

    def load(self, columns: Iterable[int], keys: list[int], amounts: list[int], progress: Progress) -> pl.DataFrame:
        """`row`, and each of these columns, trimmed, under its index as a name. Empty rows are left out."""
        wanted, width = sorted(set(columns)), len(self.header)
        frames, doubtful = [_frame([], [], wanted)], [self.doubtful]
        for start, batch in self._batches():
            widths = pl.Series(list(map(len, batch)), dtype=pl.Int64)
            fills = widths - pl.Series(list(map(methodcaller("count", ""), batch)), dtype=pl.Int64)
            self.usual_fill = max(self.usual_fill, int(fills.filter(fills > 0).quantile(0.75, "higher") or 0))
            short = widths < max(wanted[-1] + 1, width)
            rows = [row + [""] * len(self.columns) for row in batch] if short.any() else batch
            frame = _frame(range(start, start + len(batch)), rows, wanted)
            frame = frame.with_columns(pl.exclude("row").str.strip_chars())
            is_balance = pl.Series(list(map(itemgetter(0), rows)), dtype=pl.String).str.contains(labels.BALANCE)
            doubts = pl.lit(self._misfits(batch, widths, wanted[-1]) | is_balance) | self._doubts(keys, amounts, fills)
            texts = {row: CELL_JOINER.join(batch[row - start]) for row in frame.filter(doubts)["row"]}
            empty = {row for row, text in texts.items() if not text.strip()}
            kept = [(row, text) for row, text in texts.items() if row not in empty and self._may_be_extra(text)]
            doubtful.append(pl.DataFrame(kept, schema=self.doubtful.schema, orient="row"))
            frames.append(frame.filter(~pl.col("row").is_in(list(empty))) if empty else frame)
            self.count += frames[-1].height
            progress(f"{self.path.name}: {self.count:,} rows")
        self.doubtful = pl.concat(doubtful)
        return pl.concat(frames)

    def _may_be_extra(self, text: str) -> bool:
        """A database has no titles or footers, but a sheet that was loaded into it may have brought its total."""
        if not self.source.keyed:
            return True
        filled = [cell for cell in text.split(CELL_JOINER) if cell]
        is_total = len(filled) == 1 or any(re.search(labels.TOTAL, cell) for cell in filled)
        return is_total and text.count(CELL_JOINER) < len(self.header)

    def _misfits(self, batch: list[list[str]], widths: pl.Series, last: int) -> pl.Series:
        width = len(self.header)
        if not (widths > width).any():
            return widths <= max(last, width > 1)
        return pl.Series([len(row) <= max(last, width > 1) or bool("".join(row[width:]).strip()) for row in batch])

    def _doubts(self, keys: list[int], amounts: list[int], fills: pl.Series) -> pl.Expr:
        """A quick look that clears nearly every record: it has a key, and if that is words, it is a full row."""
        key = pl.col(str(keys[0]))
        keyless = pl.all_horizontal(pl.col(str(index)).is_in(BLANK_KEYS) for index in keys)
        if self.source.keyed:
            return keyless | key.str.contains(labels.TOTAL)
        figures = [pl.col(str(index)).str.contains(r"\d") for index in amounts]
        is_thin = pl.lit(fills < self.usual_fill) | (~pl.any_horizontal(figures) if figures else False)
        has_digits = key.str.contains(r"\d")
        is_label = key.str.contains(rf"{labels.TOTAL}|^{RULE}$") | (~has_digits & (has_digits.mean() > 0.5))
        is_heading = key.str.strip_chars('\ufeff"').str.to_lowercase().is_in([name.lower() for name in self.columns])
        return keyless | (key.str.contains(r"\s|^\D*$") & (is_thin | is_label)) | is_heading

    def refuse_misfits(self, records: pl.DataFrame, needed: list[int]) -> None:
        """A record with too many cells, or without one that is compared, would be misread."""
        width = len(self.header)
        for number, text in self.doubtful.join(records, on="row", how="semi").sort("row").iter_rows():
            row = text.split(CELL_JOINER)
            if "".join(row[width:]).strip() or len(row) <= max(needed):
                cause = "is a separator inside a value not quoted?" if len(row) > width else "is it cut short?"
                raise BadInput(self.path, f"{len(row)} cells where the header has {width}; {cause}", f"row {number}")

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


def _by_column(rows: list[list[str]], header: list[str]) -> list[list[str]]:
    """Each column's filled cells."""
    rows = [row for row in rows if row != header]
    return [[row[at].strip() for row in rows if at < len(row) and row[at].strip()] for at in range(len(header))]
