"""Keeps what a forked attempt told the outside, where the outside is an object in the parent's memory."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from indoubt.core import blind_spots
from indoubt.process.memory import Memory
from indoubt.process.memory.sparing import log_sinks
from indoubt.process.memory.writing import containers_changed_by
from indoubt.process.told import covered
from indoubt.process.told.mock_calls import MockCalls
from indoubt.process.told.parcels import Unpacker
from indoubt.process.told.sinks import Sinks
from indoubt.process.told.writes import Writes


class Told:
    """Make it just before the fork. `restarts` are the functions given to `on_restart`."""

    def __init__(self, memory: Memory | None, restarts: list[Callable[[], Any]]) -> None:
        loaders = memory.outside.sinks if memory else ()
        streams = [getattr(stream, "buffer", stream) for stream in (sys.stdout, sys.stderr)]
        self._sinks, self._mocks = Sinks([*loaders, *log_sinks(), *streams]), MockCalls()
        rebuilt = {id(each) for restart in restarts for each in containers_changed_by(restart)}
        self._writes = memory and Writes(memory, self._sinks.ids | rebuilt, is_rebuilt=bool(restarts))

    def listen(self) -> None:
        """In the child, at its start."""
        self._mocks.listen()
        if self._writes:
            self._writes.listen()

    def gather(self) -> Any:
        """In the child, at its death."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError, RuntimeError):
                stream.flush()
        written = self._writes.gather() if self._writes else []
        return blind_spots.recorded(), covered.gather(), self._sinks.gather(), self._mocks.gather(), written

    def keep(self, gathered: Any, keys: list[str]) -> None:
        """In the parent. `keys` are the idempotency keys that jobs have sent."""
        spots, lines, additions, calls, written = gathered
        for spot in spots:
            blind_spots.record(spot.kind, spot.what, spot.remedy)
        covered.keep(lines)
        unpacker = Unpacker()
        self._sinks.keep(additions, unpacker)
        self._mocks.keep(calls, unpacker)
        if self._writes:
            self._writes.keep(written, unpacker, keys)
