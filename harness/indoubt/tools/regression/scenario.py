"""What a regression file holds."""

import re
import unicodedata
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from indoubt.core.errors import near_misses
from indoubt.core.schedule import Schedule

VERSION = 1
FOLDER = "scenarios"
SUFFIX = ".indoubt.yaml"
HEADING = "# A pytest-indoubt regression scenario"
TYPES = ("missing-ours", "missing-theirs", "duplicate", "differs", "stuck")
AMOUNTS = ("amount", "cents", "amountcents")  # folded names that can only be money
Cause = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Scenario:
    test: str
    symptom: str  # a violation's code; in a draft, the discrepancy's type
    schedule: Schedule | None  # empty if it fails with no fault; None in a draft
    case: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    xfail: str | None = None
    draft: str | None = None  # what was searched in vain
    source: dict[str, Any] = field(default_factory=dict)


def cause_of(schedule: Schedule) -> Cause:
    """The faults and their operations. Positions and repeats vary with the data, and are left out."""
    return tuple((fault.point, fault.name) for fault in schedule)


def fold(name: object) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


class Case(dict[str, Any]):
    """`world.case`. Names match whatever their case and punctuation, as the columns of an export do."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Case":
        """A copy, so that one run cannot change what the next one reads."""
        return cls({name: cls.of(each) if isinstance(each, dict) else deepcopy(each) for name, each in values.items()})

    def _spelling(self, name: object) -> str | None:
        if super().__contains__(name):
            return str(name)
        return next((each for each in self if fold(each) == fold(name) != ""), None)

    def __contains__(self, name: object) -> bool:
        return self._spelling(name) is not None

    def __missing__(self, name: str) -> Any:
        if (spelling := self._spelling(name)) is None:
            raise KeyError(f"the case has no {name!r}. {near_misses(str(name), self)}")
        return self[spelling]

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401 - this is `get`
