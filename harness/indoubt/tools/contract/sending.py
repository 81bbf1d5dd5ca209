"""Us to vendor, on paper: a request's arguments against the shape that a contract or a spec gives them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from indoubt.formats.openapi import JSON
from indoubt.formats.shapes import Shape
from indoubt.formats.values import ITEM, Place, fits, type_of
from indoubt.redact import is_pseudonym, mask_credentials
from indoubt.tools.contract.arguments import Arguments, from_text
from indoubt.tools.contract.findings import Finding
from indoubt.tools.contract.model import Operation

_LIMITS = ("minimum", "maximum", "minLength", "maxLength", "pattern", "minItems", "maxItems")


def faults_in(sent: Arguments, operation: Operation, *, spec: Shape | None = None) -> list[Finding]:
    """Judges by the contract, or by `spec` if it is given."""
    shape = spec or operation.request
    found: list[Finding] = []
    for part in ("query", "body"):
        judge = _Judge(operation, textual=part == "query" or operation.media_type not in (JSON, None), spec=bool(spec))
        wanted = shape.properties[part]
        if part in sent or wanted.required:
            found += judge.value(sent.get(part, {}), wanted, (part,))
    return found


class _Judge:
    def __init__(self, operation: Operation, *, textual: bool, spec: bool) -> None:
        self._name, self._textual, self._spec = operation.name, textual, spec
        self._source = "the spec" if spec else "the contract"
        # A learned type is only what we happened to send: many parameters take text or a list, a number or its digits.
        self._guessed = operation.learned and not spec

    def value(self, value: Any, shape: Shape, place: Place) -> Iterator[Finding]:
        if self._textual and not isinstance(value, dict | list):
            if value == "":
                return  # a form's way to unset anything
            value = from_text(value if isinstance(value, str) else json.dumps(value), shape.types)
            if "array" in shape.types and not fits(type_of(value), shape.types):
                value = [value]
        if problem := self._problem(value, shape):
            yield Finding("parameter-invalid", self._name, place, mask_credentials(problem))
        elif isinstance(value, dict):
            yield from self._members(value, shape, place)
        elif isinstance(value, list):
            for item in value:
                yield from self.value(item, shape.items, (*place, ITEM))

    def _problem(self, value: Any, shape: Shape) -> str | None:
        kind, shown = type_of(value), json.dumps(value, ensure_ascii=False, default=str)[:60]
        if value is None and (self._guessed or self._spec):
            return None  # SDKs send null for an option that is not set
        if shape.mark("x-unit") == "minor" and kind in ("number", "string") and "." in shown:
            return f"{shown} is not a whole number of minor units"
        if not fits(kind, shape.types) and (shape.relied_on or not self._guessed):
            return f"{shown} is sent where {self._source} wants {' or '.join(sorted(shape.types))}"
        is_redacted = isinstance(value, str) and is_pseudonym(value)
        return None if is_redacted else self._not_allowed(value, shape, shown)

    def _not_allowed(self, value: Any, shape: Shape, shown: str) -> str | None:
        if shape.enum and type_of(value) in map(type_of, shape.enum) and value not in shape.enum:
            return f"{shown} is not among the values that {self._source} allows: {', '.join(map(str, shape.enum[:12]))}"
        return None if shape.has_alternatives else _beyond_limits(value, shape, self._source)

    def _members(self, value: dict[str, Any], shape: Shape, place: Place) -> Iterator[Finding]:
        for name in sorted(shape.required - value.keys()):
            yield Finding(
                "parameter-required", self._name, (*place, name), f"{self._source} requires it, and it is not sent"
            )
        for name, member in value.items():
            if inner := shape.properties.get(name) or shape.values:
                yield from self.value(member, inner, (*place, name))
            elif member is not None and (shape.closed or (self._spec and shape.properties)):
                message = f"is sent, and {self._source} has no such parameter"
                yield Finding("parameter-unknown", self._name, (*place, name), message, breaking=shape.closed)


def _beyond_limits(value: Any, shape: Shape, source: str) -> str | None:
    limits = {
        name: limit
        for name in _LIMITS
        if isinstance(limit := shape.mark(name), str if name == "pattern" else int | float)
    }
    if not limits:
        return None
    from jsonschema import Draft202012Validator

    try:
        error = next(Draft202012Validator(limits).iter_errors(value), None)
    except re.error:  # a spec's pattern in a dialect that Python does not read
        return None
    return f"breaks the {error.validator} of {error.validator_value} in {source}" if error else None
