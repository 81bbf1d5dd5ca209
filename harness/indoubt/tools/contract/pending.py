"""The findings of a contract's latest check, kept beside it and out of version control until they are accepted."""

import json
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput
from indoubt.formats import documents
from indoubt.formats.text import read_text
from indoubt.formats.writing import write_text
from indoubt.tools.contract.findings import Finding, Report

_FOLDER = ".indoubt"


def folder_for(contract: Path) -> Path:
    return contract.parent / _FOLDER


def path_for(contract: Path) -> Path:
    return folder_for(contract) / f"{contract.name}.findings.json"


def keep(contract: Path, target: str, findings: list[Finding]) -> None:
    write_text(folder_for(contract) / ".gitignore", "*\n")
    data = {"version": 1, "target": target, "findings": [finding.to_json() for finding in findings]}
    write_text(path_for(contract), json.dumps(data, indent=1))


def remember(report: Report) -> None:
    try:
        keep(Path(report.contract), report.target, report.findings)
    except BadInput as error:
        report.warnings.append(f"{error}; to accept these findings, save --json and pass it to `accept --report`")


def read(path: Path) -> tuple[str, list[Finding]]:
    """The target and findings in a kept file, or in the output of `check --json`."""
    data = documents.parse(read_text(path), path)
    try:
        if data["version"] not in (1, "1"):
            raise BadInput(path, "this release reads version 1", "version")
        return str(data["target"]), [_finding(each) for each in data["findings"]]
    except (LookupError, TypeError):
        raise BadInput(path, "not the output of `indoubt contract check --json`") from None


def _finding(entry: dict[str, Any]) -> Finding:
    place, objects = (tuple(map(str, entry[key])) for key in ("place", "objects"))
    kind, operation, message = str(entry["kind"]), str(entry["operation"]), str(entry.get("message") or "")
    return Finding(kind, operation, place, message, entry["value"], bool(entry["breaking"]), objects)
