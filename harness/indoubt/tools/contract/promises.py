"""Holds one operation of a contract against what a spec promises of it."""

from collections.abc import Iterator

from indoubt.formats.shapes import Shape
from indoubt.formats.values import ITEM, Place
from indoubt.tools.contract import replies
from indoubt.tools.contract.findings import Finding, Report
from indoubt.tools.contract.model import Operation
from indoubt.tools.contract.sending import faults_in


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
    yield from _required_by_spec(operation, ours, theirs, place)
    if theirs.enum and (refused := [each for each in ours.enum or () if each not in theirs.enum]):
        yield Finding("parameter-invalid", name, place, f"the spec does not allow {', '.join(map(str, refused))}")
    if ours.items.parts:
        yield from _allowed(operation, ours.items, theirs.items, (*place, ITEM))
    for key, shape in ours.properties.items():
        if key in theirs.properties:
            yield from _allowed(operation, shape, theirs.properties[key], (*place, key))
        elif theirs.closed:
            yield Finding("parameter-unknown", name, (*place, key), "the spec has no such parameter")


def _required_by_spec(operation: Operation, ours: Shape, theirs: Shape, place: Place) -> Iterator[Finding]:
    """Where there are examples, their own check finds these."""
    if not operation.examples and (ours.properties or len(place) == 1):
        message = "the spec requires it, and the contract does not"
        for key in sorted(theirs.required - (ours.properties.keys() if operation.learned else ours.required)):
            yield Finding("parameter-required", operation.name, (*place, key), message)


def _already_required(operation: Operation, finding: Finding) -> bool:
    """An example can be older than a requirement that the contract has since accepted."""
    holder = operation.request.at(finding.place[:-1])
    return finding.kind == "parameter-required" and holder is not None and finding.place[-1] in holder.required
