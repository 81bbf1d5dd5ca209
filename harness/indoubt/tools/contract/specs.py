"""A vendor's published spec as a target: OpenAPI 3, or a GraphQL schema as introspection JSON or SDL."""

import re
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput
from indoubt.formats import documents
from indoubt.formats.shapes import mapping
from indoubt.tools.contract import promises
from indoubt.tools.contract.findings import Finding, Report
from indoubt.tools.contract.model import Contract, Operation

_OPENAPI = re.compile(r"""^["']?(openapi|swagger)["']?\s*:|(?<!\\)"(openapi|swagger|__schema)"\s*:""", re.MULTILINE)
_SDL = re.compile(r"^(?:schema|type (?:Query|Mutation)\w*) *\{", re.MULTILINE)


def read(path: Path) -> Any:
    """The spec's data, or its text if it is SDL. None if the file is something else, such as a recording."""
    text = documents.read_maybe_gzipped(path)
    is_named = {".graphql", ".graphqls", ".gql", ".sdl"} & {suffix.lower() for suffix in path.suffixes}
    if not text.lstrip().startswith("{") and (is_named or (_SDL.search(text) and not _OPENAPI.search(text))):
        return text.replace("\u00a0", " ")  # as a web page indents it
    if not _OPENAPI.search(text) or path.suffix.lower() in (".jsonl", ".ndjson", ".har"):
        return None
    data = mapping(documents.parse(text, path))
    if "swagger" in data:
        raise BadInput(path, "Swagger 2 is not read; convert it to OpenAPI 3", "swagger")
    inner = mapping(data.get("data")) or data
    return data if "openapi" in data else inner if "__schema" in inner else None


def check(contract: Contract, spec: Any, path: Path, report: Report) -> None:
    if isinstance(spec, str) or "__schema" in spec:
        from indoubt.tools.contract import graph_schema

        graph_schema.check(contract, spec, path, report)
        return
    theirs, missing = Contract(path, spec), []
    report.circular = theirs.data.get("paths") == contract.data["paths"]
    for operation in contract.operations:
        routed = theirs.route(operation.method, re.sub(r"{.*?}", "0", operation.prefix + operation.path))
        if operation.is_graphql:
            report.not_checked[operation.name] = "it is GraphQL, and this spec is OpenAPI"
        elif routed is None:
            missing.append(operation)
        else:
            promises.compare(operation, routed[0].request, routed[0].reply, report)
    for operation in missing:
        # Vendors split their specs by product. One that has nothing near the path does not speak of it.
        if report.checked and any(_family(operation) == _family(each) for each in theirs.operations):
            report.findings.append(Finding("operation-removed", operation.name, (), "is not in the spec"))
        else:
            report.not_checked[operation.name] = "the spec has nothing under this path"


def _family(operation: Operation) -> list[str]:
    return re.sub(r"{.*?}", "", operation.prefix + operation.path).split("/")[:2]
