"""What a spreadsheet, or a person at one, does to a log in CSV. Each change can be undone, and then judged.

A matching hash proves what a record held, but not that the change was harmless: one padded "refund" slips past a filter
on that word. So a change is taken for a way of saving only if it runs through the whole log, and keeps every value.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any

from indoubt.audit.records import TextRow

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,24})(?:(?P<mark>[.,])(?P<fraction>[0-9]{1,24}))?(?P<power>[eE][+-]?\d\d?)?")
_HASH = re.compile(r"[0-9a-fA-F]{32,}")
_IF_ADDED = "if you added the column, remove it or name it with --exclude"


class Restored(TextRow):
    """`known` has the meanings of the cells whose spelling was undone."""

    def __init__(self, cells: Iterable[tuple[str, str]], known: dict[str, list[Any]]) -> None:
        super().__init__(cells)
        self.known = known

    def meanings(self, name: str) -> list[Any]:
        return self.known.get(name) or super().meanings(name)


@dataclass(frozen=True)
class Change:
    def undo(self, row: Restored) -> Restored:
        raise NotImplementedError

    def doubt(self, rows: Iterable[TextRow]) -> str | None:
        """Why it may hide an edit, given the log as it is stored."""
        return None


@dataclass(frozen=True)
class Added(Change):
    column: str

    def undo(self, row: Restored) -> Restored:
        return Restored((cell for cell in row.items() if cell[0] != self.column), row.known)

    def doubt(self, rows: Iterable[TextRow]) -> str | None:
        for number, row in enumerate(rows):
            if not number and (twins := [name for name in row if name != self.column and _alike(name, self.column)]):
                return f"no hash covers the column {self.column!r}, which could pass for {twins[0]!r}; {_IF_ADDED}"
            if not row.get(self.column, "").strip():
                return f"the {self.column!r} of some records was filled in after they were hashed; {_IF_ADDED}"
        return None

    def __str__(self) -> str:
        return f"the column {self.column!r} was added: no hash covers it, so it is not verified"


def _alike(one: str, other: str) -> bool:
    a, b = ("".join(_words(name)) for name in (one, other))
    is_part = min(len(a), len(b)) > 3 and (a in b or b in a)
    return is_part or bool(set(_words(one)) & set(_words(other))) or SequenceMatcher(None, a, b).ratio() >= 0.75


@dataclass(frozen=True)
class Padded(Change):
    def undo(self, row: Restored) -> Restored:
        return Restored(((name, cell.strip(" ")) for name, cell in row.items()), row.known)

    def doubt(self, rows: Iterable[TextRow]) -> str | None:
        """A program gives a column's cells the same margins, or else the same width, and treats all columns alike."""
        first: dict[tuple[str, str], object] = {}
        uneven: dict[str, set[str]] = {"margins": set(), "width": set()}
        last = ""
        for row in rows:
            for last, cell in row.items():
                margins = len(cell) - len(cell.lstrip(" ")), len(cell) - len(cell.rstrip(" "))
                for way, size in (("margins", margins if cell.strip(" ") else None), ("width", len(cell))):
                    if size is not None and first.setdefault((way, last), size) != size:
                        uneven[way].add(last)
        # Nothing follows the last column, so it is often left unfilled.
        if not uneven["margins"] or uneven["width"] <= {last} - uneven["margins"]:
            return None
        return f"spaces were put around the {min(uneven['margins'])!r} of some records, which hides them from a filter"

    def __str__(self) -> str:
        return "spaces were put around the values"


@dataclass(frozen=True)
class Respelled(Change):
    """A number that was hashed as a number, as 12 saved as 1.2E+01, or 12.5 as 12,50."""

    column: str

    def undo(self, row: Restored) -> Restored:
        cell = row.get(self.column, "")
        if (exact := _number(cell)) is None:
            return row
        floats = [float(exact)] if Decimal(repr(float(exact))) == exact else []
        meanings = [int(exact), cell, *floats] if exact == int(exact) else [*floats, cell]
        return Restored((row | {self.column: _plain(exact)}).items(), row.known | {self.column: meanings})

    def doubt(self, rows: Iterable[TextRow]) -> str | None:
        shared = None
        for row in rows:
            if not (number := _NUMBER.fullmatch(row.get(self.column, "").strip(" "))):
                continue
            if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3}|\.\d\d0)", number[0]):
                return f"the {self.column!r} was respelled, and {number[0]} may be read as thousands"
            shared = _formats(number) if shared is None else shared & _formats(number)
            if not shared:
                return f"the {self.column!r} of some records was respelled, unlike the rest of the column"
        return None

    def __str__(self) -> str:
        return f"the numbers in {self.column!r} were respelled, and have the same values"


def _formats(number: re.Match[str]) -> set[tuple[str, object]]:
    """The formats of a column that would write this: each a decimal mark, and how many decimals."""
    fraction = number["fraction"] or ""
    fewest = [] if fraction.endswith("0") else ["as few as will do"]
    lengths: list[object] = ["an exponent"] if number["power"] else [len(fraction), *fewest]
    return {(mark, length) for mark in number["mark"] or ".," for length in lengths}


@dataclass(frozen=True)
class Misread(Change):
    """Text that was taken for a number. 1.10 may be a version and 007 a code, so the value is not kept."""

    column: str

    def undo(self, row: Restored) -> Restored:
        if (exact := _number(row.get(self.column, ""))) is None:
            return row
        texts = ["0" * width for width in (64, 32, 40, 128) if not exact]
        texts += [text for places in (2, 0, 1, 3, 4) if Decimal(text := f"{exact:.{places}f}") == exact]
        texts += [_plain(exact).zfill(width) for width in range(2, 11)]
        return Restored(row.items(), row.known | {self.column: list(dict.fromkeys(texts))})

    def doubt(self, rows: Iterable[TextRow]) -> str | None:
        cells = (row.get(self.column, "").strip(" ") for row in rows)
        # Among hashes, 0 can only be the zeros with which a chain starts.
        if {None if _HASH.fullmatch(cell) else cell[:2] for cell in cells} == {"0", None}:
            return None
        return f"the {self.column!r} was hashed as text, and a spreadsheet took it for a number and changed its zeros"

    def __str__(self) -> str:
        return f"the zeros with which {self.column!r} starts were saved as 0"


def _number(cell: str) -> Decimal | None:
    return Decimal(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _plain(exact: Decimal) -> str:
    text = format(exact, "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _camel(name: str) -> str:
    return "".join(word.title() if at else word for at, word in enumerate(_words(name)))


_STYLES: dict[str, Callable[[str], str]] = {
    "lower case": str.lower,
    "snake_case": lambda name: "_".join(_words(name)),
    "camelCase": _camel,
}


@dataclass(frozen=True)
class Renamed(Change):
    style: str

    def name(self, name: str) -> str:
        return _STYLES[self.style](name)

    def undo(self, row: Restored) -> Restored:
        cells = {self.name(name): cell for name, cell in row.items()}
        if len(cells) < len(row):
            return row  # one column would cover another
        return Restored(cells.items(), {self.name(name): each for name, each in row.known.items()})

    def __str__(self) -> str:
        return f"the columns' names were in {self.style} when they were hashed"


_ORDER = (Added, Padded, Misread, Respelled, Renamed)


def in_order(changes: Iterable[Change]) -> list[Change]:
    """As they are undone. Names go last, so every other change knows a column as the file spells it."""
    return sorted(changes, key=lambda change: (_ORDER.index(type(change)), str(change)))


def restored(row: TextRow, changes: Iterable[Change]) -> Restored:
    """`changes` are in order."""
    result = Restored(row.items(), {})
    for change in changes:
        result = change.undo(result)
    return result


def suspects(row: TextRow) -> Iterator[set[Change]]:
    """What this row may have gone through, the likeliest first. Each set may have more changes than it needs."""
    names = list(row)
    numbers = [name for name in names if _NUMBER.fullmatch(row[name].strip(" "))]
    padded = {Padded()} if any(cell != cell.strip(" ") for cell in row.values()) else set()
    filled = [name for name in names if row[name]]
    columns = dict.fromkeys([*(tuple(filled[-count:]) for count in (1, 2, 3)), *zip(filled), (filled[0], filled[-1])])
    extras: list[set[Change]] = [set()]
    extras.extend({Misread(name)} for name in numbers)
    extras.extend({*map(Added, each)} for each in columns)
    spellings: dict[tuple[str, ...], set[Change]] = {tuple(names): set()}
    for style in _STYLES if any(name != name.lower() or " " in name for name in names) else ():
        spellings.setdefault(tuple(map(_STYLES[style], names)), {Renamed(style)})
    for extra in extras:
        respelled = {Respelled(name) for name in numbers if Misread(name) not in extra}
        yield from ({*padded, *respelled, *extra, *renamed} for renamed in spellings.values())
