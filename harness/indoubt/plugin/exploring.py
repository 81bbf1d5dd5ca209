"""An explored test: the search runs silently, then pytest's own protocol runs the failing schedule or the baseline.

That gives one result, one JUnit case and one `--pdb` prompt, and it is one more confirmation.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pytest

from indoubt.core.blind_spots import BlindSpot, strict_error
from indoubt.core.errors import HarnessError, UsageError
from indoubt.core.history import Attempt
from indoubt.core.verdict import Plan, Verdict
from indoubt.faults.catalog import read_schedule, select, select_points
from indoubt.faults.jobs import LongDelay
from indoubt.plugin import alarms
from indoubt.plugin.names import WORLD_FIXTURE
from indoubt.plugin.one_run import ASSIGNMENT, Assignment, fail, plan_for, warn
from indoubt.plugin.options import options_of, settings_of
from indoubt.plugin.progress import Progress
from indoubt.plugin.reruns import Reruns
from indoubt.plugin.worker_line import this_worker
from indoubt.process.fork import CAN_FORK
from indoubt.report.data import search_data
from indoubt.report.page_data import search_page
from indoubt.report.summary import coverage, notes_on
from indoubt.report.terminal import Repeat, error_text, failures_text
from indoubt.search.explorer import Search, difference, does_not_repeat
from indoubt.search.findings import Failure, Findings

_RAISE_NOTE = 'crash="raise" approximates a crash: `finally` blocks ran and memory survived'
_REMEMBERED = BlindSpot(
    "store",
    "a library's memory stops a job from making an effect again, and a restart here does not take it",
    "A real restart does. Keep it in an object of your own, or clear it both in a fixture and in world.on_restart.",
)


def in_place_of_body(item: pytest.Item, message: str) -> None:
    vars(item)["runtest"] = lambda: pytest.fail(message, pytrace=False)
    if ASSIGNMENT in item.stash:
        del item.stash[ASSIGNMENT]


def id_from_root(item: pytest.Item) -> str:
    """How a regression file names a test. pytest's own id has no folder for a file outside its root."""
    file = os.path.relpath(item.path, item.config.rootpath).replace(os.sep, "/")
    return f"{file}::{item.nodeid.partition('::')[2]}"


def _is_last_failure_allowed(session: pytest.Session) -> bool:
    return bool(0 < (session.config.option.maxfail or 0) <= session.testsfailed + 1)


def _until_it_repeats(searched: Callable[[], tuple[Search, Findings]], reruns: Reruns) -> tuple[Search, Findings]:
    search, findings = searched()
    skips_effects = not findings.repeats_effects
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
        # A crash in the first job is in a fork, and so does take a library's memory.
        if skips_effects and findings.baseline and findings.baseline.history.of(Attempt)[1:]:
            findings.blind_spots[_REMEMBERED] = None
    return search, findings


class Exploration:
    def __init__(self, item: pytest.Function) -> None:
        if WORLD_FIXTURE not in item.fixturenames:
            raise UsageError("a test marked `explore` must take the `world` fixture (also named `indoubt_world`)")
        self._item, self._options = item, options_of(item)
        self._seed = settings_of(item.config).seed
        self._chosen = select(self._options.only, self._options.exclude, self._options.also)
        file = os.path.relpath(item.path, item.config.invocation_params.dir)
        nodeid = f"{file}::{item.nodeid.partition('::')[2]}"
        flag = item.config.option.indoubt_seed
        self._repeat = Repeat(nodeid, None if flag is None else self._seed)
        self._findings = Findings()

    def plan(self) -> Plan:
        crash = self._options.crash if CAN_FORK else "raise"
        points = select_points(self._options.only, self._options.exclude)
        plan = replace(plan_for(self._item), exploring=True, offered=self._chosen, points=points, crash=crash)
        return replace(plan, keys_may_lapse=LongDelay.name in self._chosen)

    def _for_one_run(self, plan: Plan) -> Plan:
        return plan

    def prepare(self) -> None:
        item, plan = self._item, self.plan()
        # A spare process would not know the arguments that Hypothesis draws later.
        may_fork = plan.crash == "kill" and not getattr(item.obj, "is_hypothesis_test", False)
        reruns, progress = Reruns(item, isolate=self._options.isolate, may_fork=may_fork), Progress(item)
        try:
            search, self._findings = _until_it_repeats(partial(self._search, plan, reruns, progress), reruns)
        finally:
            reruns.close()
            progress.clear()
        if plan.crash == "raise":
            self._findings.notes.append(_RAISE_NOTE)
        if self._is_worth_running_again(reruns):
            shown = search.runner.timed(self._for_one_run(self._plan_to_show() or search.plan))
            item.stash[ASSIGNMENT] = Assignment(replace(shown, offered=frozenset()), self._judge_final, reruns.memory)
        else:
            vars(item)["runtest"] = lambda: None
            item.stash[ASSIGNMENT] = Assignment(
                replace(self._for_one_run(plan), offered=frozenset()), lambda verdict: self._report()
            )

    def _search(self, plan: Plan, reruns: Reruns, progress: Progress) -> tuple[Search, Findings]:
        def run(each: Plan) -> Verdict:
            verdict = reruns.run(self._for_one_run(each))
            raise_any_signal()
            return verdict

        session = self._item.session
        search = Search(run, plan, self._options, progress=progress.show)
        if _is_last_failure_allowed(session):
            search.patience = 0
        if (worker := this_worker(session.config)) and worker.may_divide and self._may_be_divided():
            search.accept_help(worker, session.items.index(self._item))
        try:
            with alarms.remembered() as raise_any_signal:
                return search, self._look(search)
        except KeyboardInterrupt:
            search.findings.stopped, session.shouldstop = "interrupt", "KeyboardInterrupt"
            return search, search.findings

    def _may_be_divided(self) -> bool:
        return not self._item.get_closest_marker("xdist_group") and self._item in self._item.session.items

    def _is_worth_running_again(self, reruns: Reruns) -> bool:
        """The body runs once more for pytest to see, unless that would tell nothing new or spoil a module's globals."""
        if self._findings.stopped == "interrupt":
            return False
        shows_own_error = reruns.raised and self._findings.baseline is None
        return shows_own_error or self._item.config.option.usepdb or not (self._findings.error or reruns.are_forked)

    def _plan_to_show(self) -> Plan | None:
        findings = self._findings
        return self._ordered()[0].plan if findings.failures and not findings.error else findings.error_plan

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
        if not (findings.error or findings.stopped == "interrupt"):
            self._apply_flags()
        self._describe()
        if text := self._failure_text():
            fail(item, text)
        if findings.stopped == "interrupt":
            pytest.skip("interrupted")
        warn(item, list(findings.warnings))

    def _apply_flags(self) -> None:
        config, findings = self._item.config, self._findings
        if config.option.indoubt_save:
            self._save()
        if findings.blind_spots and settings_of(config).strict and not findings.failures:
            findings.error = strict_error(findings.blind_spots)

    def _failure_text(self) -> str | None:
        findings = self._findings
        if findings.error:
            schedule = findings.error_plan.schedule if findings.error_plan else ()
            return error_text(findings.error, findings.error_verdict, schedule, self._repeat)
        if findings.failures:
            footer = [coverage(findings, self._seed), *notes_on(findings)]
            return failures_text(list(findings.failures.values()), self._repeat, footer)
        return None
