"""What a run tells the search about its states, so that a schedule which leads to a known state need not be run."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from indoubt.core.schedule import Fault, Schedule


def digest(*parts: object) -> int:
    """The same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=10).digest())


class Glimpse(NamedTuple):
    """What the application did since its last step. The defaults are for code that could not be watched."""

    left_mark: bool = True  # it did something that may outlast the attempt
    was_unaware: bool = False  # none of it ran: the library is still in the same call, or its error passed through
    is_bare: bool = False  # nothing on the stack could catch an error from this step
    stack: int = 0


class Call(NamedTuple):
    """A send that a fault could strike, with what is needed to foresee where that leads."""

    site: int  # the stack and the request
    earlier: tuple[tuple[str, str | None], ...]  # the faults that the library has already met in this call
    is_bare: bool
    is_crash_like_failure: bool
    is_idle: bool  # the service is the same whether or not it arrives
    status: int | None  # of the answer; None if the library goes on to resend it
    if_dropped: int  # the state that is left if the attempt ends here, and the request never arrives
    if_served: int
    if_hidden: int  # the rest of the run, if the application notices nothing
    is_aside: bool  # its attempt may return before a crash here


class Spot(NamedTuple):
    """The state at a point. `loose` leaves out the time, and is None where the time is known to matter."""

    exact: int
    loose: int | None
    call: Call | None = None


class Reaction(NamedTuple):
    """What a library made of a fault, with no help from the application."""

    site: int
    gave_up: bool  # or else it hid the fault
    strikes: int
    served: int  # how many of its sends changed the service
    status: int | None  # of the service's first answer


@dataclass(slots=True)
class Trail:
    outcome: int  # equal for any two runs that may be merged
    is_timed: bool  # the run may have gone otherwise at another time
    spots: dict[Fault | str, Spot] = field(default_factory=dict)  # by place for a step, and otherwise by offer
    reaction: Reaction | None = None  # to its last fault
    is_loose: bool = False  # it was watched, and its spots hold at any time
    stamps: frozenset[str] = frozenset()  # the fields in which services wrote the time
    named: frozenset[str] = frozenset()  # all that the code could look at, if it was watched
    twins: list[Schedule] = field(default_factory=list)  # they only reorder work that touches nothing in common
