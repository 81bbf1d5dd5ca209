"""Verifies a hash-chained log, in memory or streamed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from indoubt.audit.anchors import anchors_from
from indoubt.audit.chain import AuditChain
from indoubt.audit.detect import NotALog, recipes_for, seq_field, tenant_fields
from indoubt.audit.recipe import Matcher, Recipe
from indoubt.audit.records import Entry, Finding, Row
from indoubt.audit.walk import MOST_FINDINGS, Source, Walk

_SAMPLE = 200


@dataclass(frozen=True)
class Report:
    """`recipe` is None for an empty log. `unanchored` maps each chain that does not end on an anchor to its end."""

    records: int
    findings: list[Finding]
    recipe: Recipe | None = None
    seq_field: str = ""
    per: str = ""
    chains: int = 0
    anchors: int = 0
    unanchored: dict[str | None, int] = field(default_factory=dict)
    unprotected: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()  # what was undone before the hashes matched
    added: tuple[str, ...] = ()  # the columns that were left out for that

    @property
    def truncated(self) -> bool:
        return len(self.findings) >= MOST_FINDINGS


def verify(records: Iterable[Mapping[str, Any]], chain: AuditChain | None = None, anchors: Any = None) -> list[Finding]:
    """What is wrong with these records, oldest first. No records and no anchors give no findings.

    Raises `NotALog`, a `UsageError`, if no recipe fits and `chain` states neither `canonical` nor `digest`.
    """
    entries = [_entry(position, record) for position, record in enumerate(records, 1)]
    return examine(lambda: entries, chain or AuditChain(), anchors).findings


def _entry(position: int, record: Any) -> Entry:
    if not hasattr(record, "keys") or not all(isinstance(name, str) for name in dict(record)):
        raise NotALog(f"audit record {position} is not a mapping of field names to values: {record!r:.80}")
    # A loader may hand over a table's rows as they are, with JSON still in text columns.
    return Entry(Row(record))


def examine(source: Source, chain: AuditChain, anchors: Any = None) -> Report:
    """`source()` starts the log from its beginning; it is called a few times."""
    opening = list(islice(source(), _SAMPLE))
    sample = [entry.record for entry in opening if entry.record is not None]
    if not opening:
        held = anchors_from(anchors, chain.hash_field or "hash", chain.per or "")
        empty = Walk(Matcher([Recipe(hash_field="", prev_field="")]), per="", seq="", first=chain.first, anchors=held)
        return Report(0, empty.run(source).findings, anchors=len(empty.anchors))
    if not sample:
        raise NotALog(f"not a log: {opening[0].place}: {opening[0].damage}")
    matcher = Matcher(recipes_for(sample, chain))
    if hasattr(anchors, "__next__"):
        anchors = list(anchors)

    def walk(per: str, over: Source, held: Any) -> Walk:
        kept = anchors_from(held, matcher.recipe.hash_field, per)
        return Walk(matcher, per=per, seq=seq_field(sample, per, chain), first=chain.first, anchors=kept).run(over)

    splits = tenant_fields(sample, chain)
    if len(splits) > 1:
        splits.sort(key=lambda per: walk(per, lambda: opening, None).problems)
    # The opening may hold a single tenant, so a split is only ruled out by the whole log.
    best = walk(splits[0], source, anchors)
    for per in splits[1:]:
        if any(finding.kind in ("fork", "gap", "reordering") for finding in best.findings):
            best = min(best, walk(per, source, anchors), key=lambda each: each.problems)
    return _report(best, sample[0])


def _report(walk: Walk, example: Mapping[str, Any]) -> Report:
    recipe = walk.matcher.recipe
    left_out = [name for name in example if name != recipe.body_field] if recipe.body_field else recipe.exclude
    return Report(
        records=walk.records,
        findings=walk.findings,
        recipe=recipe,
        seq_field=walk.seq,
        per=walk.per,
        chains=len(walk.heads),
        anchors=len(walk.anchors),
        unanchored={tenant: head.link.position for tenant, head in walk.heads.items() if not head.anchored},
        unprotected=tuple(name for name in left_out if name not in (recipe.hash_field, recipe.prev_field)),
    )
