"""The money in a set of effects."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from indoubt.core.money import format_minor


def stake(all_fields: Iterable[Mapping[str, Any]]) -> str | None:
    totals: Counter[str] = Counter()
    for fields in all_fields:
        if isinstance(fields.get("amount"), int) and isinstance(fields.get("currency"), str):
            totals[fields["currency"]] += abs(fields["amount"])  # a credit is negative
    return " and ".join(format_minor(amount, currency) for currency, amount in totals.items()) or None


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
