"""Which of a mounted app's writes are which effects. Only requests and replies can tell: its state is hidden."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from indoubt.core.effect import Kind, Match, Tier
from indoubt.core.errors import UsageError
from indoubt.core.http import Reply
from indoubt.core.schedule import POINT_NAME
from indoubt.service.call import Call

# These set a state, so sending one again does no harm unless `effects` says that it does.
_TIERS: dict[str, Tier] = {"POST": "external", "PUT": "rewritable", "PATCH": "rewritable", "DELETE": "rewritable"}
_RULE = re.compile(r"([A-Za-z]+) +(/\S*)")
_GRAPHQL_QUERY = re.compile(r"\s*(query\b[^{]*)?\{(?!.*\bmutation\b).*\}\s*", re.DOTALL)
_SAYS_REPEAT = re.compile(
    r"(is_?)?duplicate|dedup(ed|licated)|(idempotent_?)?replayed|already[_ ]?[a-z]+", re.IGNORECASE
)
_EXAMPLE = '{"POST /orders/{order}/refunds": "shop.refund.created", "POST /search": None}'


@dataclass(frozen=True, slots=True)
class Rule:
    method: str
    path: str
    kind: Kind | None  # None: the request only reads


def default_kinds(service: str) -> dict[str, Kind]:
    return {method: Kind(f"{service}.{method.lower()}", tier) for method, tier in _TIERS.items()}


def read_rules(effects: Any) -> list[Rule]:
    if effects is None or callable(effects):
        return []
    if not isinstance(effects, Mapping):
        raise UsageError(f"`effects` is a function, or a dict such as {_EXAMPLE}, not {effects!r:.80}")
    rules = []
    for key, kind in effects.items():
        found = _RULE.fullmatch(key.strip()) if isinstance(key, str) else None
        names = re.findall(r"{(.*?)\*?}", found[2]) if found else []
        if found is None or len(set(names)) < len(names) or not all(name.isidentifier() for name in names):
            raise UsageError(f"each key of `effects` is a method and a path, as in {_EXAMPLE}, not {key!r:.80}")
        rules.append(Rule(found[1].upper(), found[2], None if kind is None else _kind(kind)))
    return rules


def _kind(kind: Any) -> Kind:
    name = kind.name if isinstance(kind, Kind) else kind
    if not isinstance(name, str) or not POINT_NAME.fullmatch(name):
        raise UsageError(f"an effect kind is a Kind, or text with no spaces, commas or '#', not {kind!r:.80}")
    return kind if isinstance(kind, Kind) else Kind(name, "external")


def read_answer(answer: Any, fields: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """What an `effects` function returned, as kinds with their fields."""
    if isinstance(answer, list):
        return [effect for each in answer for effect in read_answer(each, fields)]
    if isinstance(answer, Match):
        return [(_kind(answer.kind).name, answer.fields)]
    if isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping):
        return [(_kind(answer[0]).name, dict(answer[1]))]
    if answer is not None and not isinstance(answer, str):
        raise UsageError(f"an `effects` function returns None, a kind, (kind, fields) or a list, not {answer!r:.80}")
    return [] if answer is None else [(_kind(answer).name, fields)]


def only_asks(args: Mapping[str, Any]) -> bool:
    """Whether a POST is a GraphQL query or asks for a client's OAuth token, which any retry may do again."""
    query = args.get("query")
    is_query = isinstance(query, str) and _GRAPHQL_QUERY.fullmatch(query) is not None
    return is_query or args.get("grant_type") == "client_credentials"


def _members(reply: Reply) -> dict[str, Any]:
    try:
        body = json.loads(reply.body)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def id_in(reply: Reply) -> Any:
    """The id of the object in a reply, bare or in one wrapper such as `data`."""
    body = _members(reply)
    for node in [body, *body.values()]:
        if isinstance(node, dict) and type(node.get("id")) in (str, int):
            return node["id"]
    return None


def key_in(call: Call) -> str | None:
    named = (*call.request.headers.items(), *call.args.items())
    return next((str(value) for name, value in named if "idempoten" in name.lower() and value), None)


def _says_repeat(reply: Reply) -> bool:
    body = _members(reply)
    words = [name for name, value in body.items() if value is True] + [body.get("status"), body.get("result")]
    return any(isinstance(word, str) and _SAYS_REPEAT.fullmatch(word) for word in words)


class Repeats:
    """Tells when the app has answered a write from memory, so that an app which guards itself raises no false alarm."""

    def __init__(self) -> None:
        self._statuses: dict[tuple[str, str, str | None, str], int] = {}
        self._written: set[tuple[str, str]] = set()

    def is_repeat(self, call: Call, reply: Reply) -> bool:
        if any("replay" in name.lower() and value.lower() == "true" for name, value in reply.headers.items()):
            return True
        target = call.request.method, call.request.path
        if not _says_repeat(reply):
            self._written.add(target)
        elif target in self._written:  # if every reply says so, the words mean something else
            return True
        key, id_ = key_in(call), id_in(reply)
        seen = (*target, key, repr(reply.body if id_ is None else id_))
        first = self._statuses.get(seen)
        self._statuses.setdefault(seen, reply.status)
        # With no key, the same answer twice is no proof: a mock gives it to everyone.
        return first is not None and (key is not None or (first, reply.status) == (201, 200))
