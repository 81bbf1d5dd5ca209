"""One file's rows as values that can be compared.

A ledger's frame has `row`, `key`, `continues`, `currency`, `time` and `status`, and `f0`, `m0` and so on for each
field and amount. Until `finish`, it also has the file's own cells, under their indices.
"""

from datetime import timedelta

import polars as pl

from indoubt.core.money import exponent
from indoubt.tools.reconcile.amounts import Complain, to_minor
from indoubt.tools.reconcile.layout import Amount, Layout
from indoubt.tools.reconcile.one_amount import BLANKS
from indoubt.tools.reconcile.table import Progress, fold
from indoubt.tools.reconcile.times import LOOKS_DATED, to_utc

# Joins the parts of a key. A run of them marks the stand-in key of a row that has none.
JOINER = "\x1f"
NO_KEY = JOINER * 9
# How an export stops a spreadsheet from reading a key as a number.
_KEPT_AS_TEXT = r'^="([^"]*)"$'
# Its case is part of it.
_VENDOR_ID = r"^[a-z]{2,8}_[0-9][A-Za-z0-9]{8,}$"


def _cell(index: int) -> pl.Expr:
    return pl.col(str(index))


def plain(texts: pl.Series) -> pl.Series:
    """Text without the differences that saving a file makes: case, spacing, composed accents, 1.50 for 1.5."""
    distinct = texts.unique()
    words = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    for grouped, mark in ((r"^-?\d{1,3}(,\d{3})+\.\d+$", ","), (r"^-?\d{1,3}(\.\d{3})+,\d\d?$", ".")):
        words = words.str.replace_all(mark, "", literal=True).zip_with(words.str.contains(grouped), words)
    words = words.str.replace(r"^(-?\d+),(\d\d?)$", "$1.$2").str.replace(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$", "$1$2")
    words = distinct.zip_with(distinct.str.contains(_VENDOR_ID), words)
    return texts.replace_strict(distinct, words, return_dtype=pl.String) if len(texts) else texts


def plain_words(words: list[str] | tuple[str, ...]) -> list[str]:
    return plain(pl.Series(words, dtype=pl.String)).to_list()


class Ledger:
    def __init__(self, layout: Layout, progress: Progress) -> None:
        self.layout, self.table, self.side = layout, layout.table, layout.table.side
        self.notes = [f"{self.table.path} {self.table.source.note}"] if self.table.source.note else []
        self.frame = self.table.load(layout.columns, progress)
        self._add_keys()
        self._filter()
        named = pl.lit("") if layout.currency is None else pl.lit(plain(self.frame[str(layout.currency)]))
        self.frame = self.frame.with_columns(currency=pl.when(~named.is_in(BLANKS)).then(named))

    def _add_keys(self) -> None:
        layout = self.layout
        parts = [_cell(index).str.normalize("NFC").str.replace(_KEPT_AS_TEXT, "$1") for index in layout.keys]
        keyless = pl.all_horizontal(_cell(index).is_in(("", "null", "NULL", "None")) for index in layout.keys)
        stand_in = pl.format(f"{NO_KEY}{self.side.name}{{}}", "row")
        key = pl.when(keyless).then(stand_in).otherwise(pl.concat_str(parts, separator=JOINER))
        self.frame = self.frame.with_columns(key=key, continues=False)
        if layout.head is not None:
            blank = _cell(layout.head) == ""
            heads = self.frame.filter(~blank)["key"]
            self.frame = self.frame.with_columns(continues=blank & pl.col("key").is_in(heads.implode()))

    def _filter(self) -> None:
        layout = self.layout
        for index, keep, values in layout.where:
            passes = plain(self.frame[str(index)]).is_in(plain_words(values)) == keep
            # The later lines of an order go where its first line goes.
            passing = self.frame.filter(passes & ~self.frame["continues"])["key"]
            stays = pl.when("continues").then(pl.col("key").is_in(passing.implode())).otherwise(passes)
            self._set_aside(f"left out by --where on {self.table.columns[index]}", ~stays)
        if layout.source is not None and layout.keys == [layout.source]:
            self._set_aside("the vendor's own movements, with no source", _cell(layout.source) == "")

    def _set_aside(self, reason: str, which: pl.Expr) -> None:
        self.table.set_aside.add(reason, self.frame.filter(which)["row"])
        self.frame = self.frame.filter(~which)

    def settle_currencies(self, other: pl.DataFrame) -> None:
        """A row with no currency takes the stated one; else its key's in the other file; else that file's only one."""
        currency = pl.col("currency")
        odd = [code for code in self.frame["currency"].drop_nulls().unique().sort() if exponent(code) is None]
        if self.side.currency:
            self.frame = self.frame.with_columns(currency.replace(dict.fromkeys(odd)).fill_null(self.side.currency))
        elif self.frame["currency"].has_nulls():
            known = other.drop_nulls("currency").select("key", borrowed="currency").unique("key", keep="first")
            only = known["borrowed"].unique()
            self.frame = self.frame.join(known, on="key", how="left", maintain_order="left").with_columns(
                currency=pl.coalesce(currency, "borrowed", pl.lit(only[0] if len(only) == 1 else None, pl.String))
            )
        for code in odd:
            if not self.side.currency and not (len(code) == 3 and code.isalpha()) and self.layout.currency is not None:
                row = self.frame.filter(currency == code)["row"][0]
                raise self.table.bad_cell(
                    row, self.layout.currency, f"{code!r} is not a currency code; give --currency"
                )
            reading = f"as {self.side.currency.upper()}" if self.side.currency else "with two decimals (see --currency)"
            self.notes.append(f"{self.table.path}: {code!r} is not an ISO 4217 currency, and is read {reading}")

    def precision(self, field: int) -> timedelta | None:
        """How finely a field of dates is written; None if it holds something else."""
        texts = self.frame[str(self.layout.fields[field])]
        texts = texts.filter(texts != "")
        if texts.is_empty() or not texts.head(20).str.contains(LOOKS_DATED).all():
            return None
        if texts.str.contains(r"\d:\d\d:\d\d").any():
            return timedelta(seconds=1)
        return timedelta(minutes=1) if texts.str.contains(r"\d:\d\d").any() else timedelta(days=1)

    def finish(self, precisions: list[timedelta | None], synonyms: list[dict[str, str]]) -> None:
        layout = self.layout
        values = {f"m{number}": self._amount(amount) for number, amount in enumerate(layout.money)}
        for number, (index, precision) in enumerate(zip(layout.fields, precisions, strict=True)):
            if precision is None:
                values[f"f{number}"] = self._words(index).replace(synonyms[number])
            else:
                values[f"f{number}"] = self._dates(index, precision)
        self.frame = self.frame.select(
            "row",
            "key",
            "continues",
            "currency",
            time=pl.lit(None, pl.Datetime("us")) if layout.time is None else self._times(layout.time),
            status=pl.lit(None, pl.String) if layout.status is None else self._words(layout.status),
            **values,
        )

    def _complain(self, index: int) -> Complain:
        return lambda row, cause: self.table.bad_cell(row, index, cause)

    def _words(self, index: int) -> pl.Series:
        renames = {}
        compared = {fold(self.table.columns[each]): each for each in self.layout.columns}
        for written, meant in self.side.map:
            column, colon, value = written.partition(":")
            if colon and compared.get(fold(column)) == index:
                renames[value] = meant
            renames[written] = meant
        words = plain(self.frame[str(index)])
        return words.replace(dict(zip(plain_words(list(renames)), plain_words(list(renames.values())), strict=True)))

    def _zone(self, index: int) -> str:
        return "UTC" if fold(self.table.columns[index]).endswith("utc") else self.side.timezone or "UTC"

    def _times(self, index: int, zone: str | None = None, text: pl.Expr | None = None) -> pl.Series:
        cells = self.frame.select("row", text=_cell(index) if text is None else text)
        zone = zone or self._zone(index)
        return to_utc(cells, zone=zone, order=self.side.dates, side=self.side.name, complain=self._complain(index))

    def _dates(self, index: int, precision: timedelta) -> pl.Series:
        if precision < timedelta(days=1):
            return self._times(index).dt.truncate(precision).dt.strftime("%Y-%m-%dT%H:%M:%SZ").fill_null("")
        # A bare date has no zone to convert from, so days are compared as they are written.
        day = _cell(index).str.replace(r"(?:T|,? )\d\d?:\d\d.*$", "")
        return self._times(index, "UTC", day).dt.strftime("%Y-%m-%d").fill_null("")

    def _amount(self, amount: Amount) -> pl.Series:
        codes = self.frame["currency"].drop_nulls().unique()
        decimals = {code: 2 if (known := exponent(code)) is None else known for code in codes}
        digits = pl.col("currency").replace_strict(decimals, default=None, return_dtype=pl.Int64)
        terms = [
            sign
            * to_minor(
                self.frame.select("row", "currency", text=_cell(index), digits=digits),
                minor=amount.minor,
                decimal=self.side.decimal,
                typed=self.table.source.typed,
                side=self.side.name,
                complain=self._complain(index),
            )
            for index, sign in amount.terms
        ]
        total = sum((term.fill_null(0) for term in terms[1:]), terms[0])
        total = total.abs() if "abs" in amount.modifiers else total
        return -total if "negate" in amount.modifiers else total
