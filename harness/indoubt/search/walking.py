"""Every single fault, then combinations, one depth at a time.

Each run lists the faults that could have struck after its own last one. Adding each of those to its schedule gives the
next depth, so every combination is reached once, and only if it can happen.
"""

import math
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from indoubt.core.schedule import OUTLAST
from indoubt.core.verdict import Offer, Plan, Verdict
from indoubt.search.board import Board, joined
from indoubt.search.findings import Depth, Findings
from indoubt.search.options import Options
from indoubt.search.ordering import Frontier, InTurn
from indoubt.search.prefixes import Prefix, Sites, parent_of
from indoubt.search.sharing import WHOLE, Shard, Share, singles_of

if TYPE_CHECKING:
    from indoubt.search.explorer import Search

_MOST_RANKED_WITHOUT_BUDGET = 10_000  # all of them will be tried, and a ranking holds each in memory
_UNLIKE_NOTE = (
    "this shard made the whole search, because its job sent other requests than the first shard's, or in another "
    "order. If the job loops over a set, give all workers one PYTHONHASHSEED"
)


def walk_depths(search: "Search", baseline: Verdict, options: Options, shard: Shard) -> None:
    budget = math.inf if options.max_runs is None else options.max_runs
    if shard == WHOLE:
        _Walk(search, options.max_faults).go(baseline, baseline.offers, budget)
        return
    with joined(search.ledger, search.name, shard, search.baselines, forward=search.runner.forward) as seat:
        if not seat.agrees:
            search.findings.notes.append(_UNLIKE_NOTE)
            _Walk(search, options.max_faults).go(baseline, baseline.offers, budget)
        elif budget < math.inf and options.max_faults > 1:
            _Walk(search, options.max_faults, shard, seat.board).go(baseline, baseline.offers, budget)
        else:
            _Walk(search, options.max_faults).go(baseline, singles_of(shard, baseline.offers), budget)
            if search.findings.failures and (faults := search.findings.depths[-1].faults) > 1:
                _prefer_shorter_failures(search, baseline, faults - 1)


def _prefer_shorter_failures(search: "Search", baseline: Verdict, max_faults: int) -> None:
    """One process would have stopped at a shorter failure in another shard's part, and reported only that."""
    whole = copy(search)
    whole.findings = Findings()
    _Walk(whole, max_faults).go(baseline, baseline.offers, math.inf)
    search.findings.failures = whole.findings.failures or search.findings.failures


class _Walk:
    def __init__(self, search: "Search", max_faults: int, shard: Shard = WHOLE, board: Board | None = None) -> None:
        self._search, self._max_faults = search, max_faults
        self._share, self._board = Share(shard), board

    def go(self, baseline: Verdict, singles: list[Offer], budget: float) -> None:
        findings, sites = self._search.findings, Sites(baseline.history)
        root = parent_of(baseline, sites)
        parents, whole = [replace(root, offers=singles)], True
        for faults in range(1, self._max_faults + 1):
            size = sum(len(parent.offers) for parent in parents)
            is_ranked = faults > 1 and (budget < math.inf or size <= _MOST_RANKED_WITHOUT_BUDGET)
            frontier = self._search.order(root, parents) if is_ranked else InTurn(parents)
            depth = Depth(faults, self._share.count(parents), all_parents=whole)
            findings.depths.append(depth)
            is_last = faults == self._max_faults or (faults > 1 and size >= budget)
            if self._board and not is_last:
                self._run_ahead(self._board, parents, math.inf if faults == 1 else budget - size)
            parents = []
            while frontier and (faults == 1 or budget > 0):
                budget -= faults > 1
                if (verdict := self._try_next(frontier, depth, is_last=is_last)) is None:
                    continue
                if verdict.offers and not is_last and not findings.failures:
                    parents.append(parent_of(verdict, sites))
                if _hangs(verdict):
                    findings.notes.append("the search stopped early: each run that hangs costs real time")
                    return
            depth.cut = bool(frontier)
            if findings.failures or budget <= 0 < faults - 1:
                return
            whole = depth.complete

    def _run_ahead(self, board: Board, parents: list[Prefix], spare_budget: float) -> None:
        """Makes the runs of a depth that no other shard has begun, so that none has to wait its turn."""
        frontier = InTurn(parents)
        # Each offer can add one run. Where the budget might not cover those, only the order says which are made.
        if sum(offer.fault.times == OUTLAST for parent in parents for offer in parent.offers) > spare_budget:
            return
        while frontier:
            parent, offer = frontier.pop()
            verdict = board.run_if_free(self._plan(parent, offer), self._search.runner.attempt)
            if verdict and (verdict.error or _hangs(verdict)):
                return
            if verdict and offer.fault.times == OUTLAST and _was_resent(verdict):
                frontier.add(parent, _once(offer))

    def _try_next(self, frontier: Frontier, depth: Depth, *, is_last: bool) -> Verdict | None:
        """Another shard's combination is looked at only for what the order needs to know, and is not counted."""
        parent, offer = frontier.pop()
        owned, verdict = self._share.owns(parent, offer.fault), None
        resent = offer.fault.times == OUTLAST and self._share.resends(parent, offer.fault)
        all_need_it = not is_last or resent is None
        if owned or all_need_it:
            board = self._board if all_need_it else None
            verdict = self._search.try_plan(self._plan(parent, offer), counted=owned, board=board)
            if offer.fault.times == OUTLAST:
                resent = _was_resent(verdict)
                self._share.learn(parent, offer.fault, resent=resent)
        depth.tried += owned
        # A fault that can repeat is tried for as long as the client resends and, if it does resend, once.
        if resent:
            frontier.add(parent, _once(offer))
            depth.offered += owned
        return verdict

    def _plan(self, parent: Prefix, offer: Offer) -> Plan:
        offering = len(parent.schedule) + 1 < self._max_faults
        return self._search.plan_with(parent.schedule, parent.forks, offer, offering=offering)


def _once(offer: Offer) -> Offer:
    return offer._replace(fault=replace(offer.fault, times=1))


def _was_resent(verdict: Verdict) -> bool:
    return bool(verdict.fired) and verdict.fired[-1].times > 1


def _hangs(verdict: Verdict) -> bool:
    return any(violation.slow for violation in verdict.violations)
