"""Which of the objects that a test holds stand for the outside, as a list of sent mail or a fake repository does.

They are its containers and the objects of its own classes, with the records in them. An object of the application's
class is the application's even in a fixture, though it may hold one of the test's.
"""

import io
from collections import deque
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import islice
from types import CellType, FunctionType, SimpleNamespace
from typing import Any

from indoubt.process.memory import Memory, owners
from indoubt.process.memory.nodes import Node, changeable, fixed_parts, is_code
from indoubt.process.told.queues import QUEUES, node_of, simple_queues

_MOST_OBJECTS = 50_000
_CONTAINERS = (dict, list, set, deque)
_DATA = (*_CONTAINERS, bytearray, CellType, io.StringIO, io.BytesIO, SimpleNamespace, *QUEUES)


@dataclass
class Holding:
    """One such object, with all that is part of it."""

    subject: Any
    is_declared: bool  # as outlasting a crash: it is in a fixture, or a loader reads it
    nodes: list[Node] = field(default_factory=list)


def holdings(memory: Memory, others: Container[int]) -> list[Holding]:
    """`others` are the ids of the objects that are seen to in another way."""
    fixtures, lasting = [value for _, value in memory.outside.fixtures()], memory.stores_of_test()
    held = [*memory.held_by_test(), *memory.doubles()]
    own_functions = [each for each in held if type(each) is FunctionType and _is_made_by_a_test(each)]
    declared = [*_opened([*fixtures, *_closures(fixtures)]), *lasting]
    roots = [*declared, *_opened([*held, *_closures(own_functions)])]
    spared, declared_ids = set(map(id, lasting)), set(map(id, declared))

    def is_wanted(value: Any) -> bool:
        is_memory = id(value) in memory.start.nodes and id(value) not in spared
        return not (is_memory or id(value) in others) and _is_entered(value)

    return _Walk(is_wanted).from_roots([Holding(each, id(each) in declared_ids) for each in roots])


class _Walk:
    def __init__(self, is_wanted: Callable[[Any], bool]) -> None:
        self._is_wanted, self._seen = is_wanted, set[int]()
        self._outside: list[Holding] = []
        self._applications: list[Holding] = []  # to look through

    def from_roots(self, roots: list[Holding]) -> list[Holding]:
        for root in roots:
            self._add(root)
        looked_through: set[int] = set()
        # The outside goes first, since a record in it may be one of the test's locals too.
        for holding in self._outside:
            self._fill(holding)
        filled = len(self._outside)
        for holding in self._applications:
            if id(holding.subject) not in looked_through and len(looked_through) < _MOST_OBJECTS:
                looked_through.add(id(holding.subject))
                self._look_through(holding)
        for holding in islice(self._outside, filled, None):
            self._fill(holding)
        return self._outside

    def _add(self, holding: Holding, *, is_record: bool = False) -> None:
        if not (is_record or _is_outside(holding.subject)):
            self._applications += [holding] if self._is_wanted(holding.subject) else []
        elif self._claim(holding.subject):
            self._outside.append(holding)

    def _claim(self, value: Any) -> bool:
        is_new = id(value) not in self._seen and len(self._seen) < _MOST_OBJECTS and self._is_wanted(value)
        self._seen.add(id(value))
        return is_new

    def _fill(self, holding: Holding) -> None:
        holding.nodes.append(node_of(holding.subject))
        for node in holding.nodes:
            for child in (*node.children, *simple_queues(node.parts())):
                if owners.is_application_class(type(child)) or issubclass(type(child), QUEUES):
                    self._add(
                        Holding(child, holding.is_declared),
                        is_record=issubclass(type(node.subject), (*_CONTAINERS, *QUEUES)),
                    )
                elif self._claim(child):
                    holding.nodes.append(Node.of(child))

    def _look_through(self, holding: Holding) -> None:
        for child in filter(self._is_wanted, Node.of(holding.subject).children):
            if owners.is_test_class(type(child)):
                self._add(Holding(child, holding.is_declared))
            else:
                self._applications.append(Holding(child, holding.is_declared))


def _opened(values: list[Any]) -> list[Any]:
    """A tuple or a bound method gives way to what it holds, and a web app to the test's own handlers."""
    apps = [value for value in values if owners.holds_handlers(type(value))]
    others = (value for value in values if not (is_code(value) or owners.holds_handlers(type(value))))
    return [*changeable(others), *_closures(_parts_of(apps)), *simple_queues(values)]


def _parts_of(apps: list[Any]) -> list[Any]:
    parts = {id(each): each for each in apps}
    for app in apps:
        new = [each for each in fixed_parts(app) if id(each) not in parts]
        parts |= {id(each): each for each in new}
        apps += [each for each in new if owners.holds_handlers(type(each))]
    return list(parts.values())


def _is_made_by_a_test(function: FunctionType) -> bool:
    return function.__code__.co_qualname.lower().startswith("test")


def _closures(values: list[Any]) -> Iterator[CellType]:
    for function in (each for each in values if type(each) is FunctionType):
        if owners.is_test_namespace(function.__globals__):
            yield from function.__closure__ or ()


def _is_outside(value: Any) -> bool:
    return owners.is_test_class(type(value)) or not owners.is_application_class(type(value))


def _is_entered(value: Any) -> bool:
    """Not a lock, a mock or an iterator, none of which can be written from outside."""
    return not is_code(value) and (issubclass(type(value), _DATA) or owners.is_application_class(type(value)))
