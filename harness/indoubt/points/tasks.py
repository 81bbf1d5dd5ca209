"""A message: as it is published, as it comes due, and the moments at which another could run."""

from indoubt.core.history import Attempt
from indoubt.points.base import Point, Site, Step
from indoubt.points.local import LocalStep
from indoubt.runtime.points import LocalPoint
from indoubt.state.run_state import RunState
from indoubt.state.tasks import Parcel, point_of

_SHOWN = 80


class Publish(LocalStep):
    """A write to the broker, which has no error replies of its own."""

    endings = ("refused", "silence", "reset", "crash")
    is_remote = True
    is_done_by_caller = True

    def __init__(self, state: RunState, site: Site, task: str, arguments: str) -> None:
        shown = arguments if len(arguments) <= _SHOWN else f"{arguments[:_SHOWN]}..."
        super().__init__(state, site, LocalPoint(point_of(task), writes=True, commits=True, detail=f"({shown})"))
        self.request = self.entry.fingerprint = arguments

    def record(self) -> None:
        super().record()
        if self.commits != "now":
            self.entry.detail = "nothing"

    def result(self) -> int:
        return self.n


class MessagePoint(Point):
    def __init__(self, state: RunState, parcel: Parcel, attempt: Attempt | None = None) -> None:
        super().__init__(state, parcel.point, parcel.n, attempt)
        self.parcel = parcel


class Published(MessagePoint):
    """The broker has the message, and its publisher has yet to go on."""

    runs_now = False

    def __init__(self, state: RunState, parcel: Parcel, site: Site) -> None:
        super().__init__(state, parcel, parcel.publisher)
        self.site, self.is_offered = site, bool(parcel.publisher and parcel.publisher.faultable)


class ComesDue(MessagePoint):
    """A worker is about to take it."""

    is_put_off = False


class TaskOpening(Point):
    """Just before a step of a task: another worker could start on a message."""

    def __init__(self, step: Step) -> None:
        super().__init__(step.state, step.name, step.n, step.attempt)
        self.step = step
        self.lets_in: Parcel | None = None
