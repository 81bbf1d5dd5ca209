"""Running a test again and again, with nobody told."""

import shutil
import warnings
from pathlib import Path

import pytest

from indoubt.core.history import History
from indoubt.core.places import describe, raised_at
from indoubt.core.verdict import Plan, Verdict
from indoubt.plugin import internals
from indoubt.plugin.one_run import ASSIGNMENT, Assignment
from indoubt.process import fork


class Reruns:
    def __init__(self, item: pytest.Item, *, isolate: bool) -> None:
        self.raised = False  # the last run ended in an error of the test's own, which pytest can show better
        self._item, self._isolate = item, isolate and fork.CAN_FORK
        self._properties = list(item.user_properties)
        self._last_tmp_path: Path | None = None
        self._prepared = False

    def run(self, plan: Plan) -> Verdict:
        if self._isolate and not self._prepared:
            # The wider fixtures are set up here, once, so that they are also torn down.
            self._prepared = True
            self._run_here(plan, call=False)
        with warnings.catch_warnings(record=True):  # pytest's own run will show them, once
            if self._isolate:
                outcome = fork.in_child(lambda parent: self._run_here(plan), lambda message: None)
            else:
                outcome = self._run_here(plan)
        verdict, self.raised, tmp_path = outcome
        # Each run's folder goes once the next exists: pytest would reuse the name of the newest.
        if self._last_tmp_path and tmp_path:
            shutil.rmtree(self._last_tmp_path, ignore_errors=True)
        self._last_tmp_path = tmp_path
        result: Verdict = verdict
        return result

    def _run_here(self, plan: Plan, *, call: bool = True) -> tuple[Verdict, bool, Path | None]:
        item, verdicts = self._item, list[Verdict]()
        item.stash[ASSIGNMENT] = Assignment(plan, verdicts.append)
        try:
            phases = [("a fixture", *internals.quiet_phase(item, "setup"))]
            tmp_path = getattr(item, "funcargs", {}).get("tmp_path")
            if call and phases[0][1].passed:
                phases.append(("the test", *internals.quiet_phase(item, "call")))
        finally:
            teardown = internals.quiet_phase(item, "teardown")
            internals.rewind(item)
            item.user_properties[:] = self._properties
        for who, _, error in (*phases, ("a fixture's teardown", *teardown)):
            if error is not None:
                place = f" at {where}" if (where := raised_at(error)) else ""
                return Verdict(History(), error=f"{who} raised{place}: {describe(error)}"), True, tmp_path
        return verdicts[0] if verdicts else Verdict(History(), error="the test did not run"), not verdicts, tmp_path
