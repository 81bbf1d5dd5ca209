"""GraphQL requests. Every one goes to the same path, so an operation is known by what it selects."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from indoubt.core.http import Request
from indoubt.formats.values import parse_json

KEY_DIRECTIVE = re.compile(r'(@idempotent\s*\(\s*key\s*:\s*)(\$\w+|"[^"]*")')


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    writes: bool
    selection: str  # the variables and the fields asked for, without arguments or layout
    text: str  # this operation alone, with the fragments


def is_endpoint(path: str) -> bool:
    return re.search(r"/graphql(\.json)?/?$", path) is not None


def body_of(request: Request) -> dict[str, Any]:
    if "application/graphql" in request.headers.get("content-type", ""):
        return {"query": request.body.decode(errors="replace")}
    body = parse_json(request.body)
    return body if isinstance(body, dict) else {}


def document_of(request: Request) -> Document | None:
    if request.method != "POST" or (b"query" not in request.body and not is_endpoint(request.path)):
        return None
    body = body_of(request)
    text, name = body.get("query"), body.get("operationName")
    return read(text, name if isinstance(name, str) else None) if isinstance(text, str) and "{" in text else None


@lru_cache(maxsize=256)
def read(text: str, wanted: str | None = None) -> Document | None:
    import graphql

    try:
        tree = graphql.parse(text, no_location=True)
        operation = graphql.get_operation_ast(tree, wanted or None)
        if operation is None:
            return None
        fragments = [each for each in tree.definitions if isinstance(each, graphql.FragmentDefinitionNode)]
        selection = " ".join(_selection(each) for each in (operation, *fragments))
    except (graphql.GraphQLError, RecursionError):
        return None
    roots = [each.name.value for each in operation.selection_set.selections if isinstance(each, graphql.FieldNode)]
    name = operation.name.value if operation.name else "_".join(dict.fromkeys(roots)) or "query"
    kind = operation.operation.value
    alone = "\n\n".join(graphql.print_ast(each) for each in (operation, *fragments))
    variables = ",".join(sorted(each.variable.name.value for each in operation.variable_definitions or ()))
    return Document(name, kind == "mutation", f"{kind}({variables}){selection}", alone + "\n")


def _selection(node: Any) -> str:
    names = [each.value for key in ("alias", "name") if (each := getattr(node, key, None))]
    inner = getattr(node, "selection_set", None)
    own = "" if node.kind == "operation_definition" else ":".join(names)
    return own + ("{" + " ".join(sorted(map(_selection, inner.selections))) + "}" if inner else "")
