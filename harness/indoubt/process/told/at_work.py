"""An object of the test's that is killed in a call of its own may be a double, or may be the application itself.

It is a double if the application's modules called it. Otherwise what its code reads back is the application's memory,
and what it only adds to, such as a list of calls, is there for the test.
"""

import dis
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from indoubt.core.places import is_users
from indoubt.process.memory import owners
from indoubt.runtime import stacks

_ADDERS = ("append", "extend", "add", "put", "put_nowait", "write")
_LOADS = ("LOAD_ATTR", "LOAD_METHOD")


class AtWork:
    """Make it at the child's start, so that the calls which led there do not count."""

    def __init__(self, *, knows_older_calls: bool = True) -> None:
        tops = stacks.current_frames().values() if knows_older_calls else ()
        self._older = {frame for top in tops for frame in stacks.stack(top)}

    def applications(self) -> dict[int, set[str]]:
        """By the id of each object that may be the application: the attributes that it may read."""
        found: dict[int, set[str]] = {}
        for top in stacks.current_frames().values():
            frames = [each for each in stacks.users(stacks.stack(top)) if each not in self._older]
            for at, frame in enumerate(frames):
                if (subject := _self_of(frame)) is not None and not _is_a_double(subject, frames[at:]):
                    codes = [*(each.f_code for each in frames), *_methods(type(subject))]
                    found.setdefault(id(subject), set()).update(*map(_read_by, codes))
        return found


def _self_of(frame: FrameType) -> Any:
    """A stub that calls `world.emit` is no application."""
    return None if "emit" in frame.f_code.co_names else stacks.self_at(frame)


def _is_a_double(subject: Any, outwards: list[FrameType]) -> bool:
    applications = [each for each in outwards if not owners.is_test_namespace(each.f_globals)]
    return bool(applications) and all(_self_of(each) is not subject for each in applications)


def _methods(cls: type) -> Iterator[CodeType]:
    for member in (each for base in cls.__mro__ for each in vars(base).values()):
        function = member.fget if type(member) is property else member
        for each in (function, owners.attributes_of(function).get("__wrapped__")):
            if type(each) is type(_methods) and is_users(each.__code__.co_filename) and each.__name__ != "__repr__":
                yield each.__code__


def _read_by(code: CodeType) -> set[str]:
    steps = list(dis.get_instructions(code))
    names = {
        step.argval
        for before, step, after in zip(steps, steps[1:], steps[2:], strict=False)
        if step.opname in _LOADS and not _only_adds(before, after)
    }
    return names.union(*(_read_by(each) for each in code.co_consts if type(each) is CodeType))


def _only_adds(before: dis.Instruction, after: dis.Instruction) -> bool:
    """Given what stands round `self.name`, as in `self.name += 1` and `self.name.append(value)`."""
    return before.opname == "COPY" or (after.opname in _LOADS and after.argval in _ADDERS)
