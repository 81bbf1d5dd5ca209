"""What a search comes to."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from indoubt.core.assumptions import Assumption
from indoubt.core.blind_spots import BlindSpot
from indoubt.core.schedule import Schedule
from indoubt.core.verdict import Plan, Verdict
from indoubt.faults.catalog import kind_of

Stop = Literal["failure", "hang", "max_seconds", "interrupt"]


@dataclass(slots=True)
class Failure:
    code: str
    plan: Plan  # its schedule has each K spelt out, and its forks are known
    verdict: Verdict
    turn: int = 0  # of two that are equal in size, the lower is at the earlier point, or is the plainer fault

    @property
    def schedule(self) -> Schedule:
        return self.plan.schedule

    @property
    def hangs(self) -> bool:
        return any(violation.slow for violation in self.verdict.violations)

    @property
    def size(self) -> tuple[int, int]:
        """`*K` is one fault."""
        return len(self.schedule), sum(not kind_of(fault).is_plain(fault.arg) for fault in self.schedule)


@dataclass(frozen=True, slots=True)
class Loop:
    point: str
    iterations: int
    skipped: list[str]  # the places at which no fault was tried


@dataclass(slots=True)
class Depth:
    faults: int
    offered: int = 0
    tried: int = 0
    skipped: int = 0  # of those offered, at iterations of loops that are not struck
    merged: int = 0  # of those tried: how many led to a known state, and needed no run
    all_parents: bool = True  # the depth before it was complete

    @property
    def complete(self) -> bool:
        return self.all_parents and self.tried == self.offered


@dataclass(slots=True)
class Findings:
    baseline: Verdict | None = None
    failures: dict[str, Failure] = field(default_factory=dict)  # by code
    error: str | None = None
    error_plan: Plan | None = None
    error_verdict: Verdict | None = None
    endings: Counter[str] = field(default_factory=Counter)  # one for each schedule, the baseline included
    depths: list[Depth] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    singles: dict[str, str] = field(default_factory=dict)  # the ending of each single fault, by its text
    offered_names: set[str] = field(default_factory=set)
    points: set[str] = field(default_factory=set)  # see `Verdict.points`
    warnings: dict[str, None] = field(default_factory=dict)  # distinct, in order
    blind_spots: dict[BlindSpot, None] = field(default_factory=dict)  # likewise
    assumed: dict[Assumption, None] = field(default_factory=dict)  # likewise
    repeats_effects: bool = True  # the second baseline made as many as the first
    deep_runs: int = 0
    runs_by_worker: dict[str, int] = field(default_factory=dict)  # under pytest-xdist
    stopped: Stop | None = None  # why it ended with schedules and budget left
    notes: list[str] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return self.endings.total()

    @property
    def merged(self) -> int:
        return sum(depth.merged for depth in self.depths)

    @property
    def complete_depth(self) -> int:
        return max((depth.faults for depth in self.depths if depth.complete), default=0)
