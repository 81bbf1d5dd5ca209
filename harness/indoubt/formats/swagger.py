"""An OpenAPI 2 document as OpenAPI 3. Its `definitions` stay where they are, so references to them still hold."""

from typing import Any

from indoubt.formats.openapi import JSON, METHODS, place_of
from indoubt.formats.shapes import Schema, follow, mapping, sequence
from indoubt.formats.values import mappings_in

_FORM = "application/x-www-form-urlencoded"
_OF_THE_PARAMETER = ("name", "in", "required", "description", "collectionFormat", "allowEmptyValue")


def as_openapi_3(root: Schema) -> Schema:
    """What is malformed is passed on as it stands, to be reported if it is ever used."""
    for schema in mappings_in(root):
        if schema.get("x-nullable") is True:
            schema["nullable"] = True
    scheme = "https" if "https" in (schemes := sequence(root.get("schemes"))) or not schemes else schemes[0]
    origin = f"{scheme}://{root['host']}" if root.get("host") else ""
    paths = root.get("paths", {})
    return {
        **{name: value for name, value in root.items() if name != "swagger"},
        "openapi": "3.0.3",
        "servers": [{"url": f"{origin}{root.get('basePath') or '/'}"}],
        "paths": {path: _item(item, root) for path, item in paths.items()} if isinstance(paths, dict) else paths,
        "components": {"securitySchemes": _security(root)},
    }


def _item(given: Any, root: Schema) -> Any:
    item = follow(given, root)
    if not isinstance(item, dict):
        return given
    shared = sequence(item.get("parameters"))
    return {name: _operation(each, shared, root) for name, each in item.items() if name in METHODS}


def _operation(operation: Any, shared: list[Any], root: Schema) -> Any:
    if not isinstance(operation, dict):
        return operation
    followed = [follow(each, root) or each for each in (*shared, *sequence(operation.get("parameters")))]
    # An operation's own parameter takes the place of the path's.
    parameters = list(
        {str([mapping(each).get(key) for key in ("in", "name", "$ref")]): each for each in followed}.values()
    )
    consumes, produces = (sequence(operation.get(key) or root.get(key)) for key in ("consumes", "produces"))
    responses = mapping(operation.get("responses"))
    return {
        **operation,
        "parameters": [_parameter(each) for each in parameters if place_of(each) not in ("body", "formdata")],
        "responses": {status: _response(each, produces, root) for status, each in responses.items()},
        **_body([mapping(each) for each in parameters], list(map(str, consumes))),
    }


def _parameter(given: Any) -> Any:
    if not isinstance(given, dict) or "$ref" in given:
        return given
    kept = {name: value for name, value in given.items() if name in _OF_THE_PARAMETER}
    return {**kept, "schema": _schema(given), "explode": given.get("collectionFormat") == "multi"}


def _schema(parameter: Schema) -> Schema:
    return {name: value for name, value in parameter.items() if name not in _OF_THE_PARAMETER}


def _body(parameters: list[Schema], consumes: list[str]) -> Schema:
    if body := next((each for each in parameters if place_of(each) == "body"), None):
        schema, types, is_required = body.get("schema", {}), consumes or [JSON], body.get("required") is True
    elif fields := {str(each.get("name")): each for each in parameters if place_of(each) == "formdata"}:
        required = [name for name, each in fields.items() if each.get("required") is True]
        properties = {name: _schema(each) for name, each in fields.items()}
        schema = {"type": "object", "properties": properties, "required": required}
        types, is_required = consumes or [_FORM], bool(required)
    else:
        return {}
    return {"requestBody": {"required": is_required, "content": {each: {"schema": schema} for each in types}}}


def _response(given: Any, produces: list[Any], root: Schema) -> Any:
    response = follow(given, root)
    if not isinstance(response, dict):
        return given
    examples = mapping(response.get("examples"))
    media_type = next((str(each) for each in produces if "json" in str(each)), str(next(iter(produces), JSON)))
    content = {"schema": response["schema"]} if "schema" in response else {}
    content |= {"example": examples[media_type]} if media_type in examples else {}
    headers = {name: {"schema": _schema(mapping(each))} for name, each in mapping(response.get("headers")).items()}
    described = {"description": response.get("description", ""), "headers": headers}
    return described | ({"content": {media_type: content}} if content else {})


def _security(root: Schema) -> Schema:
    """Only the token's URL matters here."""
    return {
        name: {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": scheme["tokenUrl"], "scopes": {}}}}
        for name, scheme in mapping(root.get("securityDefinitions")).items()
        if "tokenUrl" in mapping(scheme)
    }
