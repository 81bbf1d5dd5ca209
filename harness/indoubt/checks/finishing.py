"""A job does not give up once the faults are over."""

from collections.abc import Iterator

from indoubt.checks.case import Case
from indoubt.core.history import Abandoned, Attempt, CallRecord, Strike
from indoubt.core.verdict import Violation
from indoubt.faults.catalog import kind_of


def check(case: Case) -> Iterator[Violation]:
    if not case.history.of(Abandoned) or case.escalated or _has_a_fault_lasted(case):
        return
    for abandoned in case.history.of(Abandoned):
        attempt = abandoned.attempt
        if abandoned.must_finish and not attempt.in_force and not _ran_out_of_time(attempt, case):
            message = f"{attempt.label} gave up on attempt {attempt.number}, with no fault in force: {attempt.error}"
            yield Violation("never-finished", message, where=attempt.where)


def _has_a_fault_lasted(case: Case) -> bool:
    return any(kind_of(each.fault).has_lasted(each, case.history, case.rules) for each in case.history.of(Strike))


def _ran_out_of_time(attempt: Attempt, case: Case) -> bool:
    """Past its deadline a job has to stop. One whose write was refused is stuck for another reason."""
    if not case.faulted or attempt.deadline_at is None or attempt.at <= attempt.deadline_at:
        return False
    return all(call.accepted for call in case.history.of(CallRecord) if call.attempt is attempt and call.writes)
