"""What a run notes beside its history, so that its states can be digested once it is over."""

from dataclasses import dataclass, field

from indoubt.core.schedule import Fault, Schedule
from indoubt.core.trail import Glimpse
from indoubt.process.witness import Vocabulary


@dataclass(frozen=True, slots=True, eq=False)
class Moment:
    """A point at which faults were offered."""

    position: int  # in the history: of the step, or of what came next
    is_step: bool
    point: str
    names: tuple[Fault | str, ...]  # see `Trail.spots`
    ms: int
    late: int  # how many writes had yet to land
    is_calm: bool  # nothing was waiting for its time
    is_aside: bool = False  # see `Site`


@dataclass(slots=True)
class Sightings:
    glimpses: dict[int, Glimpse] = field(default_factory=dict)  # by the `seq` of a step, or of an attempt's end
    last_glimpses: dict[int | None, Glimpse] = field(default_factory=dict)  # by that of an attempt which is ending
    moments: list[Moment] = field(default_factory=list)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    twins: list[Schedule] = field(default_factory=list)
    ignores_logs: bool = False  # a record that is only shown was taken for no mark
    was_history_read: bool = False
