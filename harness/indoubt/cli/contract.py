"""`indoubt contract`: learn, check and accept."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from indoubt.cli.common import PATH, json_option, print_json, print_lines, refuse_overwriting
from indoubt.core.errors import UsageError
from indoubt.core.wording import counted
from indoubt.tools.contract import accepting, checking, completing, learning, pending, rewriting, validation
from indoubt.tools.contract.findings import Finding, Report
from indoubt.tools.contract.model import Contract
from indoubt.tools.contract.session import Options

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _live_options(function: _Command) -> _Command:
    for option in (
        click.option("--allow-writes", is_flag=True, help="Send writes and run the probes against a URL."),
        click.option("--examples", type=click.IntRange(0), default=5, help="Generated requests an operation (5)."),
        click.option("--recipient", "recipients", multiple=True, help="An address, number or channel of your own."),
        click.option("--param", "params", multiple=True, metavar="NAME=VALUE", help="A value that no reply gives."),
        click.option("--credential-env", metavar="NAME", help="The environment variable that holds the test key."),
        click.option("--rate", type=click.FloatRange(0.01), default=10.0, help="Requests a second, at most (10)."),
    ):
        function = option(function)
    return function


@click.group()
def command() -> None:
    """Check what we believe about a vendor's API, in both directions."""


@command.command()
@click.argument("recordings", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The contract, such as contracts/stripe.yaml.")
@click.option("--host", help="The vendor to learn, where the recordings hold several.")
@click.option("--spec", type=PATH, help="The vendor's spec, to complete the enums, fields and required parameters.")
@click.option("--fake", is_flag=True, help="The traffic was recorded against a fake.")
@click.option("--force", is_flag=True, help="Replace the contract, marks and all.")
@json_option
def learn(
    recordings: tuple[Path, ...],
    output: Path,
    host: str | None,
    spec: Path | None,
    fake: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Draft a contract for the operations in RECORDINGS, which may be in any format that `recording import` reads.

    If the contract exists, only the operations that it lacks are added.
    """
    refuse_overwriting(output, *recordings)
    draft = learning.learn(list(recordings), host=host, hint=output.stem, fake=fake)
    contract = Contract(output, draft.data)
    contract = completing.completed(contract, spec) if spec else contract
    old = validation.load(output) if output.is_file() and output.stat().st_size and not force else None
    data, added = learning.merged(old, contract) if old else (contract.data, contract.operations)
    warnings = draft.warnings + rewriting.save(output, data, over=old.data if old else None)
    names = [operation.name for operation in added]
    if as_json:
        print_json({"version": 1, "output": str(output), "operations": names, "findings": [], "warnings": warnings})
    else:
        _print_learned(output, names, old, warnings)


def _print_learned(output: Path, names: list[str], old: Contract | None, warnings: list[str]) -> None:
    kept = f", beside the {len(old.operations)} that it had (--force drafts them again)" if old else ""
    print_lines(f"Wrote {output}: {counted(len(names), 'operation')}{kept}.", *(f"  {name}" for name in names))
    print_lines(*(f"warning: {warning}" for warning in warnings))
    print_lines("Next, mark what the code depends on with x-relied-on, x-handled and x-unit, and commit the file.")


@command.command()
@click.argument("file", type=PATH)
@click.option("--against", required=True, metavar="TARGET", help="A URL, a recording or folder, a spec, or `fake`.")
@click.option("--strict", is_flag=True, help="Exit 1 for a finding that only waits for `accept`, too.")
@_live_options
@json_option
def check(file: Path, against: str, strict: bool, as_json: bool, **live: Any) -> None:
    """Check the contract in FILE against TARGET. Exit 1 for a breaking difference."""
    report = _checked(validation.load(file), against, live)
    pending.remember(report)
    if as_json:
        print_json(report.to_json())
    else:
        print_lines(*_report_lines(report))
    click.get_current_context().exit(1 if report.breaking or (strict and report.findings) else 0)


@command.command()
@click.argument("file", type=PATH)
@click.argument("which", nargs=-1)
@click.option("--report", type=PATH, help="Take the findings from the output of `check --json`.")
@click.option("--against", metavar="TARGET", help="Check now, and take those findings.")
@_live_options
@json_option
def accept(
    file: Path, which: tuple[str, ...], report: Path | None, against: str | None, as_json: bool, **live: Any
) -> None:
    """Record in FILE the differences that its latest check found and that you have confirmed.

    WHICH are ids, kinds, operations or fields of findings, or globs of them. Without any, all are accepted.
    """
    contract = validation.load(file)
    if report and against:
        raise UsageError("give --report or --against, not both")
    if against:
        target, findings = against, _checked(contract, against, live).findings
    elif report or pending.path_for(file).is_file():
        target, findings = pending.read(report or pending.path_for(file))
    else:
        raise UsageError(f"{file} has not been checked here: run `indoubt contract check`, or pass --report")
    taken = accepting.chosen(findings, which)
    left = [finding for finding in findings if finding not in taken]
    warnings = rewriting.save(file, accepting.accept(contract, taken, target), over=contract.data) if taken else []
    pending.keep(file, target, left)
    if as_json:
        accepted, waiting = ([finding.to_json() for finding in each] for each in (taken, left))
        print_json({"version": 1, "accepted": accepted, "findings": waiting, "warnings": warnings})
        return
    print_lines(*(f"accepted {finding}" for finding in taken), *(f"warning: {warning}" for warning in warnings))
    print_lines(f"{file}: accepted {counted(len(taken), 'finding')}; {len(left)} left.")


def _checked(contract: Contract, target: str, live: dict[str, Any]) -> Report:
    if any("=" not in each for each in live["params"]):
        raise UsageError("--param takes NAME=VALUE")
    # Hypothesis would otherwise leave its cache in whatever folder the command runs from.
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(pending.folder_for(contract.path) / "hypothesis"))
    options = Options(**{**live, "params": dict(each.split("=", 1) for each in live["params"])})
    return checking.check(contract, target, options)


def _report_lines(report: Report) -> list[str]:
    lines = [_finding_line(finding) for finding in report.findings]
    lines += [f"not checked: {name}: {reason}" for name, reason in report.not_checked.items()]
    answers = {True: "yes", False: "no", None: "cannot tell"}
    lines += [
        f"probe: {each.operation}: {each.question}: {answers[each.observed]} ({each.detail})" for each in report.probes
    ]
    lines += [f"warning: {warning}" for warning in report.warnings]
    if report.requests:
        verdicts = Counter(each.verdict for each in report.requests)
        lines.append(
            f"Requests: {verdicts['accepted']} accepted, {verdicts['refused-shape']} refused for their shape, "
            f"{verdicts['refused-business']} refused for a business reason."
        )
    total, waiting = len(report.checked) + len(report.not_checked), len(report.findings) - len(report.breaking)
    outcome = f"{len(report.breaking)} breaking, {waiting} waiting" if report.findings else "no differences"
    lines.append(f"Checked {len(report.checked)} of {counted(total, 'operation')} against {report.target}: {outcome}.")
    if report.findings:
        lines.append(f"Record those that you have confirmed with: indoubt contract accept {report.contract} [ID...]")
    return lines


def _finding_line(finding: Finding) -> str:
    return f"{'BREAKING' if finding.breaking else 'waiting '} {finding.id} {finding} [{finding.kind}]"
