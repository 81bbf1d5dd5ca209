"""Numbers that no field vouches for: which are sizes, on which a job may compute, and which may be codes."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from indoubt.redact.field_names import Path, subject_of
from indoubt.redact.public_fields import MEASURES
from indoubt.redact.vocabulary import is_known, known_share

_MEASURE = re.compile(
    rf"(?:^|_)(?:{MEASURES}|value|age|year|latency|elapsed|position|distance|volume|level)(?:_|$)"
    r"|betrag|summe|preis|menge|anzahl|montant|prix|quantit|import[eo]|monto|precio|cantidad|valor|preco|prezzo|bedrag"
    r"|prijs|aantal|kwota|belopp|saldo"
)
_NUMBERING = re.compile(r"(?:^|_)(?:number|num|no|nr|digits?|code|key|pin|address|status|id|ref)s?$|^unit$")
_ROUND = re.compile(r"\d\d(?:00|50|99)|\d{3}00+")
_YEAR = re.compile(r"20[1-3]\d")
_PIN_DIGITS = 4
_NEARBY_S = 35 * 86_400


def says_little(number: str, path: Path, siblings: Mapping[str, Any], started_at: float | None) -> bool:
    """A small or round number, an amount, or a time close to the recording's own."""
    whole, _, fraction = number.lstrip("-").partition(".")
    has_currency = "currency" in siblings or "currency_code" in siblings
    if len(number) == _PIN_DIGITS and number.isdigit():
        is_usual = _YEAR.fullmatch(number) or _is_a_round_size(number, path)
        return bool(is_usual) or _is_a_size(subject_of(path), has_currency)
    if len(whole) <= 4 and len(fraction) <= 3:
        return True
    if len(whole) <= 9 and (0 < len(fraction) <= 2 or (not fraction and _is_a_round_size(whole, path))):
        return True
    if len(whole) <= 7 and not fraction and has_currency:
        return True
    return started_at is not None and any(abs(Decimal(whole) / by - int(started_at)) < _NEARBY_S for by in (1, 1000))


def _is_a_round_size(number: str, path: Path) -> bool:
    """Under a name that we cannot read, or one such as `code`, it is no more a size than any other number."""
    name = (subject_of(path) or ("value",))[-1]
    if not _ROUND.fullmatch(number) or _NUMBERING.search(name):
        return False
    return known_share(name) >= 0.5 or _is_a_size(subject_of(path), has_currency=False)


def _is_a_size(path: Path, has_currency: bool) -> bool:
    """A number under a plural, such as `views`, counts them."""
    name = path[-1] if path else "value"
    if _NUMBERING.search(name):
        return False
    is_plural = name.endswith("s") and is_known(name.rpartition("_")[2])
    return has_currency or is_plural or _MEASURE.search("_".join(path[-2:]) or name) is not None
