"""A shard's side of the ledger: a run that every shard needs is made by the first to come to it."""

import hashlib
import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from typing import Any, NamedTuple

from indoubt.core.history import CallRecord, History, job_steps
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
    def __init__(self, ask: Ask, search: str, forward: bool) -> None:
        self._ask, self._search, self._forward = ask, search, forward
        self._own: set[str] = set()
        self._ahead: dict[str, Ran] = {}  # own runs that the search has yet to come to

    def run_if_free(self, plan: Plan, run: Callable[[Plan], Ran]) -> Verdict | None:
        if self._ask("claim", self._search, self._key(plan)) != YOURS:
            return None
        ran = self._make(plan, run)
        if len(self._ahead) < _MOST_KEPT:
            self._ahead[self._key(plan)] = ran
        return ran[1]

    def result(self, plan: Plan, run: Callable[[Plan], Ran], is_news: Callable[[Verdict], bool]) -> Ran:
        """Waits only for a run that is under way. Another shard's run that `is_news` is made again here."""
        if ran := self._ahead.pop(self._key(plan), None):
            return ran
        while (packed := self._ask("take", self._search, self._key(plan))) == BUSY:
            real.sleep(_POLL_S)
        if packed == YOURS:
            return self._make(plan, run)
        unpacked = _unpack(packed)
        if unpacked is None or (self._key(plan) not in self._own and is_news(unpacked[1])):
            return run(plan)
        schedule, verdict = unpacked
        return replace(plan, schedule=schedule, forks=verdict.forks), verdict

    def _make(self, plan: Plan, run: Callable[[Plan], Ran]) -> Ran:
        turned_out, verdict = run(plan)
        self._ask("post", self._search, self._key(plan), _pack(turned_out.schedule, verdict))
        self._own.add(self._key(plan))
        return turned_out, verdict

    def _key(self, plan: Plan) -> str:
        # A fault's text would not tell `OUTLAST` from once.
        return repr((self._forward, [astuple(fault) for fault in plan.schedule]))


class Seat(NamedTuple):
    board: Board | None = None  # None where runs are not pooled
    agrees: bool = True  # its baseline is like the other shards'


@contextmanager
def joined(
    ask: Ask | None, search: str, shard: Shard, baselines: Sequence[History], *, forward: bool
) -> Iterator[Seat]:
    """A shard that is run a second time gets no board: it must not be handed its first results."""
    if ask is None:
        yield Seat()
        return
    is_new, agrees = ask("join", search, shard[0], _steady_steps(baselines))
    try:
        yield Seat(Board(ask, search, forward) if is_new else None, agrees)
    finally:
        if is_new:
            ask("leave", search, shard[1])


def _steady_steps(baselines: Sequence[History]) -> list[str | None]:
    """The name of each step, then what it asked for, or None if that differs even within this process."""
    lines: list[str | None] = []
    for same in zip(*map(job_steps, baselines), strict=False):
        asked = {
            repr((each.fingerprint, each.key is None) if isinstance(each, CallRecord) else each.detail) for each in same
        }
        lines += [same[0].point, hashlib.sha256(asked.pop().encode()).hexdigest()[:16] if len(asked) == 1 else None]
    return lines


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
