"""What goes into one run, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from indoubt.core.assumptions import Assumption
from indoubt.core.blind_spots import BlindSpot
from indoubt.core.effect import Effect
from indoubt.core.history import History
from indoubt.core.schedule import Fault, Schedule
from indoubt.core.settings import Settings
from indoubt.core.trail import Trail

Branches = dict[int, set[tuple[int, int]]]  # by `seq`: the user's instructions that ran just before that entry


@dataclass(frozen=True, slots=True)
class Violation:
    code: str
    message: str
    effects: tuple[Effect, ...] = ()  # the evidence
    stake: str | None = None  # the money, spelt out
    where: str | None = None
    endless: bool = False  # the job hung or went in a circle, and was stopped
    slow: bool = False  # finding it took real time, so the search does not run it more than it must
    fix: str | None = None  # if the check knows better than the usual one for its code


class Offer(NamedTuple):
    """A fault that could have struck, and the round that it would have struck in."""

    fault: Fault
    round: int


@dataclass(frozen=True, slots=True)
class Forks:
    """Which rounds a crash ends. Only those are forked, because a fork loses what the round writes to memory."""

    doomed: frozenset[int] = frozenset()
    spared: frozenset[int] = frozenset()
    barred: frozenset[int] = frozenset()  # a fork would lack a thread that the round waits for
    awaited: frozenset[tuple[str, int]] = frozenset()  # steps at which a crash gives the attempt no head start


@dataclass(frozen=True, slots=True)
class PointFilter:
    """Globs of the points at which faults are offered."""

    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def allows(self, point: str) -> bool:
        is_chosen = not self.only or any(fnmatchcase(point, glob) for glob in self.only)
        return is_chosen and not any(fnmatchcase(point, glob) for glob in self.exclude)


@dataclass(frozen=True, slots=True)
class Plan:
    schedule: Schedule = ()
    settings: Settings = field(default_factory=Settings)
    seed: str = "0"
    exploring: bool = False
    offered: frozenset[str] = frozenset()  # the faults to list offers for
    points: PointFilter | None = None
    keys_may_lapse: bool = True  # false in a search that was not asked for `long_delay`
    crash: Literal["kill", "raise"] = "kill"
    forks: Forks | None = None  # None where the run cannot be repeated to put a wrong guess right
    baseline: History | None = None
    start_s: float | None = None
    traced: bool = False  # the verdict is to have `branches`
    case: Mapping[str, Any] = field(default_factory=dict)
    merging: bool = False  # the verdict is to have a trail, with a spot for each offer
    reordering: bool = False  # and that is to list the schedule's twins


@dataclass(slots=True)
class Verdict:
    history: History
    violations: list[Violation] = field(default_factory=list)
    error: str | None = None  # the run cannot be judged
    fired: Schedule = ()  # the plan's faults, with each K as it turned out
    unfired: Schedule = ()
    offers: list[Offer] = field(default_factory=list)  # those after the plan's last fault
    variants: list[Fault] = field(default_factory=list)  # other forms of that fault, which this run shows to differ
    dropped: dict[str, str] = field(default_factory=dict)  # by fault: why it was not, through no choice of the user's
    forks: Forks = field(default_factory=Forks)
    again: bool = False  # a fork was misplaced: run the plan again with `forks`
    ending: Literal["finished", "escalated", "gave up", "inconclusive"] = "finished"
    warnings: list[str] = field(default_factory=list)
    blind_spots: list[BlindSpot] = field(default_factory=list)
    assumed: list[Assumption] = field(default_factory=list)  # of stand-ins and mounted apps
    forgotten: list[str] = field(default_factory=list)  # of a run that fails: what a crash took from earlier jobs
    outlived: list[str] = field(default_factory=list)  # and the test's locals that kept a killed attempt's writes
    secrets: tuple[str, ...] = ()  # to mask in reports
    latest_s: float = 0.0
    branches: Branches = field(default_factory=dict)
    expected: set[str] = field(default_factory=set)  # the kinds of effect that the test names
    points: set[str] = field(default_factory=set)  # the names that exist, if the plan excludes any
    trail: Trail | None = None

    def first(self, code: str) -> Violation:
        return next(each for each in self.violations if each.code == code)

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(violation.code for violation in self.violations))
