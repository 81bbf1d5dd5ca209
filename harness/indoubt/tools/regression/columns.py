"""Gives the cells of a discrepancy their types: money in minor units, counts as integers, the rest as it was."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from indoubt.core.money import exponent
from indoubt.redact.field_names import snake
from indoubt.tools.reconcile.one_amount import BLANKS, MARKS, read_amount
from indoubt.tools.regression.scenario import AMOUNTS, fold

_MONEY = re.compile(r"(?:^|_)(?:amount|total|subtotal|price|fee|gross|net|cents|minor)(?:_|$)")
_NOT_MONEY = re.compile(r"_(?:ids?|at|date|status|currency|type|code|name|rate|percent|weight|items)$")
_COUNT = re.compile(r"(?:^|_)(?:quantity|qty|count)$")
_USUAL_DIGITS = 2


def is_money(name: str) -> bool:
    name = snake(name)
    return bool(_MONEY.search(name)) and not _NOT_MONEY.search(name) and not _COUNT.search(name)


class Columns:
    """A column's unit and decimal mark are settled by all of its cells together."""

    def __init__(self, rows: Iterable[Mapping[str, Any]], units: Mapping[str, str], decimal: str | None) -> None:
        self._units = {fold(name): unit for name, unit in units.items()}
        self._decimal = MARKS.get(decimal or "")
        self._marks: dict[str, set[str]] = defaultdict(set)
        self._fractional: set[str] = set()
        self.assumed_minor: set[str] = set()
        for row in rows:
            for name, value in row.items():
                if self.is_money(name) and isinstance(value, str | Decimal):
                    self._learn(fold(name), value)

    def _learn(self, column: str, value: str | Decimal) -> None:
        text = str(value)
        if re.fullmatch(r"-?\d+\.0", text):
            return  # how a program prints any whole float, in either unit
        if re.search(r"\d[.,]\d|[$€£¥]|[A-Z]{3}", text) and re.search(r"\d", text):
            self._fractional.add(column)
        if isinstance(value, str) and (found := re.search(r"([.,])\d{1,2}\D*$|[.,' ]\d{3}([.,])\d{1,2}\D*$", text)):
            self._marks[column].add(found[1] or found[2])

    def is_money(self, name: str) -> bool:
        return fold(name) in self._units or is_money(name)

    def typed(self, name: str, value: Any, currency: str | None) -> Any:
        """Raises ValueError for an amount that a test would be given and that cannot be read."""
        if self.is_money(name) and isinstance(value, str | int | Decimal) and not isinstance(value, bool):
            try:
                return self._minor(name, value, currency)
            except ValueError as error:
                is_surely_money = fold(name) in (*self._units, *AMOUNTS)
                if is_surely_money or "ambiguous" in str(error):
                    raise ValueError(
                        f"{str(value)!r} {error}".replace("it :major", f"it with --money {name}:major")
                    ) from None
        if isinstance(value, str) and _COUNT.search(snake(name)) and re.fullmatch(r"-?[0-9]{1,15}", value.strip()):
            return int(value)
        return plain(value)

    def _minor(self, name: str, value: str | int | Decimal, currency: str | None) -> int | None:
        text, column = str(value).strip(), fold(name)
        if text.lower() in BLANKS:
            return None
        unit = self._units.get(column) or ("minor" if re.search("cents|minor", column) else None)
        digits = exponent(currency) if currency else None
        if unit is None and column not in self._fractional and digits != 0:
            if re.fullmatch(r"-?[1-9]\d*\.0", text):
                raise ValueError(
                    f"is ambiguous: it may be in either unit; give --money '{name}:minor' or '{name}:major'"
                )
            self.assumed_minor.add(name)
        minor = unit == "minor" or (unit is None and column not in self._fractional)
        mark = self._decimal_mark(column, text) if isinstance(value, str) else "."
        digits = 0 if minor else _USUAL_DIGITS if digits is None else digits
        return read_amount(text, currency, digits, mark, minor, "--decimal")

    def _decimal_mark(self, column: str, text: str) -> str | None:
        if self._decimal:
            return self._decimal
        if own := re.search(r"([.,])\d{1,2}\D*$", text):
            return own[1]
        marks = self._marks[column]
        return next(iter(marks)) if len(marks) == 1 else None


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, str):
        return value.strip().encode("utf-8", "replace").decode()  # JSON can spell half a surrogate pair
    return float(value) if isinstance(value, Decimal) else value
