"""Sorts keys into the five types of discrepancy.

A key has one type, the first that applies: duplicate, missing on a side, differs, stuck. Rows are matched before
the window is applied, so a pair that straddles midnight is never reported as missing.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from indoubt.core.errors import UsageError
from indoubt.tools.reconcile.keys import JOINER
from indoubt.tools.reconcile.labels import UNFINISHED
from indoubt.tools.reconcile.layout import is_status
from indoubt.tools.reconcile.ledger import Ledger
from indoubt.tools.reconcile.mapping import Plan
from indoubt.tools.reconcile.times import moment
from indoubt.tools.reconcile.words import plain_words

TYPES = ("duplicate", "missing-ours", "missing-theirs", "differs", "stuck")
OUTSIDE, NEAR_CUTOFF = "outside the window", "unmatched, but within the cut-off"
_IS_PAYMENT = pl.col("role").is_null()
_MOST_STATUSES = 8  # a "State" with more is part of an address


@dataclass(frozen=True)
class Comparison:
    """`keys` has a line for each key that did not simply match: `key`, `type`, `fields`, `currency`, `at_stake`..."""

    keys: pl.DataFrame
    matched: int
    overlap: bool
    notes: list[str]


def _theirs(name: str) -> pl.Expr:
    return pl.col(f"{name}_theirs")


def _either(name: str) -> pl.Expr:
    return pl.coalesce(name, _theirs(name))


def compare(ours: Ledger, theirs: Ledger, plan: Plan) -> Comparison:
    fields = [f"f{number}" for number in range(len(plan.ours.fields))]
    fields += ["outcome"] if "outcome" in ours.frame.columns else []
    money = [f"m{number}" for number in range(len(plan.ours.money))]
    sides = [_per_key(ledger, fields, money) for ledger in (ours, theirs)]
    latest = [when for side in sides if isinstance(when := side["time"].max(), datetime)]
    window = _Window(plan, latest)
    differs = _differences(ours, theirs, plan, fields, money)
    joined = sides[0].lazy().join(sides[1].lazy(), on="key", how="full", coalesce=True, suffix="_theirs")
    typed = joined.with_columns(type=_type(pl.any_horizontal(differs.values()), window.stuck(plan)))
    keys = typed.filter(pl.col("type").is_not_null()).collect()
    shared = sides[0].height - keys["count"].is_not_null().sum()
    paired = pl.col("count").is_not_null() & _theirs("count").is_not_null()
    named = pl.concat_list(pl.when(paired & test).then(pl.lit(name)) for name, test in differs.items())
    notes = _hints(keys, money, plan)
    notes += [] if plan.seeks_stuck else _status_hints(sides[0], theirs, plan)
    overlap = bool(shared) or keys.select(paired.any()).item()
    keys = keys.select(
        "key",
        type=window.excuse(),
        fields=named.list.drop_nulls(),
        currency=_either("currency"),
        at_stake=_at_stake(money, differs),
        ours=pl.col("count").fill_null(0),
        theirs=_theirs("count").fill_null(0),
    )
    rank = pl.col("type").replace_strict(TYPES, range(len(TYPES)), default=len(TYPES))
    return Comparison(keys.sort(rank, "key"), int(shared), overlap, notes)


def _differences(ours: Ledger, theirs: Ledger, plan: Plan, fields: list[str], money: list[str]) -> dict[str, pl.Expr]:
    differs = {name: pl.col(name).ne_missing(_theirs(name)) for name in (*fields, *money)}
    if ours.has_dashes or theirs.has_dashes:
        differs |= {name: pl.col(name).fill_null(0) != _theirs(name).fill_null(0) for name in money}
    differs["currency"] = (pl.col("currency") != _theirs("currency")).fill_null(False)
    if plan.time_tolerance is not None:
        ahead = pl.col("time") - _theirs("time")
        # A bare date stands for its whole day.
        late = pl.when("is_day").then(-ahead).otherwise(ahead)
        outside = pl.max_horizontal(-late, late - timedelta(days=1, microseconds=-1))
        gap = pl.when(pl.col("is_day") == _theirs("is_day")).then(ahead.abs()).otherwise(outside)
        differs["time"] = (gap > plan.time_tolerance).fill_null(False)
    return differs


def _per_key(ledger: Ledger, fields: list[str], money: list[str]) -> pl.DataFrame:
    """A line for each key. `count` is its records, `total` their first amounts, `shape` their values if all differ."""
    rows = ledger.frame.filter(~pl.col("continues"))
    amount = pl.col(money[0]) if money else pl.lit(None, pl.Int64)
    texts = ["currency", "status", *fields]
    repeated = rows["key"].is_duplicated()
    single = rows.filter(~repeated).select(
        "key", "time", "is_day", *texts, *money, count=pl.lit(1, pl.UInt32), total=amount, shape=pl.lit(None, pl.String)
    )
    values = pl.concat_str(
        (pl.col(name).cast(pl.String).fill_null("") for name in ("currency", *fields, *money)), separator=JOINER
    )
    several = rows.filter(repeated).with_columns(shape=values, total=amount)
    lines, records = several.filter("adds"), several.filter(~pl.col("adds"))
    return pl.concat([single, _added_up(lines, fields, money), _repeated(records, [*texts, *money])])


def _added_up(lines: pl.DataFrame, fields: list[str], money: list[str]) -> pl.DataFrame:
    # Lines that disagree on a field, or on the currency, are not parts of one thing.
    filled = [pl.col(name).filter(pl.col(name) != "") for name in ("currency", "status", *fields)]
    whole = pl.all_horizontal(column.n_unique() <= 1 for column in filled)
    sums = lines.group_by("key").agg(
        pl.col("time").max(),
        pl.col("is_day").all(),
        *(column.first() for column in filled),
        *(pl.col(name).sum() for name in money),
        count=pl.when(whole).then(1).otherwise(pl.len()).cast(pl.UInt32),
        total=pl.col("total").sum(),
        shape=pl.lit(None, pl.String),
    )
    return sums.with_columns(pl.col(name).fill_null("") for name in fields)


def _repeated(records: pl.DataFrame, values: list[str]) -> pl.DataFrame:
    return records.group_by("key").agg(
        pl.col("time").max(),
        pl.col("is_day").all(),
        *(pl.col(name).first() for name in values),
        count=pl.len().cast(pl.UInt32),
        total=pl.col("total").filter(pl.col("currency").eq_missing(pl.col("currency").first())).sum(),
        shape=pl.when(pl.col("shape").n_unique() == pl.len()).then(pl.col("shape").sort().str.join("\n")),
    )


def _type(differs: pl.Expr, stuck: pl.Expr) -> pl.Expr:
    several = (pl.col("count") > 1) | (_theirs("count") > 1)
    return (
        # Two partial refunds of one order, each on both sides, are no duplicate.
        pl.when(pl.col("shape") == _theirs("shape"))
        .then(pl.when(stuck).then(pl.lit("stuck")))
        .when(several)
        .then(pl.lit("duplicate"))
        .when(pl.col("count").is_null())
        .then(pl.lit("missing-ours"))
        .when(_theirs("count").is_null())
        .then(pl.lit("missing-theirs"))
        .when(differs)
        .then(pl.lit("differs"))
        .when(stuck)
        .then(pl.lit("stuck"))
    )


def _at_stake(money: list[str], differs: dict[str, pl.Expr]) -> pl.Expr:
    """What a duplicate adds; the gap between two amounts; otherwise the whole amount."""
    if not money:
        return pl.lit(None, pl.Int64)
    kind = pl.col("type")
    gap = pl.max_horizontal((pl.col(name).fill_null(0) - _theirs(name).fill_null(0)).abs() for name in money)
    excess = (pl.col("total") - _theirs("total")).abs()
    repeats = pl.max_horizontal((pl.col("total") - pl.col("m0")).abs(), (_theirs("total") - _theirs("m0")).abs())
    return (
        pl.when(kind == "duplicate")
        .then(pl.when((excess > 0) & ~differs["currency"]).then(excess).otherwise(repeats))
        .when((kind == "differs") & (gap > 0) & ~differs["currency"])
        .then(gap)
        .otherwise(_either("total").abs())
    )


def _status_hints(ours: pl.DataFrame, theirs: Ledger, plan: Plan) -> list[str]:
    """A row whose status is not final, or is a word that we do not know, may have moved no money."""
    compared = [f"f{number}" for number, column in enumerate(plan.ours.fields) if is_status(column)]
    side, statuses = ("ours", ours[compared[0]]) if compared else ("theirs", theirs.frame.filter(_IS_PAYMENT)["status"])
    if waiting := statuses.is_in(UNFINISHED).sum():
        return [f"keys of {side} whose status is not final: {waiting:,}; --stuck or --stuck-after reports them"]
    words = [] if compared else statuses.filter(statuses != "").unique().sort().to_list()
    if 1 < len(words) <= _MOST_STATUSES:
        return [f"rows of theirs are compared whatever their status: {', '.join(words)} (see --field and --where)"]
    return []


def _hints(keys: pl.DataFrame, money: list[str], plan: Plan) -> list[str]:
    """A fault in the mapping looks like many discrepancies with one pattern."""
    notes = []
    for name, column in zip(money, plan.ours.money, strict=True):
        a, b = pl.col(name), _theirs(name)
        unequal = keys.filter((pl.col("type") == "differs") & (a != b))
        patterns = {
            "only in sign; if that is a convention, add :negate, or :abs to compare sizes alone": a == -b,
            "by a factor of 100; check :minor and :major": (a.abs() == b.abs() * 100) | (b.abs() == a.abs() * 100),
        }
        for advice, pattern in patterns.items():
            if (count := unequal.filter(pattern).height) and count * 2 > unequal.height:
                notes.append(f"{count:,} of {unequal.height:,} unequal amounts in {column.name} differ {advice}")
    return notes


class _Window:
    def __init__(self, plan: Plan, latest: list[datetime]) -> None:
        zone, order = plan.ours.timezone or "UTC", plan.ours.dates
        self._since = moment("since", plan.since, zone, order)
        self._until = moment("until", plan.until, zone, order)
        self._now = moment("as-of", plan.as_of, zone, order) or max(latest, default=None)
        self._cutoff = plan.cutoff
        if self._since and self._until and self._since >= self._until:
            raise UsageError("--since must be earlier than --until")

    def stuck(self, plan: Plan) -> pl.Expr:
        if not plan.seeks_stuck:
            return pl.lit(False)
        statuses = plain_words(plan.stuck or UNFINISHED)

        def waits(status: pl.Expr, time: pl.Expr) -> pl.Expr:
            if plan.stuck_after is None or self._now is None:
                return status.is_in(statuses)
            return status.is_in(statuses) & (time <= self._now - plan.stuck_after).fill_null(True)

        return (waits(pl.col("status"), pl.col("time")) | waits(_theirs("status"), _theirs("time"))).fill_null(False)

    def _within(self, time: pl.Expr, end: datetime | None, margin: timedelta = timedelta()) -> pl.Expr:
        after = time >= self._since + margin if self._since else pl.lit(True)
        return after & (time < end - margin if end else pl.lit(True))

    def excuse(self) -> pl.Expr:
        """The type, or the reason why the key is not reported. A row with no time has no excuse."""
        ours, theirs = _either("time"), pl.coalesce(_theirs("time"), "time")
        outside = ~self._within(ours, self._until) & ~self._within(theirs, self._until)
        near = pl.lit(False)
        if self._cutoff:
            near = pl.col("type").str.starts_with("missing") & ~self._within(
                ours, self._until or self._now, self._cutoff
            )
        return pl.when(outside).then(pl.lit(OUTSIDE)).when(near).then(pl.lit(NEAR_CUTOFF)).otherwise("type")
