"""Turns each record into a discrepancy with its case, which is what the test reads as `world.case`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput, near_misses
from indoubt.formats.pasted import keyword
from indoubt.recording.fields import whole
from indoubt.redact import redact_value
from indoubt.tools.reconcile.currencies import UNNAMED
from indoubt.tools.regression.columns import Columns, plain
from indoubt.tools.regression.records import read_records
from indoubt.tools.regression.scenario import TYPES, Case, fold
from indoubt.tools.regression.spelling import respelled

_TYPE_COLUMNS = ("type", "discrepancy", "discrepancy_type", "kind", "problem", "issue", "category")
_KEY_COLUMNS = ("key", "order", "order_id", "order_number", "reference", "id")
_BOOKKEEPING = {"fields", "duplicatedin", "atstake", "side", "row"}
_SIDE = re.compile(r"(our|their)s?[._ ](.+)", re.IGNORECASE)
_SPELLINGS = {
    "missing-ours": r"missing(in|at|from|on)?(ours?|local(ly)?|internal(ly)?|db|ledger)|only(in|at)?(theirs|vendor)",
    "missing-theirs": r"missing(in|at|from|on)?(the)?(theirs?|vendor|remote|provider|stripe|shopify)|only(in)?ours",
    "duplicate": r"duplicate[ds]?|dupe?|(double|duplicate)(refund|charge)",
    "differs": r"differs|different|difference|(status|amount|currency|field)?mismatch",
    "stuck": r"stuck",
}


@dataclass(frozen=True, slots=True)
class Hints:
    """What the command line says about the rows of a user's own job."""

    key: str | None = None
    type: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None


@dataclass(frozen=True, slots=True)
class Discrepancy:
    place: str
    key: str
    type: str
    case: dict[str, Any]
    ours_only: bool = False  # a duplicate that the vendor does not have
    priced: bool = False  # money was compared
    amounts_differ: bool = False
    words: tuple[tuple[str, str], ...] = ()  # the other differing values, ours and theirs
    vendor_key: str | None = None  # the vendor's field that holds the key, where its export shows it
    redacted: tuple[str, ...] = ()  # the case's columns that hold pseudonyms

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for rows that show the same symptom."""
        return self.type, self.ours_only, self.priced, self.amounts_differ, self.words


@dataclass(slots=True)
class _Side:
    """`values` are a report's own, already typed; `cells` are as the user's file or job has them."""

    cells: dict[str, Any] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


def read_discrepancies(path: Path, hints: Hints) -> tuple[list[Discrepancy], list[str]]:
    """The discrepancies, redacted, and notes on how the file was read."""
    headings = {fold(name) for name in (*_TYPE_COLUMNS, *_KEY_COLUMNS, *hints.units, hints.key or "key")}
    records = read_records(path, lambda cell: fold(cell) in headings)
    rows = [(place, Case(record)) for place, record in _joined_sides(records.rows)]
    sides = [(_side(record, "ours", records.money), _side(record, "theirs", records.money)) for _, record in rows]
    every = [*(record for _, record in rows), *(side.cells for pair in sides for side in pair)]
    known = sorted({name for row in every for name in row})
    for name in hints.units if rows else ():
        if fold(name) not in map(fold, known):
            raise BadInput(path, f"no column {name!r}. Columns: {', '.join(known)}")
    columns = Columns(every, hints.units, hints.decimal)
    reader = _Reader(path, hints, columns, records.money)
    found = [reader.read(place, record, *pair) for (place, record), pair in zip(rows, sides, strict=True)]
    assumed = [
        f"the whole numbers in {name!r} are read as minor units; if they are not, give --money '{name}:major'"
        for name in sorted(columns.assumed_minor)
    ]
    cases, unsure = respelled([each.case for each in found])
    found = [replace(each, case=case) for each, case in zip(found, cases, strict=True)]
    return _redacted(found), [*records.notes, *assumed, *unsure]


def _joined_sides(rows: list[tuple[str, dict[str, Any]]]) -> list[tuple[str, dict[str, Any]]]:
    """`indoubt reconcile --csv` has a line for each row on each side of a discrepancy."""
    if not rows or not {"key", "type", "side", "row"} <= set(map(fold, rows[0][1])):
        return rows
    joined: dict[tuple[str, str], tuple[str, dict[str, Any]]] = {}
    for place, record in rows:
        cells = Case(record)
        _, first = joined.setdefault((str(cells.get("key") or place), fold(cells.get("type"))), (place, {}))
        for name, value in record.items():
            if value != "":
                first.setdefault(name, re.sub(r"^'(?=\s*[=+@-])", "", value) if isinstance(value, str) else value)
    for _, record in joined.values():
        for name in ("ours", "theirs"):
            own = [column for column in record if column.lower().startswith(f"{name}.")]
            record[name] = {column.partition(".")[2]: record.pop(column) for column in own}
    return list(joined.values())


def _side(record: Case, name: str, money: list[str]) -> _Side:
    given = record.get(name)
    first = given[0] if isinstance(given, list) and given else given
    if isinstance(first, dict) and isinstance(first.get("values"), dict):
        cells = first.get("columns")
        # A tool that the report went through may have turned its integers into floats or text.
        values = {
            name: whole(each) if isinstance(each, float) or name in money else each
            for name, each in plain(first["values"]).items()
        }
        return _Side(cells if isinstance(cells, dict) else {}, values)
    if isinstance(first, dict):
        return _Side(first)
    prefixed = ((_SIDE.fullmatch(column), value) for column, value in record.items())
    return _Side({found[2]: value for found, value in prefixed if found and name.startswith(found[1].lower())})


def _type_of(word: object) -> str | None:
    return next((name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, fold(word))), None)


@dataclass(frozen=True)
class _Reader:
    path: Path
    hints: Hints
    columns: Columns
    money: list[str]

    def read(self, place: str, record: Case, our_side: _Side, their_side: _Side) -> Discrepancy:
        kind, kind_column = self._type(place, record)
        own = _own_cells(record, kind_column)
        currency = _currency(own, our_side.values, our_side.cells, their_side.values, their_side.cells)
        ours, theirs = self._typed(place, our_side, currency), self._typed(place, their_side, currency, brief=True)
        case = Case(ours or theirs)
        case.update((name, each) for name, each in self._typed(place, _Side(own), currency).items() if name not in case)
        key = self._key(place, record, case)
        self._complete(case, key, theirs, currency)
        compared = Case(our_side.values or ours)
        differing = _differing(record, compared, theirs) if kind == "differs" else []
        is_amount = {name: name in self.money or self.columns.is_money(name) for name in differing}
        pairs = [(compared.get(name), theirs.get(name)) for name in differing if not is_amount[name]]
        pairs += [(compared.get("status"), theirs.get("status"))] if kind == "stuck" else []
        return Discrepancy(
            place,
            key,
            kind,
            dict(case),
            ours_only=record.get("duplicated_in") in (["ours"], "ours"),
            priced=record.get("at_stake") not in (None, ""),
            amounts_differ=any(is_amount.values()),
            words=tuple((str(a or "").lower(), str(b or "").lower()) for a, b in pairs),
            vendor_key=_vendor_key(their_side.cells, key),
        )

    def _complete(self, case: Case, key: str, theirs: Case, currency: str | None) -> None:
        """Adds what a test may ask of any case, whatever the columns are called."""
        amounts = [*self.money, *self.hints.units, *filter(self.columns.is_money, case)]
        amount = next((case[name] for name in amounts if isinstance(case.get(name), int)), None)
        extras = {"key": key, "amount": amount, "theirs": dict(theirs) or None}
        case.update((name, value) for name, value in extras.items() if value is not None and name not in case)
        if currency:
            case.update(dict.fromkeys([each for each in case if fold(each) == "currency"] or ["currency"], currency))

    def _type(self, place: str, record: Case) -> tuple[str, str]:
        present = [name for name in _TYPE_COLUMNS if name in record]
        for name in present:
            if kind := _type_of(record[name]):
                return kind, name
        if self.hints.type:
            return self.hints.type, ""
        if present:
            cause = f"{record[present[0]]!r} is not one of {', '.join(TYPES)}; --type says which such rows are"
            raise BadInput(self.path, cause, f"{place}, column {present[0]!r}")
        cause = f"no column 'type'; add one, or give --type ({', '.join(TYPES)}). Columns: {', '.join(record)}"
        raise BadInput(self.path, cause, place)

    def _key(self, place: str, record: Case, case: Case) -> str:
        if (name := self.hints.key) and name not in record and name not in case:
            hint = near_misses(name, case)
            cause = f"no column {name!r}. {hint + ' ' if hint.startswith('Did') else ''}Columns: {', '.join(case)}"
            raise BadInput(self.path, cause, place)
        values = (record.get(each, case.get(each)) for each in ([name] if name else _KEY_COLUMNS))
        key = next((plain(value) for value in values if value not in (None, "")), place)
        return "|".join(map(str, key)) if isinstance(key, list) else str(key)

    def _typed(self, place: str, side: _Side, currency: str | None, *, brief: bool = False) -> Case:
        """A report's amounts are exact already. Its words are normalised, so the cell's own text is preferred."""
        values, typed = Case(side.values), Case()
        for name, value in {} if brief and values else side.cells.items():
            try:
                exact = isinstance(values.get(name), int)
                typed[name] = values[name] if exact else self.columns.typed(name, value, currency)
            except ValueError as error:
                raise BadInput(self.path, str(error), f"{place}, column {name!r}") from None
        typed.update((name, value) for name, value in values.items() if name not in typed)
        absent = ("currency", UNNAMED)
        return Case({name: value for name, value in typed.items() if value is not None and (name, value) != absent})


def _own_cells(record: Case, kind_column: str) -> dict[str, Any]:
    """The cells that are neither a report's bookkeeping nor a whole side."""
    skipped = {*_BOOKKEEPING, fold(kind_column)}
    return {
        name: value
        for name, value in record.items()
        if fold(name) not in skipped and not (fold(name) in ("ours", "theirs") and isinstance(value, list | dict))
    }


def _vendor_key(cells: dict[str, Any], key: str) -> str | None:
    """Stripe exports `metadata.bill_id` as "bill_id (metadata)" or as "payment_metadata[bill_id]"."""
    names = (re.search(r"(.+) \(metadata\)|metadata[\[.]([^\]]+)", name) for name in cells if cells[name] == key)
    return next((f"metadata.{found[1] or found[2]}" for found in names if found), None)


def _currency(*rows: Mapping[str, Any]) -> str | None:
    codes = (Case(row).get("currency") for row in rows)
    named = (keyword(code) for code in codes if isinstance(code, str))
    return next((code for code in named if code not in ("", UNNAMED)), None)


def _differing(record: Case, ours: Case, theirs: Case) -> list[str]:
    named = record.get("fields") or []
    if isinstance(named, list | str) and named:
        return named.split() if isinstance(named, str) else [str(name) for name in named]
    # Each side has its own ids and times.
    shared = (name for name in ours if name in theirs and not re.search(r"(id|at|time|date|created)$", fold(name)))
    return [name for name in shared if str(ours[name]).lower() != str(theirs[name]).lower()]


def _redacted(found: list[Discrepancy]) -> list[Discrepancy]:
    """All at once, so that one person has one pseudonym. The search runs on these, so the file shows what it saw."""
    cleaned = redact_value([[each.case, {"transaction_id": each.key}] for each in found])
    return [
        replace(
            each, case=case, key=key["transaction_id"], redacted=tuple(n for n in case if case[n] != each.case.get(n))
        )
        for each, (case, key) in zip(found, cleaned, strict=True)
    ]
