"""Whether a row is a payment: declined attempts, refunds and a vendor's own movements.

A ledger's `role` says what each such row is, and is null for a payment.
"""

import polars as pl

from indoubt.core.wording import counted
from indoubt.tools.reconcile.ledger import Ledger

_ROLE = pl.col("role")


def settle_movements(ours: Ledger, theirs: Ledger, *, compares_status: bool) -> None:
    pairs = [(one, other) for one, other in ((ours, theirs), (theirs, ours)) if one.frame["role"].is_not_null().any()]
    for ledger, other in pairs:
        _settle_called_off(ledger, other)
        _keep_outcomes(ledger)
    # Both sides are judged before either loses a row, so that two failures of one key still match.
    lone = [_lone_failures(ledger, other, compares_status) for ledger, other in pairs]
    for (ledger, other), rows in zip(pairs, lone, strict=True):
        ledger.set_aside("moved no money", pl.col("row").is_in(rows.implode()))
        is_own = _ROLE.eq_missing("own") & (has_key_of(_payments(ledger)) | ~has_key_of(other.frame))
        ledger.set_aside("the vendor's own movements", is_own)
        if ledger.layout.money and ledger.side.rows is None and ledger.frame["role"].is_in(("refund", "dispute")).any():
            _settle_reversals(ledger, other)


def _payments(ledger: Ledger) -> pl.DataFrame:
    return ledger.frame.filter(_ROLE.is_null() & ~pl.col("continues"))


def has_key_of(frame: pl.DataFrame) -> pl.Expr:
    return pl.col("key").is_in(frame["key"].implode())


def is_about_money(ledger: Ledger) -> bool:
    """In our own books, a status may be about something else."""
    return ledger.side.name == "theirs" or bool(ledger.layout.preset.status)


def _settle_called_off(ledger: Ledger, other: Ledger) -> None:
    """A cancelled payment moved no money, but an order or a subscription may be cancelled after it was paid for."""
    was_paid = has_key_of(_payments(other)) & (not is_about_money(ledger))
    settled = pl.when(~was_paid).then(pl.lit("failed"))
    ledger.frame = ledger.frame.with_columns(role=pl.when(_ROLE == "called-off").then(settled).otherwise(_ROLE))


def _keep_outcomes(ledger: Ledger) -> None:
    """A decline and then a payment are one payment, and two declines are one failure."""
    failed = _ROLE.eq_missing("failed")
    last = ledger.frame.filter(failed).unique("key", keep="last")["row"]
    is_outcome = pl.col("row").is_in(last.implode()) & ~has_key_of(_payments(ledger))
    ledger.set_aside("moved no money", failed & ~is_outcome)


def _lone_failures(ledger: Ledger, other: Ledger, compares_status: bool) -> pl.Series:
    """A failure must not pass for the other side's payment. Where statuses are compared, it shows as that."""
    passes_for_one = pl.lit(False) if compares_status else has_key_of(other.frame.filter(_ROLE.ne_missing("failed")))
    is_unknown = ~has_key_of(other.frame) & is_about_money(ledger)
    return ledger.frame.filter(_ROLE.eq_missing("failed") & (passes_for_one | is_unknown))["row"]


def _settle_reversals(ledger: Ledger, other: Ledger) -> None:
    """A refund or a dispute has its order's key, and is no second payment.

    Where the other file has one row for the order, they are subtracted from the payment.
    """
    theirs = other.frame.filter(~pl.col("continues"))
    once = theirs.unique("key", keep="none")
    _note_unshown_refunds(ledger, other, once)
    reversed_ = has_key_of(ledger.frame.filter(_ROLE.is_in(("refund", "dispute"))))
    paid_once = has_key_of(_payments(ledger).unique("key", keep="none"))
    ledger.frame = ledger.frame.with_columns(adds=reversed_ & paid_once & (has_key_of(once) | ~has_key_of(theirs)))


def _note_unshown_refunds(ledger: Ledger, other: Ledger, once: pl.DataFrame) -> None:
    """A file of sales alone looks the same as books that missed every refund, so only the user can excuse them."""
    refunds = ledger.frame.filter(_ROLE == "refund")
    nets = ledger.frame.filter(has_key_of(refunds)).group_by("key").agg(pl.col("m0").sum())
    shows_refunds = (other.frame["m0"] < 0).any() or once.join(nets, on=["key", "m0"]).height
    if refunds.is_empty() or shows_refunds or other.layout.shortfalls:
        return
    column = next(ledger.table.columns[index] for role, index, _ in ledger.layout.roles if role == "refund")
    ledger.note(
        f"has {counted(refunds.height, 'refund')}, and {other.table.path} shows none. If that file lists sales alone,"
        f" leave the refunds out with --{ledger.side.name}-where on the column {column!r}"
    )
