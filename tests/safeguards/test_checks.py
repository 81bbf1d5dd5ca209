"""Each check passes a correct program under its faults, and names each planted bug with its shortest schedule."""

import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("subject", ["sagas", "approvals", "rechecks", "permissions", "audit"])
def test_programs_get_their_verdicts(project, monkeypatch, subject):
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS.parents[1]), prepend=":")
    project.makepyfile(test_programs=(PROGRAMS / f"{subject}.py").read_text())
    result = project.runpytest_subprocess("--indoubt-json=out.json", "--tb=line")
    searches = json.loads((project.path / "out.json").read_text())["tests"]
    assert len(searches) == sum(result.parseoutcomes().get(each, 0) for each in ("passed", "failed", "errors")) > 5
    wrong = {}
    for search in searches:
        wanted = search["test"].partition(" ")[2].removesuffix("]")
        found = [f"{each['code']} {each['schedule']}".strip() for each in search["failures"]]
        if (found or [search["error"] or "passes"])[0] != wanted:
            wrong[search["test"]] = search["error"] or [
                (f["code"], f["schedule"], f["message"]) for f in search["failures"]
            ]
    assert not wrong, "\n".join(f"{test}: {got}" for test, got in wrong.items())
