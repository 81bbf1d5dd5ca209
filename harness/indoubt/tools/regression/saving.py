"""A search's failure as a regression file."""

import ast
import re
from functools import cache
from pathlib import Path

from indoubt.redact import redact_value
from indoubt.report.masking import Mask
from indoubt.search.findings import Failure
from indoubt.tools.regression.folder import alike, write_new
from indoubt.tools.regression.scenario import Scenario

_LONGEST_MESSAGE = 300
_WRITERS = ("checks/*.py", "engine/*.py", "core/wording.py", "replay/comparing.py", "state/run_state.py")


def headline(failure: Failure) -> str:
    """What the failure showed, fit to be committed."""
    violation = failure.verdict.first(failure.code)
    line = Mask(failure.verdict)(violation.message).partition("\n")[0]
    ours = (*_own_words(), *(effect.kind for effect in violation.effects))
    return str(redact_value(line, public=ours))[:_LONGEST_MESSAGE]


@cache
def _own_words() -> frozenset[str]:
    """Those in which the checks write. All else in a message came from the test, and may be private."""
    package = Path(__file__).parents[2]
    files = (file for pattern in _WRITERS for file in package.glob(pattern))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    parts = (part for node in nodes if not isinstance(node, ast.Expr) for part in ast.iter_child_nodes(node))
    texts = (part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str))
    return frozenset(word for text in texts for word in re.findall(r"\b[a-z]+\b", text))


def save(folder: Path, test: str, failure: Failure) -> tuple[Path, bool]:
    """The failure's file, and whether it is new."""
    source = {"from": "--indoubt-save", "showed": headline(failure)}
    scenario = Scenario(test, failure.code, failure.schedule, seed=failure.plan.settings.seed, source=source)
    for path, old in alike(folder, scenario):
        if not old.case and old.seed == scenario.seed:
            return path, False
    return write_new(folder, scenario), True
