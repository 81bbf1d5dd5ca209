"""How shards divide a search. Each works out the same division by itself, whatever the timing.

Every shard walks the whole search, in the order of one process, and counts the schedules that it owns. A run that leads
on to another depth is needed by all, so they pool it. Of the last depth, each makes only its own runs.
"""

import zlib
from collections.abc import Hashable
from dataclasses import replace

from indoubt.core.schedule import Fault
from indoubt.core.verdict import Offer
from indoubt.faults.catalog import kind_of, may_have_variants
from indoubt.search.pool import Pool
from indoubt.search.prefixes import Prefix

Shard = tuple[int, int]  # which, of how many
WHOLE: Shard = (0, 1)


def singles_of(shard: Shard, offers: list[Offer]) -> list[Offer]:
    """Dealt by name: a job that loops over a set makes its calls in another order in each process."""
    index, shards = shard
    dealt = set(sorted(offers, key=lambda offer: str(offer.fault))[index::shards])
    return [offer for offer in offers if offer in dealt]


class Share:
    def __init__(self, shard: Shard, singles: list[Offer], pool: Pool | None) -> None:
        self.pool = pool
        self._index, self._shards = shard
        self._singles = {_name(offer.fault) for offer in singles_of(shard, singles)}
        self._variants: dict[Hashable, list[Fault]] = {}

    def owns(self, parent: Prefix, fault: Fault) -> bool:
        if self._shards == 1:
            return True
        if not parent.schedule:
            return _name(fault) in self._singles
        return zlib.crc32(f"{parent.schedule} {_name(fault)}".encode()) % self._shards == self._index

    def count(self, parents: list[Prefix]) -> int:
        return sum(self.owns(parent, offer.fault) for parent in parents for offer in parent.offers)

    def variants(self, parent: Prefix, fault: Fault) -> list[Fault] | None:
        """Those that this fault had before at the same line of code. It spares trying another shard's run."""
        known = self._variants.get(_situation(parent, fault)) if may_have_variants(fault) else []
        return known and [replace(fault, times=each.times, arg=each.arg) for each in known]

    def learn(self, parent: Prefix, fault: Fault, variants: list[Fault]) -> None:
        if may_have_variants(fault):
            self._variants[_situation(parent, fault)] = variants


def _name(fault: Fault) -> str:
    """The same for a fault and its variants."""
    return f"{fault.place} {fault.name} {kind_of(fault).first_form(fault.arg)}"


def _situation(parent: Prefix, fault: Fault) -> Hashable:
    """A client has fewer tries left for a send that is itself a resend."""
    earlier = 0
    while f"{fault.point}#{fault.n - earlier}" in parent.resends:
        earlier += 1
    return parent.sites[fault.place], earlier, fault.name, fault.times, fault.arg
