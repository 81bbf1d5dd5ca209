"""Python's operators as functions, by their names in the syntax tree, and one use of any function."""

import operator
from collections.abc import Callable
from types import BuiltinFunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any

from indoubt.replay.hidden.values import is_a

__tracebackhide__ = True  # a job's own exception passes through here
_METHODS = (MethodType, BuiltinFunctionType, MethodWrapperType)


def is_in(item: Any, container: Any) -> bool:
    return item in container


def is_not_in(item: Any, container: Any) -> bool:
    return item not in container


def subject_of_match(cases: tuple[Any, ...], subject: Any) -> Any:
    return subject


def looped_over(iterable: Any) -> Any:
    return iterable


COMPARISONS: dict[str, Callable[..., Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "In": is_in,
    "NotIn": is_not_in,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "MatMult": operator.matmul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
    "BitAnd": operator.and_,
}
OPERATORS: dict[str, Callable[..., Any]] = {
    **COMPARISONS,
    **ARITHMETIC,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "Subscript": operator.getitem,
    "Match": subject_of_match,
    "For": looped_over,
    "If": operator.truth,
}
OPERATORS |= {f"Aug{name}": getattr(operator, f"i{each.__name__.rstrip('_')}") for name, each in ARITHMETIC.items()}


class Operation:
    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs
        owner = getattr(function, "__self__", None) if is_a(function, _METHODS) else None
        self.receiver: Any = None if is_a(owner, (ModuleType, type)) else owner
        self.operands = [*([] if self.receiver is None else [self.receiver]), *args, *kwargs.values()]

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", ""))

    def is_one_of(self, *functions: object) -> bool:
        return id(self.function) in map(id, functions)

    def done(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    def done_with(self, place: int, operand: Any) -> Any:
        """With another operand at that place."""
        if self.receiver is not None and place == 0:
            return getattr(operand, self.name)(*self.args, **self.kwargs)
        place -= self.receiver is not None
        return self.function(*self.args[:place], operand, *self.args[place + 1 :], **self.kwargs)
