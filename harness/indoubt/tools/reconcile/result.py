"""The outcome of a reconciliation, as the plain data that every output is made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from indoubt.tools.reconcile.compare import TYPES
from indoubt.tools.reconcile.keys import JOINER, NO_KEY
from indoubt.tools.reconcile.ledger import Ledger
from indoubt.tools.reconcile.mapping import Plan

VERSION = 1
_CHUNK = 20_000


@dataclass(frozen=True)
class Result:
    plan: Plan
    ours: Ledger
    theirs: Ledger
    found: pl.DataFrame
    matched: int
    notes: list[str]

    @cached_property
    def names(self) -> dict[str, str]:
        """Values on both sides go by the mapping's names for our columns."""
        side = self.plan.ours
        names = {f"f{number}": column.name for number, column in enumerate(side.fields)}
        names |= {f"m{number}": column.name for number, column in enumerate(side.money)}
        if side.money:
            names["currency"] = "currency"
        if "outcome" in self.ours.frame.columns:
            names["outcome"] = "outcome"
        if self.plan.needs_time:
            names["time"] = side.time.name if side.time else "time"
        if self.plan.seeks_stuck and "status" not in names.values():
            names["status"] = "status"
        return names

    def summary(self) -> dict[str, Any]:
        counts = dict(self.found["type"].value_counts().iter_rows())
        side = self.plan.ours
        return {
            "version": VERSION,
            "ours": _file(self.ours),
            "theirs": _file(self.theirs),
            "compared": {
                "key": [column.name for column in side.keys],
                "fields": [column.name for column in side.fields],
                "money": [column.name for column in side.money],
            },
            "matched": self.matched,
            "counts": {kind: counts.get(kind, 0) for kind in TYPES},
            "at_stake": self.at_stake(),
            "notes": self.notes,
        }

    def at_stake(self, kind: str | None = None) -> dict[str, int]:
        """Minor units by currency; "" where no currency is known."""
        found = self.found.filter(pl.col("type") == kind) if kind else self.found
        totals = found.drop_nulls("at_stake").group_by(pl.col("currency").fill_null(""))
        return dict(totals.agg(pl.col("at_stake").cast(pl.Int128).sum()).sort("currency").iter_rows())

    def discrepancies(self, found: pl.DataFrame | None = None, *, originals: bool = True) -> Iterator[dict[str, Any]]:
        found = self.found if found is None else found
        evidence = [_evidence(ledger, found, originals) for ledger in (self.ours, self.theirs)]
        for chunk in found.iter_slices(_CHUNK):
            ours, theirs = (
                self._rows(ledger, rows.join(chunk, on="key", how="semi").sort("row"), originals)
                for ledger, rows in zip((self.ours, self.theirs), evidence, strict=True)
            )
            for line in chunk.iter_rows(named=True):
                key = line["key"]
                yield {
                    "key": "|".join(self._parts(key)) if not key.startswith(NO_KEY) else "",
                    "type": line["type"],
                    "duplicated_in": [side for side in ("ours", "theirs") if line[side] > 1],
                    "fields": [self.names[name] for name in line["fields"]],
                    "currency": line["currency"],
                    "at_stake": line["at_stake"],
                    "ours": ours.get(key, []),
                    "theirs": theirs.get(key, []),
                }

    def _parts(self, key: str) -> list[str]:
        count = len(self.plan.ours.keys)
        return [""] * count if key.startswith(NO_KEY) else key.split(JOINER, count - 1)

    def _rows(self, ledger: Ledger, rows: pl.DataFrame, originals: bool) -> dict[str, list[dict[str, Any]]]:
        by_key: dict[str, list[dict[str, Any]]] = {}
        key_names = [column.name for column in self.plan.ours.keys]
        columns = [(str(index), name) for index, name in enumerate(ledger.table.columns)] if originals else []
        for row in rows.with_columns(pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")).iter_rows(named=True):
            values = dict(zip(key_names, self._parts(row["key"]), strict=True))
            values |= {name: row[column] for column, name in self.names.items()}
            cells = {name: row[index] for index, name in columns}
            by_key.setdefault(row["key"], []).append({"row": row["row"], "values": values, "columns": cells})
        return by_key


def _evidence(ledger: Ledger, found: pl.DataFrame, originals: bool) -> pl.DataFrame:
    rows = ledger.frame.join(found, on="key", how="semi")
    return rows.join(ledger.table.whole_rows(rows["row"]), on="row", how="left") if originals else rows


def _file(ledger: Ledger) -> dict[str, Any]:
    table, preset = ledger.table, ledger.layout.preset_name
    return {
        "file": str(table.path),
        "preset": None if preset == "none" else preset,
        "rows": table.count,
        "set_aside": [{"reason": why, "count": len(rows), "rows": rows} for why, rows in table.set_aside.rows.items()],
    }
