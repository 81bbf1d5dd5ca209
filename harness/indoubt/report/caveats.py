"""Where a blind spot could explain a failure, the usual fix would be advice to change code that may be right."""

from indoubt.core.verdict import Verdict, Violation
from indoubt.faults.catalog import kind_of
from indoubt.report.masking import Mask


def in_place_of_fix(violation: Violation, verdict: Verdict) -> str | None:
    was_killed = any(kind_of(fault).kills for fault in verdict.history.faults)
    spots = [spot for spot in verdict.blind_spots if spot.could_explain(violation.code, was_killed=was_killed)]
    return Mask(verdict)(f"A blind spot could explain this: {' Also, '.join(map(str, spots))}") if spots else None
