"""Which shard makes each run that all of them need, and what came of it. A pytest session has one ledger."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

YOURS, BUSY = "yours", "busy"


@dataclass(slots=True)
class _Search:
    joined: set[int] = field(default_factory=set)
    left: int = 0
    holders: dict[str, Hashable] = field(default_factory=dict)  # who is making each run just now
    results: dict[str, bytes] = field(default_factory=dict)


class Ledger:
    """`worker` is whoever asks. Each runs one shard at a time."""

    def __init__(self) -> None:
        self._searches: dict[str, _Search] = {}
        self._lock = threading.Lock()

    def answer(self, worker: Hashable, method: str, *args: Any) -> Any:
        with self._lock:
            return getattr(self, f"_{method}")(worker, *args)

    def _join(self, worker: Hashable, search: str, shard: int) -> bool:
        """False for a shard that is run a second time, which must not be handed its first results."""
        joined = self._searches.setdefault(search, _Search()).joined
        is_new = shard not in joined
        joined.add(shard)
        return is_new

    def _claim(self, worker: Hashable, search: str, run: str) -> str:
        entry = self._searches[search]
        return YOURS if run not in entry.results and entry.holders.setdefault(run, worker) == worker else BUSY

    def _take(self, worker: Hashable, search: str, run: str) -> bytes | str:
        return self._searches[search].results.get(run, self._claim(worker, search, run))

    def _post(self, worker: Hashable, search: str, run: str, result: bytes) -> None:
        entry = self._searches[search]
        entry.results[run] = result
        del entry.holders[run]

    def _leave(self, worker: Hashable, search: str, shards: int) -> None:
        self._release(worker)
        entry = self._searches[search]
        entry.left += 1
        if entry.left == shards:
            del self._searches[search]

    def _release(self, worker: Hashable) -> None:
        for entry in self._searches.values():
            entry.holders = {run: holder for run, holder in entry.holders.items() if holder != worker}
