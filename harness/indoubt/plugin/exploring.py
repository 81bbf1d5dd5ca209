"""An explored test: the search runs silently, then pytest's own protocol runs the failing schedule or the baseline.

That gives one result, one JUnit case and one `--pdb` prompt, and it is one more confirmation.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pytest

from indoubt.core.blind_spots import strict_error
from indoubt.core.errors import HarnessError, UsageError
from indoubt.core.verdict import Plan, Verdict
from indoubt.faults.catalog import read_schedule, select, select_points
from indoubt.plugin import alarms
from indoubt.plugin.names import SHARD_FIXTURE, WORLD_FIXTURE, without_shard
from indoubt.plugin.one_run import ASSIGNMENT, Assignment, fail, plan_for, warn
from indoubt.plugin.options import options_of, settings_of
from indoubt.plugin.progress import Progress
from indoubt.plugin.reruns import Reruns
from indoubt.plugin.shards import line_to_ledger
from indoubt.process.fork import CAN_FORK
from indoubt.report.data import search_data
from indoubt.report.page_data import search_page
from indoubt.report.summary import coverage
from indoubt.report.terminal import Repeat, error_text, failures_text
from indoubt.search.explorer import Search, difference, does_not_repeat
from indoubt.search.findings import Failure, Findings
from indoubt.search.sharing import WHOLE

_RAISE_NOTE = 'crash="raise" approximates a crash: `finally` blocks ran and memory survived'


def in_place_of_body(item: pytest.Item, message: str) -> None:
    vars(item)["runtest"] = lambda: pytest.fail(message, pytrace=False)
    if ASSIGNMENT in item.stash:
        del item.stash[ASSIGNMENT]


def id_from_root(item: pytest.Item) -> str:
    """How a regression file names a test. pytest's own id has no folder for a file outside its root."""
    file = os.path.relpath(item.path, item.config.rootpath).replace(os.sep, "/")
    return f"{file}::{without_shard(item.nodeid).partition('::')[2]}"


def _until_it_repeats(searched: Callable[[], tuple[Search, Findings]], reruns: Reruns) -> tuple[Search, Findings]:
    search, findings = searched()
    while does_not_repeat(findings) and findings.baseline and reruns.fall_back():
        try:
            other, again = searched()
        except HarnessError:
            continue
        # Runs that agree only with each other have found what the first left in a file or a database.
        if again.baseline and not difference(findings.baseline, again.baseline):
            search, findings = other, again
    if reruns.note and not findings.error:
        findings.notes.append(reruns.note)
    return search, findings


class Exploration:
    def __init__(self, item: pytest.Function) -> None:
        if WORLD_FIXTURE not in item.fixturenames:
            raise UsageError("a test marked `explore` must take the `world` fixture (also named `indoubt_world`)")
        self._item, self._options = item, options_of(item)
        self._seed = settings_of(item.config).seed
        self._chosen = select(self._options.only, self._options.exclude, self._options.also)
        file = os.path.relpath(item.path, item.config.invocation_params.dir)
        nodeid = f"{file}::{without_shard(item.nodeid).partition('::')[2]}"
        flag = item.config.option.indoubt_seed
        self._repeat = Repeat(nodeid, None if flag is None else self._seed)
        self._findings = Findings()

    def plan(self) -> Plan:
        crash = self._options.crash if CAN_FORK else "raise"
        points = select_points(self._options.only, self._options.exclude)
        return replace(plan_for(self._item), exploring=True, offered=self._chosen, points=points, crash=crash)

    def _for_one_run(self, plan: Plan) -> Plan:
        return plan

    def prepare(self) -> None:
        item, options, plan = self._item, self._options, self.plan()
        # A spare process would not know the arguments that Hypothesis draws later.
        may_fork = plan.crash == "kill" and not getattr(item.obj, "is_hypothesis_test", False)
        reruns, progress = Reruns(item, isolate=options.isolate, may_fork=may_fork), Progress(item.config)
        shard: Any = getattr(getattr(item, "callspec", None), "params", {}).get(SHARD_FIXTURE, WHOLE)

        def run(each: Plan) -> Verdict:
            verdict = reruns.run(self._for_one_run(each))
            raise_lost_timeout()
            return verdict

        def searched() -> tuple[Search, Findings]:
            search = Search(run, plan, options, shard=shard, progress=progress.show)
            search.ledger, search.name = line_to_ledger(item.config), without_shard(item.nodeid)
            return search, self._look(search)

        try:
            with alarms.remembered() as raise_lost_timeout:
                search, findings = _until_it_repeats(searched, reruns)
                self._findings = findings
        finally:
            reruns.close()
            progress.clear()
        if plan.crash == "raise":
            findings.notes.append(_RAISE_NOTE)
        shown = (
            self._ordered()[0].plan if findings.failures and not findings.error else findings.error_plan or search.plan
        )
        shown = self._for_one_run(shown)
        item.stash[ASSIGNMENT] = Assignment(
            replace(search.runner.timed(shown), offered=frozenset()), self._judge_final, reruns.memory
        )
        # The body runs once more for pytest to see, unless that would tell nothing new or spoil a module's globals.
        shows_own_error = reruns.raised and findings.baseline is None
        if not (shows_own_error or item.config.option.usepdb) and (findings.error or reruns.are_forked):
            vars(item)["runtest"] = lambda: None
            item.stash[ASSIGNMENT] = Assignment(
                replace(self._for_one_run(plan), offered=frozenset()), lambda verdict: self._report()
            )

    def _look(self, search: Search) -> Findings:
        text = self._item.config.option.indoubt_schedule
        return search.explore() if text is None else search.try_one(read_schedule(text))

    def _ordered(self) -> list[Failure]:
        """The duplicate or loss itself leads, before what merely follows from it."""
        late = ("never-finished", "assertion")
        return sorted(self._findings.failures.values(), key=lambda each: (len(each.schedule), each.code in late))

    def _judge_final(self, verdict: Verdict) -> None:
        __tracebackhide__ = True
        findings = self._findings
        if findings.error is None and findings.failures:
            first = self._ordered()[0]
            if first.code not in verdict.codes:
                findings.error = f"{first.code} was found and then not found again, so the test does not repeat"
                findings.error_plan, findings.error_verdict = first.plan, first.verdict
        elif findings.error is None and findings.baseline and (found := difference(findings.baseline, verdict)):
            findings.error = f"two baselines differ, one before the search and one after: {found}"
        self._report()

    def _save(self) -> None:
        from indoubt.tools.regression.saving import save
        from indoubt.tools.regression.scenario import FOLDER

        config, notes = self._item.config, self._findings.notes
        for failure in self._findings.failures.values():
            try:
                path, is_new = save(config.rootpath / FOLDER, id_from_root(self._item), failure)
            except UsageError as error:
                notes.append(f"{failure.code} is not saved: {error}")
            else:
                shown = os.path.relpath(path, config.invocation_params.dir)
                notes.append(f"{failure.code} is {'saved' if is_new else 'already saved'} as {shown}")

    def _describe(self) -> None:
        self._item.stash[ASSIGNMENT].data = search_data(self._findings, self._repeat, self._chosen, self._seed)
        if self._item.config.option.indoubt_html:
            self._item.stash[ASSIGNMENT].page = search_page(self._findings, self._repeat, self._chosen, self._seed)

    def _report(self) -> None:
        __tracebackhide__ = True
        item, findings = self._item, self._findings
        findings.failures = {failure.code: failure for failure in self._ordered()}
        if item.config.option.indoubt_save and not findings.error:
            self._save()
        is_sharded = without_shard(item.nodeid) != item.nodeid
        if is_sharded and findings.depths and findings.runs == 1 and not (findings.error or findings.failures):
            pytest.skip("no schedule falls to this shard: the others try them all")
        if findings.blind_spots and settings_of(item.config).strict and not (findings.error or findings.failures):
            findings.error = strict_error(findings.blind_spots)
        self._describe()
        if findings.error:
            schedule = findings.error_plan.schedule if findings.error_plan else ()
            fail(item, error_text(findings.error, findings.error_verdict, schedule, self._repeat))
        if findings.failures:
            footer = [coverage(findings, self._seed), *findings.notes]
            fail(item, failures_text(list(findings.failures.values()), self._repeat, footer))
        warn(item, list(findings.warnings))
