"""One run: puts the parts together, opens and closes the world, and does the work that the test asks for."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

from indoubt.adapters import lifespans
from indoubt.adapters.databases import Databases
from indoubt.adapters.http import hang_up, intercept
from indoubt.adapters.http.native.on_subprocess import fenced
from indoubt.adapters.on_demand import OnDemand, Surroundings
from indoubt.adapters.unseen import noticing
from indoubt.adapters.unseen.watching import Watcher
from indoubt.checks.overdue import Moment
from indoubt.core import blind_spots, places
from indoubt.core.errors import GaveUp, HarnessError, UsageError
from indoubt.core.history import Attempt, Returned
from indoubt.core.verdict import Branches, Plan, Verdict
from indoubt.engine.attempt_runner import AttemptRunner
from indoubt.engine.branches import traced
from indoubt.engine.broker import WorldBroker
from indoubt.engine.channel import Channel
from indoubt.engine.lifecycle import Lifecycle
from indoubt.engine.point_client import PointClient
from indoubt.engine.point_server import PointServer
from indoubt.engine.retries import Job, Policy, RetryLoop
from indoubt.engine.sweeps import Sweeps
from indoubt.engine.verdict import Judge
from indoubt.faults.catalog import kind_of
from indoubt.faults.nemesis import visit
from indoubt.llm.telemetry import muted
from indoubt.points.moments import BetweenJobs
from indoubt.process.memory import Memory, drawn, stowaways
from indoubt.runtime import entropy
from indoubt.runtime.clock import Clock
from indoubt.runtime.file_hooks import Files
from indoubt.runtime.virtual import virtual
from indoubt.state.run_state import Halt, RunState

__tracebackhide__ = True  # a job's own exception passes through here
_Result = TypeVar("_Result")


class Ending(NamedTuple):
    run: "Run"
    verdict: Verdict | None  # None if the test's own error is all that there is to report
    error: BaseException | None

    @property
    def fails(self) -> bool:
        return bool(self.verdict is None or self.error or self.verdict.error or self.verdict.violations)


class Run:
    def __init__(self, plan: Plan, memory: Memory | None = None) -> None:
        self.state = state = RunState(plan, Clock(plan.start_s or plan.settings.start_time))
        self.memory = state.memory = memory or Memory()
        self.judge = Judge(state)
        self._last_declaration: tuple[str, str | None, int] | None = None
        self._assertion: BaseException | None = None
        self._settled_at = -1
        self._branches: Branches = {}
        with ExitStack() as undo:
            undo.enter_context(blind_spots.collected())
            undo.enter_context(self.memory.installed())
            scheduler = undo.enter_context(virtual(state.clock, plan.seed, plan.settings.stuck_after_s))
            server = PointServer(state)
            self._agenda, self.channel = server.agenda, Channel(server, scheduler)
            self._runner = AttemptRunner(state, self._agenda, self.channel, server)
            self._life = Lifecycle(state, self._agenda, self._runner, scheduler)
            self.client = PointClient(state, self._agenda, self.channel, self._runner)
            surroundings = self._surroundings()
            databases = Databases(surroundings, plan, self.memory, lambda: bool(state.restarts))
            state.before_restart.extend([databases.restart, hang_up])
            state.resources.extend([databases, Files(scheduler, self._life.is_killed), OnDemand(surroundings)])
            watcher = Watcher(lambda: scheduler.in_round and not self.channel.serving, lambda: scheduler.beat)
            undo.enter_context(noticing(watcher))
            undo.enter_context(lifespans.followed())
            undo.enter_context(muted())
            undo.enter_context(intercept(self.client))
            undo.enter_context(fenced(plan.settings.allow_hosts, self.client.refuse))
            for resource in state.resources:
                undo.enter_context(resource.installed())
            undo.enter_context(state.tasks.libraries.installed(WorldBroker(self.client, server, self._play_awaited)))
            undo.callback(self._life.close)
            self._runner.background.pollers.hold()
            self.undo = undo.pop_all()

    def _surroundings(self) -> Surroundings:
        state = self.state
        return Surroundings(
            self.channel.scheduler,
            self.client,
            service=lambda name: state.services.named(name).service,
            is_repeated=lambda: state.plan.exploring or state.again,
        )

    def close(self) -> None:
        self.undo.close()

    def declare(self, name: str) -> str | None:
        """Notes a declaration, and returns where the test makes it."""
        self.must_be_outside_job(name)
        where = places.caller()
        self._last_declaration = name, where, len(self.state.history.of(Attempt))
        return where

    def must_be_outside_job(self, name: str) -> None:
        if self.channel.scheduler.in_round:
            raise UsageError(f"world.{name}() was called from inside a job: only the test itself may call it")

    def drive(self, action: Callable[[], _Result]) -> _Result:
        """Runs jobs for the test. What must fail the run is kept, in case the test catches it."""
        if self.state.halted:
            raise Halt
        may_crash = any(kind_of(each.fault).kills for each in self.state.faults.armed) or not self.state.plan.exploring
        tracing = traced(self.state.history, self._branches) if self.state.plan.traced else nullcontext()
        try:
            with self.memory.jobs_at_work(may_crash=may_crash), tracing:
                return action()
        except HarnessError as error:
            self.state.error = self.state.error or str(error)
            raise Halt from None
        except AssertionError as error:
            self._assertion = error
            raise

    def work(self, jobs: list[Job], policy: Policy) -> list[Any]:
        """Runs the jobs side by side until each succeeds or gives up."""
        state = self.state
        for job in jobs:
            job.n = state.faults.reach("job")
        state.periods_since_job.clear()
        self._runner.background.note_job()
        self._life.start()
        visit(BetweenJobs(state, jobs[0].n))
        state.observer.observe(before_job=True)
        for hook in state.before_job:
            hook()
        retries = self._agenda.sources["job"] = RetryLoop(state, jobs, policy)
        self._runner.play_next(["job"])
        while retries.active:
            self._runner.play_next(["webhook", "task", "job"] if policy.settle else ["job"])
        if policy.settle:
            if state.recoveries or state.webhooks.pending or state.tasks.pending:
                visit(BetweenJobs(state, jobs[-1].n, after=True))
            self.settle("end of job")
        self._report_any_that_gave_up(jobs)
        return [job.result for job in jobs]

    def _report_any_that_gave_up(self, jobs: list[Job]) -> None:
        state = self.state
        lost = next((job for job in jobs if job.abandoned), None)
        state.cut_short = bool(lost or state.tasks.given_up) and state.plan.exploring
        state.writer.add(Returned(len(state.history.of(Returned)) + 1, state.cut_short))
        if state.cut_short:
            raise Halt
        if lost and lost.abandoned:
            cause = lost.abandoned.error or "it crashed"
            raise GaveUp(f"{lost.label} gave up on attempt {lost.tries}: {cause}") from lost.error

    def _play_awaited(self, before_ns: int | None) -> bool:
        """For a test that is waiting for a task's result. As after a job, its rest is skipped if a fault fails one."""
        state = self.state
        self.drive(self._life.start)
        has_played = self.drive(partial(self._runner.play_next, ["webhook", "task"], before_ns))
        if state.plan.exploring and (state.tasks.given_up or (state.tasks.has_lost_any and not has_played)):
            self.drive(partial(self.settle, "end of job"))
            state.cut_short = True
            raise Halt
        return has_played

    def settle(self, moment: Moment = "between jobs") -> None:
        self._life.start()
        # Faults in a sweep that follows a settle, with nothing new between, would only be tried twice.
        is_news = len(self.state.history) != self._settled_at
        is_overdue = partial(self.judge.is_anything_overdue, moment)
        self._agenda.sources["sweep"] = Sweeps(self.state, self._agenda, is_news=is_news, is_overdue=is_overdue)
        try:
            while (
                self._runner.play_next(["sweep", "webhook", "task"])
                or self._life.finish_background()
                or self._runner.play_poller(partial(self.judge.is_anything_overdue, "end of test"), is_overdue)
            ):
                pass
        finally:
            self._agenda.faultable, self.state.is_sweeping = True, False
        self._settled_at = len(self.state.history)

    def conclude(self, error: BaseException | None) -> Verdict:
        """`error` is what the test's body raised. If it is the test's own mistake, it is raised again."""
        if self.state.halted or isinstance(error, GaveUp):
            error = None
        elif error is None:
            self._check_declarations_came_first()
        error = error or (self._assertion if self.state.plan.exploring else None)
        if error is None and not self.state.halted:
            error = self._settle_at_end()
        if error is not None and not self._is_finding(error):
            raise error
        if not self.state.plan.schedule:
            keys = self.state.keys_sent()
            drawn.record_any_in(keys, self.memory.start)
            stowaways.record_any_in(keys, entropy.drawn_by_users(), self.memory.start)
        verdict = self.judge.verdict(error)
        verdict.branches = self._branches
        if verdict.violations:
            verdict.forgotten, verdict.outlived = self.memory.lost(), list(dict.fromkeys(self.memory.outlived))
        return verdict

    def _is_finding(self, error: BaseException) -> bool:
        if isinstance(error, UsageError):
            return False
        return isinstance(error, AssertionError) or (self.state.plan.exploring and bool(self.state.faults.fired()))

    def _settle_at_end(self) -> BaseException | None:
        def finish() -> None:
            for step in (partial(self.settle, "end of test"), self.state.observer.observe, self._life.shut_down):
                if not self.state.halted:
                    step()

        try:
            self.drive(finish)
        except Halt:
            pass
        except Exception as error:
            return error
        return None

    def _check_declarations_came_first(self) -> None:
        if self._last_declaration is None or self.state.webhooks.pending or self.state.tasks.pending:
            return
        name, where, jobs_before = self._last_declaration
        if 0 < jobs_before == len(self.state.history.of(Attempt)):
            raise UsageError(
                f"world.{name}() at {where} comes after the test's last job. Declare it before world.run(): when a "
                "job gives up, the rest of the test is skipped."
            )
