"""The search endpoints and their query language. Unlike a list, a search reads an index that can lag."""

import re
from collections.abc import Callable
from typing import Any

from indoubt.service import COMPARISONS, Call, Object
from indoubt_fakes.stripe import errors
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing_shapes import subscription_of
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import Filter, limit, newest_first

_CLAUSE = re.compile(
    r"""(?P<negated>-)?(?P<field>[a-z_.0-9]+)(?:\[(?P<key>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\])?
    \s*(?P<operator>:|~|>=|<=|>|<|=)\s*(?P<value>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s'"]+)
    (?:\s+(?P<joiner>(?i:AND|OR))\s+(?=\S)|\s+|$)""",
    re.VERBOSE,
)
_CARD = "payment_method_details.card"
_FIELDS = {
    "customer": "created email name phone",
    "payment_intent": "amount created currency customer status",
    "invoice": "created currency customer number receipt_number status subscription total",
    "price": "active currency lookup_key product type",
    "product": "active description name shippable url",
    "subscription": "canceled_at created status",
    "charge": f"""amount billing_details.address.postal_code created currency customer disputed refunded status
        {_CARD}.brand {_CARD}.exp_month {_CARD}.exp_year {_CARD}.fingerprint {_CARD}.last4""",
}
_NUMERIC = ("amount", "canceled_at", "created", "total", f"{_CARD}.exp_month", f"{_CARD}.exp_year")
_SUBSTRING = ("description", "url", "email", "name", "phone", "number", "receipt_number")
_MAX_CLAUSES = 10
_TAKES = "query! limit page"


@endpoint("GET /v1/customers/search", "customers.search", "[customer]", _TAKES)
@endpoint("GET /v1/charges/search", "charges.search", "[charge]", _TAKES)
@endpoint("GET /v1/payment_intents/search", "payment_intents.search", "[payment_intent]", _TAKES)
@endpoint("GET /v1/invoices/search", "invoices.search", "[invoice]", _TAKES)
@endpoint("GET /v1/prices/search", "prices.search", "[price]", _TAKES)
@endpoint("GET /v1/products/search", "products.search", "[product]", _TAKES)
@endpoint("GET /v1/subscriptions/search", "subscriptions.search", "[subscription]", _TAKES)
def search(stripe: Account, call: Call, args: Object) -> Object:
    type_ = call.operation.name.removesuffix("s.search")
    matches = _compile(type_, args["query"])
    found = [each for each in newest_first(stripe, stripe.store.indexed(type_)) if matches(each)]
    found = [each for each in found if each["id"] not in stripe.books.unlisted]
    rest = found
    if token := args.get("page"):
        if not token.startswith("page_"):
            raise errors.invalid("The page token is invalid.", "page")
        # The last object shown marks the place, though it may since have left the index or the results.
        ids = [each["id"] for each in newest_first(stripe, stripe.store.all(type_))]
        passed = set(ids[: ids.index(token[5:]) + 1]) if token[5:] in ids else set()
        rest = [each for each in found if each["id"] not in passed]
    data, more = call.page(rest, limit(args))
    stripe.store.shown(type_, data)
    answer = {"object": "search_result", "data": data, "has_more": more, "url": call.request.path}
    answer["next_page"] = f"page_{data[-1]['id']}" if more else None
    return answer | {"total_count": len(found)} if "total_count" in (args.get("expand") or ()) else answer


def _compile(type_: str, query: str) -> Filter:
    query, place = query.strip(), 0
    tests: list[Filter] = []
    joiners = set()
    while place < len(query) or not tests:
        clause = _CLAUSE.match(query, place)
        if clause is None:
            raise _bad(f"We were unable to parse your search query at position {place}. Try the form `field:'value'`.")
        tests.append(_test(type_, clause))
        place = clause.end()
        if place < len(query):
            joiners.add((clause["joiner"] or "AND").upper())
    if len(joiners) > 1:
        raise _bad("A search query cannot combine AND with OR.")
    if len(tests) > _MAX_CLAUSES:
        raise _bad(f"A search query can have at most {_MAX_CLAUSES} clauses.")
    combine = any if joiners == {"OR"} else all
    return lambda found: combine(test(found) for test in tests)


def _test(type_: str, clause: re.Match[str]) -> Filter:
    field, key = clause["field"], clause["key"]
    if not (field == "metadata" if key else field in _FIELDS[type_].split()):
        raise _bad(f"Field `{field}` is an unsupported search field for resource `{type_}s`.")
    path = ["metadata", _unquoted(key)] if key else field.split(".")
    holds = _condition(field, clause["operator"], clause["value"])

    def test(found: Any) -> bool:
        if field == "subscription":
            found = {field: subscription_of(found)}
        for step in path:
            found = (found or {}).get(step)
        return holds(found) != bool(clause["negated"])

    return test


def _condition(field: str, symbol: str, literal: str) -> Callable[[Any], bool]:
    wanted = _unquoted(literal).lower()
    if literal.lower() == "null" and symbol == ":":
        return lambda value: value in (None, "")
    if field in _NUMERIC:
        if symbol == "~" or not re.fullmatch(r"-?[0-9]{1,18}", wanted):
            raise _bad(f"Field `{field}` is numeric: compare it with a whole number.")
        return lambda value: value is not None and COMPARISONS[symbol](value, int(wanted))
    return _text_condition(field, symbol, literal, wanted)


def _text_condition(field: str, symbol: str, literal: str, wanted: str) -> Callable[[Any], bool]:
    if literal[0] not in "'\"" and wanted not in ("true", "false") and not wanted.isdigit():
        raise _bad(f"The value of `{field}` must be in quotes.")
    if symbol == ":":
        return lambda value: value is not None and str(value).lower() == wanted
    if symbol != "~" or field not in _SUBSTRING:
        raise _bad(f"Field `{field}` does not support the operator `{symbol}`.")
    if len(wanted) < 3:
        raise _bad("A substring must have at least 3 characters.")
    return lambda value: wanted in (value or "").lower()


def _unquoted(literal: str) -> str:
    return re.sub(r"\\(.)", r"\1", literal[1:-1]) if literal[0] in "'\"" else literal


def _bad(message: str) -> Exception:
    return errors.invalid(message, "query")
