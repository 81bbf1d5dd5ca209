"""A delivery with a bad signature causes no effect and changes no mirror."""

from collections.abc import Iterator
from itertools import pairwise

from indoubt.checks.case import Case
from indoubt.checks.stakes import stake
from indoubt.core.history import Attempt, all_steps
from indoubt.core.verdict import Violation


def check(case: Case) -> Iterator[Violation]:
    for attempt in case.history.of(Attempt):
        if attempt.forged:
            yield from _effects_caused(case, attempt)
            # While another job runs, a change to the records may be that job's doing.
            if not _overlaps_another(case, attempt):
                yield from _records_changed(case, attempt)


def _effects_caused(case: Case, attempt: Attempt) -> Iterator[Violation]:
    steps = all_steps(case.history)
    if effects := tuple(effect for step in steps if step.attempt is attempt for effect in step.effects):
        message = f"a copy of {attempt.job} with a bad signature caused {effects[0].kind}"
        yield Violation("forged-webhook", message, effects, stake(each.fields for each in effects))


def _overlaps_another(case: Case, attempt: Attempt) -> bool:
    others = (each for each in case.history.of(Attempt) if each is not attempt)
    return any(each.seq < (attempt.ended_seq or 0) and attempt.seq < (each.ended_seq or 0) for each in others)


def _records_changed(case: Case, attempt: Attempt) -> Iterator[Violation]:
    for rule in case.rules.mirrors:
        if any(attempt in later.after for _, later in pairwise(case.history.observed(rule.source))):
            message = f"a copy of {attempt.job} with a bad signature changed the records of {rule.type}"
            yield Violation("forged-webhook", message, where=rule.where)
