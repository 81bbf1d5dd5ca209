"""A column of amounts as people write them, to exact minor units.

A column has many numbers but few shapes: `-$1,200.50` and `-$7.00` both have the shape `-$1`. Each shape is read once,
and the numbers a column at a time. What is left is read once for each distinct cell.
"""

import re
from collections.abc import Callable

import polars as pl

from indoubt.tools.reconcile.currencies import can_mean
from indoubt.tools.reconcile.one_amount import BLANKS, MARKS, NO_CENTS, Written, read_amount, take_apart

Complain = Callable[[int, str], Exception]

_GROUPS = "'’ \u00a0\u202f"
_NUMBER = rf"[0-9](?:[0-9.,{_GROUPS}]*[0-9])?"
_BARE = r"^-?[0-9]*(?:[.,][0-9]+)?$"
_MOST_SHAPES = 1000
# Sums are checked to a ten-thousandth of a unit, whatever the currency.
ROUGH_UNIT = 10_000


class Amounts:
    """`cells` has `row`, `text`, and the text's `shape` and `number`."""

    def __init__(self, rows: pl.Series, texts: pl.Series) -> None:
        text = pl.col("text")
        cells = pl.DataFrame({"row": rows, "text": texts})
        if texts.str.contains(_BARE).all():
            sign = pl.when(text.str.starts_with("-")).then(pl.lit("-1")).otherwise(pl.lit("1"))
            shape, number = pl.when(text.is_in(("", "-"))).then(text).otherwise(sign), text.str.strip_prefix("-")
        else:
            text = text.str.replace(NO_CENTS, "${1}00")
            shape, number = text.str.replace(_NUMBER, "1"), text.str.extract(_NUMBER, 0)
        self.cells = cells.with_columns(shape=shape, number=number)
        # A column that is not of amounts has a shape for each cell, and is refused at its first.
        commonest = self.cells["shape"].value_counts(sort=True)["shape"].head(_MOST_SHAPES)
        self.shapes = {shape: parts for shape in commonest if (parts := _parts(shape))}

    def signs(self) -> pl.Series | None:
        """The currency sign or code in each cell; None if no cell has one."""
        signs = {shape: parts.sign.lower() for shape, parts in self.shapes.items() if parts.sign}
        return self.cells["shape"].replace_strict(signs, default=None, return_dtype=pl.String) if signs else None

    def mark(self, decimal: str | None, typed: bool) -> str | None:
        """The stated mark, or the one that more of the cells can only be using. None if no cell shows it."""
        if decimal:
            return MARKS[decimal]
        texts = self.cells["text"].filter(self.cells["text"].str.contains("[.,]"))
        marked = texts.unique().str.replace(NO_CENTS, "${1}00")
        points, commas = _votes(marked, ".", ","), _votes(marked, ",", ".")
        if points or commas:
            return "." if points >= commas else ","
        return "." if typed and not marked.str.contains(",").any() else None

    def _directions(self) -> pl.Expr:
        """1 or -1. Where only credits are marked, as on a card's statement, they run against the unmarked charges."""
        shapes = self.shapes.values()
        against = any(not each.is_credit for each in shapes) and not any(each.negative for each in shapes)
        negative = {shape: each.negative or (each.is_credit and against) for shape, each in self.shapes.items()}
        directions = {shape: -1 if negative[shape] else 1 for shape in negative}
        return pl.col("shape").replace_strict(directions, default=None, return_dtype=pl.Int64)

    def rough(self, mark: str | None) -> pl.Series:
        """Each number in ROUGH_UNITs, and null for a cell with none. It refuses nothing, and serves to find totals."""
        digits = pl.col("number").str.replace_all(f"[^0-9{mark or ''}]", "").str.replace(",", ".", literal=True)
        value = digits.cast(pl.Float64, strict=False) * self._directions()
        exponential = pl.col("text").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        return self.cells.select((value.fill_null(exponential) * ROUGH_UNIT).round().cast(pl.Int64, strict=False))[:, 0]

    def to_minor(
        self, currency: pl.Series, digits: pl.Series, *, minor: bool, mark: str | None, option: str, complain: Complain
    ) -> pl.Series:
        """`digits` is each row's currency's exponent. A blank cell gives null."""
        cells = self.cells.with_columns(currency=currency, digits=pl.lit(0, pl.Int64) if minor else digits)
        cells = cells.with_columns(amount=self._usual(cells, mark) * self._directions())
        unread = cells.filter(pl.col("amount").is_null() & ~pl.col("text").str.to_lowercase().is_in(BLANKS))
        if unread.is_empty():
            return cells["amount"]
        identity = ["text", "currency", "digits"]
        unread = unread.unique(identity, keep="first", maintain_order=True)
        amounts = []
        for row, written, code, decimals in unread.select("row", *identity).iter_rows():
            try:
                amounts.append(read_amount(written, code, decimals, mark, minor, option))
            except ValueError as error:
                raise complain(row, f"{written!r} {error}") from None
        late = pl.lit(pl.Series(amounts, dtype=pl.Int64))
        read = unread.select(*identity, late=(late.abs() * self._directions()).fill_null(late))
        joined = cells.join(read, on=identity, how="left", nulls_equal=True, maintain_order="left")
        return joined["amount"].fill_null(joined["late"])

    def _usual(self, cells: pl.DataFrame, mark: str | None) -> pl.Expr:
        """The size of each amount that is written in a usual way, and null for the others."""
        number, digits = pl.col("number"), pl.col("digits")
        thousands = f"[{_GROUPS}{'.,'.replace(mark, '') if mark else ''}]"
        fraction = rf"(?:[{mark}][0-9]{{1,3}})?" if mark else ""
        usual = number.str.contains(rf"^(?:[0-9]{{1,12}}|[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}}){{1,3}}){fraction}$")
        places = number.str.split_exact(mark or ".", 1).struct[1].str.len_bytes().fill_null(0).cast(pl.Int64)
        whole = number.str.replace_all("[^0-9]", "").cast(pl.Int64, strict=False)
        scale = pl.lit(10, pl.Int64).pow((digits - places).clip(0))
        return pl.when(usual & (places <= digits) & self._in_own_currency(cells)).then(whole * scale)

    def _in_own_currency(self, cells: pl.DataFrame) -> pl.Expr:
        """False where a cell's sign contradicts its row's currency."""
        signed = [shape for shape, parts in self.shapes.items() if parts.sign]
        pairs = cells.filter(pl.col("shape").is_in(signed)).select("shape", "currency").drop_nulls().unique()
        wrong = [shape + code for shape, code in pairs.iter_rows() if not can_mean(self.shapes[shape].sign, code)]
        return ~(pl.col("shape") + pl.col("currency")).is_in(wrong) if wrong else pl.lit(True)


def _parts(shape: str) -> Written | None:
    """None for a blank, and for a cell that is not one number between signs."""
    try:
        parts = None if shape.lower() in BLANKS else take_apart(shape)
    except ValueError:
        return None
    return parts if parts and parts.number in ("0", "1") else None


def _votes(marked: pl.Series, mark: str, other: str) -> int:
    m, o = re.escape(mark), re.escape(other)
    decimal_here = (
        rf"\d{m}(?:\d{{1,2}}|\d{{4,}})\D*$|(?:^|[^\w.,])0?{m}\d+\D*$|\d{{4}}{m}\d+\D*$|\d[{o}{_GROUPS}]\d+{m}\d+\D*$"
    )
    return int(marked.str.contains(rf"{decimal_here}|{o}\d{{3}}{o}\d").sum())


def with_one_mark(texts: pl.Series) -> pl.Series:
    """A workbook's numbers come with a point, whichever mark the text that was typed among them has."""
    has_comma = texts.str.contains(r"\d,\d\d?\D*$")
    if not (has_comma.any() and texts.str.contains(r"^-?\d+\.\d\d?$").any()):
        return texts
    pointed = texts.str.replace_all(r"\.(\d{3})", "$1").str.replace(",", ".", literal=True)
    return pointed.zip_with(has_comma, texts)


def mark_of_neighbours(cells: list[str]) -> str | None:
    """The decimal mark of the file's other amounts, such as its fees, if they all have the same."""
    marks = {found[1] for cell in cells if (found := re.fullmatch(r"-?\d+([.,])\d\d", cell))}
    return marks.pop() if len(marks) == 1 else None
