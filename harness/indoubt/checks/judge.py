"""Runs every check. Their order is the order in which a report names what is broken."""

from collections.abc import Callable, Iterator

from indoubt.checks import (
    approvals,
    assertions,
    audit_chains,
    audit_coverage,
    deadlines,
    duplicates,
    escalations,
    expectations,
    finishing,
    forgeries,
    leaks,
    limits,
    mirrors,
    permits,
    sagas,
    tenants,
    updates,
)
from indoubt.checks.case import Case
from indoubt.checks.excuses import with_excuses
from indoubt.core.verdict import Violation

_CHECKS: tuple[Callable[[Case], Iterator[Violation]], ...] = (
    forgeries.check,
    tenants.check,
    permits.check,
    leaks.check,
    sagas.check_order,
    sagas.check_groups,
    lambda case: expectations.check(with_excuses(case)),
    duplicates.check,
    approvals.check,
    limits.check,
    deadlines.check,
    updates.check,
    mirrors.check,
    audit_chains.check,
    audit_coverage.check,
    escalations.check,
    finishing.check,
    assertions.check,
)


def judge(case: Case) -> list[Violation]:
    return [violation for check in _CHECKS for violation in check(case)]
