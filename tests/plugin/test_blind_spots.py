from pathlib import Path

import pytest

from searching import results_of, run_pytest

PROGRAM = Path(__file__).parent / "programs" / "blind.py"
SUNDIAL = {"kind": "clock", "what": "the job read a sundial", "remedy": "Pass it the time."}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return results_of(PROGRAM, tmp_path_factory.mktemp("blind"))


def test_a_search_with_a_blind_spot_is_never_complete(results):
    clear, blind = results["test_sees_all"].data, results["test_passes_with_one"].data
    assert (clear["blind_spots"], clear["complete_depth"]) == ([], 1)
    assert (blind["outcome"], blind["blind_spots"], blind["complete_depth"]) == ("passed", [SUNDIAL], 0)
    assert "complete" not in blind["summary"]


def test_a_failure_that_one_could_explain_gets_no_fix(results):
    text = results["test_fails_with_one"].text
    assert "A blind spot could explain this: the job read a sundial" in text
    assert "fix:" not in text


@pytest.mark.parametrize(("setting", "flags"), [("false", ["--indoubt-strict"]), ("true", [])])
def test_strict_makes_one_an_error(tmp_path, setting, flags):
    (tmp_path / "pyproject.toml").write_text(f"[tool.indoubt]\nstrict = {setting}\n")
    (tmp_path / "test_it.py").write_text(PROGRAM.read_text())
    output = run_pytest(tmp_path, "-k", "sees_all or passes_with or killed", *flags).stdout
    assert "2 failed, 1 passed" in output
    assert output.count("a blind spot is an error\nblind spot: the job read a sundial. Pass it the time.") >= 2
    assert "one run, with no search\n  blind spot: the job read a sundial" in output
