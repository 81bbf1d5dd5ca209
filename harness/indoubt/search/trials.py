"""Tries one schedule at a time, and adds what came of it to the findings. Every way of searching goes through here."""

from collections.abc import Callable
from dataclasses import replace

from indoubt.core.schedule import Schedule, spell
from indoubt.core.verdict import Forks, Offer, Plan, Verdict
from indoubt.faults.catalog import needs_fork
from indoubt.search.findings import Failure, Findings
from indoubt.search.runner import Runner, Unjudgeable

_MOST_WARNINGS = 10


class Trials:
    def __init__(self, run: Callable[[Plan], Verdict], plan: Plan, progress: Callable[[Findings], None]) -> None:
        self.findings = Findings()
        self.runner = Runner(run)
        self.plan = plan
        self._progress = progress

    def plan_with(self, schedule: Schedule, forks: Forks, offer: Offer, *, offering: bool) -> Plan:
        if needs_fork(offer.fault) and self.plan.crash == "kill":
            forks = replace(forks, doomed=forks.doomed | {offer.round})
        offered = self.plan.offered if offering else frozenset()
        return replace(self.plan, schedule=(*schedule, offer.fault), forks=forks, offered=offered)

    def try_schedule(self, schedule: Schedule, *, offering: bool = False) -> Verdict:
        offered = self.plan.offered if offering else frozenset()
        return self.try_plan(replace(self.plan, schedule=schedule, forks=Forks(), offered=offered))

    def try_plan(self, plan: Plan) -> Verdict:
        return self.record(*self.runner.attempt(plan))

    def record(self, plan: Plan, verdict: Verdict, *, counted: bool = True) -> Verdict:
        """A run that another shard counts is not `counted` here, though its failures are."""
        if verdict.error:
            raise Unjudgeable(verdict.error, plan, verdict)
        findings = self.findings
        if counted:
            self._count(plan, verdict)
        findings.offered_names.update(offer.fault.name for offer in verdict.offers)
        findings.blind_spots.update(dict.fromkeys(verdict.blind_spots))
        findings.warnings.update(dict.fromkeys(verdict.warnings[: max(0, _MOST_WARNINGS - len(findings.warnings))]))
        for code in verdict.codes:
            failure = Failure(code, plan, verdict)
            if code not in findings.failures or failure.size < findings.failures[code].size:
                findings.failures[code] = failure
        self._progress(findings)
        return verdict

    def _count(self, plan: Plan, verdict: Verdict) -> None:
        ending = "failed" if verdict.violations else verdict.ending
        self.findings.endings[ending] += 1
        if len(plan.schedule) == 1:
            self.findings.singles[spell(plan.schedule)] = ending
