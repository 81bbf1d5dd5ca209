"""The operations whose result may have been another before redaction, and the other results that each could have had.

These are the ones whose operands tell that. `trial` judges any other by what comes of it.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Set
from enum import EnumType
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from indoubt.redact.pseudonyms import may_be_hidden_as
from indoubt.replay.hidden.operations import Operation, is_in, is_not_in, looped_over, subject_of_match
from indoubt.replay.hidden.values import COLLECTIONS, MOST_ITEMS, SCALARS, Replaced, is_a

_LOOK_UPS = ("get", "pop", "setdefault", "index", "count", "remove", "discard")
_UNIONS = ("or_", "ior", "union", "update", "add")
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)


class Alternatives(NamedTuple):
    """With no `results`, the operation is settled."""

    about: Any = None  # what holds the replaced value
    results: tuple[Callable[[], Any], ...] = ()


def alternatives(operation: Operation, replaced: Replaced) -> Alternatives | None:
    """None if the operands do not tell."""
    for find in (_of_sets, _of_comparison, _of_look_up, _of_match, _of_order):
        if (found := find(operation, replaced)) is not None:
            return found
    return None


def _of_sets(operation: Operation, replaced: Replaced) -> Alternatives | None:
    """A replaced member of one may be a member of the other."""
    operands = operation.operands
    if len(operands) != 2 or not is_a(operands[0], Set) or not is_a(operands[1], (Mapping, *COLLECTIONS)):
        return None
    if operation.name in _UNIONS:
        return Alternatives()
    results = [
        partial(operation.done_with, place, {*operands[place]} - {member} | {other})
        for place in (0, 1)
        for member in _in_order(operands[place])
        if replaced.first_in(member)
        for other in _in_order(operands[1 - place])
        if replaced.could_be(member, other)
    ]
    return Alternatives(operands, tuple(results))


def _of_comparison(operation: Operation, replaced: Replaced) -> Alternatives | None:
    if not operation.is_one_of(operator.eq, operator.ne, is_in, is_not_in, *_ORDERS):
        return None
    one, other = operation.args
    if not all(each is None or is_a(each, (*SCALARS, *COLLECTIONS, Mapping)) for each in (one, other)):
        return None
    is_search = operation.is_one_of(is_in, is_not_in) and not is_a(other, SCALARS)
    members = list(islice(other, MOST_ITEMS)) if is_search else [other]
    if operation.is_one_of(*_ORDERS):
        is_open = replaced.first_in([one, other]) is not None
    elif bool(operation.done()) == operation.is_one_of(operator.eq, is_in):  # it was found
        is_open = is_a(one, SCALARS) and replaced.is_shared(one)
    else:
        is_open = any(replaced.could_be(one, each) for each in members)
    return Alternatives([one, *members], (lambda: not operation.done(),) * is_open)


def _of_look_up(operation: Operation, replaced: Replaced) -> Alternatives | None:
    """A key that is missing may be any of those that are there."""
    if (found := _keys_and_place(operation)) is None:
        return None
    keys, place = found
    key = operation.operands[place]
    if not is_a(key, (*SCALARS, tuple)) or key in keys:
        return Alternatives()
    others = [each for each in _in_order(keys) if replaced.could_be(key, each)]
    others.sort(key=lambda each: not may_be_hidden_as(str(each), str(key)))
    return Alternatives([key, *others], tuple(partial(operation.done_with, place, each) for each in others))


def _keys_and_place(operation: Operation) -> tuple[Any, int] | None:
    function, operands = operation.function, operation.operands
    if is_a(function, EnumType) and len(operation.args) == 1:
        return [each.value for each in function], 0  # type: ignore[attr-defined]
    if len(operands) < 2 or len(operation.args) < 1:
        return None
    if operation.is_one_of(getattr, hasattr):
        return [name for name in dir(operands[0]) if may_be_hidden_as(name, str(operands[1])) and name[0] != "_"], 1
    if operation.is_one_of(operator.getitem):
        table = operands[0].__members__ if is_a(operands[0], EnumType) else operands[0]
        return (table, 1) if is_a(table, Mapping) else None
    is_table = is_a(operation.receiver, (dict, *COLLECTIONS))
    return (operands[0], 1) if is_table and operation.name in _LOOK_UPS else None


def _of_match(operation: Operation, replaced: Replaced) -> Alternatives | None:
    if not operation.is_one_of(subject_of_match):
        return None
    cases, subject = operation.args
    return Alternatives(subject, tuple(partial(subject_of_match, (), e) for e in _variants(subject, cases, replaced)))


def _variants(subject: Any, cases: tuple[Any, ...], replaced: Replaced) -> list[Any]:
    """The subject, with a case's value in the place of one replaced value."""
    if type(subject) is dict:
        return [{**subject, key: new} for key, old in subject.items() for new in _variants(old, cases, replaced)]
    if type(subject) in (list, tuple):
        places = ((at, new) for at, old in enumerate(subject) for new in _variants(old, cases, replaced))
        return [type(subject)([*subject[:at], new, *subject[at + 1 :]]) for at, new in places]
    return [each for each in cases if replaced.could_be(subject, each)]


def _of_order(operation: Operation, replaced: Replaced) -> Alternatives | None:
    """Pseudonyms do not sort as the real values did, so any item may have been the first, or the last."""
    sorts_in_place = operation.name == "sort" and type(operation.receiver) is list
    if not sorts_in_place and not (operation.is_one_of(sorted, min, max) and operation.args):
        return None
    if len(operation.args) == 1:
        operation.operands[0] = list(operation.args[0])  # a generator can be read only once
        operation.args = (operation.operands[0],)
    items = operation.args if len(operation.args) > 1 else operation.operands[0]
    keys = list(map(operation.kwargs.get("key") or looped_over, items))
    if len(items) < 2 or not replaced.first_in(keys, 3):
        return None
    if operation.is_one_of(min, max):
        return Alternatives(keys, tuple(partial(looped_over, each) for each in items))

    def moved(old: int, new: int) -> Any:
        result = operation.done()
        order = operation.receiver if sorts_in_place else result
        order.insert(new, order.pop(old))
        return result

    last = len(items) - 1
    moves = [*((old, 0) for old in range(1, last + 1)), *((old, last) for old in range(last) if last > 1)]
    return Alternatives(keys, tuple(partial(moved, *move) for move in moves))


def _in_order(members: Iterable[Any]) -> list[Any]:
    """The same in every process."""
    return list(islice(sorted(members, key=str) if is_a(members, (set, frozenset)) else members, MOST_ITEMS))
