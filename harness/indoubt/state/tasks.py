"""The world's broker: the messages that wait, and those that workers have in hand."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from indoubt.adapters.queues.base import Killed, Message, Terms
from indoubt.adapters.queues.libraries import Libraries
from indoubt.core.history import Abandoned, Attempt


def point_of(task: str) -> str:
    return "queue." + re.sub(r"[\s,#]+", "_", task)


@dataclass(eq=False)
class Parcel:
    """A message on its way to a worker."""

    message: Message
    n: int
    due_ns: int
    publisher: Attempt | None = None
    ancestors: frozenset[str] = frozenset()  # the tasks that led to it
    has_arrived: bool = False  # it has come due once, and faults have had their chance
    is_late: bool = False
    is_copy: bool = False
    is_redelivery: bool = False
    killed: Killed | None = None

    @property
    def point(self) -> str:
        return point_of(self.message.task)

    @property
    def work(self) -> tuple[str, str]:
        return self.message.task, self.message.arguments


@dataclass(slots=True)
class InHand:
    parcel: Parcel
    terms: Terms
    since_ns: int
    dies: Killed = "worker"  # in a crash
    gave_up: bool = False
    is_recorded: bool = True  # that it gave up
    is_visible_again: bool = False  # and another worker has taken it


@dataclass
class TaskQueue:
    libraries: Libraries = field(default_factory=Libraries)
    is_in_use: bool = False  # a fork sets its own, and can trust nothing else here
    pending: list[Parcel] = field(default_factory=list)
    in_hand: dict[Attempt, InHand] = field(default_factory=dict)
    shelf: dict[Any, Any] = field(default_factory=dict)  # the libraries' own data, such as results
    done: set[tuple[str, str]] = field(default_factory=set)  # work that has succeeded
    given_up: list[Abandoned] = field(default_factory=list)  # after a fault
    has_lost_any: bool = False  # in a crash
    self_published: Counter[str] = field(default_factory=Counter)

    def terms(self, parcel: Parcel) -> Terms:
        return self.libraries.named(parcel.message.library).terms(parcel.message)

    def due(self, now_ns: int) -> list[Parcel]:
        """In the order in which workers would take them."""
        return sorted(
            (each for each in self.pending if each.due_ns <= now_ns), key=lambda each: (each.is_late, each.due_ns)
        )

    def held_by(self, attempt: Attempt | None) -> InHand | None:
        return self.in_hand.get(attempt) if attempt else None
