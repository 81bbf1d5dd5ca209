"""What a job works out from a replaced value: it could be anything, and so could all that is worked out from it."""

import dis
import sys
from collections.abc import Callable, Iterator
from typing import Any, Self

from indoubt.core.places import is_users

MARK = "999090001"  # it has the form of a number's pseudonym, and no pseudonym has its zeros


class Unknown(str):
    """To a library it is the text of `MARK`, which any client can send and a comparison can find again."""

    _decide: Callable[[str], bool]

    @classmethod
    def whose_truth(cls, decide: Callable[[str], bool]) -> Self:
        """`decide` is given the place that asks."""
        new = cls(MARK)
        new._decide = decide
        return new

    def decided_at(self, site: str) -> bool:
        return self._decide(site)

    def __bool__(self) -> bool:
        frame = sys._getframe(1)
        return not is_users(file := frame.f_code.co_filename) or self._decide(f"{file}:{frame.f_lineno}:0")

    def __getattr__(self, name: str) -> Self:
        if name.startswith("_") or not is_users(sys._getframe(1).f_code.co_filename):
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator[str]:
        """One item, or as many as the caller unpacks."""
        frame = sys._getframe(1)
        operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        return iter([self] * (argument if dis.opname[operation] == "UNPACK_SEQUENCE" else 1))

    def __format__(self, spec: str) -> str:
        return MARK

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (MARK,)

    def __add__(self, other: Any) -> Any:
        return MARK + other if isinstance(other, str) else self

    def _reflected(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, str) else self

    def _absorbed(self, *others: Any) -> Any:
        return self

    __radd__ = __rmod__ = _reflected
    __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = _absorbed
    __mod__ = __neg__ = __pos__ = __call__ = _absorbed
