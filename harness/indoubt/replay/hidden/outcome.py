"""How one run of a replay differs from its recording, in terms by which two runs can be compared."""

import linecache
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt, CallRecord
from indoubt.engine.run import Run
from indoubt.replay.business import leaf_name
from indoubt.replay.comparing import Finding, changed
from indoubt.replay.documents import arguments_of
from indoubt.replay.hidden.unknown import MARK
from indoubt.replay.session import Session

Explains = Callable[[Any, Any], bool]
# As against one field. A run that does more of the recorded work is closer, whatever else it does.
_LOST, _EXTRA = 10_000, 20


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]  # without the fields that a trial's answers explain
    stop: str | None  # why the job did not reach its end
    is_stop_meant: bool  # the user's own `raise` or `assert` stopped it
    sent: Counter[str]  # by point
    unknown_fields: set[str]

    @classmethod
    def of(cls, run: Run, session: Session, explains: Explains = lambda recorded, now: False) -> Self:
        history = run.state.history
        failed = None if session.fails_as_recorded() else _failed_job(list(history.of(Attempt)))
        stop = run.state.error or (run.state.stuck and run.state.stuck.message) or (failed and (failed.error or "?"))
        try:
            findings = list(_unexplained(session.findings(run.judge.case()), explains))
        except HarnessError as doubt:
            findings, stop = [], stop or str(doubt)
        calls = [call for call in history.of(CallRecord) if call.attempt]
        unknown = {name for call in calls for name in _fields_with_unknown(arguments_of(call.request), "")}
        is_meant = failed is not None and not run.state.error and _is_a_raise(failed.where)
        return cls(findings, stop or None, is_meant, Counter(call.point for call in calls), unknown)

    @property
    def distance(self) -> int:
        weights = (_LOST if each.code == "lost-effect" else len(each.differences) or _EXTRA for each in self.findings)
        return sum(weights) + bool(self.stop)

    @property
    def lost(self) -> set[tuple[int, str]]:
        return {(each.number, each.kind) for each in self.findings if each.code == "lost-effect"}

    def repeats(self, other: "Outcome") -> bool:
        return self._outline() == other._outline()

    def _outline(self) -> object:
        return bool(self.stop), [(each.code, each.kind, len(each.differences)) for each in self.findings]


def _unexplained(findings: list[Finding], explains: Explains) -> Iterator[Finding]:
    for each in findings:
        known = [one for one in each.differences if not explains(one.recorded, one.now)]
        if len(known) == len(each.differences):
            yield each
        elif known:
            yield replace(each, differences=tuple(known), message=changed(each.kind, each.number, known))


def _fields_with_unknown(node: Any, name: str) -> Iterator[str]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _fields_with_unknown(child, leaf_name(key))
    elif isinstance(node, list):
        for child in node:
            yield from _fields_with_unknown(child, name)
    elif MARK in str(node):
        yield name


def _failed_job(attempts: list[Attempt]) -> Attempt | None:
    last = {each.job: each for each in attempts if each.role == "job"}
    return next((each for each in last.values() if each.how != "ok"), None)


def _is_a_raise(where: str | None) -> bool:
    """An attempt that an `assert` ends has no place."""
    file, _, line = (where or "").rpartition(":")
    return not where or linecache.getline(file, int(line)).lstrip().startswith("raise")
