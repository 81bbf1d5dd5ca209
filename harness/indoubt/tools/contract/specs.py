"""A vendor's published spec as a target: OpenAPI 3, or a GraphQL schema as introspection JSON or SDL."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput
from indoubt.tools.contract import files, replies
from indoubt.tools.contract.findings import Finding, Report
from indoubt.tools.contract.model import Contract, Operation
from indoubt.tools.contract.sending import faults_in
from indoubt.tools.contract.shapes import Shape, mapping
from indoubt.tools.contract.values import ITEM, Place

_OPENAPI = re.compile(r"""^["']?(openapi|swagger)["']?\s*:|(?<!\\)"(openapi|swagger|__schema)"\s*:""", re.MULTILINE)


def read(path: Path) -> Any:
    """The spec's data, or its text if it is SDL. None if the file is something else, such as a recording."""
    text = files.read_maybe_gzipped(path)
    if {".graphql", ".graphqls", ".gql", ".sdl"} & {suffix.lower() for suffix in path.suffixes}:
        return text
    if not _OPENAPI.search(text) or path.suffix.lower() in (".jsonl", ".ndjson", ".har"):
        return None
    data = mapping(files.parse(text, path))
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
            compare(operation, routed[0].request, routed[0].reply, report)
    for operation in missing:
        # Vendors split their specs by product. One that has nothing near the path does not speak of it.
        if report.checked and any(_family(operation) == _family(each) for each in theirs.operations):
            report.findings.append(Finding("operation-removed", operation.name, (), "is not in the spec"))
        else:
            report.not_checked[operation.name] = "the spec has nothing under this path"


def _family(operation: Operation) -> list[str]:
    return re.sub(r"{.*?}", "", operation.prefix + operation.path).split("/")[:2]


def compare(operation: Operation, request: Shape | None, reply: Shape, report: Report) -> None:
    report.checked.append(operation.name)
    report.findings += replies.against_spec(operation, reply)
    if request is None:
        return
    for example in operation.examples:
        faults = faults_in(example, operation, spec=request)
        report.findings += [each for each in faults if not _already_required(operation, each)]
    for part in ("query", "body"):
        report.findings += _allowed(operation, operation.request.properties[part], request.properties[part], (part,))


def _allowed(operation: Operation, ours: Shape, theirs: Shape, place: Place) -> Iterator[Finding]:
    """What the contract lets us send and the spec does not take, whether or not an example sends it."""
    name = operation.name
    if len(place) > 8:
        return
    if not operation.examples and (ours.properties or len(place) == 1):
        for key in sorted(theirs.required - (ours.properties.keys() if operation.learned else ours.required)):
            yield Finding("parameter-required", name, (*place, key), "the spec requires it, and the contract does not")
    if theirs.enum and (refused := [each for each in ours.enum or () if each not in theirs.enum]):
        yield Finding("parameter-invalid", name, place, f"the spec does not allow {', '.join(map(str, refused))}")
    if ours.items.parts:
        yield from _allowed(operation, ours.items, theirs.items, (*place, ITEM))
    for key, shape in ours.properties.items():
        if key in theirs.properties:
            yield from _allowed(operation, shape, theirs.properties[key], (*place, key))
        elif theirs.closed:
            yield Finding("parameter-unknown", name, (*place, key), "the spec has no such parameter")


def _already_required(operation: Operation, finding: Finding) -> bool:
    """An example can be older than a requirement that the contract has since accepted."""
    holder = operation.request.at(finding.place[:-1])
    return finding.kind == "parameter-required" and holder is not None and finding.place[-1] in holder.required
