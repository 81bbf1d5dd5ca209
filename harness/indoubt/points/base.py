"""What all points share. `faults.nemesis.visit` takes each of them along the same path."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from indoubt.core.history import Attempt, CallRecord, Local
from indoubt.core.http import Ending
from indoubt.core.schedule import Fault
from indoubt.core.trail import Glimpse
from indoubt.service.failures import Failure
from indoubt.state.run_state import RunState

Commits = Literal["now", "never", "late"]
StepEnding = Ending | Literal["crash"]


class Point:
    """A place where one fault can strike. A schedule names it as `name#n`."""

    request: str | None = None  # the same for two sends of one request, so that a fault can repeat on them
    is_offered = True  # false where faults strike only by hand
    is_down = False  # nothing but a kill can make it worse
    fault: Fault | None = None

    def __init__(self, state: RunState, name: str, n: int, attempt: Attempt | None = None) -> None:
        self.state, self.name, self.n, self.attempt = state, name, n, attempt

    def allows(self, fault: str, family: str) -> bool:
        """Whether the service behind the point can produce this fault."""
        return True

    def happen(self) -> None:
        """Does what the point is for. A fault has had its chance to prepare for that."""

    def record(self) -> None:
        """Completes the history, once `fault` says what struck."""


@dataclass(slots=True)
class Site:
    """Where in the user's code a step is, and what can be done there."""

    attempt: int | None  # its `seq`; None outside a job, and on a thread that the world does not run
    where: str | None
    guest: bool = False  # on such a thread, while a job is in flight
    can_yield: bool = True
    path: int = 0
    is_aside: bool = False  # on another thread or task than the attempt's own, which may not be waiting for it
    holds_the_only_connection: bool = False  # to a database, in the middle of a transaction
    glimpse: Glimpse | None = None
    mortal: bool = False  # a guest that dies with the job, as a process that the job started does


class Step(Point):
    """Something that the user's code does. An adapter's subclass says what it is, and so which faults it gets."""

    endings: ClassVar[tuple[StepEnding, ...]] = ("crash",)  # those that its caller can be shown
    is_remote: ClassVar[bool] = False  # it crosses a network
    is_done_by_caller: ClassVar[bool] = False  # though remote, so a crash after it waits for the adapter
    can_land_late: ClassVar[bool] = False

    entry: CallRecord | Local  # its row in the history
    writes = False
    may_write = False  # it is only guessed to be a read
    has_body = False  # its reply can be cut in half
    is_progress = False  # it changed something, so the job is not going in a circle
    # What a fault makes of it.
    commits: Commits = "now"
    ending: StepEnding = "reply"
    failure: Failure | None = None  # the vendor's error, in place of its answer
    is_slow = False
    outwaits_reads = False  # if it commits late

    def __init__(self, state: RunState, site: Site, name: str) -> None:
        is_running_jobs = site.guest and not site.mortal and state.running
        attempt = state.running[-1] if is_running_jobs else state.attempt(site.attempt)
        super().__init__(state, name, state.faults.reach(name, in_job=attempt is not None), attempt)
        self.site = site
        self.is_offered = attempt is not None and attempt.faultable
        if (
            attempt
            and attempt.role == "sweep"
            and state.first_sweep_at.setdefault((name, site.path), attempt) is attempt
        ):
            self.is_offered |= attempt.faultable_where_new
        self.can_branch = attempt is not None and site.can_yield and not site.guest  # other work can go on from here

    @property
    def is_out_of_reach(self) -> bool:
        """Whether it is on a thread that no crash can end."""
        return self.site.guest and not self.site.mortal

    def is_worth_a_crash(self, *, before: bool) -> bool:
        return not self.is_out_of_reach and self.state.could_survive_crash()

    def result(self) -> Any:
        """What the adapter gets back. It crosses a pipe when the job is forked."""
