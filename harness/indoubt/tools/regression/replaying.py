"""Runs a file's schedule against code that has changed since.

A fix moves calls, so the pinned position may be gone, or may now be another call while the bug lives on beside it. More
resends may also absorb the pinned `*K`. So a pass of the pinned schedule is followed by the same faults wherever their
operations now occur, each for as long as the client resends.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from indoubt.core.history import all_steps
from indoubt.core.schedule import OUTLAST, Fault, Schedule, spell
from indoubt.core.verdict import Verdict
from indoubt.faults.catalog import kind_of
from indoubt.points.moments import Turn
from indoubt.search.explorer import Search
from indoubt.search.findings import Findings
from indoubt.search.runner import Unjudgeable
from indoubt.tools.regression.scenario import Scenario

_MOST_RUNS = 300
Fits = Callable[[Fault, Fault], bool]


def try_pinned(search: Search, schedule: Schedule) -> Verdict:
    """Like `try_schedule`, but a fault whose point is gone is no error."""
    try:
        return search.try_schedule(schedule)
    except Unjudgeable as error:
        if error.verdict is None or not error.verdict.unfired:
            raise
        return error.verdict


def replay(search: Search, scenario: Scenario) -> Findings:
    schedule = scenario.schedule or ()
    findings = search.conduct(lambda baseline: _Replay(search, schedule, baseline).look() if schedule else None)
    is_blocked = findings.baseline and findings.baseline.violations and scenario.symptom not in findings.failures
    if schedule and is_blocked and not findings.error:
        # Another bug, which needs no fault, has failed the run already. It must not hide whether this one is open.
        with suppress(Unjudgeable):
            search.try_schedule(schedule)
    return findings


def _same_operation(wanted: Fault, offered: Fault) -> bool:
    # A lock or a constraint replaces statements, and the race or the crash beside them is still the same fault.
    both_sql = wanted.point.startswith("sql.") and offered.point.startswith("sql.")
    is_between_steps = Turn in kind_of(wanted).at
    return wanted.name == offered.name and (wanted.point == offered.point or both_sql or is_between_steps)


class _Replay:
    def __init__(self, search: Search, schedule: Schedule, baseline: Verdict) -> None:
        self._search, self._schedule, self._baseline = search, schedule, baseline
        self._findings = search.findings
        self._fullest: Schedule = ()  # the most that fired together

    def look(self) -> None:
        pinned = try_pinned(self._search, self._schedule)
        if self._findings.failures:
            return
        self._fullest = () if pinned.unfired else pinned.fired
        self._try_elsewhere(_same_operation)
        if not self._fullest and not self._findings.failures:
            raise Unjudgeable(self._stale(), self._search.plan, self._baseline)
        if len(self._fullest) < len(self._schedule) and not self._findings.failures:
            # The fix may have removed the path that the first fault led to, or only renamed what is on it.
            self._try_elsewhere(lambda wanted, offered: wanted.name == offered.name)
        if self._findings.failures:
            self._note(f"{spell(self._schedule)} no longer shows it, and the same fault still does")
        elif len(self._fullest) < len(self._schedule):
            self._note(f"of {spell(self._schedule)}, no more than {spell(self._fullest)} can fire now")
        elif pinned.unfired:
            self._note(f"{spell(self._schedule)} has moved; it now fires as {spell(self._fullest)}")

    def _note(self, text: str) -> None:
        self._findings.notes.append(text)

    def _try_elsewhere(self, fits: Fits) -> None:
        """Depth first, so that whole schedules are tried before the budget ends."""
        pending = deque([(self._baseline, self._schedule)])
        last_run = self._findings.runs + _MOST_RUNS
        while pending:
            parent, wanted = pending.popleft()
            children = []
            for offer in parent.offers:
                at = next((at for at, fault in enumerate(wanted) if fits(fault, offer.fault)), None)
                if at is None:
                    continue
                if self._findings.runs >= last_run:
                    self._note(f"other positions for the same faults were tried for {_MOST_RUNS} runs, not to the end")
                    return
                rest = wanted[:at] + wanted[at + 1 :]
                children += [(each, rest) for each in self._try(parent.fired, offer.fault, more=bool(rest)) if rest]
                if self._findings.failures:
                    return
            pending.extendleft(reversed(children))

    def _try(self, before: Schedule, fault: Fault, *, more: bool) -> list[Verdict]:
        verdicts = [self._search.try_schedule((*before, fault), offering=more)]
        fired = verdicts[0].fired
        self._fullest = max(self._fullest, fired, key=len)
        if fault.times == OUTLAST and fired and fired[-1].times > 1:
            verdicts.append(self._search.try_schedule((*before, replace(fault, times=1)), offering=more))
        return verdicts

    def _stale(self) -> str:
        history = self._baseline.history
        steps = all_steps(history)
        reached = ", ".join(dict.fromkeys(step.point for step in steps if step.attempt)) or "no point at all"
        return (
            f"this scenario is stale: {spell(self._schedule)} does not fire, there or anywhere else on that "
            f"operation, so nothing was tested. The jobs now reach {reached}.\n"
            "Give `schedule` the operation that took its place, or delete the file if the code is gone."
        )
