"""What a payment's own row says about money that went back or never arrived, and whether the other file agrees.

An amount that it names is subtracted. A mere word is compared as the field `outcome`.
"""

import polars as pl

from indoubt.core.wording import counted
from indoubt.tools.reconcile import labels
from indoubt.tools.reconcile.layout import Amount
from indoubt.tools.reconcile.ledger import Ledger
from indoubt.tools.reconcile.mapping import Plan
from indoubt.tools.reconcile.movements import has_key_of, is_about_money
from indoubt.tools.reconcile.words import among, plain, plain_words

_AMOUNT, _SHORT, _SAYS = pl.col("m0"), pl.col("short"), pl.col("says")
_IS_PAYMENT = pl.col("role").is_null() & ~pl.col("continues")
_FLAGGED = {"captured": "uncaptured", "paid": "unpaid"}


def read_shortfalls(ledger: Ledger) -> None:
    """Adds `short`, the amount that is gone, and `says`: the status, unless another column has `overruled` it."""
    layout = ledger.layout
    says = status = pl.lit("" if layout.shown_status is None else ledger.words(layout.shown_status))
    sizes: dict[str, pl.Expr] = {}
    columns = [(kind, index, holds, plain(ledger.frame[str(index)])) for kind, index, holds in layout.shortfalls]
    won = [among(cells, labels.DISPUTE_WON) for kind, _, _, cells in columns if kind == "disputed"]
    for kind, index, holds, cells in columns:
        stands = ~pl.any_horizontal(False, *(won if kind == "disputed" else ()))
        # "Received" alone may be a day, and beside a fee an amount received may be net.
        is_unclear = kind == "paid" and (holds == "either" or bool({"fee", "fees"} & ledger.table.names))
        if holds != "flag" and not is_unclear and _are_amounts(cells.unique(), holds):
            if layout.is_gross and kind not in sizes:
                minor = layout.money[0].minor or holds == "cents"
                sizes[kind] = pl.when(stands).then(ledger.amount(Amount(((index, 1),), minor, ("abs",))))
        elif kind in _FLAGGED:
            says = pl.when(among(cells, labels.NO)).then(pl.lit(_FLAGGED[kind])).otherwise(says)
        else:
            is_set = ~among(cells, f"{labels.NO}|{labels.NOTHING}")
            says = pl.when(stands & is_set).then(pl.lit(kind)).otherwise(says)
    ledger.frame = ledger.frame.with_columns(
        says=says, overruled=says != status, short=_short(ledger, sizes) if sizes else 0
    )


def _are_amounts(distinct: pl.Series, holds: str) -> bool:
    """A column that is just called "refunded" may have amounts, or 1 for yes."""
    filled = distinct.filter(~distinct.str.contains(labels.NOTHING))
    is_flag = holds == "either" and filled.is_in(("0", "1")).all()
    return not is_flag and bool(filled.str.contains(r"^\D{0,4}\d[\d.,'’ ]*\D{0,4}$|^\W+$").all())


def _short(ledger: Ledger, sizes: dict[str, pl.Expr]) -> pl.Expr:
    refunded, disputed = (sizes.get(kind, pl.lit(0)).fill_null(0) for kind in ("refunded", "disputed"))
    if (arrived := sizes.get("captured", sizes.get("paid"))) is None:
        return refunded + disputed
    amount = ledger.layout.money[0]
    added = tuple(term for term in amount.terms if term[1] > 0)
    uncaptured = (pl.lit(ledger.amount(Amount(added, amount.minor, ("abs",)))) - arrived).clip(0).fill_null(0)
    # Stripe used to count the part that was not captured as refunded.
    return refunded + disputed + pl.when(uncaptured != refunded).then(uncaptured).otherwise(0)


def settle_shortfalls(ours: Ledger, theirs: Ledger, plan: Plan) -> None:
    pairs = ((ours, theirs), (theirs, ours))
    is_gross = any("gross" in column.modifiers for side in (plan.ours, plan.theirs) for column in side.money)
    doubts = [_contradicted(ledger, other, plan, is_gross) for ledger, other in pairs]
    if any(each.height for each in doubts):
        outcome = pl.when(has_key_of(pl.concat(doubts)) & _IS_PAYMENT).then(_SAYS).otherwise(pl.lit(""))
        for ledger in (ours, theirs):
            ledger.frame = ledger.frame.with_columns(outcome=outcome)
    if not is_gross and any((ledger.frame["short"] > 0).any() for ledger in (ours, theirs)):
        netted = [_to_net(ledger, other) for ledger, other in pairs]
        for (ledger, other), keys in zip(pairs, netted, strict=True):
            net = _AMOUNT - _AMOUNT.sign() * _SHORT
            ledger.frame = ledger.frame.with_columns(m0=pl.when(has_key_of(keys)).then(net).otherwise(_AMOUNT))
            other.frame = other.frame.with_columns(adds=pl.col("adds") | has_key_of(keys.filter("itemised_other")))


def _tells_outcomes(ledger: Ledger) -> bool:
    """A bare list of sales does not, and so it cannot contradict what became of one."""
    layout = ledger.layout
    has_refunds = bool(layout.money) and ledger.frame.select((_AMOUNT < 0).any() & (_AMOUNT > 0).any()).item()
    return has_refunds or layout.shown_status is not None or bool(layout.shortfalls)


def _left_unjudged(ledger: Ledger, other: Ledger, keys: pl.DataFrame, what: str, remedy: str) -> pl.DataFrame:
    if count := keys["key"].n_unique():
        ledger.note(f"{what} for {counted(count, 'key')}, and {other.table.path} shows only what was charged; {remedy}")
    return keys.clear()


def _by_key(ledger: Ledger, keys: pl.DataFrame) -> pl.DataFrame:
    """A key is `itemised` if it has one payment, and rows of their own for what went back."""
    rows = ledger.frame.filter(has_key_of(keys) & ~pl.col("continues"))
    says = rows["says"]
    rows = rows.with_columns(
        back=among(says, f"{labels.RETURNED}|{labels.CALLED_OFF}"), waits=among(says, labels.WAITS)
    )
    return rows.group_by("key").agg(
        pl.col("m0", "short").sum(),
        pl.col("back", "waits").any(),
        itemised=((_AMOUNT > 0).sum() == 1) & (_AMOUNT < 0).any(),
    )


def _to_net(ledger: Ledger, other: Ledger) -> pl.DataFrame:
    """The keys whose shortfall is to be subtracted. The other file may instead just say that there was one."""
    # A refund may also be listed under an id of its own.
    unpaired = _AMOUNT.filter((_AMOUNT < 0) & pl.col("key").is_unique())
    short = ledger.frame.filter(_IS_PAYMENT & (_SHORT > 0) & ~(-_SHORT).is_in(unpaired.implode()))
    keys = _by_key(ledger, short).join(_by_key(other, short), on="key", suffix="_other")
    same, other_short = pl.col("m0_other") == _AMOUNT, pl.col("short_other")
    is_told = same & (other_short == 0) & (pl.col("back_other") | (pl.col("waits") & pl.col("waits_other")))
    # Our own column counts only against a file that could show the same.
    is_comparable = same & ((other_short > 0) | any(kind == "refunded" for kind, _, _ in other.layout.shortfalls))
    counts = pl.lit(is_about_money(ledger)) | pl.col("itemised_other") | is_comparable
    keys = keys.filter(counts & ~is_told & ~pl.col("itemised"))
    if _tells_outcomes(other) or keys.filter(pl.col("m0_other") == _AMOUNT - _AMOUNT.sign() * _SHORT).height:
        return keys
    remedy = "to compare what is left, subtract that column in --money, as in 'Amount-Amount Refunded'"
    return _left_unjudged(ledger, other, keys, "a part of the payment went back or never arrived", remedy)


def _contradicted(ledger: Ledger, other: Ledger, plan: Plan, is_gross: bool) -> pl.DataFrame:
    """The keys of which this file says in words that the money is not there, and the other that it is."""
    layout, frame = ledger.layout, ledger.frame
    if not is_about_money(ledger) or not frame["says"].unique().str.contains(f"{labels.WAITS}|{labels.RETURNED}").any():
        return frame.select("key").clear()
    waits, back = (pl.lit(among(frame["says"], pattern)) for pattern in (labels.WAITS, labels.RETURNED))
    if among(frame["says"], f"{labels.RETURNED}|{labels.WAITS}|{labels.DECLINED}|{labels.CALLED_OFF}").all():
        back = pl.lit(False)  # it is a list of refunds
    if plan.seeks_stuck:
        waits &= ~pl.col("status").is_in(plain_words(plan.stuck or labels.UNFINISHED)).fill_null(False)
    if layout.money:
        # Money that went back may have a row of its own, or be this very row.
        is_partial, is_shown = _SAYS.str.contains("^part"), (_AMOUNT < 0).any() | (not layout.is_gross)
        has_row = (-_AMOUNT).is_in(_AMOUNT.implode()) | (is_partial & is_shown)
        waits &= ~is_partial | (_SHORT == 0)
        back &= (not layout.is_of_refunds) & (_SHORT == 0) & ~has_row & ((_AMOUNT > 0) | (_SAYS == "returned"))
    is_judged = layout.outcome is not None and layout.outcome not in layout.fields
    overruled = pl.col("overruled")
    in_doubt = (waits & (overruled | (not layout.awaits_payout))) | (back & (not is_gross))
    doubts = frame.filter(_IS_PAYMENT & in_doubt & (overruled | is_judged))
    keys = _taken_as_paid(other, doubts, frame.filter(_IS_PAYMENT & ~has_key_of(doubts)))
    if _tells_outcomes(other):
        return keys
    remedy = f"to report them, keep only the settled rows with --{ledger.side.name}-where"
    return _left_unjudged(ledger, other, keys, "the money went back or has not arrived", remedy)


def _taken_as_paid(ledger: Ledger, doubts: pl.DataFrame, arrived: pl.DataFrame) -> pl.DataFrame:
    """A status that is not known here means paid if payments that did arrive have it too."""
    frame = ledger.frame
    says, usual = frame["says"], frame.filter(has_key_of(arrived))["says"].unique()
    denies = among(says, f"{labels.WAITS}|{labels.RETURNED}|{labels.CALLED_OFF}")
    is_paid = pl.lit((among(says, labels.PAID) | says.is_in(usual.implode())) & ~denies) & (_SHORT == 0)
    rows = frame.with_columns(is_paid=is_paid).filter(has_key_of(doubts) & _IS_PAYMENT)
    if ledger.layout.money:
        # A payment with its refund in a second row is not taken as paid.
        rows = rows.filter((_AMOUNT.sign().n_unique() == 1).over("key"))
    return rows.filter(pl.col("is_paid").all().over("key")).select("key")
