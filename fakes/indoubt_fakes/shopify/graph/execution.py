"""Runs a plan with graphql-core.

Stored objects use the schema's field names and point at each other by id, so one resolver serves every field: it takes
the stored or computed value, follows ids, pages lists, and gives a field that nobody set the blank value of its type.
"""

from collections.abc import Callable
from typing import Any

import graphql

from indoubt.service import Object, iso_time
from indoubt_fakes.shopify import money
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import FieldError
from indoubt_fakes.shopify.fields import COMPUTED
from indoubt_fakes.shopify.graph.plan import Plan
from indoubt_fakes.shopify.graph.schema import named, schema
from indoubt_fakes.shopify.graph.validation import location
from indoubt_fakes.shopify.objects import find
from indoubt_fakes.shopify.paging import connection
from indoubt_fakes.shopify.params import number_in, type_in
from indoubt_fakes.shopify.queries import READS

_BLANKS: dict[str, Any] = {"Boolean": False, "Int": 0, "Float": 0.0, "UnsignedInt64": "0", "Money": "0.00"}


def execute(shop: Account, plan: Plan, mutate: Callable[[str], Object]) -> Object:
    """`mutate(alias)` runs one root field of a mutation and returns its payload."""

    def resolve(source: Object, info: Any, /, **args: Any) -> Any:
        owner, name = info.parent_type.name, info.field_name
        if owner == "Mutation":
            return mutate(str(info.path.key))
        value = READS[name].answer(shop, args) if owner == "QueryRoot" else _value(shop, owner, name, source, args)
        return _shaped(shop, value, info.return_type, source, args)

    name = plan.operation.name.value if plan.operation.name else None
    result = graphql.execute_sync(
        schema(), plan.document, {}, None, plan.inputs, name, resolve, lambda value, *_: type_in(value["id"])
    )
    errors = [_formatted(error, plan) for error in result.errors or ()]
    return {"errors": errors, "data": result.data} if errors else {"data": result.data}


def _value(shop: Account, owner: str, name: str, source: Object, args: Object) -> Any:
    compute = COMPUTED.get(f"{owner}.{name}")
    if compute and (args or source.get(name) is None):
        return compute(shop, source, args)
    if name in source:
        return source[name]
    if name == "legacyResourceId":
        return str(number_in(source["id"]))
    if bag := source.get(f"{name}Set"):  # the older, single-currency form of an amount
        is_scalar = named(schema().type_map[owner].fields[name].type).name == "Money"  # type: ignore[attr-defined]
        return money.fixed(money.of(bag), bag["shopMoney"]["currencyCode"]) if is_scalar else bag["shopMoney"]
    return None


def _shaped(shop: Account, value: Any, type_: Any, source: Object, args: Object) -> Any:
    inner, leaf = graphql.get_nullable_type(type_), named(type_)
    if value is None and inner is not type_:
        value = _blank(shop, inner, source)
    if value is None or graphql.is_leaf_type(leaf):
        return value
    if isinstance(value, list) and leaf.name.endswith("Connection"):
        return connection(value, args)
    if isinstance(value, list):
        return [find(shop, each) if isinstance(each, str) else each for each in value[: args.get("first")]]
    return find(shop, value) if isinstance(value, str) else value


def _blank(shop: Account, type_: Any, source: Object) -> Any:
    if isinstance(type_, graphql.GraphQLList) or type_.name.endswith("Connection"):
        return []
    if isinstance(type_, graphql.GraphQLEnumType):
        return next(iter(type_.values))
    currency = source.get("currencyCode") or shop.currency
    if type_.name in ("MoneyBag", "MoneyV2"):
        nothing = money.bag(money.ZERO, currency)
        return nothing if type_.name == "MoneyBag" else nothing["shopMoney"]
    if not graphql.is_leaf_type(type_):
        return {"id": f"gid://shopify/{type_.name}/0"}
    by_name = {"DateTime": source.get("createdAt") or iso_time(shop.now()), "CurrencyCode": currency, **_BLANKS}
    return by_name.get(type_.name, "")


def _formatted(error: graphql.GraphQLError, plan: Plan) -> Object:
    cause = error.original_error
    if isinstance(cause, FieldError):
        places: list[Any] = list(error.formatted.get("locations", ()))
        if cause.code == "INVALID_FIELD_ARGUMENTS":
            places += _variables_given(error, plan)
        return {**error.formatted, "locations": places, "extensions": {"code": cause.code}}
    if cause is None or isinstance(cause, graphql.GraphQLError):
        return dict(error.formatted)
    raise cause  # something not modelled, or a bug of ours: neither may pass for Shopify's answer


def _variables_given(error: graphql.GraphQLError, plan: Plan) -> list[Object]:
    """Where the variables are declared that the failing field takes as arguments."""
    values = (argument.value for node in error.nodes or () for argument in getattr(node, "arguments", None) or ())
    names = {value.name.value for value in values if isinstance(value, graphql.VariableNode)}
    return [location(each) for each in plan.operation.variable_definitions or () if each.variable.name.value in names]
