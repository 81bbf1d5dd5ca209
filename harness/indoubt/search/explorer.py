"""The search: the baseline, then schedules (`walking`, `deep`), then shrinking and confirming what failed."""

from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

from indoubt.core.history import Attempt, History, all_steps
from indoubt.core.schedule import Schedule, spell
from indoubt.core.verdict import Forks, Offer, Plan, Verdict
from indoubt.faults.catalog import needs_fork
from indoubt.search.board import Ask, Board
from indoubt.search.findings import Failure, Findings
from indoubt.search.options import Options
from indoubt.search.ordering import Frontier, MostNovelFirst
from indoubt.search.prefixes import Prefix
from indoubt.search.runner import Runner, Unjudgeable
from indoubt.search.sharing import WHOLE, Shard
from indoubt.search.shrinking import shrink
from indoubt.search.walking import walk_depths

_MOST_WARNINGS = 10
_STATE_HINT = (
    "Something outlives a run or is not seeded: a module global, a wider-scoped fixture, a file or database that is "
    "not reset. Make it a function-scoped fixture or, for module globals, use explore(isolate=True)."
)
_FORWARD_NOTE = "the code remembers the latest time it saw, so each run started whole weeks after the one before"


class _ClockWentBack(Exception):
    """A failure was only the effect of starting each run at the same time."""


class Search:
    def __init__(
        self,
        run: Callable[[Plan], Verdict],
        plan: Plan,
        options: Options,
        *,
        shard: Shard = WHOLE,
        progress: Callable[[Findings], None] = lambda findings: None,
    ) -> None:
        self.findings = Findings()
        self.runner = Runner(run)
        self.plan = plan
        self.order: Callable[[Prefix, list[Prefix]], Frontier] = MostNovelFirst
        self.ledger: Ask | None = None  # the line to the other shards, which know this search by `name`
        self.name = ""
        self.baselines: list[History] = []  # two runs with no fault
        self._options, self._shard, self._progress = options, shard, progress

    def begin_again(self, options: Options, offered: frozenset[str]) -> None:
        """For the same test with other arguments."""
        self.findings, self._options, self.plan = Findings(), options, replace(self.plan, offered=offered)

    def explore(self) -> Findings:
        return self.conduct(self._look)

    def try_one(self, schedule: Schedule) -> Findings:
        return self.conduct(lambda baseline: self.try_schedule(schedule) if schedule else None, shrinking=False)

    def conduct(self, look: Callable[[Verdict], object], *, shrinking: bool = True) -> Findings:
        """Runs the baseline, lets `look` try schedules, then shrinks and confirms what failed."""
        try:
            baseline = self._baseline()
            if not self.findings.failures:
                look(baseline)
            self._confirm(shrinking=shrinking)
        except Unjudgeable as error:
            self.findings.error, self.findings.error_plan = str(error), error.plan
            self.findings.error_verdict = error.verdict
        except _ClockWentBack:
            self.findings, self.runner.forward = Findings(), True
            return self.conduct(look, shrinking=shrinking)
        if self.runner.forward:
            self.findings.notes.append(_FORWARD_NOTE)
        return self.findings

    def try_schedule(self, schedule: Schedule, *, offering: bool = False) -> Verdict:
        offered = self.plan.offered if offering else frozenset()
        return self.try_plan(replace(self.plan, schedule=schedule, forks=Forks(), offered=offered))

    def plan_with(self, schedule: Schedule, forks: Forks, offer: Offer, *, offering: bool) -> Plan:
        if needs_fork(offer.fault) and self.plan.crash == "kill":
            forks = replace(forks, doomed=forks.doomed | {offer.round})
        offered = self.plan.offered if offering else frozenset()
        return replace(self.plan, schedule=(*schedule, offer.fault), forks=forks, offered=offered)

    def try_plan(self, plan: Plan, *, counted: bool = True, board: Board | None = None) -> Verdict:
        if board:
            plan, verdict = self.runner.judgeable(*board.result(plan, self.runner.attempt, self._is_news))
        else:
            plan, verdict = self.runner.run(plan)
        self._count(plan, verdict, counted=counted)
        return verdict

    def _is_news(self, verdict: Verdict) -> bool:
        return bool(verdict.error) or any(code not in self.findings.failures for code in verdict.codes)

    def _count(self, plan: Plan, verdict: Verdict, *, counted: bool = True) -> None:
        findings = self.findings
        ending = "failed" if verdict.violations else verdict.ending
        if counted:
            findings.endings[ending] += 1
        findings.offered_names.update(offer.fault.name for offer in verdict.offers)
        findings.warnings.update(dict.fromkeys(verdict.warnings[: max(0, _MOST_WARNINGS - len(findings.warnings))]))
        if counted and len(plan.schedule) == 1:
            findings.singles[spell(plan.schedule)] = ending
        for code in verdict.codes:
            failure = Failure(code, plan, verdict)
            if code not in findings.failures or failure.size < findings.failures[code].size:
                findings.failures[code] = failure
        self._progress(findings)

    def _baseline(self) -> Verdict:
        self.plan = replace(self.plan, schedule=(), baseline=None, forks=Forks())
        plan, first = self.runner.run(self.plan)
        self.findings.baseline = first
        self._count(plan, first)
        self.plan = replace(self.plan, baseline=first.history, forks=first.forks)
        if first.violations:
            return first
        _, second = self.runner.attempt(plan)
        self.baselines = [first.history, second.history]
        if difference(first, second) and not self.runner.forward:
            self.runner.forward = not difference(first, self.runner.attempt(plan, forward=True)[1])
        if (found := difference(first, second)) and not (self.runner.forward and self._repeats(plan, first)):
            raise Unjudgeable(f"two baselines differ: {found}\n{_STATE_HINT}", plan)
        return first

    def _repeats(self, plan: Plan, first: Verdict) -> bool:
        return not any(difference(first, self.runner.attempt(plan)[1]) for _ in range(3))

    def _look(self, baseline: Verdict) -> None:
        if self._options.max_faults or self._options.deep:
            self._must_have_points(baseline)
        walk_depths(self, baseline, self._options, self._shard)
        if self._options.deep and not self.findings.failures:
            from indoubt.search.deep import search_deep

            search_deep(self, baseline, self._options.deep, self._shard)

    def _must_have_points(self, baseline: Verdict) -> None:
        history = baseline.history
        steps = all_steps(history)
        if not any(step.attempt for step in steps) and not any(each.role == "webhook" for each in history.of(Attempt)):
            why = (
                "The job made no call that a fake saw: is the SDK mocked, or aimed at loopback? For a tool that is "
                "not HTTP, use world.emit or world.point."
                if history.of(Attempt)
                else "Faults strike only inside jobs: run the code with world.run(job, ...)."
            )
            raise Unjudgeable(f"no point was reached, so no fault could fire. {why}", self.plan)
        if not baseline.offers:
            names = ", ".join(sorted(self.plan.offered)) or "none"
            raise Unjudgeable(f"no point was reached at which a chosen fault ({names}) can fire", self.plan)

    def _confirm(self, *, shrinking: bool) -> None:
        confirmed: dict[Schedule, Verdict] = {}
        for code, failure in list(self.findings.failures.items()):
            if any(violation.slow for violation in failure.verdict.violations):
                continue  # pytest's own run of it is the second
            if shrinking:
                failure = self.findings.failures[code] = shrink(failure, self.runner)
            if failure.schedule not in confirmed:
                confirmed[failure.schedule] = self.runner.attempt(failure.plan, forward=True)[1]
            if code in confirmed[failure.schedule].codes:
                continue
            if not self.runner.forward and code in self.runner.attempt(failure.plan)[1].codes:
                raise _ClockWentBack
            message = f"{code} was found once and not on a second run, so the test does not repeat.\n{_STATE_HINT}"
            raise Unjudgeable(message, failure.plan, failure.verdict)
        if any(failure.schedule for failure in self.findings.failures.values()):
            self._baseline_must_still_hold()

    def _baseline_must_still_hold(self) -> None:
        """State that builds up over many runs would make any schedule fail, twice over."""
        assert self.findings.baseline is not None
        plan, again = self.runner.attempt(replace(self.plan, offered=frozenset()), forward=True)
        if difference(self.findings.baseline, again):
            plan, again = self.runner.attempt(plan)
        if found := difference(self.findings.baseline, again):
            raise Unjudgeable(
                f"two baselines differ, one before the search and one after: {found}\n{_STATE_HINT}", plan
            )


def difference(first: Verdict, second: Verdict) -> str | None:
    for one, other in zip_longest(first.history.outline(), second.history.outline(), fillvalue="nothing more"):
        if one != other and not second.error:
            return f"the first has `{one}` where the second has `{other}`"
    if second.error:
        return f"the second ended in an error: {second.error}"
    if second.codes != first.codes:
        return f"only the second fails: {second.violations[0].message}" if second.violations else "only the first fails"
    return None
