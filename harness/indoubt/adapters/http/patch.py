"""One replaced attribute. `unittest.mock.patch` costs too much to enter once per schedule."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

_INHERITED = object()


class Patch:
    """`wrap` takes the original and gives its stand-in, which must act as the original when no handler is open."""

    def __init__(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        self._owner, self._name, self._wrap = owner, name, wrap
        self._saved: Any = None
        self._stand_in: Any = _INHERITED

    def apply(self) -> None:
        found = vars(self._owner).get(self._name, _INHERITED)
        if found is not self._saved and (found is _INHERITED or found is not self._stand_in):
            original = getattr(self._owner, self._name)
            self._stand_in, self._saved = self._wrap(original), found
            if self._stand_in is not original and type(self._stand_in) is FunctionType:
                vars(self._stand_in)["_indoubt_original"] = original
        setattr(self._owner, self._name, self._stand_in)

    def undo(self) -> None:
        if vars(self._owner).get(self._name) is not self._stand_in:
            return  # someone's later patch outlives ours, and is theirs to undo
        if self._saved is _INHERITED:
            delattr(self._owner, self._name)
        else:
            setattr(self._owner, self._name, self._saved)


def original_of(stand_in: FunctionType) -> Any:
    return vars(stand_in).get("_indoubt_original")


def real_class(cls: Any) -> Any:
    """The library's own connection class, even while vcrpy has put a stub under its name."""
    return getattr(cls, "_baseclass", cls)
