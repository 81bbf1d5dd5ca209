"""A target that answers: sends each operation's requests, judges the verdicts, and compares the replies."""

from collections.abc import Iterator

from indoubt.tools.contract import generating, probes, replies
from indoubt.tools.contract.arguments import Arguments
from indoubt.tools.contract.findings import Finding, Report, Sent
from indoubt.tools.contract.model import Operation
from indoubt.tools.contract.safety import Unsendable
from indoubt.tools.contract.session import Session
from indoubt.tools.contract.verdicts import Answer, refusal

_NO_SUCH_ROUTE = ("unrecognized request url", "no route", "unknown route", "unknown method", "invalid endpoint")


def check(session: Session, report: Report) -> None:
    gone = [operation for operation in _in_order(session) if _exercise(session, operation, report)]
    for operation in gone:
        # If nothing else answers either, the URL is wrong and the vendor has removed nothing.
        if session.samples:
            report.findings.append(Finding("operation-removed", operation.name, (), "the target has no such route"))
    for operation in list(session.samples):
        for probe in probes.run(session, operation):
            report.probes.append(probe)
            if None not in (probe.believed, probe.observed) and probe.believed != probe.observed:
                message = f"believed {str(probe.believed).lower()}, but {probe.detail}"
                report.findings.append(Finding("behaviour", operation.name, (probe.question,), message, probe.observed))
    for operation, samples in session.samples.items():
        report.findings += replies.against_samples(operation, samples)


def _in_order(session: Session) -> list[Operation]:
    """What gives ids comes before what needs them, and deleting comes last."""
    ordered: dict[Operation, None] = {}

    def visit(operation: Operation, above: set[Operation]) -> None:
        if operation not in ordered and operation not in above:
            for source in session.sources(operation):
                visit(source, above | {operation})
            ordered[operation] = None

    def rank(operation: Operation) -> tuple[bool, int, bool]:
        return operation.method == "DELETE", operation.path.count("{"), not operation.writes

    for operation in sorted(session.contract.operations, key=rank):
        visit(operation, set())
    return list(ordered)


def _requests(session: Session, operation: Operation) -> Iterator[tuple[str, Arguments]]:
    smallest = generating.minimal(operation)
    yield "minimal", smallest
    examples = (generating.completed(each, operation) for each in operation.examples)
    yield from (("example", each) for each in examples if each != smallest)
    yield from (("generated", each) for each in generating.generated(operation, session.options.examples))


def _exercise(session: Session, operation: Operation, report: Report) -> bool:
    """Returns whether the route seems to be gone."""
    judged, reason, gone = False, "", False
    for kind, template in _requests(session, operation):
        try:
            answer = session.send(operation, session.prepare(operation, template))
        except Unsendable as unsendable:
            reason = str(unsendable)
            if kind == "minimal":
                break
            continue
        reason = f"the target answered {answer.status}: {answer.reason}".rstrip(": ")
        if kind == "minimal" and (gone := _is_gone(operation, answer)):
            break
        if answer.verdict:
            report.requests.append(Sent(operation.name, kind, answer.verdict, answer.status, answer.reason))
        if answer.status == 404 and (session.guessed or "{" in operation.path):
            reason = reason.rstrip(".") + "; name an object that exists with --param"
        finding = refusal(operation, answer, kind) if answer.verdict == "refused-shape" else None
        # A stale id can be refused as malformed, which says nothing about the contract.
        if finding and not (session.guessed and finding.kind == "request-refused"):
            report.findings.append(finding)
            judged = True
        judged |= answer.verdict == "accepted"
    if judged:
        report.checked.append(operation.name)
    else:
        report.not_checked[operation.name] = reason
    return gone


def _is_gone(operation: Operation, answer: Answer) -> bool:
    """A 404 for a request that names an object may only mean that the object is not there."""
    names_nothing = "{" not in operation.path and not operation.writes and not operation.data.get("x-ids")
    no_route = any(words in answer.words for words in _NO_SUCH_ROUTE)
    return answer.status == 405 or (answer.status in (404, 410) and (names_nothing or no_route))
