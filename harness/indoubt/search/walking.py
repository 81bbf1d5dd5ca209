"""Every single fault, then combinations, one depth at a time.

Each run lists the faults that could have struck after its own last one. Adding each of those to its schedule gives the
next depth, so every combination is reached once, and only if it can happen. Single faults are free; each combination
costs one run of the budget. A run can also show that its last fault has other forms worth trying: one that struck for
as long as the client resent is then tried once.
"""

import math
from collections.abc import Callable

from indoubt.core.verdict import Offer, Plan, Verdict
from indoubt.faults.catalog import may_have_variants
from indoubt.search.findings import Depth
from indoubt.search.options import Options
from indoubt.search.ordering import Frontier, InTurn
from indoubt.search.prefixes import Prefix, Sites, parent_of
from indoubt.search.sharing import Share
from indoubt.search.trials import Trials

Order = Callable[[Prefix, list[Prefix]], Frontier]  # given the baseline, and the prefixes to add a fault to
_MOST_RANKED_WITHOUT_BUDGET = 10_000  # all of them will be tried, and a ranking holds each in memory


class Walk:
    def __init__(self, trials: Trials, baseline: Verdict, options: Options, order: Order, share: Share) -> None:
        self._trials, self._findings = trials, trials.findings
        self._order, self._share = order, share
        self._max_faults = options.max_faults
        self._budget = math.inf if options.max_runs is None else options.max_runs
        self._sites = Sites(baseline.history)
        self._root = parent_of(baseline, self._sites)

    def go(self) -> None:
        parents, all_parents = [self._root], True
        for faults in range(1, self._max_faults + 1):
            depth = Depth(faults, self._share.count(parents), all_parents=all_parents)
            self._findings.depths.append(depth)
            passed = self._try_depth(depth, parents)
            if passed is None or self._findings.failures or self._is_spent(depth):
                return
            parents, all_parents = passed, depth.complete

    def _try_depth(self, depth: Depth, parents: list[Prefix]) -> list[Prefix] | None:
        """Returns the prefixes of the next depth, or None if a run hung."""
        frontier = self._frontier(depth, parents)
        leads_on = depth.faults < self._max_faults and len(frontier) < self._runs_left(depth)
        if leads_on:
            self._run_ahead(depth, parents)
        passed = []
        while frontier and not self._is_spent(depth):
            verdict = self._try_next(depth, frontier, leads_on=leads_on)
            if verdict is None:
                continue
            if _hangs(verdict):
                self._findings.notes.append("the search stopped early: each run that hangs costs real time")
                return None
            if leads_on and verdict.offers and not self._findings.failures:
                passed.append(parent_of(verdict, self._sites))
        depth.cut = bool(frontier)
        return passed

    def _frontier(self, depth: Depth, parents: list[Prefix]) -> Frontier:
        in_turn = InTurn(parents)
        is_too_large_to_rank = self._budget == math.inf and len(in_turn) > _MOST_RANKED_WITHOUT_BUDGET
        return in_turn if depth.faults == 1 or is_too_large_to_rank else self._order(self._root, parents)

    def _runs_left(self, depth: Depth) -> float:
        return math.inf if depth.faults == 1 else self._budget

    def _is_spent(self, depth: Depth) -> bool:
        return self._runs_left(depth) <= 0

    def _try_next(self, depth: Depth, frontier: Frontier, *, leads_on: bool) -> Verdict | None:
        """Returns None for a schedule that is left to another shard."""
        parent, offer = frontier.pop()
        if depth.faults > 1:
            self._budget -= 1
        is_own = self._share.owns(parent, offer.fault)
        is_needed_by_all = leads_on or self._bears_on_budget(depth, parent, offer)
        verdict = None
        if is_own or is_needed_by_all:
            verdict = self._run(parent, offer, pooled=is_needed_by_all, counted=is_own)
        depth.tried += is_own
        for variant in self._share.variants(parent, offer.fault) or ():
            frontier.add(parent, offer._replace(fault=variant))
            depth.offered += is_own
        return verdict

    def _bears_on_budget(self, depth: Depth, parent: Prefix, offer: Offer) -> bool:
        """A variant adds a schedule, so each shard must know of it to end at the same place."""
        is_limited = self._runs_left(depth) < math.inf
        return is_limited and self._share.variants(parent, offer.fault) is None

    def _run(self, parent: Prefix, offer: Offer, *, pooled: bool, counted: bool) -> Verdict:
        plan, pool = self._plan(parent, offer), self._share.pool
        plan, verdict = pool.result(plan) if pool and pooled else self._trials.runner.attempt(plan)
        self._share.learn(parent, offer.fault, verdict.variants)
        return self._trials.record(plan, verdict, counted=counted)

    def _run_ahead(self, depth: Depth, parents: list[Prefix]) -> None:
        """Makes the runs of a depth that no other shard has begun, so that none has to wait its turn."""
        if (pool := self._share.pool) is None:
            return
        most_runs = sum(1 + may_have_variants(offer.fault) for parent in parents for offer in parent.offers)
        if most_runs > self._runs_left(depth):
            return  # only the order says which of them are made
        frontier = InTurn(parents)
        while frontier:
            parent, offer = frontier.pop()
            verdict = pool.run_if_free(self._plan(parent, offer))
            if verdict is None:
                continue
            if verdict.error or _hangs(verdict):
                return
            for variant in verdict.variants:
                frontier.add(parent, offer._replace(fault=variant))

    def _plan(self, parent: Prefix, offer: Offer) -> Plan:
        offering = len(parent.schedule) + 1 < self._max_faults
        return self._trials.plan_with(parent.schedule, parent.forks, offer, offering=offering)


def _hangs(verdict: Verdict) -> bool:
    return any(violation.slow for violation in verdict.violations)
