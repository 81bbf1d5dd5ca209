"""Reads two exports and compares them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from indoubt.core.errors import UsageError
from indoubt.tools.reconcile.compare import NEAR_CUTOFF, OUTSIDE, TYPES, compare
from indoubt.tools.reconcile.directions import sign_amounts
from indoubt.tools.reconcile.extra_rows import set_aside_extra_rows
from indoubt.tools.reconcile.keys import Unmatched
from indoubt.tools.reconcile.layout import Layout, is_status
from indoubt.tools.reconcile.ledger import Ledger
from indoubt.tools.reconcile.mapping import Plan
from indoubt.tools.reconcile.movements import settle_movements
from indoubt.tools.reconcile.result import Result
from indoubt.tools.reconcile.row_currencies import read_currencies, settle_currencies
from indoubt.tools.reconcile.shortfalls import read_shortfalls, settle_shortfalls
from indoubt.tools.reconcile.table import Progress, Table


def reconcile(ours_path: Path, theirs_path: Path, plan: Plan, progress: Progress = lambda text: None) -> Result:
    # Both headers are checked before either file is read, so a mistyped column fails at once.
    layouts = [Layout(Table(ours_path, plan.ours), plan), Layout(Table(theirs_path, plan.theirs), plan)]
    if plan.seeks_stuck and all(layout.status is None for layout in layouts):
        raise UsageError(
            "neither file has a status column; name it with --ours-status-column or --theirs-status-column"
        )
    with paused_collector():
        ours, theirs = (Ledger(layout, progress) for layout in layouts)
        progress("comparing")
        _keep_records(ours, theirs)
    notes = _match_respelled_keys(ours, theirs)
    _normalise(ours, theirs, plan)
    comparison = compare(ours, theirs, plan)
    for reason in (OUTSIDE, NEAR_CUTOFF):
        excused = comparison.keys.filter(pl.col("type") == reason)
        for ledger in (ours, theirs):
            ledger.table.set_aside.add(reason, ledger.frame.join(excused, on="key", how="semi")["row"].sort())
    notes = [*ours.form_notes, *ours.notes, *theirs.form_notes, *theirs.notes, *notes, *comparison.notes]
    notes += [f"{ledger.table.path} has no rows to compare" for ledger in (ours, theirs) if ledger.frame.is_empty()]
    if min(ours.frame.height, theirs.frame.height) > 2 and not comparison.overlap:
        notes.append("no key is in both files; check --key")
    found = comparison.keys.filter(pl.col("type").is_in(TYPES))
    return Result(plan, ours, theirs, found, comparison.matched, notes)


@contextmanager
def paused_collector() -> Iterator[None]:
    """Rows are short-lived lists with no cycles, and looking for cycles among them costs as much as parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _keep_records(ours: Ledger, theirs: Ledger) -> None:
    """A total is the sum of all the rows, so totals go before any filter."""
    for ledger, other in ((ours, theirs), (theirs, ours)):
        ledger.unpad_keys(other.frame["key"])
        read_currencies(ledger)
        set_aside_extra_rows(ledger, other)
    for ledger in (ours, theirs):
        ledger.filter()


def _normalise(ours: Ledger, theirs: Ledger, plan: Plan) -> None:
    if plan.ours.money:
        settle_currencies(ours, theirs)
    pairs = [(ours.precision(number), theirs.precision(number)) for number in range(len(plan.ours.fields))]
    precisions = [max(a, b) if a and b else None for a, b in pairs]
    # A preset's synonyms hold on both sides, so they can only make statuses agree.
    statuses = ours.layout.preset.statuses | theirs.layout.preset.statuses
    synonyms = [statuses if is_status(column) else {} for column in plan.ours.fields]
    for ledger in (ours, theirs):
        read_shortfalls(ledger)
        ledger.finish(precisions, synonyms)
    if plan.ours.money:
        sign_amounts(ours, theirs)
    settle_movements(ours, theirs, compares_status=any(map(is_status, plan.ours.fields)))
    settle_shortfalls(ours, theirs, plan)


def _match_respelled_keys(ours: Ledger, theirs: Ledger) -> list[str]:
    unmatched = Unmatched(ours.frame["key"], theirs.frame["key"])
    pairs = unmatched.respelled()
    if pairs.is_empty():
        return unmatched.causes()
    theirs.frame = theirs.frame.with_columns(pl.col("key").replace(pairs["key_theirs"], pairs["key"]))
    example = f"{pairs['key'][0]!r} and {pairs['key_theirs'][0]!r}"
    note = f"keys matched although they are spelled differently: {pairs.height:,}, such as {example}"
    # A number's format, as in 1,001 and 1001.0, tells only how a file was saved.
    if pairs.select(pl.all_horizontal(pl.col("key", "key_theirs").str.contains(r"^\d[\d.,' ]*$")).all()).item():
        theirs.form_notes.append(note)
        return unmatched.causes()
    return [note, *unmatched.causes()]
