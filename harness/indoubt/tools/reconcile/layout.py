"""Finds the mapping's columns in one file, with a preset's help."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from indoubt.core.errors import BadInput, UsageError
from indoubt.tools.reconcile import currencies, labels
from indoubt.tools.reconcile.mapping import Column, Plan
from indoubt.tools.reconcile.presets import NONE, PRESETS, Preset
from indoubt.tools.reconcile.table import Table, fold
from indoubt.tools.reconcile.times import LOOKS_CLOCKED, LOOKS_DATED
from indoubt.tools.reconcile.zones import LOOKS_ZONED

_DIRECTION_WORDS = {word for pair in labels.DIRECTIONS for word in pair if len(word) > 1}
_NOT_GROSS = r"(?i)(?:\b|_)(?:net|fees?|tax)(?:\b|_)"
# By the rest of a heading, beside a word such as "refunded".
_HOLDS = {
    "either": "",
    "cents": "(?:amount|total)?(?:in)?(?:cents|minor)",
    "amount": "(?:amount|amt|total|betrag|montant|importe)+(?:[a-z]{3})?",
    "flag": "is|has|status|id|(?:at|on|date)(?:utc)?",
}


@dataclass(frozen=True)
class Amount:
    """A sum of columns, each with its sign."""

    terms: tuple[tuple[int, int], ...]
    minor: bool
    modifiers: tuple[str, ...]


class Layout:
    """Every attribute that stands for a column is its index."""

    def __init__(self, table: Table, plan: Plan) -> None:
        self.table, side = table, table.side
        self.preset_name = side.preset or _recognised(table)
        self.preset = preset = PRESETS.get(self.preset_name, NONE)
        self.keys = [self._column(column, preset.key if len(side.keys) == 1 else ()) for column in side.keys]
        self.fields = [self._column(column, preset.status if is_status(column) else ()) for column in side.fields]
        self.money = [self._amount(column, preset) for column in side.money]
        self.where = [(table.need(name), keep, values) for name, keep, values in side.where]
        self.head = self._optional(side.head, preset.head)
        self.source = table.find(*preset.source)
        self.terms = [index for amount in self.money for index, _ in amount.terms]
        heading = self._headings(self.money[0]) if self.money else ""
        self.is_of_refunds = bool(re.search(labels.SHORTFALLS["refunded"], heading.lower()))
        # Whether the amount is a whole payment's, so that a refund is still to be taken off.
        self.is_gross = bool(self.money) and not self.is_of_refunds and not re.search(_NOT_GROSS, heading)
        self.shortfalls = self._shortfalls()
        self.currency = table.need(side.currency_column) if side.currency_column else None
        self.currency_in_heading: str | None = None
        # Which of these holds the currency is told from all of their values.
        self.maybe_currencies: list[int] = []
        if self.money and self.currency is None:
            self._find_currency()
        self.directions = self._directions() if self.money else []
        parts: tuple[int | None, ...] = self._time_parts(self._time()) if plan.needs_time else (None, None, None)
        self.time, self.clock, self.zone = parts
        self.status, self.shown_status = self._statuses(plan)
        self.outcome = self._unfiltered(self.shown_status)
        # There, "pending" is said of money that the vendor has, and has yet to pay out.
        self.awaits_payout = bool(self._labelled(r"(?i)^available.on")) or "Payout Status" in preset.status
        self.roles = self._roles()

    @property
    def needed(self) -> list[int]:
        """The columns that a record must reach."""
        single = (self.head, self.source, self.currency, self.time, self.clock, self.zone, self.status)
        listed = [*self.keys, *self.fields, *self.terms, *(index for index, _, _ in self.where)]
        return [*listed, *(index for index in single if index is not None)]

    @property
    def columns(self) -> list[int]:
        clues = [self.shown_status, *self.directions, *(at for _, at, _ in (*self.roles, *self.shortfalls))]
        return [*self.needed, *self.maybe_currencies, *(index for index in clues if index is not None)]

    def _statuses(self, plan: Plan) -> tuple[int | None, int | None]:
        """The column that --stuck reads, and the one that tells whether a row moved money."""
        stated, preset = self.table.side.status_column, self.preset
        compared = [index for index, column in zip(self.fields, plan.ours.fields, strict=True) if is_status(column)]
        usual = (*(self.table.columns[index] for index in compared), *preset.status, "status", "state")
        status = self._optional(stated, usual) if plan.seeks_stuck else None
        labelled = [self.table.columns[index] for index in self._labelled(labels.STATUS)]
        # "State" may be part of an address.
        labelled.sort(key=lambda name: fold(name) == "state")
        return status, self._first_named(stated or "", *preset.status, *labelled, *usual)

    def _roles(self) -> list[tuple[str, int, str]]:
        roles = self.preset.roles
        telling = ((role, self._unfiltered(self._first_named(*names)), pattern) for role, names, pattern in roles)
        # By its own id, a refund is a record like any other.
        ignored = ("refund", "dispute") if self.keys == [self.table.find(*self.preset.row_id)] else ()
        return [(role, index, pattern) for role, index, pattern in telling if index is not None and role not in ignored]

    def _first_named(self, *names: str) -> int | None:
        folded = list(map(fold, self.table.header))
        return next((folded.index(fold(name)) for name in names if name and fold(name) in folded), None)

    def _unfiltered(self, index: int | None) -> int | None:
        """Whoever chooses rows by a column, or compares by it as a key, has said what its values mean."""
        kept = [index for index, keep, _ in self.where if keep]
        return None if index in (*self.keys, *kept) else index

    def _find_currency(self) -> None:
        table = self.table
        heading = table.columns[self.terms[0]]
        self.currency_in_heading = currencies.named_in(heading)
        others = {at: name for at, name in enumerate(table.columns[: len(table.header)]) if at not in self.terms}
        figures = [name for at, name in others.items() if not table.sample[at] or self._holds_figures(at)]
        has_other_amount = any(re.search(labels.AMOUNT, name) for name in figures)
        if has_other_amount and currencies.is_code(self.currency_in_heading or ""):
            return  # beside "Amount (EUR)", a currency column is that of the other amount
        paired = [at for at, name in others.items() if _is_currency_of(name, heading)]
        # "Settlement Currency" is that of "Settlement Amount", sooner than of "Amount Submitted For Settlement".
        paired = [
            at for at in paired if _is_bare(heading, others[at]) or not any(_is_bare(f, others[at]) for f in figures)
        ]
        self.currency = paired[0] if len(paired) == 1 else self._named_currency()
        if self.currency is None:
            self.maybe_currencies = list(filter(self._may_be_currencies, _unclaimed(others, figures)))

    def _named_currency(self) -> int | None:
        """Of two with one name, the nearer to the amount. To a bank, "Valuta" may be the value date."""
        for name in labels.CURRENCY_COLUMNS:
            named = [at for at, cell in enumerate(self.table.header) if fold(cell) == fold(name)]
            if undated := [at for at in named if not self._holds(at, LOOKS_DATED)]:
                # Between two, the amount's is on the side where the first has its figure.
                follows = self._holds_figures(undated[0] - 1)
                return min(reversed(undated) if follows else undated, key=lambda at: abs(at - self.terms[0]))
        return None

    def _headings(self, amount: Amount) -> str:
        """In a sum such as Net+Fee, the parts say nothing of the whole."""
        named = [self.table.columns[index] for index, _ in amount.terms]
        return " ".join(name for name in named if len(named) == 1 or not re.search("(?i)fee|tax|net", name))

    def _shortfalls(self) -> list[tuple[str, int, str]]:
        """The columns that say what became of a payment: the kind, the index, and what the heading says it holds."""
        amount = fold(self.table.columns[self.terms[0]]) if self.terms else ""
        compared = " ".join(fold(self.table.columns[index]) for index in (*self.keys, *self.fields, *self.terms))
        found = []
        for kind, word in labels.SHORTFALLS.items():
            for index, name in enumerate(map(fold, self.table.header)):
                rest, count = re.subn(word, "", name)
                holds = next((what for what, pattern in _HOLDS.items() if re.fullmatch(pattern, rest)), None)
                # "Converted Amount Refunded" goes with "Converted Amount", sooner than "Amount Refunded" does.
                if count and not re.search(word, compared) and (holds or rest == amount):
                    found.append((rest != amount, kind, index, holds or "amount"))
        return [(kind, index, holds) for _, kind, index, holds in sorted(found)]

    def _directions(self) -> list[int]:
        """The column that tells which way money went, or the two columns of amounts whose headings do."""
        terms, columns = self.money[0].terms, self.table.columns
        if len(terms) == 2 and terms[1][1] > 0:
            ways = [[at for at, _ in terms if re.search(way, columns[at].lower())] for way in (labels.OUT, labels.IN)]
            if all(ways):
                return [*ways[0], *ways[1]]
        # A fee may have a column of its own.
        nearest = sorted(range(len(self.table.sample)), key=lambda at: abs(at - terms[0][0]))
        found = [*filter(self._is_indicator, nearest), *self._labelled(labels.TYPE)]
        # A column with one letter throughout is the last resort.
        return sorted(found, key=lambda at: len("".join(set(self.table.sample[at]))) <= 1)[:1]

    def _is_indicator(self, index: int) -> bool:
        heading, cells = self.table.columns[index], self.table.sample[index]
        if re.search("(?i)card|funding|method|tender|account.?type", heading):
            return False
        renames = {written.rpartition(":")[2].lower(): meant.lower() for written, meant in self.table.side.map}
        # A few figures among the words are a footer's.
        words = [cell.lower() for cell in cells if not re.search(r"\d", cell)]
        distinct = {renames.get(word, word).removesuffix(".") for word in words}
        # One letter may stand for anything, unless its partner is there, or may be further down.
        fits = (distinct == set(pair) or (distinct < set(pair) and len(words) > 100) for pair in labels.DIRECTIONS)
        return len(words) * 2 > len(cells) and (distinct <= _DIRECTION_WORDS or any(fits))

    def _may_be_currencies(self, index: int) -> bool:
        cells = self.table.sample[index]
        return not cells or mostly_currencies(Counter(cells).items())

    def _time_parts(self, named: int) -> tuple[int, int | None, int | None]:
        """The columns of the day, the clock and the zone. Most files have all three in the first."""
        day, clock = self._day_and_clock(named)
        after, zones = max(day, clock or 0) + 1, self._labelled(labels.ZONE)
        if clock is None:
            # Further off, it may be the customer's zone.
            return day, None, after if after in zones and self._holds(day, ":") else None
        return day, clock, after if self._holds(after, LOOKS_ZONED) else next(iter(zones), None)

    def _day_and_clock(self, named: int) -> tuple[int, int | None]:
        is_clock = self._holds(named, ":") or named in self._labelled(labels.CLOCK)
        if is_clock and self._holds(named, LOOKS_CLOCKED):
            day = self._first_holding(LOOKS_DATED, named - 1, named + 1, self.table.find("date"))
            return (named, None) if day is None else (day, named)
        if self._holds(named, r"\d:\d\d|^\d{9}|^\d{5}[.,]"):
            return named, None
        # 10.30 may as well be an amount, so it needs a heading that says otherwise.
        beside = [named + 1] if self._holds(named + 1, ":") else []
        return named, self._first_holding(LOOKS_CLOCKED, *beside, *self._labelled(labels.CLOCK))

    def _first_holding(self, pattern: str, *columns: int | None) -> int | None:
        return next((index for index in columns if self._holds(index, pattern)), None)

    def _labelled(self, label: str) -> list[int]:
        return [index for index, name in enumerate(self.table.columns) if re.search(label, name)]

    def _holds_figures(self, index: int) -> bool:
        return self._holds(index, r"\d") and not self._holds(index, LOOKS_DATED)

    def _holds(self, index: int | None, pattern: str) -> bool:
        cells = self.table.sample[index] if index is not None and 0 <= index < len(self.table.sample) else []
        return pl.Series(cells, dtype=pl.String).str.contains(pattern).sum() * 2 > len(cells)

    def _optional(self, stated: str | None, usual: tuple[str, ...]) -> int | None:
        return self.table.need(stated) if stated else self.table.find(*usual)

    def _column(self, column: Column, usual: tuple[str, ...]) -> int:
        found = self.table.find(column.name, *usual) if column.implied else None
        return self.table.need(column.name) if found is None else found

    def _time(self) -> int:
        table = self.table
        if table.side.time:
            return self._column(table.side.time, self.preset.time)
        if (found := table.find(*self.preset.time, *labels.TIME_COLUMNS)) is None:
            raise BadInput(table.path, f"name the column of times with --time. Columns: {', '.join(table.columns)}")
        return found

    def _amount(self, column: Column, preset: Preset) -> Amount:
        table = self.table
        parts = re.split(r"\s*([+-])\s*", column.name)
        if table.find(column.name) is None and len(parts) > 1 and all(table.find(p) is not None for p in parts[::2]):
            signs = [-1 if sign == "-" else 1 for sign in ("+", *parts[1::2])]
            terms = tuple(zip(map(table.need, parts[::2]), signs, strict=True))
        else:
            name, colon, word = column.name.rpartition(":")
            if colon and table.find(column.name) is None and table.find(name) is not None:
                raise UsageError(f"--money {column.name}: {word!r} is not minor, major, negate, abs or gross")
            terms = ((self._column(column, preset.money), 1),)
        named_minor = "major" not in column.modifiers and bool(re.search("cents|minor", column.name, re.IGNORECASE))
        minor = ("minor" in column.modifiers or named_minor) and not (column.implied and preset.money)
        return Amount(terms, minor, column.modifiers)


def _unclaimed(columns: dict[int, str], figures: list[str]) -> list[int]:
    """The columns that are not named as the currency of one of these other figures."""
    rivals = [name for name in figures if re.search(labels.MONEY, name)]
    return [at for at, name in columns.items() if not any(_is_currency_of(name, each) for each in rivals)]


def _is_bare(amount: str, heading: str) -> bool:
    """Whether the amount's name has only the currency's own words, and "amount"."""
    return fold(re.sub("(?i)amount|amt", "", amount)) == "".join(_own_words(heading))


def _own_words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(rf"{labels.CURRENCY}|code|(?<![a-z])iso(?![a-z])", " ", heading).casefold())


def _is_currency_of(heading: str, amount: str) -> bool:
    """Whether the first is as "Foreign Currency" is to "Foreign Spend Amount"."""
    words = _own_words(heading)
    if not words or not re.search(labels.CURRENCY, heading):
        return False
    # "Transaction Fee" has its own "Transaction Fee Currency", and no claim on "Transaction Currency".
    is_whole = "".join(words) == fold(amount)
    return is_whole or (bool(re.search(labels.AMOUNT, amount)) and all(word in fold(amount) for word in words))


def mostly_currencies(counts: Iterable[tuple[str, int]]) -> bool:
    filled = {text: count for text, count in counts if text.strip("-")}
    if len(filled) > 1 and all(text.lower() in currencies.WORDS for text in filled):
        return False
    return sum(count if currencies.looks_like_one(text) else -count for text, count in filled.items()) > 0


def is_status(column: Column) -> bool:
    return fold(column.name).endswith(("status", "state", "statut", "estado", "état"))


def _recognised(table: Table) -> str:
    names = set(map(fold, table.columns))
    fitting = (name for name, preset in PRESETS.items() if any(set(map(fold, sign)) <= names for sign in preset.signs))
    return next(fitting, "none")
