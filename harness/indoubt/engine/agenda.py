"""The one queue of due work. Retries, deliveries, tasks and sweeps are its sources, and it moves the clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt, Judgement, Role
from indoubt.core.http import Reply
from indoubt.engine.protocol import Launch
from indoubt.state.run_state import RunState

_MOST_STEPS = 100_000


@dataclass(eq=False)
class Worker:
    """One attempt, as the process that runs it holds it."""

    attempt: int | None  # None for what is no attempt, such as a first startup
    call: Callable[[], Any]
    judge: Callable[[Any], Judgement] = lambda result: (None, None)
    is_apart: bool = False  # it stands for another process, so it has a thread and a context of its own
    killed_by: Callable[[], BaseException] | None = None  # a time limit, which each further step raises again
    flow: object = None  # the thread or task that it runs on
    running: bool = True
    result: Any = None
    error: BaseException | None = None  # kept only if it may have to be raised again


class Source:
    """Something that has work for the application."""

    def take(self) -> list[Launch]:
        """Begins the attempts that are due now. They run side by side."""
        raise NotImplementedError

    def next_due_ns(self) -> int | None:
        raise NotImplementedError

    def release(self) -> bool:
        """Nothing else will ever be due. True if the source now has more."""
        return False

    def worker(self, launch: Launch) -> Worker:
        """It is called on the job's side, so it changes no state."""
        raise NotImplementedError

    def copy(self, attempt: Attempt) -> Launch:
        """Begins a second copy of an attempt that is running."""
        raise NotImplementedError

    def answered(self, attempt: Attempt, answer: Reply) -> None:
        """Just before an attempt ends that has something to say to its sender."""

    def ended(self, attempt: Attempt, status: int | None) -> None:
        """As each of its attempts ends, wherever it was started."""

    def played(self, workers: list[Worker]) -> None:
        """After the round that `take` began, in the test's own process. What it raises reaches the test."""


class Agenda:
    def __init__(self, state: RunState) -> None:
        self.sources: dict[Role, Source] = {}
        self.faultable = True  # false while the work is only repeated to let the world come to rest
        self._state = state

    def worker(self, launch: Launch) -> Worker:
        return self.sources[launch.role].worker(launch)

    def next(self, roles: Sequence[Role], before_ns: int | None = None) -> list[Launch]:
        """Moves the clock to the next work of these sources and begins it. Earlier roles go first."""
        state, sources = self._state, [self.sources[role] for role in roles]
        for _ in range(_MOST_STEPS):
            state.writer.catch_up()
            for source in sources:
                if launches := source.take():
                    return launches
            due_ns = min((due for source in sources if (due := source.next_due_ns()) is not None), default=None)
            if due_ns is not None and (before_ns is None or due_ns < before_ns):
                state.clock.advance_to(due_ns)
            elif before_ns is not None or not any(source.release() for source in sources):
                return []
        raise HarnessError(
            f"the world has not settled after {_MOST_STEPS:,} steps: a fake's lifecycle goes in a circle"
        )
