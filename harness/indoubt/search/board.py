"""A shard's side of the ledger: a run that every shard needs is made by the first to come to it."""

import hashlib
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, replace
from typing import Any

from indoubt.core.schedule import Schedule
from indoubt.core.verdict import Plan, Verdict
from indoubt.runtime import real
from indoubt.search.ledger import BUSY, YOURS
from indoubt.search.sharing import Shard

Ask = Callable[..., Any]  # a method of the ledger, and its arguments after `worker`
Ran = tuple[Plan, Verdict]
_POLL_S = 0.002
_MOST_KEPT = 300  # a history is far larger in memory than packed


class Board:
    def __init__(self, ask: Ask, search: str) -> None:
        self._ask, self._search = ask, search
        self._own: set[str] = set()
        self._ahead: dict[str, Ran] = {}  # own runs that the search has yet to come to

    def run_if_free(self, plan: Plan, run: Callable[[Plan], Ran]) -> Verdict | None:
        if self._ask("claim", self._search, _key(plan)) != YOURS:
            return None
        ran = self._make(plan, run)
        if len(self._ahead) < _MOST_KEPT:
            self._ahead[_key(plan)] = ran
        return ran[1]

    def result(self, plan: Plan, run: Callable[[Plan], Ran], is_news: Callable[[Verdict], bool]) -> Ran:
        """Waits only for a run that is under way. Another shard's run that `is_news` is made again here."""
        if ran := self._ahead.pop(_key(plan), None):
            return ran
        while (packed := self._ask("take", self._search, _key(plan))) == BUSY:
            real.sleep(_POLL_S)
        if packed == YOURS:
            return self._make(plan, run)
        unpacked = _unpack(packed)
        if unpacked is None or (_key(plan) not in self._own and is_news(unpacked[1])):
            return run(plan)
        schedule, verdict = unpacked
        return replace(plan, schedule=schedule, forks=verdict.forks), verdict

    def _make(self, plan: Plan, run: Callable[[Plan], Ran]) -> Ran:
        turned_out, verdict = run(plan)
        self._ask("post", self._search, _key(plan), _pack(turned_out.schedule, verdict))
        self._own.add(_key(plan))
        return turned_out, verdict


@contextmanager
def joined(ask: Ask | None, baseline: Verdict, shard: Shard, *, name: str) -> Iterator[Board | None]:
    """Shards share runs only if their baselines agree."""
    search = hashlib.sha256(repr((name, baseline.history.outline())).encode()).hexdigest()
    if ask is None or not ask("join", search, shard[0]):
        yield None
        return
    try:
        yield Board(ask, search)
    finally:
        ask("leave", search, shard[1])


def _key(plan: Plan) -> str:
    return repr([astuple(fault) for fault in plan.schedule])  # its text would not tell `OUTLAST` from once


def _pack(schedule: Schedule, verdict: Verdict) -> bytes:
    """A history can hold the user's own objects. If they do not travel, each shard makes the run for itself."""
    try:
        return zlib.compress(pickle.dumps((schedule, verdict)), 1)
    except Exception:
        return b""


def _unpack(packed: bytes) -> tuple[Schedule, Verdict] | None:
    try:
        unpacked: tuple[Schedule, Verdict] = pickle.loads(zlib.decompress(packed))
    except Exception:
        return None
    return unpacked
