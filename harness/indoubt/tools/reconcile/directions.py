"""Gives unsigned amounts the sign that words give them: a Dr/Cr column, a type, or the heading of the filled column."""

import re

import polars as pl

from indoubt.core.errors import BadInput
from indoubt.core.wording import counted
from indoubt.tools.reconcile import labels
from indoubt.tools.reconcile.ledger import Ledger

_WAY, _AMOUNT = pl.col("way"), pl.col("m0")
_KEYS_TO_OVERRULE_SIGNS = 3


def sign_amounts(ours: Ledger, theirs: Ledger) -> None:
    if "abs" in (*ours.layout.money[0].modifiers, *theirs.layout.money[0].modifiers):
        return
    worded = [ledger for ledger in (theirs, ours) if _sign(ledger)]
    if not worded:
        return
    ledger, other = worded[0], ours if worded[0] is theirs else theirs
    nets = [each.frame.group_by("key").agg(_AMOUNT.sum().sign()) for each in (ledger, other)]
    pairs = nets[0].join(nets[1], on="key").select("key", agree=_AMOUNT * pl.col("m0_right"))
    # One file's debit is the other's credit, when a ledger is compared with its bank. A refund is a sale in neither.
    is_relative = not all(_has_only(each, f"{labels.SALE}|{labels.BACK}") for each in (ours, theirs))
    has_signs = len(worded) == 1 and (other.frame["m0"] < 0).any()
    if is_relative and -pairs["agree"].sum() >= (_KEYS_TO_OVERRULE_SIGNS if has_signs else 1):
        ledger.frame = ledger.frame.with_columns(-_AMOUNT)
        pairs = pairs.with_columns(-pl.col("agree"))
    against = pairs.filter(pl.col("agree") < 0)
    if against.height and is_relative and len(worded) == 1 and not has_signs and not _has_only(other, labels.IN):
        _explain(ledger, other, against, pairs.height)


def _has_only(ledger: Ledger, pattern: str) -> bool:
    return bool(ledger.frame["way"].unique().str.contains(pattern).all())


def _sign(ledger: Ledger) -> bool:
    """Whether words made any amount negative."""
    if not (ways := _ways(ledger)) or -1 not in ways.values():
        return False
    way = _WAY.replace_strict(ways, return_dtype=pl.Int64)
    is_negative = _AMOUNT > 0 if "negate" in ledger.layout.money[0].modifiers else _AMOUNT < 0
    shares = ledger.frame.group_by(way).agg(share=is_negative.mean())["share"]
    # Signs have the last word, unless they only mark a few corrections among debits and credits.
    is_indicator = len(shares) == 2 and _has_only(ledger, f"{labels.OUT}|{labels.IN}")
    if (shares >= 0.5 if is_indicator else shares > 0).any():
        return False
    ledger.frame = ledger.frame.with_columns(_AMOUNT * way)
    return True


def _ways(ledger: Ledger) -> dict[str, int]:
    """1 or -1 for each word. One that is not known goes the way that most rows do."""
    counts = dict(ledger.frame["way"].value_counts().iter_rows())
    ways = {word: 1 for word in counts if re.search(labels.IN, word)}
    out = f"{labels.OUT}|^payments?$" if any(re.match("receipt|income", word) for word in ways) else labels.OUT
    ways |= {word: -1 for word in counts if re.search(out, word)}
    usual = -1 if sum(way * counts[word] for word, way in ways.items()) < 0 else 1
    is_one_way = len(set(ways.values())) == 1
    back = {word: -usual if is_one_way else -1 for word in counts if re.search(labels.BACK, word)}
    # Some statements mark only their debits, or only their credits.
    if "" in counts and len(counts) == 2 and any(word in pair for pair in labels.DIRECTIONS for word in ways):
        back[""] = -usual
    return dict.fromkeys(counts, usual) | ways | back


def _explain(ledger: Ledger, other: Ledger, against: pl.DataFrame, shared: int) -> None:
    """A few rows against the rest are discrepancies. Many may as well mean that the other file lists both ways."""
    where = " and ".join(repr(ledger.table.columns[index]) for index in ledger.layout.directions)
    cause = (
        f"by {where}, money went the other way for {counted(against.height, 'key')} of {shared:,}, and"
        f" {other.table.path} shows no such direction. If it lists both ways, name the words of its type column with"
        f" --{other.side.name}-map WORD=debit and WORD=credit, or add :abs to --money to compare sizes alone"
    )
    if against.height > 1 and against.height * 3 >= shared:
        raise BadInput(ledger.table.path, cause)
    ledger.note(cause)
