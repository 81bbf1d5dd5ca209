"""Set-up that is done once, and whose flag outlives a crash. It will not run again, so what it did must stay."""

import dis
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

from indoubt.process.memory import owners
from indoubt.process.memory.nodes import CACHED, Node, is_globals
from indoubt.process.memory.reach import Reach

_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")


def remembered(objects: Iterable[Any], left: Iterable[Node]) -> Reach:
    """What it can get at. The flag is in one of these objects, or in a changed node that is `left` as it is."""
    in_objects = (part for each in objects for part in _remembered_by(each))
    return Reach([*in_objects, *(function for node in left for function in _remembered_in(node))])


def _remembered_by(subject: Any) -> Iterator[Any]:
    cls = type(subject)
    if cls is CACHED or (cls is FunctionType and _has_flag_among(subject, set(subject.__code__.co_freevars))):
        yield subject
    elif owners.is_application_class(cls):
        are_set = {name for name, value in owners.attributes_of(subject).items() if not _is_unset(value)}
        for name, member in (each for base in cls.__mro__ for each in vars(base).items()):
            if type(member) is cached_property and name in are_set:
                yield from (subject, member.func)
            elif _has_flag_among(method := member.fget if type(member) is property else member, are_set):
                yield from (subject, method)


def _remembered_in(node: Node) -> list[Any]:
    if not is_globals(module := node.subject):
        return list(_remembered_by(module))
    are_set = {name for name, old in node.names().items() if _is_unset(old) and not _is_unset(module.get(name))}
    return [each for each in module.values() if _has_flag_among(each, are_set)]


def _is_unset(value: object) -> bool:
    return value is None or value is False


def _has_flag_among(function: object, names: set[str]) -> bool:
    return type(function) is FunctionType and not names.isdisjoint(_flags_of(function.__code__))


@cache
def _flags_of(code: CodeType) -> frozenset[str]:
    """What it tests and also assigns, as in `if not self.ready: ...; self.ready = True`."""
    steps = [each for each in dis.get_instructions(code) if each.opname not in ("TO_BOOL", "EXTENDED_ARG")]
    tested = [step.argval for step, following in pairwise(steps) if "JUMP_" in following.opname]
    return frozenset(step.argval for step in steps if step.opname in _STORES and step.argval in tested)
