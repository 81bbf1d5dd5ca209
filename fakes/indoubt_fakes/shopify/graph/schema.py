"""Our subset of the Admin schema, and what can be said of a name that it lacks."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Any

import graphql
from graphql import GraphQLNamedType, GraphQLSchema, SelectionSetNode

from indoubt.service import UnknownRoute

_PAGE = "first: Int after: String last: Int before: String reverse: Boolean = false"
_CONNECTION = """
type {0}Connection @complete {{ nodes: [{0}!]! edges: [{0}Edge!]! pageInfo: PageInfo! }}
type {0}Edge @complete {{ node: {0}! cursor: String! }}
"""
# The first API version that has a member, and the first that no longer has it. Versions compare as text.
_LIFETIMES = {
    "@idempotent": ("2026-01", "~"),
    "OrderCancelPayload.jobResult": ("2026-04", "~"),
    "Mutation.productUpdate(identifier)": ("2026-04", "~"),
    "InventoryLevel.isActive": ("2026-04", "~"),
    "InventoryChangeInput.changeFromQuantity": ("2026-01", "~"),
    "InventoryQuantityInput.changeFromQuantity": ("2026-01", "~"),
    "InventoryQuantityInput.compareQuantity": ("", "2026-04"),
    "InventorySetQuantitiesInput.ignoreCompareQuantity": ("", "2026-04"),
}


@cache
def schema() -> GraphQLSchema:
    folder = files("indoubt_fakes.shopify.graph")
    text = "".join(
        (folder / name).read_text("utf-8") for name in ("queries.graphql", "mutations.graphql", "catalog.graphql")
    )
    text = re.sub(r"#.*", "", text).replace("(PAGE", f"({_PAGE}")
    text += "".join(_CONNECTION.format(name) for name in sorted(set(re.findall(r"(\w+)Connection!", text))))
    built = graphql.build_schema(text, assume_valid=True, no_location=True)
    for type_ in built.type_map.values():
        if isinstance(type_, graphql.GraphQLEnumType) and not type_.name.startswith("__"):
            # A drifted or recorded status has to reach the client. The hook's name differs in graphql-core 3.2 and 3.3.
            vars(type_).update(serialize=str, coerce_output_value=str)
    return built


def exists_in(version: str, member: str) -> bool:
    since, until = _LIFETIMES.get(member, ("", "~"))
    return since <= version < until


def is_complete(type_: GraphQLNamedType) -> bool:
    marks = getattr(type_.ast_node, "directives", None) or ()
    return type_.name.startswith("__") or any(mark.name.value == "complete" for mark in marks)


def is_slip(name: str, known: Iterable[str]) -> bool:
    """Whether a name that we lack is surely not Shopify's either: snake case, or a known name mistyped."""
    if "_" in name and name.islower():
        return True
    return any(name.lower() == each.lower() or _one_letter_off(name, each) for each in known)


def _one_letter_off(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if len(long) < 6 or long == short + "s":  # a plural is often another real field
        return False
    places = range(len(long))
    dropped = (long[:at] + long[at + 1 :] for at in places)
    swapped = (long[:at] + long[at : at + 2][::-1] + long[at + 2 :] for at in places)
    return short in dropped or short in swapped


def demand_modelled(owner: str, name: str, known: Iterable[str], *, complete: bool) -> None:
    """Returns if the unknown `name` is the caller's mistake, and fails the test if Shopify may well have it."""
    names = list(known)
    if complete or name in names or is_slip(name, names):
        return
    nearest = get_close_matches(name, names, n=3)
    hint = f" The nearest modelled names: {', '.join(nearest)}." if nearest else ""
    raise UnknownRoute(f"{name!r} of {owner} is not modelled: the fake has a subset of Shopify's schema.{hint}")


def field_of(parent: Any, name: str) -> Any:
    if name == "__typename":
        return graphql.TypeNameMetaFieldDef
    if parent is schema().query_type and name in ("__schema", "__type"):
        return graphql.SchemaMetaFieldDef if name == "__schema" else graphql.TypeMetaFieldDef
    return getattr(parent, "fields", {}).get(name)


def named(type_: Any) -> Any:
    return graphql.get_named_type(type_)


def key_of(node: graphql.FieldNode) -> str:
    return (node.alias or node.name).value


def selected(
    selections: SelectionSetNode | None, parent: Any, fragments: dict[str, Any], variables: Any
) -> Iterator[tuple[Any, graphql.FieldNode]]:
    """The fields of a valid selection with the type that each is on: fragments spread, skipped ones left out."""
    nodes: Any = selections.selections if selections else ()
    for node in nodes:
        if node.directives and _is_skipped(node, variables):
            continue
        if isinstance(node, graphql.FieldNode):
            yield parent, node
            continue
        fragment = fragments[node.name.value] if isinstance(node, graphql.FragmentSpreadNode) else node
        on = schema().type_map[fragment.type_condition.name.value] if fragment.type_condition else parent
        yield from selected(fragment.selection_set, on, fragments, variables)


def _is_skipped(node: Any, variables: Any) -> bool:
    skip = graphql.get_directive_values(graphql.GraphQLSkipDirective, node, variables)
    include = graphql.get_directive_values(graphql.GraphQLIncludeDirective, node, variables)
    return bool(skip and skip["if"]) or bool(include and not include["if"])
