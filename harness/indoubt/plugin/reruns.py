"""Running a test again and again, with nobody told.

Each run starts from the same memory, which is restored in place. Where that does not give the same run, as when a
library remembers the first, the runs are forked from a spare process that was put aside before the first began. The
last resort suits a program whose memory must stay in step with a database that nobody resets: nothing is restored.
"""

import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import pytest

from indoubt.adapters.web_apps import expect_rewind
from indoubt.core.history import History
from indoubt.core.places import describe, raised_at
from indoubt.core.verdict import Plan, Verdict
from indoubt.plugin import internals
from indoubt.plugin.one_run import ASSIGNMENT, Assignment
from indoubt.process import fork
from indoubt.process.memory import Memory
from indoubt.process.memory.owners import is_library
from indoubt.process.spare import Spare, import_all
from indoubt.process.told import covered
from indoubt.runtime import collector, orphans, pollers

_Outcome = tuple[Verdict, bool, Path | None]  # with `Reruns.raised`, and the run's `tmp_path`
_FORKED_NOTE = "{}, so each run was forked from a process in which none had been made"
_KEPT_NOTE = "the runs repeat only if each finds the memory that the last one left, so it was not restored between them"


class _Woken(Exception):
    """Takes the spare process out of the run during which it was put aside."""


class Reruns:
    def __init__(self, item: pytest.Item, *, isolate: bool, may_fork: bool = False) -> None:
        self.raised = False  # the last run ended in an error of the test's own, which pytest can show better
        self._item, self._isolate = item, isolate and fork.CAN_FORK
        self._properties = list(item.user_properties)
        self._last_tmp_path: Path | None = None
        self._prepared = False
        self.note: str | None = None  # says how the runs are made, if not in the usual way
        self._wants_spare = may_fork and fork.CAN_FORK and not isolate
        self._spare: Spare | None = None
        self._uses_spare, self._restores = False, True
        self._undo_first_rewind: Callable[[], object] | None = None
        self._modules_told = 0

    @property
    def are_forked(self) -> bool:
        return self._isolate or self._uses_spare

    def fall_back(self, why: str = "restoring the application's memory did not make the runs repeat") -> bool:
        """Goes on to the next way of making runs. False if there is none."""
        if self._isolate or not self._restores:
            return False
        if self._spare and not self._uses_spare:
            self._uses_spare, self.note = True, _FORKED_NOTE.format(why)
        else:
            self._uses_spare, self._restores, self.note = False, False, _KEPT_NOTE
        # Later tests find this process's libraries as the first run left them, and its memory must match.
        if self._undo_first_rewind:
            self._undo_first_rewind()
        orphans.bring_back()
        return True

    def close(self) -> None:
        if self._spare:
            self._spare.close()
        self._spare, self._wants_spare = None, False
        self._undo_first_rewind = lambda: None  # it holds what the first run made, threads and all

    @contextmanager
    def memory(self) -> Iterator[Memory]:
        """Lasts for one run. It begins once the wider fixtures are set up, and before any other is."""
        memory = Memory(series=self)
        expect_rewind()
        if self._wants_spare:
            self._put_spare_aside()
        try:
            yield memory
        finally:
            if self._restores and not self._uses_spare:
                undo = memory.rewind()
                self._undo_first_rewind = self._undo_first_rewind or undo
                if memory.unrestored and self._spare:
                    self.fall_back(f"{memory.unrestored} cannot be put back as it was")

    def _put_spare_aside(self) -> None:
        self._wants_spare, self._modules_told = False, len(sys.modules)
        pollers.before_forking_a_run()
        self._spare = Spare()
        if self._spare.is_copy:
            raise _Woken

    def run(self, plan: Plan) -> Verdict:
        if self._isolate and not self._prepared:
            # The wider fixtures are set up here, once, so that they are also torn down.
            self._prepared = True
            self._run_here(plan, call=False)
        # pytest's own run will show the warnings, once.
        with warnings.catch_warnings(record=True), collector.put_off(in_search=True):
            outcome = self._run_forked(plan) if self.are_forked else self._run_here(plan)
            if self._spare and self._spare.is_copy:
                spare, self._spare, self._restores = self._spare, None, False
                spare.serve(self._answer)
        orphans.after_run(self._undo_first_rewind)
        verdict, self.raised, tmp_path = outcome
        # Each run's folder goes once the next exists: pytest would reuse the name of the newest.
        if self._last_tmp_path and tmp_path:
            shutil.rmtree(self._last_tmp_path, ignore_errors=True)
        self._last_tmp_path = tmp_path
        return verdict

    def _run_forked(self, plan: Plan) -> _Outcome:
        if self._spare:
            new = list(sys.modules.items())[self._modules_told :]
            self._modules_told = len(sys.modules)
            outcome, lines = self._spare.ask((plan, [name for name, module in new if is_library(module)]))
        else:
            outcome, lines = self._answer((plan, []))
        covered.keep(lines)
        return cast(_Outcome, outcome)

    def _answer(self, question: tuple[Plan, list[str]]) -> Any:
        plan, libraries = question
        import_all(libraries)
        pollers.before_forking_a_run()
        return fork.in_child(lambda parent: (self._run_here(plan), covered.gather()), lambda message: None)

    def _run_here(self, plan: Plan, *, call: bool = True) -> _Outcome:
        item, verdicts = self._item, list[Verdict]()
        item.stash[ASSIGNMENT] = Assignment(plan, verdicts.append, self.memory)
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
