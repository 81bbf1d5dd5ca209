"""A GraphQL schema as a target. What it promises an operation is put as JSON Schema, and compared like any spec."""

import re
from pathlib import Path
from typing import Any

import graphql

from indoubt.core.errors import BadInput
from indoubt.formats.shapes import Schema, Shape
from indoubt.tools.contract import promises
from indoubt.tools.contract.findings import Finding, Report
from indoubt.tools.contract.model import Contract, Operation

_SCALARS = {"String": "string", "Int": "integer", "Float": "number", "Boolean": "boolean"}


def check(contract: Contract, spec: Any, path: Path, report: Report) -> None:
    try:
        build: Any = graphql.build_schema if isinstance(spec, str) else graphql.build_client_schema
        schema = build(spec, assume_valid=True)
    except (graphql.GraphQLError, TypeError, LookupError, AttributeError) as error:
        places = getattr(error, "locations", None)
        place = f"line {places[0].line}, column {places[0].column}" if places else None
        raise BadInput(path, f"not a GraphQL schema: {str(error).splitlines()[0]}", place) from None
    for operation in contract.operations:
        if not operation.is_graphql:
            report.not_checked[operation.name] = "it is not GraphQL"
        elif operation.document:
            _check_document(operation, operation.document.text, schema, report)
        else:
            _check_by_reply(operation, schema, report)


def _check_document(operation: Operation, text: str, schema: graphql.GraphQLSchema, report: Report) -> None:
    tree = graphql.parse(text)
    definition: Any = tree.definitions[0]
    translator = _Translator(schema, {each.name.value: each for each in map(_any, tree.definitions[1:])})
    data = translator.selection(schema.get_root_type(definition.operation), [definition.selection_set], ())
    request = {"properties": {"query": {}, "body": translator.variables(definition.variable_definitions or ())}}
    before = len(report.findings)
    promises.compare(operation, Shape([request], translator.root), Shape([{"properties": {"data": data}}], {}), report)
    removed = {each.place[-1] for each in report.findings[before:] if each.kind == "field-removed"}
    rules = [rule for rule in graphql.specified_rules if rule is not graphql.NoUnusedFragmentsRule]
    for error in graphql.validate(schema, tree, rules):
        named = re.search(r"[Aa]rgument '([^']+)'", error.message) or re.search(r"'([^']+)'", error.message)
        name = re.split(r"\W+", named[1].rstrip(":)!]"))[-1] if named else ""  # `Mutation.close(why:)` is `why`
        if name not in removed:
            kind = "parameter-required" if "is required" in error.message else "request-refused"
            report.findings.append(Finding(kind, operation.name, ("document", name), error.message))
    report.warnings += [f"{operation.name}: {each} is deprecated" for each in dict.fromkeys(translator.deprecated)]


def _check_by_reply(operation: Operation, schema: graphql.GraphQLSchema, report: Report) -> None:
    """Without the query, a member of the reply is taken for the field of that name, or else for an alias."""
    roots = [root for root in (schema.query_type, schema.mutation_type) if root]
    fields = {name: field for root in roots for name, field in root.fields.items()}
    ours = operation.reply.properties.get("data")
    if ours is None or not ours.properties.keys() & fields.keys():
        report.not_checked[operation.name] = "its query was not recorded, and its reply names no field of the schema"
    else:
        promises.compare(operation, None, Shape([{"properties": {"data": _by_names(ours, fields)}}], {}), report)


def _by_names(ours: Shape, fields: dict[str, Any]) -> Schema:
    def inner(shape: Shape, named: Any) -> Schema:
        while shape.items.parts:
            shape = shape.items
        return _by_names(shape, getattr(named, "fields", {}))

    properties = {
        name: _output(fields[name].type, inner(shape, graphql.get_named_type(fields[name].type)))
        if name in fields
        else {}
        for name, shape in ours.properties.items()
    }
    return {"type": "object", "properties": properties}


def _output(type_: Any, composite: Schema) -> Schema:
    inner: Any = graphql.get_nullable_type(type_)
    if graphql.is_list_type(inner):
        schema = {"type": "array", "items": _output(inner.of_type, composite)}
    else:
        schema = _leaf(inner) if graphql.is_leaf_type(inner) else composite
    return {**schema, "nullable": not graphql.is_non_null_type(type_)}


def _leaf(type_: Any) -> Schema:
    if graphql.is_enum_type(type_):
        return {"type": "string", "enum": list(type_.values)}
    return {"type": _SCALARS[type_.name]} if type_.name in _SCALARS else {}


def _any(node: object) -> Any:
    return node


class _Translator:
    def __init__(self, schema: graphql.GraphQLSchema, fragments: dict[str, Any]) -> None:
        self._schema, self._fragments = schema, fragments
        self.root: Schema = {"inputs": {}}
        self.deprecated: list[str] = []

    def selection(self, parent: Any, sets: list[Any], within: tuple[str, ...]) -> Schema:
        selected: dict[str, list[tuple[Any, Any, tuple[str, ...]]]] = {}
        for each in sets:
            self._collect(parent, each, within, selected)
        properties: Schema = {}
        for key, uses in selected.items():
            owner, node, spread = uses[0]
            if node.name.value.startswith("__"):
                properties[key] = {}
            elif field := getattr(owner, "fields", {}).get(node.name.value):
                inner = [use.selection_set for _, use, _ in uses if use.selection_set]
                properties[key] = _output(field.type, self.selection(graphql.get_named_type(field.type), inner, spread))
                self.deprecated += [f"{owner.name}.{node.name.value}"] if field.deprecation_reason else []
        return {"type": "object", "properties": properties, "x-selected": True}

    def _collect(self, parent: Any, selection_set: Any, within: tuple[str, ...], into: dict[str, list[Any]]) -> None:
        for node in selection_set.selections:
            if isinstance(node, graphql.FieldNode):
                into.setdefault((node.alias or node.name).value, []).append((parent, node, within))
                continue
            name = node.name.value if isinstance(node, graphql.FragmentSpreadNode) else None
            fragment = self._fragments.get(name) if name else node
            if fragment is not None and name not in within:
                condition = fragment.type_condition
                owner = self._schema.get_type(condition.name.value) if condition else parent
                self._collect(owner, fragment.selection_set, (*within, name) if name else within, into)

    def variables(self, definitions: Any) -> Schema:
        types = {each.variable.name.value: graphql.type_from_ast(self._schema, each.type) for each in definitions}
        optional = {each.variable.name.value for each in definitions if each.default_value}
        return {
            "properties": {name: self._input(type_) if type_ else {} for name, type_ in types.items()},
            "required": [
                name for name, type_ in types.items() if graphql.is_non_null_type(type_) and name not in optional
            ],
            "additionalProperties": True,  # a server ignores variables that the operation does not declare
        }

    def _input(self, type_: Any) -> Schema:
        inner: Any = graphql.get_nullable_type(type_)
        if graphql.is_list_type(inner):
            item = self._input(inner.of_type)
            return {"anyOf": [{"type": "array", "items": item}, item]} if item else {}  # one value stands for a list
        if graphql.is_leaf_type(inner):
            return _leaf(inner)
        if inner.name not in self.root["inputs"]:
            schema = self.root["inputs"][inner.name] = {"type": "object", "additionalProperties": False}
            schema["required"] = [name for name, each in inner.fields.items() if graphql.is_required_input_field(each)]
            schema["properties"] = {name: self._input(each.type) for name, each in inner.fields.items()}
        return {"$ref": f"#/inputs/{inner.name}"}
