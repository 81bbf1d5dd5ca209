"""The `query:` syntax: `field:value` terms, comparisons, `-`, NOT, AND, OR and brackets."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from indoubt.service import COMPARISONS, Object, UnknownRoute
from indoubt_fakes.shopify.params import number_in, parse_time

Test = Callable[[Object], bool]
_TOKEN = re.compile(r"""[()]|(?:"[^"]*"|'[^']*'|[^\s()])+""")
_TERM = re.compile(r"(?:(\w+):(<=|>=|<|>|))?(.*)", re.DOTALL)
_TIMES = {"created_at": "createdAt", "updated_at": "updatedAt", "processed_at": "processedAt"}
_TEXTS = {
    **{name: name for name in ("email", "phone", "sku", "barcode", "title", "handle", "vendor", "test")},
    "product_type": "productType",
    "first_name": "firstName",
    "last_name": "lastName",
    "po_number": "poNumber",
    "source_name": "sourceName",
    "source_identifier": "sourceIdentifier",
    "confirmation_number": "confirmationNumber",
}
_SHIPPING_WORDS = {
    "UNFULFILLED": ["unshipped", "unfulfilled"],
    "PARTIALLY_FULFILLED": ["partial", "unfulfilled"],
    "FULFILLED": ["shipped", "fulfilled"],
}


def _statuses(found: Object) -> list[Any]:
    if "status" in found:
        return [found["status"], "any"]
    if found.get("cancelledAt"):
        return ["cancelled", "any"]
    return ["closed", "any"] if found.get("closed") else ["open", "not_closed", "any"]


_WORDS: dict[str, Callable[[Object], list[Any]]] = {
    "tag": lambda found: found.get("tags", []),
    "name": lambda found: [found.get("name"), (found.get("name") or "").lstrip("#")],
    "status": _statuses,
    "financial_status": lambda found: [found.get("displayFinancialStatus"), "any"],
    "fulfillment_status": lambda found: [*_SHIPPING_WORDS.get(found.get("displayFulfillmentStatus", ""), ()), "any"],
    "product_id": lambda found: [number_in(found.get("product") or "")],
    "customer_id": lambda found: [number_in(found.get("customer") or "")],
}


def matcher(query: str | None) -> Test:
    tokens = _TOKEN.findall(query or "")[::-1]
    return _all_of(tokens)


def _all_of(tokens: list[str]) -> Test:
    """OR binds tighter than AND at Shopify."""
    groups: list[list[Test]] = []
    while tokens and (token := tokens.pop()) != ")":
        if token == "OR" and groups and tokens:
            groups[-1].append(_one(tokens.pop(), tokens))
        elif token != "AND":
            groups.append([_one(token, tokens)])
    return lambda found: all(any(test(found) for test in group) for group in groups)


def _one(token: str, tokens: list[str]) -> Test:
    if token == "(":
        return _all_of(tokens)
    if token in ("NOT", "-") and tokens:
        return _not(_one(tokens.pop(), tokens))
    return _not(_term(token[1:])) if token.startswith("-") else _term(token)


def _not(test: Test) -> Test:
    return lambda found: not test(found)


def _term(token: str) -> Test:
    field, sign, value = _TERM.findall(token)[0]
    value, compare = value.strip("'\""), COMPARISONS[sign or "="]
    if field == "tag_not":
        return _not(_term(f"tag:{value}"))
    if field == "id":
        return lambda found: value.isdecimal() and compare(number_in(found["id"]), int(value[:30]))
    if field in _TIMES and len(value) == len("2026-01-01"):
        return lambda found: bool(compare(found.get(_TIMES[field], "")[: len(value)], value))
    if field in _TIMES and (moment := parse_time(value)) is not None:
        return lambda found: bool(compare(parse_time(found.get(_TIMES[field])) or 0, moment))
    if not field:
        return lambda found: any(value.lower() in str(word).lower() for word in _anywhere(found))
    if sign or field not in (*_TEXTS, *_WORDS):
        known = ", ".join(sorted(["id", "tag_not", *_TIMES, *_TEXTS, *_WORDS]))
        raise UnknownRoute(f"The search term {token!r} is not modelled. The fields that are: {known}.")
    return _matching(field, value)


def _matching(field: str, value: str) -> Test:
    """Commas separate alternatives, and `*` is the only wildcard."""
    words: Callable[[Object], list[Any]] = _WORDS.get(field) or (lambda found: [found.get(_TEXTS[field])])
    patterns = [re.sub(r"([\[?])", r"[\1]", each) for each in value.lower().split(",")]
    return lambda found: any(
        fnmatchcase(str(word).lower(), pattern) for word in words(found) if word is not None for pattern in patterns
    )


def _anywhere(found: Object) -> list[Any]:
    names = ("name", "email", "note", "title", "sku", "firstName", "lastName")
    return [*found.get("tags", ()), *(found[name] for name in names if found.get(name))]
