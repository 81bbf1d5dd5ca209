"""A recording as a target. It shows only what it happens to hold: an operation that it lacks is not checked."""

from typing import Any

from indoubt.recording.model import Exchange, Recording
from indoubt.tools.contract import learning, replies
from indoubt.tools.contract.arguments import Arguments
from indoubt.tools.contract.findings import Report, Sent
from indoubt.tools.contract.model import Contract, Operation
from indoubt.tools.contract.sending import faults_in
from indoubt.tools.contract.verdicts import judge, refusal

_Samples = dict[Operation, list[tuple[Arguments, Any]]]


def check(contract: Contract, recordings: list[Recording], report: Report) -> None:
    exchanges = [each for recording in recordings for each in recording.exchanges if learning.usable(each)]
    # A recording of a sandbox or a proxy has another host name altogether.
    exchanges = [each for each in exchanges if contract.covers(each.request.host)] or exchanges
    samples, refused = _judge_requests(contract, exchanges, report)
    for operation in contract.operations:
        if operation in samples:
            report.findings += replies.against_samples(operation, samples[operation])
        if operation in samples or operation in refused:
            report.checked.append(operation.name)
        else:
            report.not_checked[operation.name] = "not seen: the recording holds no accepted call of it"
    report.circular = all(_is_source(contract, each) for each in recordings)


def _judge_requests(contract: Contract, exchanges: list[Exchange], report: Report) -> tuple[_Samples, set[Operation]]:
    """Returns the accepted calls, and the operations that were newly refused for their shape."""
    samples: _Samples = {}
    strangers, refused = 0, set()
    for exchange in exchanges:
        assert exchange.reply is not None
        answer = judge(exchange.reply)
        found = contract.find(exchange.request, answer.document)
        if found is None or answer.verdict is None:
            strangers += found is None
            continue
        operation, sent = found
        report.requests.append(Sent(operation.name, "recorded", answer.verdict, answer.status, answer.reason))
        if answer.verdict == "accepted":
            samples.setdefault(operation, []).append((sent, answer.document))
            report.findings += [] if "request-body" in exchange.gaps else faults_in(sent, operation)
        elif answer.verdict == "refused-shape":
            finding = refusal(operation, answer, "recorded")
            if finding.field not in operation.data.get("x-refused", ()):
                report.findings.append(finding)
                refused.add(operation)
    if strangers:
        report.warnings.append(f"calls of operations that the contract lacks: {strangers}; `learn` adds them")
    return samples, refused


def _is_source(contract: Contract, recording: Recording) -> bool:
    if learning.digest(recording) in {source.get("digest") for source in contract.sources}:
        return True
    return contract.learned_from_fakes and learning.made_against_fakes(recording)
