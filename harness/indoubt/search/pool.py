"""A shard's side of the ledger: a run that every shard needs is made by the first to come to it."""

import hashlib
import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from typing import Any

from indoubt.core.history import CallRecord, History, job_steps
from indoubt.core.schedule import Schedule
from indoubt.core.verdict import Plan, Verdict
from indoubt.runtime import real
from indoubt.search.ledger import BUSY, YOURS
from indoubt.search.trials import Trials

Ask = Callable[..., Any]  # a method of the ledger, and its arguments after `worker`
_Ran = tuple[Plan, Verdict]
_POLL_S = 0.002
_MOST_KEPT = 300  # a history is far larger in memory than packed


class Pool:
    def __init__(self, ask: Ask, search: str, trials: Trials) -> None:
        self._ask, self._search, self._trials = ask, search, trials
        self._ahead: dict[str, _Ran] = {}  # own runs that the search has yet to come to

    def run_if_free(self, plan: Plan) -> Verdict | None:
        if self._claim(plan) != YOURS:
            return None
        ran = self._make(plan)
        if len(self._ahead) < _MOST_KEPT:
            self._ahead[self._key(plan)] = ran
        return ran[1]

    def result(self, plan: Plan) -> _Ran:
        """Waits only for a run that is under way. A failure or an error is made again here, to be reported."""
        if ran := self._ahead.pop(self._key(plan), None):
            return ran
        while (packed := self._claim(plan)) == BUSY:
            real.sleep(_POLL_S)
        if packed == YOURS:
            return self._make(plan)
        unpacked = _unpack(packed)
        if unpacked is None or self._is_news(unpacked[1]):
            return self._trials.runner.attempt(plan)
        schedule, verdict = unpacked
        return replace(plan, schedule=schedule, forks=verdict.forks), verdict

    def _is_news(self, verdict: Verdict) -> bool:
        return bool(verdict.error) or any(code not in self._trials.findings.failures for code in verdict.codes)

    def _claim(self, plan: Plan) -> Any:
        return self._ask("claim", self._search, self._key(plan))

    def _make(self, plan: Plan) -> _Ran:
        turned_out, verdict = self._trials.runner.attempt(plan)
        self._ask("post", self._search, self._key(plan), _pack(turned_out.schedule, verdict))
        return turned_out, verdict

    def _key(self, plan: Plan) -> str:
        # A fault's text would not tell `OUTLAST` from once.
        return repr((self._trials.runner.forward, [astuple(fault) for fault in plan.schedule]))


def steady_steps(baselines: Sequence[History]) -> list[str | None]:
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
