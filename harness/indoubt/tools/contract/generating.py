"""The requests to send for an operation: the minimal one, the contract's examples, and ones from schemathesis.

A generated request stays within what the contract says we may send, so that a refusal of its shape is a finding. Ids,
recipients and values that the contract does not describe stay as the example has them.
"""

import re
from typing import Any

from indoubt.formats.shapes import Schema, Shape, sequence
from indoubt.formats.values import ITEM, Place, is_id_name, last_name, leaves, snake, spell
from indoubt.tools.contract.arguments import Arguments
from indoubt.tools.contract.model import Operation
from indoubt.tools.contract.safety import is_recipient

FREE_TEXT = re.compile(r"description|subject|note|body|text|title|comment|memo")
QUANTITY = re.compile(r"amount|limit|page_size|per_page|first|quantity")
_DEEPEST = 8


def minimal(operation: Operation) -> Arguments:
    """The smallest request known to have been accepted, with whatever the contract requires."""
    smallest = min(operation.examples, key=lambda each: len(list(leaves(each))), default={})
    return completed(smallest, operation)


def completed(example: Arguments, operation: Operation) -> Arguments:
    path = dict.fromkeys(re.findall(r"{(.*?)}", operation.path)) | example.get("path", {})
    parts = {"path": path, "query": example.get("query", {})}
    if operation.media_type:
        parts["body"] = example.get("body", {})
    return {name: _with_required(part, operation.request.properties[name], (name,)) for name, part in parts.items()}


def _with_required(value: Any, shape: Shape, place: Place) -> Any:
    if len(place) > _DEEPEST:
        return value
    if value is None and (place[0] == "path" or last_name(place[-1:])):
        value = _stand_in(shape, place)
    if isinstance(value, list):
        return [_with_required(each, shape.items, (*place, ITEM)) for each in value]
    if not isinstance(value, dict):
        return value
    wanted = dict.fromkeys(sorted(shape.required)) | value
    return {
        name: _with_required(each, shape.properties[name], (*place, name))
        if name in shape.properties and (each is not None or name in shape.required)
        else each
        for name, each in wanted.items()
    }


def _stand_in(shape: Shape, place: Place) -> Any:
    """None for an id or a recipient, which the session must supply."""
    given = (shape.mark("example"), *sequence(shape.mark("examples")), shape.mark("default"), *(shape.enum or ()))
    if (known := next((each for each in given if each is not None), None)) is not None:
        return known
    if place[0] == "path" or is_id_name(last_name(place)) or is_recipient(place, shape):
        return [None] if shape.types == {"array"} else None
    least = shape.mark("minimum") or 1
    usual: dict[str, Any] = {"object": {}, "array": [], "integer": least, "number": least, "boolean": False}
    return next((each for kind, each in usual.items() if kind in shape.types), "indoubt")


def generated(operation: Operation, count: int) -> list[Arguments]:
    base = completed((operation.examples or [{}])[-1], operation)
    space = _space(base, operation.request, (), operation)
    if count <= 0 or "const" in space:
        return []
    import schemathesis
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis.errors import HypothesisException
    from schemathesis.errors import SchemathesisError

    post = {"requestBody": {"required": True, "content": {"application/json": {"schema": space}}}, "responses": {}}
    spec = {"openapi": "3.1.0", "info": {"title": "requests", "version": "1"}, "paths": {"/": {"post": post}}}
    drawn: list[Arguments] = []

    @settings(
        max_examples=count + 1,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(schemathesis.openapi.from_dict(spec)["/"]["POST"].as_strategy())
    def draw(case: Any) -> None:
        if (request := _whole_numbers(case.body, base)) != base and request not in drawn:
            drawn.append(request)

    try:
        draw()
    except (HypothesisException, SchemathesisError):
        return []  # the declared limits leave nothing to draw; the examples are still sent
    return drawn[:count]


def _whole_numbers(value: Any, base: Any) -> Any:
    """JSON Schema counts 12.0 as an integer. A form does not."""
    if isinstance(value, dict):
        return {
            name: _whole_numbers(each, base.get(name) if isinstance(base, dict) else None)
            for name, each in value.items()
        }
    return int(value) if isinstance(value, float) and value.is_integer() and not isinstance(base, float) else value


def _space(value: Any, shape: Shape, place: Place, operation: Operation) -> Schema:
    """The schema of what may be drawn in place of `value`."""
    name = last_name(place)
    pinned = spell(place) in operation.data.get("x-ids", {}) or is_id_name(name) or is_recipient(place, shape, value)
    if place[:1] == ("path",) or (pinned and not isinstance(value, dict)):
        return {"const": value}
    if isinstance(value, dict):
        return _object_space(value, shape, place, operation)
    return _scalar_space(value, shape, snake(name) if len(place) > 1 else "")


def _object_space(value: dict[str, Any], shape: Shape, place: Place, operation: Operation) -> Schema:
    inner = {
        key: _space(each, shape.properties.get(key, Shape([], {})), (*place, key), operation)
        for key, each in value.items()
    }
    # A parameter that no example has was put there by a person, who thereby says that we may send it.
    sent = {at[: len(place) + 1] for example in operation.examples for at, _ in leaves(example)}
    for key, each in shape.properties.items():
        if key not in value and (*place, key) not in sent and place:
            optional = _space(None, each, (*place, key), operation)
            inner |= {} if "const" in optional else {key: optional}
    if all("const" in each for each in inner.values()):
        return {"const": value}
    return {"type": "object", "properties": inner, "required": list(value), "additionalProperties": False}


def _scalar_space(value: Any, shape: Shape, name: str) -> Schema:
    limits = {
        key: shape.mark(key) for key in ("minimum", "maximum", "minLength", "maxLength") if shape.mark(key) is not None
    }
    if shape.enum:
        return {"enum": shape.enum}
    if "integer" in shape.types and ({"minimum", "maximum"} & limits.keys() or QUANTITY.fullmatch(name)):
        usual = value if type(value) is int and value > 0 else 10
        low = limits.get("minimum", min(max(1, usual // 2), limits.get("maximum", usual)))
        return {"type": "integer", "minimum": low, "maximum": limits.get("maximum", max(usual, low))}
    if "string" in shape.types and FREE_TEXT.fullmatch(name) and not shape.mark("pattern"):
        least = limits.get("minLength", 1)
        return {
            "type": "string",
            "pattern": "^[A-Za-z0-9]+$",
            "minLength": least,
            "maxLength": limits.get("maxLength", least + 40),
        }
    return {"type": "boolean"} if value is None and "boolean" in shape.types else {"const": value}
