"""A request as plain data, `{"path": ..., "query": ..., "body": ...}`, and back."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode

from indoubt.core.http import Request
from indoubt.formats.openapi import JSON
from indoubt.formats.values import parse_json
from indoubt.tools.contract import graph

Arguments = dict[str, Any]
FORM = "application/x-www-form-urlencoded"
_NESTED = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\]){1,12})")
_CREDENTIAL = re.compile(r"token|access_token|api_?key|client_secret|password", re.IGNORECASE)


def media_type_of(request: Request) -> str | None:
    if not request.body:
        return None
    declared = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if declared and declared != FORM:
        return JSON if "json" in declared or "graphql" in declared else declared
    return JSON if request.body.lstrip().startswith((b"{", b"[")) else FORM


def arguments_of(request: Request, path: dict[str, str], *, graphql: bool = False) -> Arguments:
    """The body of a GraphQL request is its variables. Credentials that travel as parameters are left out."""
    media_type, body = media_type_of(request), None
    if graphql:
        body = graph.body_of(request).get("variables") or {}
    elif media_type == JSON:
        body = parse_json(request.body)
    elif media_type == FORM:
        body = decode_form(request.body.decode(errors="replace"))
    parts = {"path": path, "query": decode_form(request.query), "body": body}
    return {name: part for name, part in parts.items() if part or (name == "body" and part is not None)}


def decode_form(text: str) -> dict[str, Any]:
    """`a[b][0]=c` is nested data, and a repeated name is a list."""
    data: dict[str, Any] = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        if _CREDENTIAL.fullmatch(name):
            continue
        nested = _NESTED.fullmatch(name)
        *steps, last = [nested[1], *nested[2][1:-1].split("][")] if nested else [name]
        node = data
        for step in steps:
            if not isinstance(node.get(step := step or str(len(node))), dict):
                node[step] = {}
            node = node[step]
        earlier = node.get(last := last or str(len(node)))
        node[last] = value if earlier is None else [*earlier, value] if isinstance(earlier, list) else [earlier, value]
    return {name: _with_lists(value) for name, value in data.items()}


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    members = {name: _with_lists(value) for name, value in node.items()}
    return list(members.values()) if list(members) == list(map(str, range(len(members)))) else members


def encode_form(data: dict[str, Any], *, repeat: bool) -> str:
    """`repeat` writes a list as `a=1&a=2`, and not as `a[0]=1&a[1]=2`."""
    return urlencode([pair for name, value in data.items() for pair in _pairs(name, value, repeat)])


def _pairs(name: str, value: Any, repeat: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pairs(name if repeat and isinstance(value, list) else f"{name}[{key}]", item, repeat)
    elif value is not None:
        yield name, value if isinstance(value, str) else json.dumps(value)


def from_text(text: str, types: frozenset[str]) -> Any:
    """What a form's or a query's text stands for, given the types that the parameter may have."""
    if types & {"integer", "number"} and re.fullmatch(r"-?\d{1,30}", text):
        return int(text)
    if types & {"integer", "number"} and "string" not in types and re.fullmatch(r"-?\d{1,30}\.\d+", text):
        return float(text)
    if "boolean" in types and text.lower() in ("true", "false"):
        return text.lower() == "true"
    return text
