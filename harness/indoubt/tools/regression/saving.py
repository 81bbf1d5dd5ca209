"""A search's failure as a regression file."""

from pathlib import Path

from indoubt.redact import redact_value
from indoubt.report.masking import Mask
from indoubt.search.findings import Failure
from indoubt.tools.regression.folder import alike, write_new
from indoubt.tools.regression.scenario import Scenario

_LONGEST_MESSAGE = 300


def headline(failure: Failure) -> str:
    """What the failure showed, fit to be committed."""
    violation = failure.verdict.first(failure.code)
    return str(redact_value(Mask(failure.verdict)(violation.message).partition("\n")[0]))[:_LONGEST_MESSAGE]


def save(folder: Path, test: str, failure: Failure) -> tuple[Path, bool]:
    """The failure's file, and whether it is new."""
    source = {"from": "--indoubt-save", "showed": headline(failure)}
    scenario = Scenario(test, failure.code, failure.schedule, seed=failure.plan.settings.seed, source=source)
    for path, old in alike(folder, scenario):
        if not old.case and old.seed == scenario.seed:
            return path, False
    return write_new(folder, scenario), True
