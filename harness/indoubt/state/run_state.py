"""All that one run knows. The engine's parts, the points and the faults are each handed this one value."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from indoubt.adapters.web_apps import WebApps
from indoubt.core import places
from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt, CallRecord
from indoubt.core.objects import Ref
from indoubt.core.verdict import Forks, Plan, Violation
from indoubt.process.memory import Memory
from indoubt.runtime.clock import Clock
from indoubt.runtime.resources import Resource
from indoubt.runtime.scheduler import Abort
from indoubt.state.armed import ArmedFaults
from indoubt.state.history_writer import HistoryWriter
from indoubt.state.job_loop import JobLoop
from indoubt.state.observer import Observer
from indoubt.state.rules import Rules
from indoubt.state.services import Services
from indoubt.state.sightings import Sightings
from indoubt.state.tasks import TaskQueue
from indoubt.state.timers import Timers
from indoubt.state.webhooks import WebhookQueue


class Halt(Abort):
    """The run is over. Why is kept in its state, where no `except` of the user's can lose it."""


@dataclass(slots=True)
class Conditions:
    """What faults have left behind at the services, and what a fault needs to know of earlier calls."""

    down_until_ns: dict[str, int] = field(default_factory=dict)  # by service
    down_for_the_test: set[str] = field(default_factory=set)  # and not only for jobs
    refused: set[str] = field(default_factory=set)  # fingerprints
    yet_to_land: dict[CallRecord, Callable[[], None]] = field(
        default_factory=dict
    )  # late writes, and what commits each
    outwait_reads: set[CallRecord] = field(default_factory=set)  # those of them that only a write, or time, lets land
    read_let_late_write_land: bool = False
    seen: set[tuple[Attempt | None, Ref]] = field(default_factory=set)  # who has been shown which object
    overlaps_offered: Counter[object] = field(default_factory=Counter)  # by what makes two of them alike
    have_written: set[Attempt] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Recovery:
    sweep: Callable[[], Any]
    every_s: float


class RunState:
    def __init__(self, plan: Plan, clock: Clock) -> None:
        self.plan, self.clock = plan, clock

        # What the test has declared.
        self.rules = Rules()
        self.recoveries: list[Recovery] = []
        self.restarts: list[Callable[[], Any]] = []
        self.before_job: list[Callable[[], None]] = []
        self.secrets: list[str] = []  # to mask in reports

        # The world.
        self.timers, self.webhooks, self.conditions = Timers(), WebhookQueue(), Conditions()
        self.tasks = TaskQueue()
        self.writer = HistoryWriter(clock, plan.seed, self.rules, self.timers, self.webhooks)
        self.history, self.writer.baseline = self.writer.history, plan.baseline
        self.services = Services(self.writer, self.rules, plan.settings)
        self.faults = ArmedFaults(plan.schedule, plan.offered, self.writer)

        # The application.
        self.running: list[Attempt] = []
        self.resources: list[Resource] = []
        self.memory: Memory | None = None
        self.loop = JobLoop()
        self.web_apps = WebApps(self.loop.get)
        self.before_restart: list[Callable[[], None]] = []
        self.after_restart: list[Callable[[], None]] = []
        self.observer = Observer(self.writer, self.loop)

        # What merging needs.
        self.sightings, self.is_watched = Sightings(), plan.merging and bool(plan.offered)
        clock.is_observed = not plan.merging

        # How the run stands.
        self.warnings: list[str] = []
        self.error: str | None = None
        self.stuck: Violation | None = None
        self.is_sweeping = False  # this settling has come to its sweeps
        self.periods_since_job: Counter[float] = Counter()  # of the sweeps, by their length
        self.first_sweep_at: dict[tuple[str, int], Attempt] = {}  # by a step's point and path
        self.cut_short = False  # a job gave up, so the rest of the test is skipped
        self.forks = plan.forks or Forks()
        self.again = False  # a fork was misplaced

    @property
    def halted(self) -> bool:
        return bool(self.error or self.again or self.stuck or self.cut_short)

    def never_ends(self, reason: str) -> NoReturn:
        self.stuck = Violation("never-finished", reason, endless=True)
        raise Halt

    def attempt(self, seq: int | None) -> Attempt | None:
        entry = None if seq is None else self.history[seq]
        return entry if isinstance(entry, Attempt) else None

    def begin(self, attempt: Attempt) -> int:
        if not self.running:
            self.clock.align()
        self.writer.catch_up()
        is_any_down = any(self.writer.now_ns() < until_ns for until_ns in self.conditions.down_until_ns.values())
        attempt.in_force = attempt.in_force or is_any_down or bool(self.conditions.yet_to_land)
        self.writer.add(attempt)
        self.running.append(attempt)
        return attempt.seq

    def keys_sent(self) -> list[str]:
        """The idempotency keys in the jobs' calls."""
        return [call.key for call in self.history.calls if call.attempt and call.key]

    def watches(self, service: str) -> bool:
        """Whether the application could learn of what happens at a service later."""
        mirrored = any(rule.type.startswith(f"{service}.") for rule in self.rules.mirrors)
        return mirrored or bool(self.recoveries) or self.webhooks.listens_to(service)

    def could_survive_crash(self) -> bool:
        """No design survives one when nothing will call the job again, look after it, or hear of it."""
        is_unheard = any(each.last and not each.caller_waits for each in self.running)
        return bool(self.recoveries or self.rules.escalations) or not is_unheard

    def would_restart_matter(self) -> bool:
        return bool(self.restarts) or bool((memory := self._mortal_memory()) and memory.holds_work_of_jobs())

    def _mortal_memory(self) -> Memory | None:
        if self.memory is None or self.plan.crash != "kill":
            return None
        services = (driver.service for driver in self.services.drivers.values())
        self.memory.outside.services = [each for each in services if not _is_shipped(each)]
        return self.memory

    def restart(self, *, spares_tests: bool = False) -> None:
        for end in self.before_restart:
            end()
        if memory := self._mortal_memory():
            memory.reset(is_rebuilt=bool(self.restarts), spares_tests=spares_tests, clients=self.web_apps.down)
        for rebuild in self.restarts:
            try:
                self.observer.call(rebuild)
            except Exception as error:
                where = places.raised_at(error)
                raise HarnessError(f"the on_restart function failed at {where}: {places.describe(error)}") from error
        for start in self.after_restart:
            start()


def _is_shipped(service: object) -> bool:
    return type(service).__module__.startswith("indoubt_fakes.")
