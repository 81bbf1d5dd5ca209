"""Checks a value against an input type. graphql-core would too, but Shopify words each problem its own way."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import graphql

from indoubt_fakes.shopify.graph.schema import demand_modelled, exists_in, is_complete
from indoubt_fakes.shopify.params import is_decimal, parse_time, type_in

Path = tuple[str | int, ...]
VARIABLE = object()  # stands in a literal for a variable, which is checked on its own
NOT_NULL = "Expected value to not be null"


def _matches(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value) is not None


_SCALARS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "String": (lambda value: isinstance(value, str), "Could not coerce value {json} to String"),
    "Boolean": (lambda value: isinstance(value, bool), "Could not coerce value {json} to Boolean"),
    "Int": (lambda value: type(value) is int and abs(value) < 2**31, "Could not coerce value {json} to Int"),
    "ID": (lambda value: type_in(value) is not None, "Invalid global id '{text}'"),
    "Money": (is_decimal, "invalid money '{text}'"),
    "Decimal": (is_decimal, "invalid decimal '{text}'"),
    "DateTime": (lambda value: parse_time(value) is not None, "invalid DateTime '{text}'"),
    "URL": (_matches(r"\w+:\S+"), "Invalid url '{text}', missing scheme"),
    "CurrencyCode": (_matches("[A-Z]{3,4}"), "Expected {json} to be a CurrencyCode"),
    "WebhookSubscriptionTopic": (_matches("[A-Z]+(_[A-Z0-9]+)+"), "Expected {json} to be a WebhookSubscriptionTopic"),
    "CountryCode": (_matches("[A-Z]{2}"), "Expected {json} to be a CountryCode"),
}


@dataclass(frozen=True, slots=True)
class Problem:
    kind: Literal["missing", "unknown", "invalid"]
    path: Path
    explanation: str
    expected: Any  # the type that the value should have had
    owner: str | None  # the input object that holds it


def problems(value: Any, type_: Any, version: str, path: Path = (), owner: str | None = None) -> Iterator[Problem]:
    inner = graphql.get_nullable_type(type_)
    if value is VARIABLE:
        return
    if value is None:
        if inner is not type_:
            yield Problem("invalid", path, NOT_NULL, type_, owner)
    elif isinstance(inner, graphql.GraphQLList):
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            yield from problems(item, inner.of_type, version, (*path, index), owner)
    elif isinstance(inner, graphql.GraphQLInputObjectType) and isinstance(value, dict):
        yield from _in_object(value, inner, version, path)
    elif explanation := _in_leaf(value, inner):
        yield Problem("invalid", path, explanation, type_, owner)


def _in_object(value: dict[str, Any], type_: Any, version: str, path: Path) -> Iterator[Problem]:
    for name, item in value.items():
        if name in type_.fields and exists_in(version, f"{type_.name}.{name}"):
            yield from problems(item, type_.fields[name].type, version, (*path, name), type_.name)
        else:
            demand_modelled(type_.name, name, type_.fields, complete=is_complete(type_))
            yield Problem("unknown", (*path, name), f"Field is not defined on {type_.name}", None, type_.name)
    for name, field in type_.fields.items():
        if name not in value and graphql.is_required_input_field(field):
            yield Problem("missing", (*path, name), NOT_NULL, field.type, type_.name)


def _in_leaf(value: Any, type_: Any) -> str | None:
    shown = json.dumps(value, default=lambda _: "$variable")
    if isinstance(type_, graphql.GraphQLInputObjectType):
        return f"Expected {shown} to be a key-value object."
    if isinstance(type_, graphql.GraphQLEnumType):
        if isinstance(value, str) and value in type_.values:
            return None
        if isinstance(value, str) and value.isupper():
            demand_modelled(type_.name, value, type_.values, complete=is_complete(type_))
        return f"Expected {shown} to be one of: {', '.join(type_.values)}"
    accepts, explanation = _SCALARS.get(type_.name, (lambda _: True, ""))
    return None if accepts(value) else explanation.format(json=shown, text=value)
