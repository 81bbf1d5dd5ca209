"""`world.invariant`."""

from collections.abc import Iterator

from indoubt.checks.case import Case
from indoubt.core.errors import HarnessError
from indoubt.core.places import raised_at
from indoubt.core.verdict import Violation


def check(case: Case) -> Iterator[Violation]:
    for invariant in case.rules.invariants if case.complete else ():
        name = getattr(invariant, "__name__", repr(invariant))
        try:
            if invariant(case.history) is False:
                yield Violation("assertion", f"the invariant {name} returned False")
        except AssertionError as error:
            yield Violation("assertion", f"{name}: {error}", where=raised_at(error))
        except Exception as error:
            raise HarnessError(f"the invariant {name} raised {error!r} at {raised_at(error)}") from error
