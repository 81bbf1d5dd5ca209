"""Pairs things one to one. Taking the first that fits could use up the only partner of a later one."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

_Left = TypeVar("_Left", bound=Hashable)
_Right = TypeVar("_Right", bound=Hashable)


def pair(
    lefts: Iterable[_Left], rights: Sequence[_Right], fits: Callable[[_Left, _Right], bool]
) -> dict[_Left, _Right]:
    """A largest pairing (Kuhn's algorithm), in which earlier lefts are served first."""
    options = {left: [right for right in rights if fits(left, right)] for left in lefts}
    taken: dict[_Right, _Left] = {}

    def place(left: _Left, tried: set[_Right]) -> bool:
        for right in sorted(options[left], key=taken.__contains__):
            if right not in tried:
                tried.add(right)
                if right not in taken or place(taken[right], tried):
                    taken[right] = left
                    return True
        return False

    for left in options:
        place(left, set())
    return {left: right for right, left in taken.items()}
