"""What the point server tells a job. It crosses a pipe when the job is forked."""

from dataclasses import dataclass
from typing import Any

from indoubt.core.history import Role
from indoubt.points.base import StepEnding


@dataclass(slots=True)
class Launch:
    """An attempt that has begun in the history. The source for its role makes a worker of `payload`."""

    attempt: int
    role: Role
    payload: Any


@dataclass(slots=True)
class Detour:
    """Before a step, the job lets another go first: `launch`, or else one that is paused."""

    ticket: int
    launch: Launch | None
    is_head_start: bool = False  # it is the step's own attempt that goes first, before a crash


@dataclass(slots=True)
class Answer:
    ending: StepEnding
    commits: bool  # for work that the adapter does itself: whether to do it before the ending
    result: Any = None
    switch: bool = False  # another job goes on from here
    early: int | None = None  # the call whose events come before its reply

    @property
    def is_final(self) -> bool:
        """Whether the job goes straight on."""
        return self.ending != "crash" and self.early is None and not self.switch
