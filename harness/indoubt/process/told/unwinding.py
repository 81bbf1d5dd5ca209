"""What a killed application tells the outside while it unwinds or shuts down is taken back, or goes nowhere.

Such code runs only because the crash could not be a kill, or because its thread is not in the process that was killed.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from indoubt.process.memory import Memory
from indoubt.process.memory.nodes import Node
from indoubt.process.memory.shapes import Unrestorable
from indoubt.process.told.at_work import AtWork
from indoubt.process.told.held import holdings
from indoubt.process.told.queues import QUEUES
from indoubt.process.told.transactions import may_roll_back
from indoubt.runtime import file_hooks
from indoubt.runtime.patching import SetAttribute, applied


@contextmanager
def unheard(memory: Memory, *, only_additions: bool = False) -> Iterator[None]:
    """`only_additions` is for a shutdown, whose other writes undo those of its startup."""
    nodes = _outside(memory)
    with ExitStack() as undo:
        undo.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        if mock := sys.modules.get("unittest.mock"):
            undo.enter_context(applied([SetAttribute(mock.CallableMixin, "_increment_mock_call", _ignore)]))
        undo.enter_context(file_hooks.buffers_lost())
        yield
    for node in nodes:
        if node.has_changed() and not (only_additions and len(node.again().parts()) <= len(node.parts())):
            _put_back(node)


def _outside(memory: Memory) -> list[Node]:
    """An object that may be the application, and a double that rolls back, are better left to unwind."""
    applications = AtWork(knows_older_calls=False).applications()
    return [
        node
        for holding in holdings(memory, ())
        if not (id(holding.subject) in applications or may_roll_back(holding.subject))
        if not isinstance(holding.subject, QUEUES)
        for node in holding.nodes
    ]


def _put_back(node: Node) -> None:
    for shape, state in node.states:
        with suppress(Unrestorable):
            shape.write(node.subject, state)


def _ignore(*args: object, **kwargs: object) -> None:
    pass
