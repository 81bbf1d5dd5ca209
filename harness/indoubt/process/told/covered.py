"""The lines that coverage.py measured in a child. Its public way, a data file for each process, needs configuring."""

import sys
from typing import Any

from indoubt.core.private_names import require


def _measured() -> dict[str, set[Any]]:
    coverage = sys.modules.get("coverage")
    if not hasattr(coverage, "Coverage") or coverage is None or (current := coverage.Coverage.current()) is None:
        return {}
    require(coverage, "Coverage._collector", "collector.Collector.data")
    data: dict[str, set[Any]] = current._collector.data
    return data


def gather() -> dict[str, set[Any]]:
    return {file: lines.copy() for file, lines in _measured().copy().items() if lines}


def keep(gathered: dict[str, set[Any]]) -> None:
    measured = _measured() if gathered else {}
    for file, lines in gathered.items():
        measured.setdefault(file, set()).update(lines)
