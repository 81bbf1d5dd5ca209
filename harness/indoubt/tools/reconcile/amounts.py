"""A column of amounts as people write them, to exact minor units."""

import re
from collections.abc import Callable

import polars as pl

from indoubt.tools.reconcile.one_amount import BLANKS, MARKS, read_amount

# Most cells look like this, and are read a column at a time. The rest are read once for each distinct value.
_PLAIN = r"^-?[0-9]{1,12}(?:[.,][0-9]{1,2})?$"

Complain = Callable[[int, str], Exception]


def to_minor(
    cells: pl.DataFrame, *, minor: bool, decimal: str | None, typed: bool, side: str, complain: Complain
) -> pl.Series:
    """`cells` has `row`, `text`, `currency` and `digits`, the currency's exponent. A blank cell gives null."""
    text, digits = pl.col("text"), pl.col("digits")
    cells = cells.with_columns(digits=pl.lit(0, pl.Int64) if minor else digits, plain=text.str.contains(_PLAIN))
    mark = MARKS[decimal] if decimal else _decimal_mark(cells, typed)
    places = (text.str.len_bytes() - text.str.find(mark or ".", literal=True) - 1).fill_null(0).cast(pl.Int64)
    whole = text.str.replace(mark or ".", "", literal=True).cast(pl.Int64, strict=False)
    scale = pl.lit(10, pl.Int64).pow((digits - places).clip(0))
    cells = cells.with_columns(amount=pl.when(pl.col("plain") & (places <= digits)).then(whole * scale))
    rest = cells.filter(pl.col("amount").is_null() & ~text.str.to_lowercase().is_in(BLANKS))
    if rest.is_empty():
        return cells["amount"]
    identity = ["text", "currency", "digits"]
    rest = rest.unique(identity, keep="first", maintain_order=True)
    amounts = []
    for row, written, currency, decimals in rest.select("row", *identity).iter_rows():
        try:
            amounts.append(read_amount(written, currency, decimals, mark, minor, f"--{side}-decimal"))
        except ValueError as error:
            raise complain(row, f"{written!r} {error}") from None
    read = rest.select(*identity, late=pl.Series(amounts, dtype=pl.Int64))
    joined = cells.join(read, on=identity, how="left", nulls_equal=True, maintain_order="left")
    return joined["amount"].fill_null(joined["late"])


def _decimal_mark(cells: pl.DataFrame, typed: bool) -> str | None:
    """The mark that more of the column's cells can only be using. None if no cell shows it."""
    marked = cells["text"].filter(cells["text"].str.contains("[.,]")).unique()

    def votes(mark: str, other: str) -> int:
        m, o = re.escape(mark), re.escape(other)
        decimal_here = (
            rf"{m}(?:\d{{1,2}}|\d{{4,}})\D*$|(?:^|[^\d.,])0?{m}\d+\D*$|\d{{4}}{m}\d+\D*$|\d[{o}' ]\d+{m}\d+\D*$"
        )
        return int(marked.str.contains(rf"{decimal_here}|{o}\d{{3}}{o}\d").sum())

    points, commas = votes(".", ","), votes(",", ".")
    if points or commas:
        return "." if points >= commas else ","
    return "." if typed and not marked.str.contains(",").any() else None
