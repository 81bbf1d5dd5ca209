"""Keeps what a forked attempt told the outside, where the outside is an object in the parent's memory."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from indoubt.core import blind_spots
from indoubt.process.memory.sparing import log_sinks
from indoubt.process.told import covered
from indoubt.process.told.mock_calls import MockCalls
from indoubt.process.told.parcels import Unpacker
from indoubt.process.told.sinks import Sinks


class Told:
    """Make it just before the fork. `loaders` read what the application has handed to people."""

    def __init__(self, loaders: Iterable[Any]) -> None:
        streams = [getattr(stream, "buffer", stream) for stream in (sys.stdout, sys.stderr)]
        self._sinks, self._mocks = Sinks([*loaders, *log_sinks(), *streams]), MockCalls()

    def listen(self) -> None:
        """In the child, at its start."""
        self._mocks.listen()

    def gather(self) -> Any:
        """In the child, at its death."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError, RuntimeError):
                stream.flush()
        return blind_spots.recorded(), covered.gather(), self._sinks.gather(), self._mocks.gather()

    def keep(self, gathered: Any) -> None:
        """In the parent."""
        spots, lines, additions, calls = gathered
        for spot in spots:
            blind_spots.record(spot.kind, spot.what, spot.remedy)
        covered.keep(lines)
        unpacker = Unpacker()
        self._sinks.keep(additions, unpacker)
        self._mocks.keep(calls, unpacker)
