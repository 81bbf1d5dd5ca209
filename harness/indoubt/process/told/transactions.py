"""A database rolls back the transaction of a process that dies, and so does a test's double of one.

That is an object with a `commit` method, or with a generator for `with` that has a name such as `transaction`.
"""

import gc
import inspect
import re
import sys
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from functools import partial, wraps
from types import AsyncGeneratorType, FrameType, FunctionType, GeneratorType
from typing import Any

from indoubt.core.places import is_users
from indoubt.process.memory import owners
from indoubt.runtime import stacks

_TRANSACTION = re.compile("transaction|atomic|begin|session|unit_of_work|^(txn?|uow)$")
_OURS = ("indoubt.runtime.", __name__)  # the clock and the locks


class _Refused(BaseException):
    pass


class Transactions:
    """For a child, in which the doubles' classes are changed for good."""

    def __init__(self, subjects: Iterable[Any]) -> None:
        self._doubles = {id(each): each for each in subjects if _is_transactional(type(each))}
        self._exits: dict[int, list[str]] = {key: [] for key in self._doubles}  # of the `with` blocks that are open
        for cls in {type(each) for each in self._doubles.values()}:
            for enter, leave in (("__enter__", "__exit__"), ("__aenter__", "__aexit__")):
                if _has_method(cls, enter) and _has_method(cls, leave):
                    self._follow(cls, enter, leave)

    def _follow(self, cls: type, enter: str, leave: str) -> None:
        def noting(name: str, note: Callable[[list[str]], object]) -> None:
            @wraps(original := getattr(cls, name))
            def method(double: Any, *args: Any) -> Any:
                if type(double) is cls and id(double) in self._exits:
                    note(self._exits[id(double)])
                return original(double, *args)

            setattr(cls, name, method)

        noting(enter, lambda exits: exits.append(leave))
        noting(leave, lambda exits: exits and exits.pop())

    def roll_back(self, double: Any) -> None:
        error = ConnectionError("the process was killed")
        exits = [partial(getattr(double, name), type(error), error, None) for name in self._exits.get(id(double), ())]
        exits += [partial(throw, error) for throw in _open_generators(double)]
        if not exits and id(double) in self._doubles and _has_method(type(double), "rollback"):
            _call_alone(double.rollback)
        for each in reversed(exits):
            _call_alone(each)


def may_roll_back(double: Any) -> bool:
    cls = type(double)
    return _is_transactional(cls) or (owners.is_test_class(cls) and _names_a_transaction(cls))


def _names_a_transaction(cls: type) -> bool:
    return any(map(_TRANSACTION.search, dir(cls)))


def _open_generators(double: Any) -> Iterator[Callable[[Exception], Any]]:
    """The way to throw into each. The collector lists only what is younger than the fork."""
    if not _names_a_transaction(type(double)):
        return
    for each in gc.get_objects():
        if type(each) in (GeneratorType, AsyncGeneratorType) and _TRANSACTION.search(each.__name__):
            frame, throw = (each.gi_frame, each.throw) if type(each) is GeneratorType else (each.ag_frame, each.athrow)
            if frame and frame.f_locals.get("self") is double:
                yield throw


def _has_method(cls: type, name: str) -> bool:
    return type(inspect.getattr_static(cls, name, None)) is FunctionType


def _is_transactional(cls: type) -> bool:
    return owners.is_test_class(cls) and not owners.library_bases(cls) and _has_method(cls, "commit")


def _call_alone(method: Callable[[], Any]) -> None:
    """It may change the double. It is stopped if it calls a library, since a dead process tells no service anything."""

    def refuse(frame: FrameType, event: str, argument: Any) -> None:
        module = stacks.module_at(frame)
        is_harmless = module.partition(".")[0] in sys.stdlib_module_names or module.startswith(_OURS)
        if event == "call" and not (is_harmless or is_users(frame.f_code.co_filename)):
            raise _Refused

    sys.setprofile(refuse)
    try:
        with suppress(Exception, _Refused):
            if isinstance(result := method(), Coroutine):
                result.send(None)
    finally:
        sys.setprofile(None)
