"""Tells records from the other rows under a header: totals, balances, remarks, ruled lines and the header again.

To set a record aside would hide money. So a row with an amount is a total only if it has no key of its own and its
amount is the sum, and a row whose key the other file has is always a record.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from indoubt.core.errors import BadInput
from indoubt.tools.reconcile import currencies, labels
from indoubt.tools.reconcile.keys import NO_KEY
from indoubt.tools.reconcile.ledger import Ledger
from indoubt.tools.reconcile.one_amount import BLANKS
from indoubt.tools.reconcile.table import CELL_JOINER, RULE, fold
from indoubt.tools.reconcile.totals import Part, Sums

_TOTAL, _BALANCE, _COUNT = map(re.compile, (labels.TOTAL, labels.BALANCE, labels.COUNT))
_FIGURE = re.compile(r"\D{0,5}\d[\d.,'’\s]*\D{0,5}|\W*")
_DATE = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d\d|\d:\d\d")


@dataclass(frozen=True)
class _Row:
    """A row that may be no record. `amounts` has a rough value or None for each amount that is compared."""

    number: int
    cells: list[str]
    key: str  # blank if it has none
    currency: str | None
    amounts: tuple[int | None, ...]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def details(self) -> list[str]:
        """The cells that are neither a figure nor a currency."""
        return [cell for cell in self.filled if _DATE.search(cell) or not _is_figure(cell)]


def _is_figure(cell: str) -> bool:
    return (bool(_FIGURE.fullmatch(cell)) and not re.search(r"[a-z]{3}", cell)) or currencies.looks_like_one(cell)


def set_aside_extra_rows(ledger: Ledger, other: Ledger) -> None:
    table = ledger.table
    if table.doubtful.height:
        known = ledger.frame.join(table.doubtful, on="row", how="semi").join(other.frame, on="key", how="semi")
        reasons = _reasons(ledger, set(known["key"]))
        for row, reason in reasons.items():
            table.set_aside.add(reason, [row])
        ledger.frame = ledger.frame.filter(~pl.col("row").is_in(list(reasons)))
        table.refuse_misfits(ledger.frame, ledger.layout.needed)
    table.count = ledger.frame.height


def _reasons(ledger: Ledger, keys_in_both: set[str]) -> dict[int, str]:
    sorter, source = _Sorter(ledger, keys_in_both, []), ledger.table.source
    reasons = sorter.reasons()
    if source.keyed:
        reasons = _totals(reasons)
    # Under a filter, a sheet's sum is that of the rows that show. The hidden ones are still records.
    if sorter.has_unexplained and (hidden := source.hidden()):
        reasons = _totals(_Sorter(ledger, keys_in_both, hidden).reasons()) | reasons
    for row in sorter.false_totals:
        if row not in reasons:
            ledger.note(f"row {row} looks like a total but is not the sum, so it is compared")
    return dict(sorted(reasons.items()))


def _totals(reasons: dict[int, str]) -> dict[int, str]:
    return {row: reason for row, reason in reasons.items() if reason == "a total"}


class _Sorter:
    def __init__(self, ledger: Ledger, keys_in_both: set[str], hidden: list[int]) -> None:
        self._ledger, self._table, self._keys_in_both = ledger, ledger.table, keys_in_both
        amounts = {f"m{number}": ledger.rough(amount) for number, amount in enumerate(ledger.layout.money)}
        currency = pl.coalesce("currency", "sign")
        frame = ledger.frame.select("row", "key", currency=currency, label=str(ledger.layout.keys[0]), **amounts)
        frame = frame.filter(~pl.col("row").is_in(hidden))
        frame = frame.join(_still_doubtful(frame, self._table.doubtful), on="row", how="left", maintain_order="left")
        # A stretch is a doubtful row and the sure records below it.
        frame = frame.with_columns(stretch=pl.col("cells").is_not_null().cum_sum())
        self._money, self._doubtful = list(amounts), frame.drop_nulls("cells")
        sure = frame.filter(pl.col("cells").is_null())
        self._stretches = [_stretches(sure, name) for name in amounts]
        self._sums = [Sums(part for parts in each.values() for part in parts) for each in self._stretches]
        keyed = frame.filter(~pl.col("key").str.starts_with(NO_KEY))
        cleared = keyed.filter(pl.col("cells").is_null())
        records = cleared if cleared.height else keyed.drop_nulls(self._money[:1])
        self._first: int = records["row"][0] if records.height else 0
        self._last: int = records["row"][-1] if records.height else 0
        self._keys_have_digits, self._keys_have_spaces = (
            records["label"].str.contains(pattern).sum() * 2 > records.height for pattern in (r"\d", r"\s")
        )
        self._usual_fill = max(self._table.usual_fill, 2 if amounts else 1)
        self._remarks: dict[int, _Row] = {}
        self._balance: tuple[int, int] | None = None  # the last one, and the sum of the records above it
        self.false_totals: list[int] = []
        self.has_unexplained = False

    def reasons(self) -> dict[int, str]:
        reasons = {}
        for stretch, line in enumerate(self._doubtful.select("row", "cells", "key", "currency", *self._money).rows()):
            number, cells, key, currency, *amounts = line
            cells = [cell.strip() for cell in cells.split(CELL_JOINER)]
            row = _Row(number, cells, "" if key.startswith(NO_KEY) else key, currency, tuple(amounts))
            for sums, stretches in zip(self._sums, self._stretches, strict=True):
                sums.add(stretches[stretch])
            if reason := self._reason(row, stretch + 1):
                reasons[number] = reason
            if reason and row.details:
                self._remarks[number] = row
            self.has_unexplained |= not reason and row.key not in self._keys_in_both
            self._count(row, reason)
        return reasons

    def _count(self, row: _Row, reason: str | None) -> None:
        if reason == "a balance" and row.amounts and row.amounts[0] is not None:
            self._balance = row.amounts[0], self._sums[0].total
        for sums, amount in zip(self._sums, row.amounts, strict=True):
            if reason:
                sums.mark_break(is_total=reason == "a total")
            elif amount:
                sums.add([(row.currency, amount, 1)])

    def _reason(self, row: _Row, below: int) -> str | None:
        if self._is_header(row):
            return "the header again"
        if re.fullmatch(RULE, "".join(row.cells)):
            return "a ruled line"
        if len(row.cells) < len(self._table.header) and _is_comment(row):
            return "a remark"
        if row.key in self._keys_in_both:
            return None
        if self._is_balance(row) or self._carries_the_balance_on(row):
            return "a balance"
        if self._is_summary(row):
            return "a summary below the records"
        if all(amount is None for amount in row.amounts):
            return self._without_money(row)
        if self._is_total(row, below):
            return "a total"
        return "a remark" if self._is_count(row) or self._is_average(row) else None

    def _is_header(self, row: _Row) -> bool:
        header, first = self._table.header, self._ledger.layout.keys[0]
        if len(row.cells) <= first or fold(row.cells[first]) not in self._table.names:
            return False
        names, usual = ([fold(cell) for cell in cells if fold(cell)] for cells in (row.cells, header))
        if names != usual and len(set(names) & set(usual)) * 2 > len(usual):
            cause = "a second header, with other columns than the first; save each export as a file of its own"
            raise BadInput(self._table.path, cause, f"row {row.number}")
        return names == usual

    def _is_sparse(self, row: _Row) -> bool:
        """It leaves blank some cell, other than its key, that records fill."""
        return len(row.filled) + (not row.key) < self._usual_fill

    def _is_outside(self, row: _Row) -> bool:
        return not self._first < row.number < self._last

    def _lacks_a_key(self, row: _Row) -> bool:
        """Its key's cell is blank, or has words where the records have an id."""
        has_digits, has_spaces = (bool(re.search(pattern, row.key)) for pattern in (r"\d", r"\s"))
        is_unlike = (self._keys_have_digits and not has_digits) or (has_spaces and not self._keys_have_spaces)
        return not row.key or (is_unlike and (self._is_sparse(row) or self._is_outside(row)))

    def _is_labelled(self, row: _Row) -> bool:
        if self._lacks_a_key(row) and any(map(_TOTAL.search, row.cells)):
            return self._is_sparse(row) or len(row.details) == 1 or bool(_TOTAL.search(row.key))
        # "Total Wine" may be a customer. With a date or a status of its own, it is one.
        is_alone = len(row.details) == 1 and not self._keys_have_spaces
        is_word = row.key.rstrip(": ").isalpha()
        return bool(_TOTAL.search(row.key.strip(CELL_JOINER))) and (is_word or is_alone or self._is_sparse(row))

    def _without_money(self, row: _Row) -> str | None:
        if self._is_labelled(row):
            return "a total"
        is_below_all = not row.key and not row.details and row.number > self._last
        if is_below_all and not self._money:
            return "a total" if self._is_sparse(row) else None
        return "a remark" if self._is_remark(row) else None

    def _is_remark(self, row: _Row) -> bool:
        is_lone = len(row.filled) == 1 and self._usual_fill > 1
        if not self._lacks_a_key(row):
            return is_lone and " " in row.key and self._is_outside(row)
        if row.key and row.number > self._last and self._has_words_for_money(row):
            return True
        is_thin = len(row.filled) * 2 <= self._usual_fill or self._is_outside(row)
        return is_thin and (self._is_sparse(row) or (is_lone and bool(self._money)))

    def _has_words_for_money(self, row: _Row) -> bool:
        cells = [row.cells[index] for index in self._ledger.layout.terms if index < len(row.cells)]
        return any(re.fullmatch(r"\D*[^\W\d]\D*", cell) and cell.lower() not in BLANKS for cell in cells)

    def _is_summary(self, row: _Row) -> bool:
        """A second table under the records: figures alone, each below a label of its own."""
        labels_above = self._remarks.get(row.number - 1)
        if not labels_above or row.number <= self._last or row.key or row.details or len(row.filled) < 2:
            return False
        is_aligned = [*map(bool, labels_above.cells)] == [*map(bool, row.cells)]
        return is_aligned and not re.search(r"\d", "".join(labels_above.cells))

    def _is_total(self, row: _Row, below: int) -> bool:
        columns = [each for each in zip(self._sums, self._stretches, row.amounts, strict=True) if each[2] is not None]
        if self._is_labelled(row):
            is_sum = all(sums.has(amount or 0, stretches[below]) for sums, stretches, amount in columns)
            if not is_sum and not self._is_count(row):
                self.false_totals.append(row.number)
            return is_sum
        if not self._lacks_a_key(row) or not self._has_no_details(row):
            return False
        # Two equal payments in a row are common, and the second is no total of the first.
        least = 1 if self._is_sparse(row) and self._is_outside(row) else 2
        return all(sums.summands(amount or 0, row.currency) >= least for sums, _, amount in columns)

    def _has_no_details(self, row: _Row) -> bool:
        """But for a label in words that are not known here."""
        details = row.details
        if details in ([], [row.key]):
            return True
        return len(details) == 1 and not _DATE.search(details[0]) and (self._is_sparse(row) or row.number > self._last)

    def _is_balance(self, row: _Row) -> bool:
        """Some banks write a balance's date where records have their key."""
        lacks_a_key = self._lacks_a_key(row) or _DATE.match(row.key) or _BALANCE.search(row.key)
        return self._is_outside(row) and bool(lacks_a_key) and any(map(_BALANCE.search, row.cells))

    def _carries_the_balance_on(self, row: _Row) -> bool:
        """Among the records, a balance is known by being the last one plus the records since, in either order."""
        if self._balance is None or row.amounts[0] is None or not self._lacks_a_key(row):
            return False
        last, total = self._balance
        moved = self._sums[0].total - total
        return row.amounts[0] in (last + moved, last - moved) and bool(
            re.search(labels.ANY_BALANCE, " ".join(row.cells))
        )

    def _is_count(self, row: _Row) -> bool:
        is_count = str(self._sums[0].rows) in row.cells and len(row.filled) == 2 and any(map(_COUNT.search, row.cells))
        return is_count and self._is_outside(row) and self._lacks_a_key(row)

    def _is_average(self, row: _Row) -> bool:
        is_labelled = self._lacks_a_key(row) and any(re.search(labels.AVERAGE, cell) for cell in row.cells)
        return is_labelled and self._sums[0].is_average(row.amounts[0] or 0)


def _still_doubtful(frame: pl.DataFrame, doubtful: pl.DataFrame) -> pl.DataFrame:
    """A statement may have many payments with no key. One with a date, an amount and no label needs no closer look."""
    if "m0" not in frame.columns:
        return doubtful
    keyless = frame.filter(pl.col("key").str.starts_with(NO_KEY) & pl.col("m0").is_not_null())
    label = "|".join(
        f"(?:{each})" for each in (labels.TOTAL, labels.BALANCE, labels.ANY_BALANCE, labels.COUNT, labels.AVERAGE)
    )
    cells = pl.col("cells")
    is_labelled = cells.str.split(CELL_JOINER).list.eval(pl.element().str.strip_chars().str.contains(label)).list.any()
    is_payment = pl.col("row").is_in(keyless["row"].implode()) & cells.str.contains(_DATE.pattern) & ~is_labelled
    return doubtful.filter(~is_payment)


def _is_comment(row: _Row) -> bool:
    return row.filled[0].startswith("# ") or (len(row.cells) == 1 and " " in row.cells[0])


def _stretches(records: pl.DataFrame, name: str) -> dict[int, list[Part]]:
    amount = pl.col(name)
    groups = records.drop_nulls(name).group_by("stretch", "currency", way=amount.sign())
    parts: dict[int, list[Part]] = defaultdict(list)
    for stretch, currency, _, total, count in groups.agg(amount.cast(pl.Int128).sum(), pl.len()).iter_rows():
        parts[stretch].append((currency, total, count))
    return parts
