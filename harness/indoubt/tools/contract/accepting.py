"""Writes confirmed differences into a contract."""

import copy
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from indoubt.core.errors import UsageError, near_misses
from indoubt.formats.shapes import Schema, Shape, sequence
from indoubt.tools.contract.findings import Finding
from indoubt.tools.contract.model import Contract, Operation


def chosen(findings: list[Finding], patterns: tuple[str, ...]) -> list[Finding]:
    """A pattern is a finding's id, kind, operation or field, or a glob of one. No pattern chooses all."""

    def names(finding: Finding) -> tuple[str, ...]:
        return finding.id, finding.kind, finding.operation, finding.field

    def matches(finding: Finding, pattern: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for name in names(finding))

    for pattern in patterns:
        if not any(matches(finding, pattern) for finding in findings):
            known = (name for finding in findings for name in names(finding) if name)
            raise UsageError(f"no finding matches {pattern!r}. {near_misses(pattern, known)}")
    return [each for each in findings if not patterns or any(matches(each, pattern) for pattern in patterns)]


def accept(contract: Contract, findings: list[Finding], target: str, *, drafting: bool = False) -> Schema:
    """The contract's new data. While `drafting`, the target only fills gaps: nothing is logged or discovered."""
    changed = Contract(contract.path, copy.deepcopy(contract.data))
    against = target if "://" in target else Path(target).name
    for finding in findings:
        operation = changed.named(finding.operation)
        if operation is None:
            raise UsageError(f"{contract.path} has no operation {finding.operation!r}; run the check again")
        # Shapes are cached, and the data has just changed under them.
        applied = _apply(Operation(operation.key, operation.method, operation.data, changed.data), finding, drafting)
        if not drafting and (finding.breaking or not applied):
            entry = {"on": datetime.now(UTC).date().isoformat(), "against": against, "what": str(finding)}
            log = changed.data.setdefault("x-indoubt", {"version": 1}).setdefault("accepted", [])
            # An id silences its finding for good, so only one that the schema cannot absorb keeps it.
            log.append({"id": f"{finding.id}-applied" if applied else finding.id, **entry})
    return changed.data


def _apply(operation: Operation, finding: Finding, drafting: bool) -> bool:
    """Returns whether the contract now agrees with the finding."""
    kind, place, value = finding.kind, finding.place, finding.value
    if kind == "behaviour":
        operation.behaviour[place[0]] = value
        return True
    if kind == "parameter-required":
        return _require(operation, finding)
    shape, holder = operation.reply.at(place), operation.reply.at(place[:-1])
    if finding.sent or holder is None or value == "spec":
        return False  # a field that a spec leaves out may still be sent, so the contract keeps it
    if kind == "field-added":
        _part(holder, "properties").setdefault("properties", {})[place[-1]] = {"type": _one(value)} if value else {}
        return True
    if shape is None or not shape.parts:
        return False
    return _change_field(shape, holder, finding, drafting)


def _change_field(shape: Shape, holder: Shape, finding: Finding, drafting: bool) -> bool:
    kind, place, value = finding.kind, finding.place, finding.value
    if kind in ("enum-value", "enum-case"):
        return _add_value(shape, value, drafting)
    if kind in ("field-removed", "field-absent"):
        for part in holder.parts:
            if place[-1] in part.get("required", ()):
                part["required"] = [name for name in part["required"] if name != place[-1]]
            if kind == "field-removed":
                part.get("properties", {}).pop(place[-1], None)
        return kind == "field-removed" or not shape.mark("x-relied-on")
    if kind == "unit-changed":
        _part(shape, "x-unit")["x-unit"] = value
        return True
    return _retype(shape, value if kind == "field-retyped" else [*sorted(shape.types), "null"])


def _part(shape: Shape, keyword: str) -> Schema:
    return next((part for part in shape.parts if keyword in part), shape.parts[0])


def _one(types: Any) -> Any:
    return types[0] if isinstance(types, list) and len(types) == 1 else types


def _add_value(shape: Shape, value: Any, drafting: bool) -> bool:
    """Accepting says that the vendor sends the value, not that the application handles it."""
    part = _part(shape, "enum")
    known = [part.pop("const")] if "const" in part else part.get("enum") or sequence(shape.mark("x-handled"))
    part["enum"] = [*known, *([] if value in known else [value])]
    if not drafting and value not in part.get("x-discovered", ()):
        part["x-discovered"] = [*part.get("x-discovered", ()), value]
    return shape.mark("x-handled") is None


def _retype(shape: Shape, types: list[str]) -> bool:
    if not types:
        return False
    part = _part(shape, "type")
    part["type"] = _one(list(dict.fromkeys([*types, *({"null"} & shape.types)])))
    if "enum" in part and not (shape.types - {"null"}) & set(types):
        del part["enum"]
    elif "enum" in part and "null" in types and None not in part["enum"]:
        part["enum"] = [*part["enum"], None]
    return True


def _require(operation: Operation, finding: Finding) -> bool:
    *above, name = finding.place
    if above == ["query"]:
        listed = next((each for each in operation.parameters if (each["in"], each["name"]) == ("query", name)), None)
        if listed is None:
            operation.data.setdefault("parameters", []).append(listed := {"name": name, "in": "query", "schema": {}})
        listed["required"] = True
        return True
    holder = operation.request.at(tuple(above))
    if not above or holder is None or not operation.media_type or not holder.parts:
        return False
    part = _part(holder, "properties")
    part.setdefault("properties", {}).setdefault(name, {})
    part["required"] = list(dict.fromkeys([*part.get("required", ()), name]))
    return True
