"""Follows the links of a log, and tells the kinds of damage apart.

One pass checks each record's hash and notes each *break*: a record that does not name the one before it. A break has
several possible causes, so a second pass, made only if there is one, looks up the hash that the record does name:

    two records name it         a fork
    a later record has it       a reordering
    no record has it            a gap; or an edit that was hashed again, if the counter shows that nothing is missing

Memory grows with chains, anchors and findings (which are capped), never with records.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from indoubt.audit.anchors import Anchor
from indoubt.audit.detect import whole
from indoubt.audit.recipe import Matcher
from indoubt.audit.records import Entry, Finding

Source = Callable[[], Iterable[Entry]]
_Hash = tuple[str | None, str]  # with its tenant

MOST_FINDINGS = 1000
WRONG_HASH = "its content does not give its stored hash"
_START = re.compile(r"(\w+:)?0*|-|none|null|nil|root|start|init(ial)?|seed|.*genesis.*", re.IGNORECASE)
_HASHED_STARTS = {hashlib.sha256(word).hexdigest() for word in (b"", b"genesis", b"GENESIS", b"0")}


class _Link(NamedTuple):
    position: int
    place: str
    tenant: str | None
    hash: str
    previous: str
    seq: int | None


@dataclass
class _Head:
    link: _Link
    # It differs from the stored hash in an edited record, and the next record may name either.
    computed: str | None
    count: int
    anchored: bool


def _follows(later: _Link, earlier: _Link) -> bool:
    counts_on = later.seq is None or earlier.seq is None or later.seq == earlier.seq + 1
    return later.previous == earlier.hash and counts_on


class Walk:
    def __init__(self, matcher: Matcher, *, per: str, seq: str, first: str | None, anchors: list[Anchor]) -> None:
        self.matcher, self.per, self.seq = matcher, per, seq
        self._first = first
        self.anchors = [anchor for anchor in anchors if not self._is_start(anchor.hash)]
        self._unmet = {anchor.hash for anchor in self.anchors}
        self._breaks: list[tuple[_Link, _Link | None]] = []
        self._damaged_at = 0
        self.heads: dict[str | None, _Head] = {}
        self.findings: list[Finding] = []
        self.records = 0
        self.problems = 0

    def run(self, source: Source) -> "Walk":
        for self.records, entry in enumerate(source(), 1):
            if entry.record is None:
                self._damaged_at = self.records
                self._keep(Finding("edit", self.records, entry.damage, entry.place))
            else:
                self._step(self._link(self.records, entry.place, entry.record), entry.record)
        if self._breaks and not self.findings and (newest := self._newest_if_reversed(source)):
            self._report_reversal(newest)
        elif self._breaks:
            self._explain_breaks(source)
        for anchor in self.anchors:
            if anchor.hash in self._unmet:
                self._miss(anchor)
        self.findings.sort(key=lambda finding: finding.position)
        return self

    def _link(self, position: int, place: str, record: Mapping[str, Any]) -> _Link:
        recipe = self.matcher.recipe
        previous = record.get(recipe.prev_field)
        return _Link(
            position,
            place,
            str(record.get(self.per)) if self.per else None,
            str(record.get(recipe.hash_field)),
            "" if previous is None else str(previous),
            whole(record.get(self.seq)) if self.seq else None,
        )

    def _is_start(self, value: str) -> bool:
        if self._first is not None:
            return value == self._first
        return bool(_START.fullmatch(value)) or value in _HASHED_STARTS

    def _step(self, link: _Link, record: Mapping[str, Any]) -> None:
        computed = self.matcher.hash_of(record)
        head = self.heads.get(link.tenant)
        if computed != link.hash:
            self._report("edit", link, WRONG_HASH)
        elif link.previous in (head.link.hash, head.computed) if head else self._is_start(link.previous):
            if head and head.computed == head.link.hash:
                self._check_counter(link, head.link)
        elif self._damaged_at <= (head.link.position if head else 0):
            self.problems += 1
            if len(self._breaks) < MOST_FINDINGS:
                self._breaks.append((link, head.link if head else None))
        anchored = bool(self._unmet) and not self._unmet.isdisjoint((link.hash, computed))
        if anchored:
            self._unmet -= {link.hash, computed}
        self.heads[link.tenant] = _Head(link, computed, head.count + 1 if head else 1, anchored)

    def _check_counter(self, link: _Link, before: _Link) -> None:
        if link.seq is not None and before.seq is not None and link.seq != before.seq + 1:
            kind = "gap" if link.seq > before.seq else "fork" if link.seq == before.seq else "reordering"
            self._report(kind, link, f"the hashes link, but {self.seq} goes from {before.seq} to {link.seq}")

    def _links(self, source: Source) -> Iterator[_Link]:
        for position, entry in zip(range(1, self.records + 1), source(), strict=False):
            if entry.record is not None:
                yield self._link(position, entry.place, entry.record)

    def _newest_if_reversed(self, source: Source) -> dict[str | None, _Link]:
        """Each chain's newest record, if every chain is whole when it is read from the end. Otherwise nothing."""
        newest: dict[str | None, _Link] = {}
        oldest: dict[str | None, _Link] = {}
        for link in self._links(source):
            if (later := oldest.get(link.tenant)) and not _follows(later, link):
                return {}
            newest.setdefault(link.tenant, link)
            oldest[link.tenant] = link
        return newest if all(self._is_start(link.previous) for link in oldest.values()) else {}

    def _report_reversal(self, newest: dict[str | None, _Link]) -> None:
        anchored = {anchor.hash for anchor in self.anchors}
        for tenant, link in newest.items():
            self.heads[tenant] = _Head(link, link.hash, self.heads[tenant].count, link.hash in anchored)
        self.problems = 0
        self._keep(Finding("reordering", 1, "the log is stored newest first; read from its end, the chain is intact"))

    def _relatives(self, source: Source) -> tuple[dict[_Hash, _Link], dict[_Hash, _Link]]:
        """For each hash that a break names: the first record that has it, and the first that names it."""
        wanted = {(link.tenant, link.previous) for link, _ in self._breaks}
        parents: dict[_Hash, _Link] = {}
        eldests: dict[_Hash, _Link] = {}
        for link in self._links(source):
            if (link.tenant, link.hash) in wanted:
                parents.setdefault((link.tenant, link.hash), link)
            if (link.tenant, link.previous) in wanted:
                eldests.setdefault((link.tenant, link.previous), link)
        return parents, eldests

    def _explain_breaks(self, source: Source) -> None:
        parents, eldests = self._relatives(source)
        # One moved record makes three breaks. Those that only lead back to an earlier record are its echoes.
        echoes = []
        for link, before in self._breaks:
            parent = parents.get((link.tenant, link.previous))
            eldest = eldests.get((link.tenant, link.previous), link)
            if eldest.position != link.position:
                self._fork(link, eldest, parent)
            elif parent and parent.position > link.position:
                self._report("reordering", link, f"it belongs after record {parent.position}, which is stored later")
            elif parent or self._is_start(link.previous):
                echoes.append((link, parent))
            else:
                self._gap(link, before)
        explained = {finding.tenant for finding in self.findings if finding.kind != "edit"}
        for link, parent in echoes:
            if link.tenant not in explained:
                self._report(
                    "reordering", link, f"it belongs {f'after record {parent.position}' if parent else 'first'}"
                )

    def _fork(self, link: _Link, eldest: _Link, parent: _Link | None) -> None:
        if eldest.hash == link.hash:
            self._report("fork", link, f"it is a copy of record {eldest.position}")
        else:
            shared = f"follow record {parent.position}" if parent else "start the chain"
            self._report("fork", link, f"it and record {eldest.position} both {shared}")

    def _gap(self, link: _Link, before: _Link | None) -> None:
        if before is None:
            cause = "earlier records are missing, or the chain starts from a value that has to be stated as `first`"
            self._report("gap", link, f"it is the first record but follows {link.previous[:80]!r}: {cause}")
        elif link.seq is None or before.seq is None or link.seq <= before.seq:
            cause = f"records before it were removed, or record {before.position} was changed and hashed again"
            self._report("gap", link, f"it follows a hash that no record has: {cause}")
        elif link.seq == before.seq + 1:
            self._report("edit", before, f"it was changed and hashed again: record {link.position} names another hash")
        else:
            missing = link.seq - before.seq - 1
            self._report("gap", link, f"{missing} missing before it: {self.seq} goes from {before.seq} to {link.seq}")

    def _miss(self, anchor: Anchor) -> None:
        head = self.heads.get(anchor.tenant)
        lacks = f"no record has the anchored hash {anchor.hash[:16]}"
        count = anchor.count
        if head and anchor.seq is not None:
            count = anchor.seq if head.link.seq is None else head.count + anchor.seq - head.link.seq
        if head and count is not None and count <= head.count:
            position = head.link.position if self.per else max(count, 1)
            self._keep(Finding("edit", position, f"{lacks}: the log was rewritten here or earlier", "", anchor.tenant))
        else:
            had = "the log was cut short or rewritten" if count is None else f"the chain had {count} records"
            self._keep(Finding("cut-tail", self.records + 1, f"{lacks}: {had}", "", anchor.tenant))

    def _report(self, kind: str, link: _Link, message: str) -> None:
        self._keep(Finding(kind, link.position, message, link.place, link.tenant))

    def _keep(self, finding: Finding) -> None:
        self.problems += 1
        if len(self.findings) < MOST_FINDINGS:
            self.findings.append(finding)
