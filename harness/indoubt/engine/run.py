"""One run: puts the parts together, opens and closes the world, and comes to a verdict."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from indoubt.adapters.databases import stores
from indoubt.adapters.http import intercept
from indoubt.checks.duplicates import repeats_in_baseline
from indoubt.checks.judge import judge
from indoubt.checks.rules import Case, Rules
from indoubt.core import places
from indoubt.core.errors import GaveUp, HarnessError, UsageError
from indoubt.core.history import Abandoned, Attempt, Note
from indoubt.core.verdict import Plan, Verdict, Violation
from indoubt.engine.attempts import Queue
from indoubt.engine.director import Director
from indoubt.engine.journal import Journal
from indoubt.engine.link import Halt, Link
from indoubt.engine.names import Names
from indoubt.engine.observer import Observer
from indoubt.engine.rounds import Rounds
from indoubt.engine.services import Services
from indoubt.engine.settling import Settler
from indoubt.engine.stage import Stage
from indoubt.llm.telemetry import muted
from indoubt.runtime.clock import Clock
from indoubt.runtime.virtual import virtual

__tracebackhide__ = True  # a job's own exception passes through here


class Run:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.undo = ExitStack()
        self.rules = Rules()
        self.restarts: list[Callable[[], Any]] = []
        self.secrets: list[str] = []
        self.checks: list[Callable[[Case], Iterable[Violation]]] = []  # beyond those that every run has
        self._last_declaration: tuple[str, str | None, int] | None = None
        self._assertion: BaseException | None = None
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        plan, undo = self.plan, self.undo
        self.clock = Clock(plan.start_s or plan.settings.start_time)
        scheduler = undo.enter_context(virtual(self.clock, plan.seed, plan.settings.stuck_after_s))
        self.journal = Journal(self.clock, plan.seed)
        self.journal.tier_of = lambda kind: self.rules.kind(kind).tier
        self.services = Services(self.journal, self.rules)
        self.names = Names(self.services, self.rules)
        self.director = Director(plan, self.journal, self.services)
        self.link = Link(self.director, scheduler)
        self.rounds = Rounds(self.link, plan)
        self.stage = Stage(self.rounds, plan.settings.allow_hosts)
        self.observer = Observer(self.journal, self.rounds.loop)
        self.settler = Settler(self.rounds, self.observer)
        self.queue = Queue(self.rounds, self.settler, plan)
        self.stage.delivery_lane = self.settler.delivery_lane
        self.rounds.after_round = self._after_round
        self.rounds.midway = lambda: self.observer.glance(rule.source for rule in self.rules.mirrors)
        self.rounds.stores = stores(scheduler, self.stage)
        self.queue.before_job.append(lambda: self.observer.observe(before_job=True))
        self.director.has_safety_net = lambda: bool(self.settler.recoveries or self.rules.escalations)
        self.director.calls.watches = self._watches
        undo.enter_context(muted())
        undo.enter_context(intercept(self.stage))
        for store in self.rounds.stores:
            undo.enter_context(store.installed())
        undo.callback(self.rounds.close)

    def close(self) -> None:
        self.undo.close()

    def _watches(self, service: str) -> bool:
        mirrored = any(rule.type.startswith(f"{service}.") for rule in self.rules.mirrors)
        return mirrored or bool(self.settler.recoveries) or self.director.post.listens_to(service)

    def _after_round(self, crashed: bool) -> None:
        if crashed:
            self.restart()
        self.observer.observe()

    def restart(self) -> None:
        for rebuild in self.restarts:
            try:
                self.observer.call(rebuild)
            except Exception as error:
                where = places.raised_at(error)
                raise HarnessError(f"the on_restart function failed at {where}: {places.describe(error)}") from error

    def declare(self, name: str) -> str | None:
        """Notes a declaration, and returns where the test makes it."""
        self.must_be_outside_job(name)
        where = places.caller()
        self._last_declaration = name, where, len(self.journal.history.of(Attempt))
        return where

    def must_be_outside_job(self, name: str) -> None:
        if self.link.scheduler.in_round:
            raise UsageError(f"world.{name}() was called from inside a job: only the test itself may call it")

    def drive(self, action: Callable[[], Any]) -> Any:
        """Runs jobs for the test. What must fail the run is kept, in case the test catches it."""
        if self.halted:
            raise Halt
        try:
            return action()
        except HarnessError as error:
            self.link.error = self.link.error or str(error)
            raise Halt from None
        except AssertionError as error:
            self._assertion = error
            raise

    @property
    def halted(self) -> bool:
        return bool(self.link.error or self.rounds.again or self.rounds.stuck or self.queue.cut_short)

    def case(self, *, complete: bool = True) -> Case:
        return Case(self.journal.history, self.rules, self.plan.baseline, self.plan.exploring, complete)

    def conclude(self, error: BaseException | None) -> Verdict:
        """`error` is what the test's body raised. If it is the test's own mistake, it is raised again."""
        if self.halted or isinstance(error, GaveUp):
            error = None
        elif error is None:
            self._check_declarations_came_first()
        error = error or (self._assertion if self.plan.exploring else None)
        if error is None and not self.halted:
            error = self._settle_at_end()
        if error is not None and not self._is_finding(error):
            raise error
        verdict = Verdict(self.journal.history, forks=self.rounds.forks, again=self.rounds.again)
        if not verdict.again and not self.link.error:
            try:
                self._judge(verdict, error)
            except HarnessError as broken:
                self.link.error = str(broken)
        nemesis = self.director.nemesis
        verdict.error, verdict.offers = self.link.error, nemesis.offers
        verdict.fired, verdict.unfired = nemesis.fired(), nemesis.unfired(by_hand=False)
        verdict.secrets, verdict.latest_s = tuple(self.secrets), self.clock.wall()
        verdict.expected = {rule.match.kind for rule in self.rules.expectations}
        return verdict

    def _is_finding(self, error: BaseException) -> bool:
        if isinstance(error, UsageError):
            return False
        return isinstance(error, AssertionError) or (self.plan.exploring and bool(self.director.nemesis.fired()))

    def _settle_at_end(self) -> BaseException | None:
        try:
            self.drive(self.settler.settle)
            self.drive(self.observer.observe)
        except Halt:
            pass
        except Exception as error:
            return error
        return None

    def _check_declarations_came_first(self) -> None:
        if self._last_declaration is None or self.director.post.queue:
            return
        name, where, jobs_before = self._last_declaration
        if 0 < jobs_before == len(self.journal.history.of(Attempt)):
            raise UsageError(
                f"world.{name}() at {where} comes after the test's last job. Declare it before world.run(): when a "
                "job gives up, the rest of the test is skipped."
            )

    def _judge(self, verdict: Verdict, error: BaseException | None) -> None:
        nemesis, history = self.director.nemesis, self.journal.history
        case = self.case(complete=error is None and self.rounds.stuck is None)
        if case.complete and not nemesis.any_fired and not history.of(Abandoned):
            self.names.at_end(history)
        verdict.violations = [*([self.rounds.stuck] if self.rounds.stuck else []), *judge(case)]
        verdict.violations += [violation for check in self.checks for violation in check(case)]
        if error is not None:
            message = str(error) if isinstance(error, AssertionError) else f"the test raised {places.describe(error)}"
            verdict.violations.append(Violation("assertion", message or "assert failed", where=places.raised_at(error)))
        unfired = nemesis.unfired(by_hand=False) if not verdict.violations else ()
        if case.complete and not self.plan.schedule:
            unfired = nemesis.unfired(by_hand=True)
        if unfired:
            raise HarnessError("\n".join(self.names.never_fired(fault, nemesis.sends) for fault in unfired))
        verdict.ending = "gave up" if history.of(Abandoned) else "escalated" if case.escalated else "finished"
        if any(note.topic == "inconclusive" for note in history.of(Note)):
            verdict.ending = "inconclusive"
        verdict.warnings = list(self.rounds.warnings)
        if self.plan.exploring and not self.plan.schedule:
            verdict.warnings.extend(repeats_in_baseline(case))
        if not nemesis.any_fired:
            refused = {each.job.rpartition("#")[0]: each for each in self.director.post.never_accepted}
            verdict.warnings.extend(
                f"{each.label} never accepted {name}: {each.error}" for name, each in refused.items()
            )
