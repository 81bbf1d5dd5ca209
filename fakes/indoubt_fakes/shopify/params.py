"""Global ids, times, tags and addresses as Shopify reads and writes them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from indoubt.service import Object

_GID = re.compile(r"gid://shopify/([A-Za-z]+)/([\w-]+)(\?.*)?")
_DECIMAL = re.compile(r"-?(\d{1,15}(\.\d{0,30})?|\.\d{1,30})", re.ASCII)
_COUNTRIES = {"US": "United States", "CA": "Canada", "GB": "United Kingdom", "AU": "Australia", "DE": "Germany"}


def type_in(gid: object) -> str | None:
    found = _GID.fullmatch(gid) if isinstance(gid, str) else None
    return found[1] if found else None


def number_in(gid: str) -> int:
    found = re.search(r"/(\d{1,30})(\?|$)", gid)
    return int(found[1]) if found else 0


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def is_decimal(value: Any) -> bool:
    return _DECIMAL.fullmatch(str(value)) is not None


def parse_time(text: Any) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None


def clean_tags(tags: Iterable[str] | None) -> list[str]:
    """Split at commas, trimmed, sorted, and unique whatever their case."""
    unique: dict[str, str] = {}
    for tag in ",".join(tags or ()).split(","):
        unique.setdefault(tag.strip().lower(), tag.strip())
    return [unique[key] for key in sorted(unique) if key]


def address_from(given: Object | None) -> Object | None:
    if given is None:
        return None
    by_name = {name: code for code, name in _COUNTRIES.items()}
    code = given.get("countryCode") or by_name.get(given.get("country") or "")
    return {
        **given,
        "name": full_name(given) or None,
        "country": given.get("country") or _COUNTRIES.get(code or "", code),
        "countryCode": code,
        "countryCodeV2": code,
    }


def full_name(person: Object) -> str:
    return " ".join(filter(None, (person.get("firstName"), person.get("lastName"))))


def picked(source: Object, *names: str) -> Object:
    return {name: source[name] for name in names if name in source}
