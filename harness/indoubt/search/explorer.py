"""The search: the baseline, then schedules (`walking`, `deep`), then shrinking and confirming what failed."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import zip_longest

from indoubt.core.effect import Effect
from indoubt.core.errors import near_misses
from indoubt.core.history import Attempt, History, all_steps
from indoubt.core.schedule import Schedule
from indoubt.core.verdict import Forks, Plan, Verdict
from indoubt.search.deep import search_deep
from indoubt.search.findings import Findings
from indoubt.search.loops import Loops, has_loops
from indoubt.search.options import Options
from indoubt.search.ordering import MostNovelFirst
from indoubt.search.pool import Disturbed, Line, Pool, Steps, are_alike, serve, steady_steps
from indoubt.search.runner import Unjudgeable
from indoubt.search.shrinking import shrink
from indoubt.search.trials import Trials
from indoubt.search.walking import Order, Walk

_NEAR = 0.85
_OF_OTHER_TESTS = re.compile(r"queue\.|webhook\.|[A-Z]")  # one marker can serve many tests, and these are in no list
_STATE_HINT = (
    "Something outlives a run or is not seeded: a wider-scoped fixture, or a file or database that is not reset. "
    "Make it a function-scoped fixture."
)
_LEFT_BEHIND_HINT = (
    "It passed at first, and now raises with no fault too, so an earlier run left something behind, such as a Redis "
    "lock or a row. Clear that in a function-scoped fixture."
)
_UNTRACED_NOTE = "the code ran differently when traced, so the items of its loops were told apart by their calls alone"
_UNLIKE_NOTE = (
    "another worker could not help, because its job sent other requests, or in another order. If the job loops over a "
    "set, give all workers one PYTHONHASHSEED"
)
_DISTURBED_NOTE = (
    "a run went wrong while another worker ran this test too, so the search was made again on one worker. If the test "
    "uses a fixed file or database, mark it with xdist_group"
)
_FORWARD_NOTE = "the code remembers the latest time it saw, so each run started whole weeks after the one before"


class _ClockWentBack(Exception):
    """A failure was only the effect of starting each run at the same time."""


class Search(Trials):
    def __init__(
        self,
        run: Callable[[Plan], Verdict],
        plan: Plan,
        options: Options,
        *,
        progress: Callable[[Findings], None] = lambda findings: None,
    ) -> None:
        super().__init__(run, plan, progress)
        self.order: Order = MostNovelFirst
        self._options = options
        self._baselines: list[History] = []  # two runs with no fault
        self._board: tuple[Line, int] | None = None
        self.limit_time(options.max_seconds)

    def begin_again(self, options: Options, offered: frozenset[str]) -> None:
        """For the same test with other arguments."""
        self.findings, self._options, self.plan = Findings(), options, replace(self.plan, offered=offered)
        self.limit_time(options.max_seconds)

    def accept_help(self, line: Line, test: int) -> None:
        """`test` is the number by which other workers know it."""
        self._board = line, test

    def help(self, line: Line, owners_steps: Steps) -> Findings:
        """Makes runs for the same search on another worker."""

        def look(baseline: Verdict) -> None:
            if are_alike(owners_steps, steady_steps(self._baselines)):
                serve(line, self.runner, baseline.history)
            else:
                line.tell("decline")

        return self.conduct(look)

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
            if self._was_left_behind(error):
                self.findings.error, self.findings.error_plan = f"{error}\n{_LEFT_BEHIND_HINT}", self.plan
        except _ClockWentBack:
            self.findings, self.runner.forward = Findings(), True
            return self.conduct(look, shrinking=shrinking)
        except Disturbed:
            self.findings, self._board = Findings(notes=[_DISTURBED_NOTE]), None
            return self.conduct(look, shrinking=shrinking)
        if self.runner.forward:
            self.findings.notes.append(_FORWARD_NOTE)
        return self.findings

    def _was_left_behind(self, error: Unjudgeable) -> bool:
        """Whether the test raised because of an earlier run, and so now does with no fault too."""
        if not (error.plan.schedule and error.verdict and error.verdict.error) or error.verdict.history:
            return False
        return self.runner.attempt(replace(self.plan, offered=frozenset()))[1].error is not None

    def _baseline(self) -> Verdict:
        self.plan = replace(self.plan, schedule=(), baseline=None, forks=Forks())
        plan, first = self.runner.attempt(self.plan)
        self.findings.baseline = self.record(plan, first)
        self.plan = replace(self.plan, baseline=first.history, forks=first.forks)
        if first.violations:
            return first
        _, second = self.runner.attempt(plan)
        self._baselines = [first.history, second.history]
        self.findings.repeats_effects = len(second.history.of(Effect)) >= len(first.history.of(Effect))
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
            self._must_reach_chosen_points(baseline)
        with self._helped():
            Walk(self, baseline, self._options, self.order, self._loops(baseline)).go()
        if self._options.deep and not self.findings.failures and self.may_go_on():
            search_deep(self, baseline, self._options.deep)
        if (self._options.max_faults or self._options.deep) and not self.findings.failures:
            self._must_have_dropped_nothing(baseline)
        if self._options.max_faults or self._options.deep:
            self._must_know_excluded_points()

    @contextmanager
    def _helped(self) -> Iterator[None]:
        if self._board is None:
            yield
            return
        line, test = self._board
        pool = self.pool = Pool(self.runner, line, (test, steady_steps(self._baselines)))
        self.findings.runs_by_worker = pool.runs_by_worker
        try:
            with closing(pool):
                yield
        except Unjudgeable:
            if pool.was_helped:  # even an error that repeats may come of the offers of a disturbed run
                raise Disturbed from None
            raise
        finally:
            self.pool = None
        if pool.was_unlike:
            self.findings.notes.append(_UNLIKE_NOTE)

    def _loops(self, baseline: Verdict) -> Loops:
        if self._options.budget == math.inf or not self._options.max_faults or not has_loops(baseline):
            return Loops()
        _, traced = self.runner.attempt(replace(self.plan, baseline=None, traced=True))
        if difference(baseline, traced):
            traced = baseline
            self.findings.notes.append(_UNTRACED_NOTE)
        loops = Loops(traced)
        self.findings.loops = loops.thinned
        return loops

    def _must_reach_chosen_points(self, baseline: Verdict) -> None:
        """A misspelt point must not make a search pass."""
        reached = sorted({offer.fault.point for offer in baseline.offers})
        for glob in self.plan.points.only if self.plan.points else ():
            if not any(fnmatchcase(point, glob) for point in reached):
                why = f"only: with no fault, no point named {glob!r} is reached at which a chosen fault can fire"
                others = {step.point for step in all_steps(baseline.history) if step.attempt} - {glob}
                raise Unjudgeable(f"{why}. {near_misses(glob, sorted(others))}".strip(), self.plan)

    def _must_know_excluded_points(self) -> None:
        """Only a fault may lead to a point, so a search that ended early can tell nothing but a near miss."""
        known, has_ended_early = self.findings.points, self.findings.failures or self.findings.stopped
        for glob in self.plan.points.exclude if self.plan.points else ():
            if any(fnmatchcase(point, glob) for point in known):
                continue
            meant = {f"{point.rpartition('.')[0] or point}.*" for point in known} if glob.endswith(".*") else known
            is_surely_absent = not (has_ended_early or _OF_OTHER_TESTS.match(glob))
            if is_surely_absent or get_close_matches(glob, meant, cutoff=_NEAR):
                why = f"exclude: no run reached a point named {glob!r}, and no fake has one"
                raise Unjudgeable(f"{why}. {near_misses(glob, meant)}", self.plan)

    def _must_have_dropped_nothing(self, baseline: Verdict) -> None:
        if names := list(baseline.dropped):
            raise Unjudgeable(
                f"{' and '.join(names)} could not be tried: {baseline.dropped[names[0]]} To pass without "
                f"{'them' if names[1:] else 'it'}, say so: explore(exclude={json.dumps(names)}).",
                self.plan,
            )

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
            self._must_have_dropped_nothing(baseline)
            self._must_reach_chosen_points(baseline)
            names = ", ".join(sorted(self.plan.offered)) or "none"
            raise Unjudgeable(f"no point was reached at which a chosen fault ({names}) can fire", self.plan)

    def _confirm(self, *, shrinking: bool) -> None:
        confirmed: dict[Schedule, Verdict] = {}
        for code, failure in list(self.findings.failures.items()):
            if failure.hangs:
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


def does_not_repeat(findings: Findings) -> bool:
    return _STATE_HINT in (findings.error or "")


def difference(first: Verdict, second: Verdict) -> str | None:
    for one, other in zip_longest(first.history.outline(), second.history.outline(), fillvalue="nothing more"):
        if one != other and not second.error:
            return f"the first has `{one}` where the second has `{other}`"
    if second.error:
        return f"the second ended in an error: {second.error}"
    if second.codes != first.codes:
        return f"only the second fails: {second.violations[0].message}" if second.violations else "only the first fails"
    return None
