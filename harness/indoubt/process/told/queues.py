"""The test's queues. One stands for the outside, unless the process's own background work reads it."""

import asyncio
import queue
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from indoubt.core.places import is_users
from indoubt.process.memory import shapes
from indoubt.process.memory.nodes import Node
from indoubt.runtime import loops
from indoubt.runtime.patching import SetMethod, Wrap
from indoubt.runtime.scheduler import local

QUEUES = (queue.Queue, queue.SimpleQueue, asyncio.Queue)


def items_of(subject: Any) -> list[Any]:
    if not isinstance(subject, queue.SimpleQueue):
        return list(subject.queue if isinstance(subject, queue.Queue) else subject._queue)
    items = _drain(subject)
    for item in items:
        subject.put_nowait(item)
    return items


def _drain(subject: Any) -> list[Any]:
    items = []
    with suppress(queue.Empty, asyncio.QueueEmpty):
        while True:
            items.append(subject.get_nowait())
    return items


class _Items(shapes.Shape):
    def read(self, subject: Any) -> list[Any]:
        return items_of(subject)

    def write(self, subject: Any, state: list[Any]) -> None:
        for _ in _drain(subject):
            if isinstance(subject, asyncio.Queue):
                subject.task_done()
        for item in state:
            subject.put_nowait(item)

    def merge(self, base: Any, before: Any, after: Any) -> Any:
        return shapes.contents_of(list)[0].merge(base, before, after)


_ITEMS = _Items()


class _Closed(Node):
    """A queue whose attributes are hidden, or are tied to an event loop."""

    __slots__ = ()

    def _shapes_now(self) -> list[shapes.Shape]:
        return [_ITEMS]


def node_of(subject: Any) -> Node:
    if issubclass(type(subject), queue.SimpleQueue | asyncio.Queue):
        return _Closed.holding(subject, [(_ITEMS, items_of(subject))])
    return Node.of(subject)


def simple_queues(values: Iterable[Any]) -> list[Any]:
    """They are no node's children, since the application's memory has no shape for them."""
    return [each for each in values if type(each) is queue.SimpleQueue]


class Readers:
    """For a child, in which the queues' classes are changed for good."""

    def __init__(self, subjects: Iterable[Any]) -> None:
        queues = [each for each in subjects if issubclass(type(each), QUEUES)]
        self.read = {id(each) for each in queues if getattr(each, "_getters", None)}  # by background work
        if queues:
            simple: Any = queue.SimpleQueue
            SetMethod(simple, get=self._noting(simple.get), get_nowait=self._noting(simple.get_nowait)).apply()
            for cls, name in ((queue.Queue, "get"), (asyncio.Queue, "empty")):  # every way of reading calls these
                Wrap(cls, name, self._noting).apply()

    def _noting(self, original: Callable[..., Any]) -> Callable[..., Any]:
        before = SimpleNamespace(get=original)  # `inboxes` knows a waiting thread by a frame that names `get`

        def get(subject: Any, *args: Any, **kwargs: Any) -> Any:
            if _is_in_background():
                self.read.add(id(subject))
            return before.get(subject, *args, **kwargs)

        return get


def _is_in_background() -> bool:
    """A job's own thread or task is started by us."""
    task = asyncio.current_task() if loops.running_loop() else None
    code = getattr(task and task.get_coro(), "cr_code", None)
    return local.actor is None or local.actor.helper or (code is not None and is_users(code.co_filename))
