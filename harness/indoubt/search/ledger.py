"""Which shard makes each run that all of them need, and what came of it. A pytest session has one ledger."""

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

YOURS, BUSY = "yours", "busy"


@dataclass(slots=True)
class _Search:
    baseline: Sequence[str | None]  # the first shard's; None stands for a step that varies from run to run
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

    def _join(self, worker: Hashable, search: str, shard: int, baseline: Sequence[str | None]) -> tuple[bool, bool]:
        """Whether the shard is here for the first time, and whether its baseline is like the first shard's."""
        entry = self._searches.setdefault(search, _Search(baseline))
        is_new = shard not in entry.joined
        entry.joined.add(shard)
        pairs = zip_longest(entry.baseline, baseline, fillvalue="nothing")
        return is_new, all(None in pair or pair[0] == pair[1] for pair in pairs)

    def _claim(self, worker: Hashable, search: str, run: str) -> bytes | str:
        """The run's result if it has one, or else who is to make it."""
        entry = self._searches[search]
        if run in entry.results:
            return entry.results[run]
        return YOURS if entry.holders.setdefault(run, worker) == worker else BUSY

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
