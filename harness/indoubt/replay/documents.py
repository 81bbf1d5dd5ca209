"""Requests and replies as plain data."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, unquote

from indoubt.core.http import Reply, Request

_ID_FIELDS = ("id", "sid", "ts")
_TOKEN = re.compile(r"gid://\w+/\w+/[\w-]+|\d{10}\.\d{6}|[\w-]{8,}", re.ASCII)
_FORM = re.compile(r"[\w.%\[\]-]+=\S*")
_XML_LEAF = re.compile(r"<(?:\w+:)?([\w.-]+)[^<>]*>([^<>]*)</")
_PART = re.compile(r'name="([^"]*)"[^\r\n]*\r?\n(?:[^\r\n]+\r?\n)*\r?\n(.*?)\r?\n--', re.DOTALL)


def document_of(message: Request | Reply | None) -> Any:
    try:
        return json.loads(message.body) if message else None
    except (ValueError, RecursionError):
        return None


def arguments_of(request: Request) -> dict[str, Any]:
    """The query and the body. A body that has no fields is under `payload`."""
    query = _grouped(parse_qsl(request.query, keep_blank_values=True)) if request.query else {}
    if not request.body:
        return query
    if (document := document_of(request)) is not None:
        return query | (document if isinstance(document, dict) else {"payload": document})
    text = request.body.decode(errors="replace")
    if "multipart/" in request.headers.get("content-type", ""):
        return query | _grouped(_PART.findall(text))
    if text.lstrip().startswith("<"):
        return query | _grouped(_XML_LEAF.findall(text))
    return query | (_grouped(parse_qsl(text, keep_blank_values=True)) if _FORM.fullmatch(text) else {"payload": text})


def _grouped(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    groups: dict[str, list[str]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in groups.items()}


def intent_of(fingerprint: str) -> dict[str, Any]:
    """The object and the arguments of a call to a fake, as one mapping."""
    intent = json.loads(fingerprint)[1]
    if isinstance(intent, list) and all(isinstance(part, dict) for part in intent):
        return {name: value for part in intent for name, value in part.items()}
    if isinstance(intent, list) and all(isinstance(part, list) and len(part) == 2 for part in intent):
        return {f"{name}{place or ''}": args for place, (name, args) in enumerate(intent)}
    return {"payload": intent}


def text_of(message: Request | Reply | None) -> str:
    if message is None:
        return ""
    body = message.body.decode(errors="replace").replace("\\/", "/")
    if isinstance(message, Reply):
        return f"{message.header('location') or ''} {message.header('link') or ''} {body}"
    return unquote(f"{message.path} {message.query} {body}")


def tokens_in(text: str) -> set[str]:
    """The words that are long enough to be known for an id wherever they stand."""
    return set(_TOKEN.findall(text))


def swap_tokens(text: str, swap: Callable[[str], str]) -> str:
    return _TOKEN.sub(lambda found: swap(found[0]), text)


def id_of(node: Any) -> str | None:
    if not isinstance(node, dict):
        return None
    return next((str(node[name]) for name in _ID_FIELDS if isinstance(node.get(name), str | int)), None)


def objects_in(node: Any) -> Iterator[dict[str, Any]]:
    if id_of(node) is not None:
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        if isinstance(child, dict | list):
            yield from objects_in(child)


def without(reply: Reply, is_unwanted: Callable[[str], bool]) -> Reply:
    """A copy whose lists lack the objects with these ids."""

    def unwanted(item: Any) -> bool:
        return (id_ := id_in_list(item)) is not None and is_unwanted(id_)

    def pruned(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: pruned(value) for name, value in node.items()}
        return [pruned(item) for item in node if not unwanted(item)] if isinstance(node, list) else node

    document = document_of(reply)
    kept = pruned(document)
    return reply if kept == document else replace(reply, body=json.dumps(kept).encode())


def in_order_of(recorded: Reply, reply: Reply) -> Reply:
    """A copy in which each list that holds the recorded objects has them in the recorded order."""
    document = document_of(reply)
    ordered = _ordered(document_of(recorded), document)
    return reply if ordered == document else replace(reply, body=json.dumps(ordered).encode())


def _ordered(recorded: Any, ours: Any) -> Any:
    if isinstance(recorded, dict) and isinstance(ours, dict):
        return {name: _ordered(recorded.get(name), value) for name, value in ours.items()}
    if isinstance(recorded, list) and isinstance(ours, list):
        by_id, ids = {id_in_list(item): item for item in ours}, list(map(id_in_list, recorded))
        if len(ours) == len(by_id) == len(ids) and by_id.keys() == set(ids):
            return [_ordered(item, by_id[id_]) for id_, item in zip(ids, recorded, strict=True)]
    return ours


def id_in_list(item: Any) -> str | None:
    return id_of(item) or id_of(item.get("node") if isinstance(item, dict) else None)


def key_of(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
