"""What a function's own instructions write to. Nothing is run."""

import dis
import gc
from collections.abc import Iterator
from itertools import pairwise
from types import BuiltinMethodType, FunctionType
from typing import Any

MUTATORS = frozenset({"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "discard", "clear"})


def writes_to_attribute(method: FunctionType, name: str) -> bool:
    while type(inner := vars(method).get("__wrapped__")) is FunctionType and inner is not method:
        method = inner
    steps = list(dis.get_instructions(method)) if name in method.__code__.co_names else []
    return any(_is_a_write(steps[at : at + 4]) for at, step in enumerate(steps) if step.argval == name)


def _is_a_write(steps: list[dis.Instruction]) -> bool:
    """`self.name = value`, `self.name.append(value)` or `self.name[key] = value`."""
    first, *rest = steps
    if first.opname != "LOAD_ATTR":
        return first.opname == "STORE_ATTR"
    return str(rest[0].argval) in MUTATORS or any(step.opname == "STORE_SUBSCR" for step in rest[1:])


def containers_changed_by(function: Any) -> Iterator[Any]:
    """As `seen` is by `seen.clear` and by `lambda: seen.clear()`."""
    if type(function) is BuiltinMethodType:
        yield function.__self__
    elif type(function) is FunctionType:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for step, following in pairwise(dis.get_instructions(function)):
            if step.opname == "LOAD_DEREF" and step.argval in cells and str(following.argval) in MUTATORS:
                yield from gc.get_referents(cells[step.argval])
