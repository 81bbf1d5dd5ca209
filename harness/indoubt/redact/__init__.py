"""Takes secrets and personal data out of recordings and reports. Private. The rules load on first use."""

from collections.abc import Iterable
from typing import Any


def mask_credentials(text: str) -> str:
    """Hides keys, tokens, passwords, and card and bank numbers in text that people will read."""
    from indoubt.redact import bank_numbers, credentials

    return bank_numbers.mask(credentials.mask(text))


def redact_value(value: Any, public: Iterable[str] = ()) -> Any:
    """A copy of a JSON value with pseudonyms, under the project's `[tool.indoubt.redact]` rules. `public` stays."""
    from indoubt.redact.redactor import Redactor

    redactor = Redactor()
    for each in public:
        redactor.policy.keep(each)
    return redactor.value(value)


def is_pseudonym(value: str) -> bool:
    """Whether redaction made some part of this text, so that it cannot equal a constant in the user's code."""
    from indoubt.redact.pseudonyms import holds_pseudonym

    return holds_pseudonym(value)
