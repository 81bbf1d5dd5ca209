"""Captures of Shopify's Admin API: any JSON in which GraphQL replies stand beside their queries and variables.

These have no fixed layout. Each reply is found by its shape, and takes the nearest query and variables above it.
"""

from collections.abc import Iterator
from typing import Any

from indoubt.core.http import Reply
from indoubt.recording import fields
from indoubt.recording.model import Exchange, Provenance, Recording
from indoubt.recording.readers.unread import Unread

# Members that only wrap the reply to their parent's request. Any other name begins a request of its own.
_SAME_CALL = ("response", "payload", "body", "mutation", "result")
_Call = tuple[dict[str, Any], dict[str, Any]]


def recognises(document: Any) -> bool:
    return any("variables" in request or "query" in request for request, _ in _calls(document, {}))


def read(document: Any) -> Recording:
    top = document if isinstance(document, dict) else {}
    shop, version = top.get("storeDomain") or "shop.myshopify.com", top.get("apiVersion") or "unstable"
    url = f"https://{shop}/admin/api/{version}/graphql.json"
    exchanges = fields.each(_calls(document, {}), "reply", lambda call: _exchange(url, *call))
    started_at = fields.time_of(top.get("capturedAt") or top.get("recordedAt"))
    unread = Unread()
    _note_unread(document, unread)
    return Recording(None, started_at, exchanges, provenance=Provenance("graphql-capture"), warnings=unread.warnings())


def _note_unread(node: Any, unread: Unread) -> None:
    """What stands beside a request in place of a reply that we know."""
    if isinstance(node, dict) and _is_reply(node):
        return
    if isinstance(node, dict) and _request_in(node).keys() & {"query", "variables"} and not any(_calls(node, {})):
        unread.note(node, ("query", "document", "variables", "operationName", "documentPath"), "capture")
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _note_unread(child, unread)


def _calls(node: Any, request: dict[str, Any]) -> Iterator[_Call]:
    if isinstance(node, list):
        for child in node:
            yield from _calls(child, {})
    elif isinstance(node, dict) and _is_reply(node):
        yield request, node
    elif isinstance(node, dict):
        request = request | _request_in(node.get("request")) | _request_in(node)
        for name, child in node.items():
            if name != "variables":
                yield from _calls(child, request if name in _SAME_CALL else {})


def _is_reply(node: dict[str, Any]) -> bool:
    shaped = isinstance(node.get("data"), dict) or isinstance(node.get("errors"), list)
    return shaped and node.keys() <= {"data", "errors", "extensions"}


def _request_in(node: Any) -> dict[str, Any]:
    if not isinstance(node, dict):
        return {}
    named = {**node, "query": node.get("query", node.get("document"))}
    kinds = {"query": str, "variables": dict, "status": int}
    return {name: named[name] for name, kind in kinds.items() if isinstance(named.get(name), kind)}


def _exchange(url: str, asked: dict[str, Any], answer: dict[str, Any]) -> Exchange:
    body = {name: asked[name] for name in ("query", "variables") if name in asked}
    request = fields.request_to("POST", url, {"content-type": "application/json"}, fields.json_bytes(body))
    status = fields.status_of(asked.get("status") or 200)
    reply = Reply(status, {"Content-Type": "application/json"}, fields.json_bytes(answer))
    return Exchange(request, reply, gaps=() if body.get("query") else ("document",))
