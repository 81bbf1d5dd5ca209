"""Names an object of the application's, such as a Celery app, in a message that may come from a fork.

A fork is a copy, so an object that is older than it has the same address in the test's process.
"""

import gc
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary


class Handle(NamedTuple):
    address: int
    type_name: str


_of_earlier_runs: WeakValueDictionary[Handle, Any] = WeakValueDictionary()  # saves most searches of the heap


class Handles:
    """Lasts for one run, and keeps its objects alive for that long."""

    def __init__(self) -> None:
        self._known: dict[Handle, Any] = {}

    def of(self, subject: object) -> Handle:
        self._known[handle := Handle(id(subject), type(subject).__qualname__)] = subject
        with suppress(TypeError):
            _of_earlier_runs[handle] = subject
        return handle

    def find(self, handle: Handle) -> Any:
        """None if it was made in a fork, and died there."""
        if (subject := _of_earlier_runs.get(handle)) is not None:
            return subject
        if handle not in self._known:
            there = (each for each in gc.get_objects() if id(each) == handle.address)
            self._known[handle] = next((each for each in there if type(each).__qualname__ == handle.type_name), None)
        return self._known[handle]
