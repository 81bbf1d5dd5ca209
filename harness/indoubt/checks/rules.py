"""What a test has declared, and what a check is handed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from indoubt.checks.escalations import new_escalations
from indoubt.checks.safeguard_rules import SafeguardRules
from indoubt.core.effect import Effect, Kind, Match
from indoubt.core.history import Abandoned, History, Note, Returned, Strike
from indoubt.service.lifecycle import ObjectType


@dataclass(frozen=True, slots=True)
class Expectation:
    match: Match
    least: int
    most: int
    where: str | None


@dataclass(frozen=True, slots=True)
class Mirror:
    source: str  # the name of its observations
    type: str
    unsure: tuple[Any, ...]
    where: str | None


@dataclass(frozen=True, slots=True)
class Escalations:
    source: str
    needs: tuple[str, ...]
    where: str | None


@dataclass
class Rules:
    kinds: dict[str, Kind] = field(default_factory=dict)  # by full name
    types: dict[str, ObjectType] = field(default_factory=dict)
    expectations: list[Expectation] = field(default_factory=list)
    repeats: list[Match] = field(default_factory=list)
    identities: list[tuple[Match, Callable[[Effect], Hashable]]] = field(default_factory=list)
    mirrors: list[Mirror] = field(default_factory=list)
    escalations: list[Escalations] = field(default_factory=list)
    invariants: list[Callable[[History], object]] = field(default_factory=list)
    safeguards: SafeguardRules = field(default_factory=SafeguardRules)

    def kind(self, name: str) -> Kind:
        return self.kinds.get(name) or Kind(name, "external")


@dataclass
class Case:
    """One run before the judges. `complete` is false if it stopped early, so that only what must always hold counts."""

    history: History
    rules: Rules
    baseline: History | None = None
    exploring: bool = False
    complete: bool = True

    @property
    def faulted(self) -> bool:
        return bool(self.history.of(Strike))

    def struck(self, *names: str) -> bool:
        return any(strike.fault.name in names for strike in self.history.of(Strike))

    @cached_property
    def escalations(self) -> list[Any]:
        """Those that the baseline lacks."""
        sources = [each.source for each in self.rules.escalations]
        return [item for source in sources for item in new_escalations(source, self.history, self.baseline)]

    @cached_property
    def escalated(self) -> bool:
        return bool(self.escalations) or bool(_notices(self.history) - _notices(self.baseline or History()))

    @property
    def told(self) -> bool:
        return self.escalated or any(each.attempt.how == "failed" for each in self.history.of(Abandoned))

    @property
    def excused(self) -> bool:
        """Whether something may be missing, stale or unsure."""
        return self.faulted and self.told

    def skipped_effects(self) -> list[Effect]:
        """The baseline's effects from the part of the test that this run skipped after a job gave up."""
        cut = next((each for each in self.history.of(Returned) if each.cut_short), None)
        if cut is None or self.baseline is None:
            return []
        same = next((each for each in self.baseline.of(Returned) if each.ordinal == cut.ordinal), None)
        return [effect for effect in self.baseline.of(Effect) if same and effect.seq > same.seq]


def _notices(history: History) -> set[str]:
    """A job that a replay could not answer is excused as if it had told someone."""
    return {note.text for note in history.of(Note) if note.topic in ("told", "inconclusive")}
