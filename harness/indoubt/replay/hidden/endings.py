"""What a test reports of a replay, once the differences that redaction made are set aside."""

from collections.abc import Callable
from dataclasses import replace

from indoubt.core.verdict import Verdict
from indoubt.engine.run import Ending, Run
from indoubt.replay.hidden.inquiry import inquire
from indoubt.replay.session import session_of


def reconsidered(first: Ending, again: Callable[[], Ending]) -> Ending:
    """`again` runs the test once more. An ending that fails is never turned into one that passes."""

    def with_its_run() -> tuple[Run, Ending]:
        ending = again()
        if isinstance(ending.error, KeyboardInterrupt):
            raise ending.error
        return ending.run, ending

    is_interrupted = isinstance(first.error, KeyboardInterrupt)
    conclusion = inquire(first.run, with_its_run) if first.fails and not is_interrupted else None
    if conclusion is None:
        return first
    if ending := conclusion.report:
        if ending.verdict and (session := session_of(ending.run)):
            others = [each for each in ending.verdict.violations if each not in session.reported]
            ending.verdict.violations = [*others, *session.as_violations(conclusion.findings)]
        if ending.fails:
            return ending
    verdict = first.verdict or Verdict(first.run.state.history, secrets=tuple(first.run.state.secrets))
    return Ending(first.run, replace(verdict, violations=[], error=f"inconclusive: {conclusion.doubt}"), None)
