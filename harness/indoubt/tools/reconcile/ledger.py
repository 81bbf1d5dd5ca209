"""One file's rows as values that can be compared.

A ledger's frame has `row`, `key`, `continues`, `adds`, `role`, `way`, `currency`, `time`, `is_day` and `status`, and
`f0`, `m0` and so on for each field and amount, and what shortfalls.py adds. Until `finish`, it has the file's own cells
instead, under their indices.
"""

import re
from datetime import timedelta

import polars as pl

from indoubt.core.money import exponent
from indoubt.tools.reconcile import labels
from indoubt.tools.reconcile.amounts import Amounts, Complain, mark_of_neighbours, with_one_mark
from indoubt.tools.reconcile.keys import BLANK_KEYS, JOINER, NO_KEY, key_part
from indoubt.tools.reconcile.layout import Amount, Layout
from indoubt.tools.reconcile.one_amount import DASHES
from indoubt.tools.reconcile.table import Progress, fold
from indoubt.tools.reconcile.times import LOOKS_DATED, TimeReader
from indoubt.tools.reconcile.words import plain, plain_words
from indoubt.tools.reconcile.zones import LOOKS_ZONED


def _cell(index: int) -> pl.Expr:
    return pl.col(str(index))


class Ledger:
    def __init__(self, layout: Layout, progress: Progress) -> None:
        self.layout, self.table, self.side = layout, layout.table, layout.table.side
        self.notes: list[str] = []
        # These tell how the file was saved, and nothing about its records.
        self.form_notes = [f"{self.table.path} {self.table.source.note}"] if self.table.source.note else []
        self.frame = self.table.load(layout.columns, layout.keys, layout.terms, progress)
        self.has_dashes = False  # an amount of "-", which may be a blank or a zero
        self._add_keys()

    def note(self, text: str) -> None:
        self.notes.append(f"{self.table.path}: {text}")

    def _add_keys(self) -> None:
        layout = self.layout
        parts = [key_part(self.frame.select("row", text=_cell(index)), self._complain(index)) for index in layout.keys]
        keyless = pl.all_horizontal(_cell(index).is_in(BLANK_KEYS) for index in layout.keys)
        stand_in = pl.format(f"{NO_KEY}{self.side.name}{{}}", "row")
        key = pl.when(keyless).then(stand_in).otherwise(pl.concat_str(parts, separator=JOINER))
        self.frame = self.frame.with_columns(key=key, continues=False)
        if layout.head is not None:
            blank = _cell(layout.head) == ""
            heads = self.frame.filter(~blank)["key"]
            self.frame = self.frame.with_columns(continues=blank & pl.col("key").is_in(heads.implode()))

    def unpad_keys(self, others: pl.Series) -> None:
        """A cell that holds 42 and shows 00042 is whichever of them the other file has."""
        if unpadded := self.table.source.unpadded:
            key, known = pl.col("key"), others.implode()
            number = key.replace(unpadded)
            is_meant = ~key.is_in(known) & number.is_in(known)
            self.frame = self.frame.with_columns(key=pl.when(is_meant).then(number).otherwise(key))

    def filter(self) -> None:
        layout = self.layout
        for index, keep, values in layout.where:
            passes = plain(self.frame[str(index)]).is_in(plain_words(values)) == keep
            # The later lines of an order go where its first line goes.
            passing = self.frame.filter(passes & ~self.frame["continues"])["key"]
            stays = pl.when("continues").then(pl.col("key").is_in(passing.implode())).otherwise(passes)
            self.set_aside(f"left out by --where on {self.table.columns[index]}", ~stays)
        if layout.source is not None and layout.keys == [layout.source]:
            self.set_aside("the vendor's own movements, with no source", _cell(layout.source) == "")

    def set_aside(self, reason: str, which: pl.Expr) -> None:
        self.table.set_aside.add(reason, self.frame.filter(which)["row"])
        self.frame = self.frame.filter(~which)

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
        values = {f"m{number}": self.amount(amount) for number, amount in enumerate(layout.money)}
        for number, (index, precision) in enumerate(zip(layout.fields, precisions, strict=True)):
            if precision is None:
                values[f"f{number}"] = self.words(index).replace(synonyms[number])
            else:
                values[f"f{number}"] = self._dates(index, precision)
        status = layout.outcome if layout.status is None else layout.status
        self.frame = self.frame.select(
            "row",
            "key",
            "continues",
            "currency",
            "says",
            "overruled",
            "short",
            adds=pl.lit(self.side.rows == "sum"),
            role=self._roles(),
            way=self._way(),
            status=pl.lit(None, pl.String) if status is None else self.words(status),
            **self._times(),
            **values,
        )

    def _complain(self, index: int) -> Complain:
        return lambda row, cause: self.table.bad_cell(row, index, cause)

    def words(self, index: int) -> pl.Series:
        renames = {}
        compared = {fold(self.table.columns[each]): each for each in self.layout.columns}
        for written, meant in self.side.map:
            column, colon, value = written.partition(":")
            if colon and compared.get(fold(column)) == index:
                renames[value] = meant
            renames[written] = meant
        words = plain(self.frame[str(index)])
        return words.replace(dict(zip(plain_words(list(renames)), plain_words(list(renames.values())), strict=True)))

    def _way(self) -> pl.Expr:
        """The word for a row's direction."""
        if len(columns := self.layout.directions) == 2:
            return pl.when(_cell(columns[0]).str.contains("[1-9]")).then(pl.lit("out")).otherwise(pl.lit("in"))
        return pl.lit(self.words(columns[0]) if columns else "")

    def _roles(self) -> pl.Expr:
        layout, role = self.layout, pl.lit(None, pl.String)
        for name, index, pattern in layout.roles:
            role = pl.when(_cell(index).str.contains(f"(?i){pattern}")).then(pl.lit(name)).otherwise(role)
        if layout.outcome is None:
            return role
        statuses = self.words(layout.outcome)
        words = statuses.unique()
        words = words.filter(~words.str.contains(labels.NOT_THE_PAYMENT))
        failed = statuses.is_in((*words.filter(words.str.contains(labels.DECLINED)), *layout.preset.unpaid))
        called_off = statuses.is_in(words.filter(words.str.contains(labels.CALLED_OFF)).implode())
        return pl.when(failed).then(pl.lit("failed")).when(called_off).then(pl.lit("called-off")).otherwise(role)

    def _reader(self, index: int) -> TimeReader:
        zone = "UTC" if fold(self.table.columns[index]).endswith(("utc", "gmt")) else self.side.timezone or "UTC"
        neighbours = tuple(cell for cells in self.table.sample for cell in cells)
        complain = self._complain(index)
        return TimeReader(
            zone=zone, order=self.side.dates, side=self.side.name, complain=complain, neighbours=neighbours
        )

    def _times(self) -> dict[str, pl.Series | pl.Expr]:
        """`time`, and whether it `is_day` alone."""
        if (index := self.layout.time) is None:
            return {"time": pl.lit(None, pl.Datetime("us")), "is_day": pl.lit(False)}
        layout, text = self.layout, _cell(index)
        if layout.clock is not None:
            # A workbook gives a day as its midnight.
            both = pl.format("{} {}", text.str.strip_suffix(" 00:00:00"), _cell(layout.clock))
            text = pl.when((text != "") & (_cell(layout.clock) != "")).then(both).otherwise(text)
        zone = self._zone_in_heading(index, layout.clock) if layout.zone is None else _cell(layout.zone)
        cells = self.frame.select("row", text=text, zone=zone)
        has_clock = cells["text"].str.contains(r"\d[:h]\d| \d+\.\d\d(?:$|\.\d\d$)|\d{9}|^\d{5}[.,]|T\d")
        return {"time": self._reader(index).to_utc(cells), "is_day": ~has_clock}

    def _zone_in_heading(self, *columns: int | None) -> pl.Expr:
        """As in "Date (PDT)". The flag has the last word."""
        headings = " ".join(self.table.columns[index] for index in columns if index is not None)
        zones = [text for text in re.findall(r"\((.*?)\)", headings) if re.match(LOOKS_ZONED, text)]
        return pl.lit(zones[0] if zones and not self.side.timezone else None, pl.String)

    def _dates(self, index: int, precision: timedelta) -> pl.Series:
        reader, cells = self._reader(index), self.frame.select("row", text=_cell(index))
        if precision < timedelta(days=1):
            return reader.to_utc(cells).dt.truncate(precision).dt.strftime("%Y-%m-%dT%H:%M:%SZ").fill_null("")
        # A bare date has no zone to convert from, so days are compared as they are written.
        return reader.as_written(cells)["wall"].dt.strftime("%Y-%m-%d").fill_null("")

    def _column(self, index: int) -> tuple[Amounts, str | None]:
        """With its decimal mark."""
        texts = self.frame[str(index)]
        is_mixable = self.table.source.typed and not self.side.decimal
        amounts = Amounts(self.frame["row"], with_one_mark(texts) if is_mixable else texts)
        mark = amounts.mark(self.side.decimal, self.table.source.typed)
        money = (at for at, name in enumerate(self.table.header) if re.search(labels.MONEY, name))
        return amounts, mark or mark_of_neighbours([cell for at in money for cell in self.table.sample[at]])

    def rough(self, amount: Amount) -> pl.Series:
        return _sum([sign * Amounts.rough(*self._column(index)) for index, sign in amount.terms])

    def amount(self, amount: Amount) -> pl.Series:
        currency = self.frame["currency"]
        decimals = {code: 2 if (known := exponent(code)) is None else known for code in currency.drop_nulls().unique()}
        digits = currency.replace_strict(decimals, default=None, return_dtype=pl.Int64)
        terms = []
        for index, sign in amount.terms:
            column, mark = self._column(index)
            option, complain = f"--{self.side.name}-decimal", self._complain(index)
            minor = column.to_minor(currency, digits, minor=amount.minor, mark=mark, option=option, complain=complain)
            terms.append(sign * minor)
            self.has_dashes |= self.frame[str(index)].is_in(DASHES).any()
        total = _sum(terms).abs() if "abs" in amount.modifiers else _sum(terms)
        return -total if "negate" in amount.modifiers else total


def _sum(terms: list[pl.Series]) -> pl.Series:
    """Blank only if every term is: a bank fills either its Credit or its Debit column."""
    if len(terms) == 1:
        return terms[0]
    is_filled = pl.any_horizontal(term.is_not_null() for term in terms)
    return pl.select(pl.when(is_filled).then(sum(term.fill_null(0) for term in terms))).to_series()
