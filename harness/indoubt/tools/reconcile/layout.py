"""Finds the mapping's columns in one file, with a preset's help."""

import re
from dataclasses import dataclass

from indoubt.core.errors import BadInput, UsageError
from indoubt.tools.reconcile.mapping import Column, Plan
from indoubt.tools.reconcile.presets import NONE, PRESETS, Preset
from indoubt.tools.reconcile.table import Table, fold

_TIMES = ("created_at", "created (UTC)", "created date (UTC)", "created", "timestamp", "date", "time")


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
        self.currency = self._optional(side.currency_column, ("currency", "currency code", "ccy") if side.money else ())
        self.time = self._time() if plan.needs_time else None
        compared = [index for index, column in zip(self.fields, plan.ours.fields, strict=True) if is_status(column)]
        self.status = None
        if plan.seeks_stuck:
            usual = (*(table.columns[index] for index in compared), *preset.status, "status", "state")
            self.status = self._optional(side.status_column, usual)

    @property
    def columns(self) -> list[int]:
        terms = [index for amount in self.money for index, _ in amount.terms]
        single = (self.head, self.source, self.currency, self.time, self.status)
        listed = [*self.keys, *self.fields, *terms, *(index for index, _, _ in self.where)]
        return [*listed, *(index for index in single if index is not None)]

    def _optional(self, stated: str | None, usual: tuple[str, ...]) -> int | None:
        return self.table.need(stated) if stated else self.table.find(*usual)

    def _column(self, column: Column, usual: tuple[str, ...]) -> int:
        found = self.table.find(column.name, *usual) if column.implied else None
        return self.table.need(column.name) if found is None else found

    def _time(self) -> int:
        table = self.table
        if table.side.time:
            return self._column(table.side.time, self.preset.time)
        if (found := table.find(*self.preset.time, *_TIMES)) is None:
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
                raise UsageError(f"--money {column.name}: {word!r} is not minor, major, abs or negate")
            terms = ((self._column(column, preset.money), 1),)
        named_minor = "major" not in column.modifiers and bool(re.search("cents|minor", column.name, re.IGNORECASE))
        minor = ("minor" in column.modifiers or named_minor) and not (column.implied and preset.money)
        return Amount(terms, minor, column.modifiers)


def is_status(column: Column) -> bool:
    return fold(column.name).endswith(("status", "state"))


def _recognised(table: Table) -> str:
    names = set(map(fold, table.columns))
    fitting = (name for name, preset in PRESETS.items() if any(set(map(fold, sign)) <= names for sign in preset.signs))
    return next(fitting, "none")
