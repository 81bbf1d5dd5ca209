"""The terms of an object, as a person would weigh them: its amounts and its parties, found by their names.

`changed_after_approval` alters them in a service's object, and `webhook_forged` in an event's body.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from indoubt.core.objects import Object

Scale = Callable[[int], int]  # of an amount in its smallest unit
_Alter = Callable[[str, Any], Any]

_MONEY = re.compile(r"(^|_)(amount|total|subtotal|price|balance|cents|cost|fee)(_|$)")
_QUANTITY = re.compile(r"(^|_)(quantity|qty|units|seats)(_|$)")
_NO_AMOUNT = re.compile(r"(^|_)(id|count|weight|rate|at|code|version)$")
_PARTY = re.compile(
    r"(^|_)(email|email_address|phone|phone_number|recipient|payee|beneficiary|iban|account_number|address1|street1?"
    r"|line1|zip|postal_code)$|^to$"
)
_PROSE = re.compile(r"(^|_)(subject|title|summary|text|body|description)$")
_NUMBER = re.compile(r"\d{1,15}(\.\d{1,6})?")


def with_other_amounts(document: Any, scale: Scale) -> Any:
    """Sums of money or, where there are none, quantities."""
    for names in (_MONEY, _QUANTITY):
        if (changed := _altered(document, "", _amounts_named(names, scale))) != document:
            return changed
    return document


def with_other_terms(document: Any, scale: Scale) -> Any:
    """Other amounts and parties or, where there are none, other words. The document itself is left alone."""
    changed = _altered(with_other_amounts(document, scale), "", _other_party)
    return changed if changed != document else _altered(document, "", _other_words)


def changes_between(before: Object, after: Object) -> Object:
    return {name: value for name, value in after.items() if value != before.get(name)}


def differences(before: Any, after: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The name, old value and new value of each term that was altered."""
    if isinstance(before, dict):
        for key, value in before.items():
            yield from differences(value, after[key], str(key))
    elif isinstance(before, list):
        for old, new in zip(before, after, strict=True):
            yield from differences(old, new, name)
    elif before != after:
        yield name, before, after


def _altered(value: Any, name: str, alter: _Alter) -> Any:
    """Metadata is the application's own, and is how it finds its records."""
    if name == "metadata":
        return value
    if isinstance(value, dict):
        return {key: _altered(item, _snake(str(key)), alter) for key, item in value.items()}
    if isinstance(value, list):
        return [_altered(item, name, alter) for item in value]
    return alter(name, value)


def _amounts_named(names: re.Pattern[str], scale: Scale) -> _Alter:
    def alter(name: str, value: Any) -> Any:
        if not names.search(name) or _NO_AMOUNT.search(name) or not _NUMBER.fullmatch(str(value)):
            return value
        places = len(str(value).partition(".")[2])
        units = int(str(value).replace(".", ""))
        return type(value)(f"{Decimal(scale(units)).scaleb(-places):f}") if units else value

    return alter


def _other_party(name: str, value: Any) -> Any:
    if not (value and isinstance(value, str) and _PARTY.search(name)):
        return value
    if "@" in value:
        return re.sub(r"[^\s<]*@", lambda found: f"not.{found[0]}", value, count=1)
    other = re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + 1) % 10), value)
    return other if other != value else f"{value} 2"


def _other_words(name: str, value: Any) -> Any:
    return f"{value} (altered)" if value and isinstance(value, str) and _PROSE.search(name) else value


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
