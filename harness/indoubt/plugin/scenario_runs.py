"""Runs a regression file's item: an exploration with a case, whose choice of schedules the file makes."""

import os
import shlex
from dataclasses import replace

import pytest

from indoubt.core.verdict import Plan
from indoubt.plugin.exploring import Exploration, in_place_of_body
from indoubt.plugin.names import SCENARIO
from indoubt.plugin.one_run import fail
from indoubt.report.masking import Mask
from indoubt.search.explorer import Search
from indoubt.search.findings import Failure, Findings
from indoubt.tools.regression.replaying import replay
from indoubt.tools.regression.scenario import Case


class Regression(Exploration):
    def __init__(self, item: pytest.Function) -> None:
        super().__init__(item)
        path, self._scenario = item.stash[SCENARIO]
        self._file = os.path.relpath(path, item.config.invocation_params.dir)
        self._repeat = replace(self._repeat, nodeid=self._file)  # the test alone would lack the case
        self._by_hand = item.config.option.indoubt_schedule is not None
        self._chosen = frozenset(fault.name for fault in self._scenario.schedule or ())
        if item.config.option.indoubt_seed is None:
            self._seed = self._scenario.seed

    def prepare(self) -> None:
        if self._scenario.draft and not self._by_hand:
            in_place_of_body(self._item, self._draft_text())
        else:
            super().prepare()

    def plan(self) -> Plan:
        plan = super().plan()
        seed = f"{self._seed}/{plan.seed.partition('/')[2]}"
        return replace(plan, seed=seed, settings=replace(plan.settings, seed=self._seed), case=self._scenario.case)

    def _for_one_run(self, plan: Plan) -> Plan:
        return replace(plan, case=Case.of(plan.case))

    def _look(self, search: Search) -> Findings:
        return super()._look(search) if self._by_hand else replay(search, self._scenario)

    def _ordered(self) -> list[Failure]:
        return sorted(super()._ordered(), key=lambda failure: failure.code != self._scenario.symptom)

    def _save(self) -> None:
        """It is a file already."""

    def _report(self) -> None:
        __tracebackhide__ = True
        scenario, findings = self._scenario, self._findings
        ticket = None if self._by_hand or self._item.config.option.runxfail else scenario.xfail
        is_known_bug = scenario.symptom in findings.failures and not findings.error
        if findings.failures and not is_known_bug and not scenario.draft:
            findings.notes.append(f"{self._file} is about {scenario.symptom}; this is another failure")
        try:
            super()._report()
        except pytest.fail.Exception:
            # The ticket excuses its own symptom, and neither another one nor an error.
            if ticket and is_known_bug:
                pytest.xfail(Mask()(ticket))
            raise
        if scenario.draft:
            self._fail(self._draft_text())
        if ticket:
            self._fail(Mask()(f"[XPASS(strict)] {ticket}: the bug is fixed; remove `xfail` from {self._file}"))

    def _fail(self, text: str) -> None:
        __tracebackhide__ = True
        self._findings.error = text
        self._describe()
        fail(self._item, text)

    def _draft_text(self) -> str:
        return Mask()(
            f"draft: {self._file} reproduces nothing yet, so it cannot pass: {self._scenario.draft}\n"
            "Make the test cover more of the application and run `indoubt scenario add` again. Or try a schedule with\n"
            f"  pytest {shlex.quote(self._file)} --indoubt-schedule=TEXT\n"
            "and, if it fails, replace `draft` in the file with that `schedule` and its `symptom`."
        )
