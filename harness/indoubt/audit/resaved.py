"""Verifies a log that may have been through a spreadsheet.

A record that fails is explained by the fewest changes whose undoing gives its hash. Those that the whole log bears out
are undone in every record, and the log is verified again. Any other is the cause that its finding names.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from indoubt.audit.chain import AuditChain
from indoubt.audit.changes import Added, Change, Renamed, in_order, restored, suspects
from indoubt.audit.detect import NotALog, fitting, usual_recipes
from indoubt.audit.recipe import Recipe
from indoubt.audit.records import Entry, TextRow
from indoubt.audit.verify import Report, examine
from indoubt.audit.walk import WRONG_HASH, Source

_OPENING = 12
_MOST_EXPLAINED = 10
_FIELDS = ("hash_field", "prev_field", "seq_field", "per", "body_field")


def examine_file(source: Source, chain: AuditChain, anchors: Any = None) -> Report:
    opening = list(_rows(islice(source(), _OPENING)))
    if not opening or chain.digest is not None:
        return examine(source, chain, anchors)
    return _Table(source, opening, chain, anchors).report()


def _rows(entries: Iterable[Entry]) -> Iterator[TextRow]:
    return (entry.record for entry in entries if isinstance(entry.record, TextRow))


class _Table:
    def __init__(self, source: Source, opening: list[TextRow], chain: AuditChain, anchors: Any) -> None:
        self._source, self._opening, self._chain, self._anchors = source, opening, chain, anchors
        self._probes = opening[:: -max(len(opening) // 2, 1)][:3]  # several, since one may be edited
        self._doubt = cache(lambda change: change.doubt(_rows(source())))

    def report(self) -> Report:
        undone = self._undone_from_the_start()
        report = self._examine(undone)
        while True:
            causes = self._causes(report, undone)
            more = {change for changes in causes.values() for change in changes if not self._doubt(change)}
            # A column that other records did hash is no added one: leaving it out breaks them.
            if not more or len((again := self._examine(undone | more)).findings) >= len(report.findings):
                return self._with_causes(report, causes)
            undone, report = undone | more, again

    def _undone_from_the_start(self) -> set[Change]:
        """What it takes to find a recipe at all."""
        if self._has_a_usual_recipe(set()):
            return set()
        for probe in self._probes:
            if changes := self._explain(probe, set(), []):
                undone = {change for change in changes if not self._doubt(change)}
                if not self._has_a_usual_recipe(undone):
                    raise NotALog(f"nothing is verified: {self._reasons(changes)}")
                return undone
        return set()

    def _has_a_usual_recipe(self, undone: set[Change]) -> bool:
        return any(self._recipe(row, undone, []) for row in self._probes)

    def _recipe(self, row: TextRow, undone: set[Change], recipes: list[Recipe]) -> Recipe | None:
        """The one that gives the row's hash, among these or else the usual ones."""
        changes = in_order(undone)
        probe = restored(row, changes)
        if not recipes:
            sample = [restored(each, changes) for each in self._opening]
            recipes = usual_recipes(sample, probe, _renamed(self._chain, changes))
        return fitting(recipes, probe)

    def _explain(self, row: TextRow, undone: set[Change], recipes: list[Recipe]) -> set[Change]:
        """The fewest further changes that account for the row, or none."""
        for changes in suspects(row):
            if recipe := self._recipe(row, undone | changes, recipes):
                for change in in_order(changes):
                    if self._recipe(row, undone | (changes - {change}), [recipe]):
                        changes.remove(change)
                return changes - undone
        return set()

    def _causes(self, report: Report, undone: set[Change]) -> dict[int, set[Change]]:
        failed = [finding.position for finding in report.findings if finding.message == WRONG_HASH][:_MOST_EXPLAINED]
        if not failed or (recipe := report.recipe) is None:
            return {}
        # RFC 8785 writes 1.0 as 1, so it also fits compact JSON whose numbers were respelled, but for its accents.
        form = "compact" if recipe.canonical == "rfc8785" else recipe.canonical
        recipes = [recipe, *(replace(recipe, canonical=form, ascii=escaped) for escaped in (True, False))]
        return {
            position: self._explain(entry.record, undone, recipes)
            for position, entry in enumerate(islice(self._source(), failed[-1]), 1)
            if position in failed and isinstance(entry.record, TextRow)
        }

    def _with_causes(self, report: Report, causes: dict[int, set[Change]]) -> Report:
        findings = [
            replace(finding, message=f"{WRONG_HASH}: {reasons}")
            if finding.message == WRONG_HASH and (reasons := self._reasons(causes.get(finding.position, set())))
            else finding
            for finding in report.findings
        ]
        return replace(report, findings=findings)

    def _reasons(self, changes: set[Change]) -> str:
        return "; ".join(filter(None, map(self._doubt, in_order(changes))))

    def _examine(self, undone: set[Change]) -> Report:
        changes = in_order(undone)

        def source() -> Iterator[Entry]:
            for entry in self._source():
                row = entry.record
                yield entry._replace(record=restored(row, changes)) if isinstance(row, TextRow) else entry

        report = examine(source if changes else self._source, _renamed(self._chain, changes), self._anchors)
        added = tuple(change.column for change in changes if isinstance(change, Added))
        return replace(report, assumed=tuple(map(str, changes)), added=added)


def _renamed(chain: AuditChain, changes: list[Change]) -> AuditChain:
    """The user may name a field as the file spells it."""
    for change in changes:
        if isinstance(change, Renamed):
            fields: dict[str, Any] = {each: change.name(name) for each in _FIELDS if (name := getattr(chain, each))}
            chain = replace(chain, **fields, exclude=chain.exclude and [*map(change.name, chain.exclude)])
    return chain
