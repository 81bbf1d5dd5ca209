"""What a child writes to the test's own objects, written again in the parent's."""

from collections.abc import Container
from contextlib import suppress
from types import CellType
from typing import Any, NamedTuple

from indoubt.core import blind_spots
from indoubt.process.memory import Memory, owners, stowaways
from indoubt.process.memory.nodes import Node, changeable
from indoubt.process.memory.shapes import Namespace, Unrestorable
from indoubt.process.told import whole
from indoubt.process.told.at_work import AtWork
from indoubt.process.told.held import Holding, holdings
from indoubt.process.told.parcels import Unpacker
from indoubt.process.told.queues import Readers
from indoubt.process.told.transactions import Transactions
from indoubt.runtime import entropy

_LOST = (
    'If it stands for a durable store, keep plain data in a list or dict of a fixture, or use crash="raise". If it is '
    "the application's memory, make it anew in world.on_restart."
)
_KEPT = (
    "If it stands for a durable store, make it a fixture. If it is the application's memory, make it anew in "
    "world.on_restart."
)


_States = dict[int, list[Any]]  # the new ones, by each node's place in its holding


class _Written(NamedTuple):
    holding: int
    pickled: bytes  # its `_States`
    draws: list[str]  # the random values in them


class Writes:
    def __init__(self, memory: Memory, others: Container[int], *, is_rebuilt: bool) -> None:
        self._memory, self._is_rebuilt = memory, is_rebuilt
        self._holdings = holdings(memory, others)
        nodes = (node for holding in self._holdings for node in holding.nodes)
        parts = (each for node in nodes for each in (node.subject, *node.parts()))
        self._old = {id(each): each for each in (*parts, *memory.held_by_test())}
        self._packer = whole.Packer(self._old)

    def listen(self) -> None:
        subjects = [holding.subject for holding in self._holdings]
        self._readers, self._transactions = Readers(subjects), Transactions(subjects)
        self._at_work = AtWork() if any(owners.is_application_class(type(each)) for each in subjects) else None

    def gather(self) -> list[_Written]:
        applications, read_queues = self._at_work.applications() if self._at_work else {}, set(self._readers.read)
        outside = [(at, each) for at, each in enumerate(self._holdings) if id(each.subject) not in read_queues]
        for _, holding in outside:
            is_a_double = owners.is_test_class(type(holding.subject)) and id(holding.subject) not in applications
            if is_a_double and any(node.has_changed() for node in holding.nodes):
                self._transactions.roll_back(holding.subject)
        written = (self._written(at, each, applications.get(id(each.subject))) for at, each in outside)
        return [each for each in written if each]

    def _written(self, at: int, holding: Holding, remembered: set[str] | None) -> _Written | None:
        """`remembered` are the attributes that are the application's memory, if the object may be the application."""
        nodes = holding.nodes
        if not (changed := {place: _states(node.again()) for place, node in enumerate(nodes) if node.has_changed()}):
            return None
        states = changed if remembered is None else _without_memory(holding, changed, remembered)
        dumped = self._packer.dumps(states)
        if dumped and dumped.handles:
            states = {place: self._without_handles(nodes[place], each) for place, each in states.items()}
            dumped = self._packer.dumps(states)
        if dumped is None or not _are_same(nodes, changed, states):
            self._note_lost(holding)
        kept = {
            place: each for place, each in states.items() if not _is_same(nodes[place], _states(nodes[place]), each)
        }
        if dumped is None or not kept:
            return None
        parts = (each for place in kept for each in _parts(nodes[place], kept[place]) if id(each) not in self._old)
        draws = stowaways.draws_in(list(parts), entropy.drawn_by_users()) if remembered is None else []
        return _Written(at, dumped.pickled, draws)

    def _without_handles(self, node: Node, states: list[Any]) -> list[Any]:
        """A record that holds a handle is kept. A handle is not, nor an object that is kept by name to wrap one."""
        is_a_log = not (type(node.subject) is CellType or any(type(each) is dict for each in states))

        def is_dead(part: Any) -> bool:
            handles = dumped.handles if (dumped := self._packer.dumps(part)) else [part]
            wraps = not is_a_log and owners.is_application_class(type(part)) and not isinstance(part, BaseException)
            return any(wraps or each is part for each in handles)

        dead = {id(part) for part in _parts(node, states) if is_dead(part)}
        if type(node.subject) is CellType and dead:
            return _states(node)
        return [_without(old, new, dead) for old, new in zip(_states(node), states, strict=True)]

    def keep(self, written: list[_Written], unpacker: Unpacker, keys: list[str]) -> None:
        for at, pickled, draws in written:
            holding = self._holdings[at]
            if (states := whole.loads(pickled, self._old, unpacker)) is None:
                self._note_lost(holding)
                continue
            for place, each in states.items():
                _write(holding.nodes[place], each)
            if not holding.is_declared:
                self._note_kept(holding, is_in_a_key=stowaways.is_any_in(draws, keys))

    def _note_lost(self, holding: Holding) -> None:
        self._doubt(f"a crash lost some of what the killed attempt had written to {_name_of(holding)}", _LOST)

    def _note_kept(self, holding: Holding, *, is_in_a_key: bool) -> None:
        """A local may have been meant as the application's memory, and then the crash should have lost this."""
        if is_in_a_key:
            self._doubt(f"an idempotency key holds a random value that outlived a crash in {_name_of(holding)}", _KEPT)
        elif not (self._is_rebuilt or type(holding.subject) is list):
            self._memory.outlived.append(_name_of(holding))

    def _doubt(self, what: str, remedy: str) -> None:
        if not self._is_rebuilt:
            blind_spots.record("store", what, remedy)


def _write(node: Node, states: list[Any]) -> None:
    """The parent may have written too, as a mounted app does while it serves the child."""
    for (shape, before), after in zip(node.states, states, strict=True):
        with suppress(Unrestorable):  # a stream that the child closed
            shape.write(node.subject, shape.merge(shape.read(node.subject), before, after))


def _states(node: Node) -> list[Any]:
    return [state for _, state in node.states]


def _parts(node: Node, states: list[Any]) -> list[Any]:
    return [part for (shape, _), state in zip(node.states, states, strict=True) for part in shape.parts(state)]


def _is_same(node: Node, one: list[Any], other: list[Any]) -> bool:
    return all(shape.same(*pair) for (shape, _), *pair in zip(node.states, one, other, strict=True))


def _are_same(nodes: list[Node], one: _States, other: _States) -> bool:
    return one.keys() == other.keys() and all(_is_same(nodes[place], one[place], other[place]) for place in one)


def _without(old: Any, new: Any, dead: set[int]) -> Any:
    if type(new) is dict:
        return _reverted(old, new, {key for key, value in new.items() if id(value) in dead or id(key) in dead})
    return [each for each in new if id(each) not in dead] if type(new) is list else new


def _reverted(old: dict[Any, Any], new: dict[Any, Any], keys: Container[Any]) -> dict[Any, Any]:
    rest = {key: value for key, value in new.items() if key not in keys}
    return rest | {key: value for key, value in old.items() if key in keys}


def _without_memory(holding: Holding, changed: _States, names: set[str]) -> _States:
    root, by_id = holding.nodes[0], {id(node.subject): node for node in holding.nodes[1:]}
    pending = changeable(value for name, value in root.names().items() if name in names)
    while pending:
        pending += node.children if (node := by_id.pop(id(pending.pop()), None)) else ()
    states = {place: each for place, each in changed.items() if id(holding.nodes[place].subject) in by_id}
    if 0 in changed:
        moments = zip(root.states, changed[0], strict=True)
        states[0] = [
            _reverted(old, new, names) if isinstance(shape, Namespace) else old for (shape, old), new in moments
        ]
    return states


def _name_of(holding: Holding) -> str:
    return f"a {type(holding.subject).__name__} of the test's"
