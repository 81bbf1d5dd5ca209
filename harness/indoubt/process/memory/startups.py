"""What web apps wrote as the test started them. It goes when they start again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from indoubt.process.memory.journal import Change
from indoubt.process.memory.library_globals import LibraryGlobals
from indoubt.process.memory.snapshot import Snapshot


class _Startup(NamedTuple):
    before: Snapshot
    after: Snapshot
    in_libraries: list[Change]


class Startups:
    def __init__(self) -> None:
        self._by_client = WeakKeyDictionary[Any, _Startup]()

    @contextmanager
    def noting(self, client: Any, before: Snapshot, written: LibraryGlobals) -> Iterator[None]:
        earlier = len(written.changes)
        written.count(True)
        try:
            yield
        finally:
            written.count(False)
        self._by_client[client] = _Startup(before, before.updated(), [each for _, each in written.changes[earlier:]])

    def taken_out_of(self, snapshot: Snapshot, clients: Sequence[Any]) -> Snapshot:
        for startup in self._of(clients):
            snapshot = snapshot.amended(startup.after, startup.before)
        return snapshot

    def undo_in_libraries(self, clients: Sequence[Any]) -> None:
        for startup in self._of(clients):
            for change in reversed(startup.in_libraries):
                change.undo()

    def _of(self, clients: Sequence[Any]) -> list[_Startup]:
        """The latest first."""
        return [startup for client, startup in self._by_client.items() if client in clients][::-1]
