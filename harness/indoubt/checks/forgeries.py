"""A delivery with a bad signature causes no effect and changes no mirror."""

from collections.abc import Iterator
from itertools import pairwise

from indoubt.checks.rules import Case
from indoubt.checks.stakes import stake
from indoubt.core.history import Attempt, all_steps
from indoubt.core.verdict import Violation


def check(case: Case) -> Iterator[Violation]:
    for attempt in case.history.of(Attempt):
        if not attempt.forged:
            continue
        steps = all_steps(case.history)
        if effects := tuple(effect for step in steps if step.attempt is attempt for effect in step.effects):
            message = f"a copy of {attempt.job} with a bad signature caused {effects[0].kind}"
            yield Violation("forged-webhook", message, effects, stake(each.fields for each in effects))
        # While another job runs, a change to the records cannot be laid at this one's door.
        others = (each for each in case.history.of(Attempt) if each is not attempt)
        overlaps = any(each.seq < (attempt.ended_seq or 0) and attempt.seq < (each.ended_seq or 0) for each in others)
        for rule in () if overlaps else case.rules.mirrors:
            if any(attempt in later.after for _, later in pairwise(case.history.observed(rule.source))):
                message = f"a copy of {attempt.job} with a bad signature changed the records of {rule.type}"
                yield Violation("forged-webhook", message, where=rule.where)
