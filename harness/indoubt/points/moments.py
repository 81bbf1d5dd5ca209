"""Points between steps, where nothing happens unless a fault strikes."""

from collections.abc import Callable, Mapping

from indoubt.core.history import Attempt
from indoubt.points.base import Point, Step
from indoubt.state.run_state import RunState
from indoubt.state.webhooks import Delivery


class Turn(Point):
    """Just before a step, or just after it: other work could go first."""

    def __init__(self, step: Step, *, after: bool = False) -> None:
        super().__init__(step.state, step.name, step.n, step.attempt)
        self.is_after = after


class Opening(Point):
    """Just before a step: the handler of a pending event could run."""

    def __init__(self, step: Step) -> None:
        super().__init__(step.state, step.name, step.n, step.attempt)
        self.step = step
        self.lets_in: Delivery | None = None


class AttemptPoint(Point):
    """Named after the job or the delivery as a whole."""

    def __init__(self, state: RunState, attempt: Attempt) -> None:
        name, _, n = attempt.job.rpartition("#")
        super().__init__(state, name, int(n), attempt)
        self.role = attempt.role


class Edge(AttemptPoint):
    """Before an attempt starts, or after it and before its ack."""

    is_offered = False


class Inside(AttemptPoint):
    """Before an attempt's `nth` step: a second copy could start."""

    def __init__(self, state: RunState, attempt: Attempt, nth: int) -> None:
        super().__init__(state, attempt)
        self.nth, self._delivery = nth, state.webhooks.in_hand.get(attempt)

    def allows(self, fault: str, family: str) -> bool:
        return self._delivery is None or self._delivery.to.driver.can(fault, None, family)


class JobPoint(Point):
    def __init__(self, state: RunState, n: int) -> None:
        super().__init__(state, "job", n)


class BetweenJobs(JobPoint):
    """Before a job, or between it and the settling."""

    def __init__(self, state: RunState, n: int, *, after: bool = False) -> None:
        super().__init__(state, n)
        self.is_after, self.is_offered = after, after or n > 1


class Succeeded(JobPoint):
    """The job is done, and the queue has yet to hear of it."""


class Wait(Point):
    """Before a job's second attempt, or before a sweep."""

    wait_s = 0.0  # at least


class Approval(Point):
    """Between an approval and the next job."""

    def __init__(
        self, state: RunState, n: int, edits: Mapping[int, Callable[[], None]], expire: Callable[[], None] | None
    ) -> None:
        super().__init__(state, "approval", n)
        self.edits, self.expire = edits, expire  # each edit is of a watched object, counted from 1
