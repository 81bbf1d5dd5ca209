"""What a job and the director say to each other. It crosses a pipe when the job is forked."""

from dataclasses import dataclass
from typing import Literal

from indoubt.core.http import Outcome, Request


@dataclass(slots=True)
class Site:
    """Where in the user's code a point is, and what can be done there."""

    attempt: int | None  # its `seq`; None outside a job, and on a thread that the world does not run
    where: str | None
    guest: bool = False  # on such a thread, while a job is in flight
    can_yield: bool = True
    path: int = 0
    mortal: bool = False  # a guest that dies with the job, as a process that the job started does


@dataclass(slots=True)
class Launch:
    """A job to start in the middle of a round: a copy of the one that is running, or a delivery."""

    attempt: int
    subscription: int | None = None
    request: Request | None = None


@dataclass(slots=True)
class Detour:
    """Before a point, the job lets another go first: `launch`, or else one that is paused."""

    ticket: int
    launch: Launch | None


@dataclass(slots=True)
class Answer:
    outcome: Outcome | None  # None: the process dies
    switch: bool = False
    early: int | None = None  # the call whose events come before its reply


@dataclass(slots=True)
class LocalAnswer:
    what: Literal["crash", "error", "timeout"] | None = None
    when: str = "before"
