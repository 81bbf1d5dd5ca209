"""Whether a row moved money, and which way: declined attempts, refunds, debits and a vendor's own movements.

A ledger's `role` says what each such row is, and is null for a payment.
"""

import polars as pl

from indoubt.core.wording import counted
from indoubt.tools.reconcile.ledger import Ledger

_ROLE = pl.col("role")


def sign_debits(ours: Ledger, theirs: Ledger) -> None:
    """Gives debits their minus, where a column tells them from credits and the other file has signs."""
    signed = pl.when("is_debit").then(-pl.col("m0")).otherwise("m0")
    if {"abs", "negate"} & {*ours.layout.money[0].modifiers, *theirs.layout.money[0].modifiers}:
        return
    unsigned = [each for each in (ours, theirs) if each.layout.direction and not (each.frame["m0"] < 0).any()]
    # One file's debit is the other's credit, when a ledger is compared with its bank.
    if len(unsigned) == 2:
        return
    for ledger in unsigned:
        other = theirs if ledger is ours else ours
        if (other.frame["m0"] < 0).any():
            ledger.frame = ledger.frame.with_columns(m0=signed)
        elif ledger.frame["is_debit"].n_unique() == 2:
            ledger.note(f"debits and credits are compared by size, since {other.table.path} has no negative amount")


def settle_movements(ours: Ledger, theirs: Ledger, *, compares_status: bool) -> None:
    pairs = [(one, other) for one, other in ((ours, theirs), (theirs, ours)) if one.frame["role"].is_not_null().any()]
    for ledger, other in pairs:
        _settle_called_off(ledger, other)
        _keep_outcomes(ledger)
    # Both sides are judged before either loses a row, so that two failures of one key still match.
    lone = [_lone_failures(ledger, other, compares_status) for ledger, other in pairs]
    for (ledger, other), rows in zip(pairs, lone, strict=True):
        ledger.set_aside("moved no money", pl.col("row").is_in(rows.implode()))
        is_own = _ROLE.eq_missing("own") & (_has_key_of(_payments(ledger)) | ~_has_key_of(other.frame))
        ledger.set_aside("the vendor's own movements", is_own)
        if ledger.layout.money and ledger.side.rows is None and ledger.frame["role"].is_in(("refund", "dispute")).any():
            _settle_reversals(ledger, other)


def _payments(ledger: Ledger) -> pl.DataFrame:
    return ledger.frame.filter(_ROLE.is_null() & ~pl.col("continues"))


def _has_key_of(frame: pl.DataFrame) -> pl.Expr:
    return pl.col("key").is_in(frame["key"].implode())


def _is_about_money(ledger: Ledger) -> bool:
    """In our own books, a status may be about something else."""
    return ledger.side.name == "theirs" or bool(ledger.layout.preset.status)


def _settle_called_off(ledger: Ledger, other: Ledger) -> None:
    """A cancelled payment moved no money, but an order or a subscription may be cancelled after it was paid for."""
    was_paid = _has_key_of(_payments(other)) & (not _is_about_money(ledger))
    settled = pl.when(~was_paid).then(pl.lit("failed"))
    ledger.frame = ledger.frame.with_columns(role=pl.when(_ROLE == "called-off").then(settled).otherwise(_ROLE))


def _keep_outcomes(ledger: Ledger) -> None:
    """A decline and then a payment are one payment, and two declines are one failure."""
    failed = _ROLE.eq_missing("failed")
    last = ledger.frame.filter(failed).unique("key", keep="last")["row"]
    is_outcome = pl.col("row").is_in(last.implode()) & ~_has_key_of(_payments(ledger))
    ledger.set_aside("moved no money", failed & ~is_outcome)


def _lone_failures(ledger: Ledger, other: Ledger, compares_status: bool) -> pl.Series:
    """A failure must not pass for the other side's payment. Where statuses are compared, it shows as that."""
    passes_for_one = pl.lit(False) if compares_status else _has_key_of(other.frame.filter(_ROLE.ne_missing("failed")))
    is_unknown = ~_has_key_of(other.frame) & _is_about_money(ledger)
    return ledger.frame.filter(_ROLE.eq_missing("failed") & (passes_for_one | is_unknown))["row"]


def _settle_reversals(ledger: Ledger, other: Ledger) -> None:
    """A refund or a dispute has its order's key, and is no second payment.

    Where the other file has one row for the order, they are subtracted from the payment.
    """
    if other.layout.refunded is not None:
        _settle_refunds_in_a_column(ledger, other, other.table.columns[other.layout.refunded])
    theirs = other.frame.filter(~pl.col("continues"))
    once = theirs.unique("key", keep="none")
    _note_unshown_refunds(ledger, other, once)
    reversed_ = _has_key_of(ledger.frame.filter(_ROLE.is_in(("refund", "dispute"))))
    paid_once = _has_key_of(_payments(ledger).unique("key", keep="none"))
    ledger.frame = ledger.frame.with_columns(adds=reversed_ & paid_once & (_has_key_of(once) | ~_has_key_of(theirs)))


def _settle_refunds_in_a_column(ledger: Ledger, other: Ledger, column: str) -> None:
    """An order's row may say how much of it was refunded. Refunds that add up to that are accounted for."""
    is_refund = _ROLE.eq_missing("refund")
    sums = ledger.frame.filter(is_refund).group_by("key").agg(refunded=pl.col("m0").sum().abs())
    agreed = sums.join(other.frame, on=["key", "refunded"], how="semi")
    ledger.set_aside(f"refunds that agree with {column!r} in the other file", is_refund & _has_key_of(agreed))


def _note_unshown_refunds(ledger: Ledger, other: Ledger, once: pl.DataFrame) -> None:
    """A file of sales alone looks the same as books that missed every refund, so only the user can excuse them."""
    refunds = ledger.frame.filter(_ROLE == "refund")
    nets = ledger.frame.filter(_has_key_of(refunds)).group_by("key").agg(pl.col("m0").sum())
    shows_refunds = (other.frame["m0"] < 0).any() or once.join(nets, on=["key", "m0"]).height
    if refunds.is_empty() or shows_refunds or other.layout.refunded is not None:
        return
    column = next(ledger.table.columns[index] for role, index, _ in ledger.layout.roles if role == "refund")
    ledger.note(
        f"has {counted(refunds.height, 'refund')}, and {other.table.path} shows none. If that file lists sales alone,"
        f" leave the refunds out with --{ledger.side.name}-where on the column {column!r}"
    )
