"""Whether something is missing that more sweeps could yet bring about, or hand to a person."""

from itertools import chain
from typing import Literal

from indoubt.checks import expectations, mirrors, sagas
from indoubt.checks.case import Case
from indoubt.checks.excuses import with_excuses
from indoubt.core.effect import Effect
from indoubt.core.history import Attempt, Returned

Moment = Literal["end of job", "between jobs", "end of test"]


def is_anything(case: Case, moment: Moment) -> bool:
    """In the middle of a test, what is missing may be a later job's work. Only the baseline can tell."""
    if moment == "end of test" or (case.faulted and case.baseline is None):
        return _is_missing_at_end(case)
    if not case.faulted or case.baseline is None:
        return False
    over = len(case.history.of(Returned)) + (moment == "end of job")
    returned = case.baseline.of(Returned)
    now_seq = returned[over - 1].seq if 0 < over <= len(returned) else 0
    if not any(
        attempt.seq > now_seq and attempt.role not in ("sweep", "task") for attempt in case.baseline.of(Attempt)
    ):
        return _is_missing_at_end(case)
    still_to_come = [effect for effect in case.baseline.of(Effect) if effect.seq > now_seq]
    return any(expectations.lost(with_excuses(case), still_to_come))


def _is_missing_at_end(case: Case) -> bool:
    return any(chain(expectations.lost(with_excuses(case)), mirrors.loose_ends(case), sagas.check_groups(case)))
