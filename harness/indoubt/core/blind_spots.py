"""What a job used and the world could not see or control. Any part may record one, at the moment of use.

A forked attempt records in its own copy, which `process.told` hands to the parent.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

Kind = Literal["store", "clock", "mock", "import", "network", "inconclusive", "crash", "thread"]
_SOMETHING_IS_MISSING = ("lost-effect", "never-finished", "diverged", "uncompensated", "missing-prerequisite")


@dataclass(frozen=True, slots=True)
class BlindSpot:
    kind: Kind
    what: str  # a clause that is the same in every run: no ids, times or temporary paths
    remedy: str  # whole sentences

    def __str__(self) -> str:
        return f"{self.what}. {self.remedy}"

    def could_explain(self, code: str, *, was_killed: bool) -> bool:
        """Whether correct code might fail in this way only because of what the world missed."""
        is_missing = code in (*_SOMETHING_IS_MISSING, "assertion")
        if self.kind == "mock":
            return is_missing
        if self.kind == "store":
            return is_missing or was_killed
        if self.kind == "import":
            return was_killed
        return self.kind != "crash"


_open: list[list[BlindSpot]] = []


def record(kind: Kind, what: str, remedy: str) -> None:
    """Notes a blind spot of the open run, once however often it is called. With no run open it does nothing."""
    spot = BlindSpot(kind, what, remedy)
    if _open and spot not in _open[-1]:
        _open[-1].append(spot)


def recorded() -> list[BlindSpot]:
    return list(_open[-1]) if _open else []


@contextmanager
def collected() -> Iterator[None]:
    """Lasts for one run."""
    _open.append([])
    try:
        yield
    finally:
        _open.pop()


def strict_error(spots: Iterable[BlindSpot]) -> str:
    return "\n".join(["under `strict`, a blind spot is an error", *(f"blind spot: {spot}" for spot in spots)])
