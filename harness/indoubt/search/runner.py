"""Runs plans for the search, and puts right what a single run cannot know: where to fork, and when to start."""

import math
from collections.abc import Callable
from dataclasses import replace

from indoubt.core.verdict import Plan, Verdict

_WEEK_S = 7 * 86_400
_MOST_REHEARSALS = 200


class Unjudgeable(Exception):
    """The search ends in an error."""

    def __init__(self, message: str, plan: Plan, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.plan, self.verdict = plan, verdict


class Runner:
    """Every run starts at the same time, so that it repeats exactly. Code that remembers the latest time it saw breaks
    under that, so with `forward` each run starts whole weeks after the last one ended."""

    def __init__(self, run: Callable[[Plan], Verdict]) -> None:
        self.forward = False
        self._run = run
        self._latest_s = 0.0

    def timed(self, plan: Plan, *, forward: bool = False) -> Plan:
        if not (forward or self.forward):
            return replace(plan, start_s=None) if plan.start_s else plan
        start_s = plan.settings.start_time
        return replace(plan, start_s=start_s + max(0, math.ceil((self._latest_s - start_s) / _WEEK_S)) * _WEEK_S)

    def attempt(self, plan: Plan, *, forward: bool = False) -> tuple[Plan, Verdict]:
        """Returns the plan as it turned out, which repeats the run."""
        for _ in range(_MOST_REHEARSALS):
            verdict = self._run(self.timed(plan, forward=forward))
            self._latest_s = max(self._latest_s, verdict.latest_s)
            if not verdict.again:
                schedule = plan.schedule if verdict.unfired else verdict.fired or plan.schedule
                return replace(plan, schedule=schedule, forks=verdict.forks), verdict
            plan = replace(plan, forks=verdict.forks)
        raise Unjudgeable("the crash comes in a different attempt in each run: the test does not repeat", plan)
