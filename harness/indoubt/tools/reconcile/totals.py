"""Running sums of a column of amounts, to ask whether a row's amount is a total of the others."""

from collections import defaultdict
from collections.abc import Iterable

from indoubt.tools.reconcile.amounts import ROUGH_UNIT

# Rows of one currency and one direction, added up: the currency, the sum in `ROUGH_UNIT`s, and how many.
Part = tuple[str | None, int, int]


class Sums:
    """Is given the rows in order. It keeps the sum of them all, of each currency, and of money in and money out."""

    def __init__(self, whole_file: Iterable[Part]) -> None:
        self._whole = set(_tallies(whole_file).values())
        self._now: dict[object, int] = defaultdict(int)
        self._at_last_total: dict[object, int] = {}
        self._at_breaks: dict[object, set[int]] = defaultdict(lambda: {0})
        self.rows = self._rows_at_last_total = 0

    @property
    def total(self) -> int:
        return self._now.get("all", 0)

    def add(self, parts: list[Part]) -> None:
        for name, amount in _tallies(parts).items():
            self._now[name] += amount
        self.rows += sum(count for _, _, count in parts)

    def mark_break(self, *, is_total: bool) -> None:
        """A heading or a total: a later subtotal may count from here."""
        for name, amount in self._now.items():
            self._at_breaks[name].add(amount)
        if is_total:
            self._at_last_total, self._rows_at_last_total = dict(self._now), self.rows

    def summands(self, amount: int, currency: str | None) -> int:
        """How many rows above add up to this, from the top or from the last total. 0 if none do."""
        for name in ("all", ("currency", currency)):
            if name in self._now and amount == self._now[name]:
                return self.rows
            if name in self._now and amount == self._now[name] - self._at_last_total.get(name, 0):
                return self.rows - self._rows_at_last_total
        return 0

    def is_average(self, amount: int) -> bool:
        """Of the rows above, however it was rounded."""
        return abs(amount * self.rows - self.total) * 2 <= ROUGH_UNIT * self.rows

    def has(self, amount: int, below: list[Part]) -> bool:
        """Whether this is any sum that a labelled total could show, including that of the rows right below it."""
        sizes = {amount, -amount}
        if amount == 0 or sizes & (self._whole | set(_tallies(below).values())):
            return True
        return any(now - size in self._at_breaks[name] for name, now in self._now.items() for size in sizes)


def _tallies(parts: Iterable[Part]) -> dict[object, int]:
    tallies: dict[object, int] = defaultdict(int)
    for currency, amount, _ in parts:
        for name in ("all", ("currency", currency), "in" if amount > 0 else "out"):
            tallies[name] += amount
    return tallies
