"""Card and bank numbers in what people read: known by their check digits, or by the field that holds them."""

import re
from collections.abc import Iterator
from typing import Any

from indoubt.redact import shapes
from indoubt.redact.field_names import snake

_NAMES = (
    r"(?:card|cc|account|acct|routing|transit)[_ .\[-]?(?:number|num|no)|iban|bban|sort[_ -]?code|bsb|clabe|cv[cv]2?"
    r"|security[_ -]?code|(?<![a-z])pan"
)
_NAME = re.compile(rf"(?:^|_)(?:{_NAMES})$")
_NUMBER = r"[A-Z]{0,2}\d(?:[ -]?\d){2,33}"
_NAMED = re.compile(rf"""((?i:{_NAMES})(?:\]|%5D)?(?:\\?["'])?(?:=|: ?| is )\\?["']?){_NUMBER}""")
_MASK = "***"


def mask(text: str) -> str:
    text = shapes.CARD.sub(lambda found: _MASK + found[0][-4:] if shapes.is_card(found[0]) else found[0], text)
    text = shapes.IBAN.sub(lambda found: _MASK if shapes.is_iban(found[0]) else found[0], text)
    return _NAMED.sub(lambda found: found[1] + _MASK, text)


def is_bank_field(name: str) -> bool:
    return _NAME.search(snake(name)) is not None


def bank_numbers_in(value: Any, name: str = "") -> Iterator[str]:
    """Those in a call's arguments. A report may show them again where no name stands before them."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from bank_numbers_in(child, f"{name}_{key}" if key == "number" else str(key))
    elif isinstance(value, list):
        for child in value:
            yield from bank_numbers_in(child, name)
    elif isinstance(value, str | int) and is_bank_field(name) and re.search(r"\d{4}", str(value)):
        yield str(value)
