"""Checks the names that `permit` and `limit` take, each an operation, a glob of operations or a kind of effect."""

from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from indoubt.checks.case import Case
from indoubt.core.effect import Effect, Match
from indoubt.core.errors import UsageError, near_misses
from indoubt.core.verdict import Violation
from indoubt.engine.run import Run
from indoubt.state.services import installed


def is_operation(run: Run, name: str) -> bool:
    """False for a kind of effect, and for what only the run can show. A name that no fake has is an error."""
    vendor = next(iter(get_close_matches(name.partition(".")[0], installed(), n=1, cutoff=0.8)), None)
    driver = run.state.services.owning(name) or (run.state.services.named(vendor) if vendor else None)
    if driver is not None:
        operations = [f"{driver.service.name}.{each.name}" for each in driver.service.operations()]
        if any(each == name or fnmatchcase(each, name) for each in operations):
            return True
        known = [*operations, *(f"{driver.service.name}.{kind.name}" for kind in driver.service.kinds)]
        if name not in known and driver.service.name in installed():
            raise UsageError(f"unknown operation or effect kind {name!r}. {near_misses(name, known)}")
    return False


def check_spelling(run: Run, scope: Match, case: Case) -> Iterator[Violation]:
    """A run with no fault has reached all that the test normally does, so a name that nearly matches is a typo."""
    seen = {*run.state.faults.sends, *(effect.kind for effect in case.history.of(Effect)), *run.state.rules.kinds}
    is_missing = case.complete and not case.faulted and not any(fnmatchcase(each, scope.kind) for each in seen)
    if is_missing and get_close_matches(scope.kind, seen, cutoff=0.9):
        raise UsageError(f"unknown operation or effect kind {scope.kind!r}. {near_misses(scope.kind, seen)}")
    return iter(())
