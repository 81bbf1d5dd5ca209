"""How a local hook, such as a database driver's, reaches the engine."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from indoubt.core.history import Claim

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class LocalPoint:
    """`writes` offers `store_error`, `commits` offers the crashes, and every point of a race offers `switch`."""

    name: str
    writes: bool = False
    commits: bool = False
    detail: str = ""
    keys: tuple[str, ...] = ()  # all of its store that it touches, if that is known


class Points(Protocol):
    def in_job(self) -> bool: ...

    def local(self, point: LocalPoint, act: Callable[[], _Result], error: Callable[[], Exception]) -> _Result:
        """Does `act` as a point. `error` makes what `store_error` raises in its place."""

    async def alocal(
        self, point: LocalPoint, act: Callable[[], Awaitable[_Result]], error: Callable[[], Exception]
    ) -> _Result: ...

    def note_failure(self, text: str) -> None:
        """A library has given some work up, and recorded that where people look."""

    def note_dropped(self, text: str) -> None:
        """Some work has failed where nobody hears of it."""

    def note_claim(self, claim: Claim) -> None:
        """What came of the local step that is being taken."""
