from pathlib import Path

import coverage

from searching import run_pytest

PROGRAM = Path(__file__).parent / "programs" / "killed.py"


def test_what_a_killed_attempt_told_the_outside_is_kept(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    (tmp_path / "test_it.py").write_text(PROGRAM.read_text())
    done = run_pytest(tmp_path, "-p", "pytest_cov.plugin", "--cov=.", "--cov-report=")
    assert "8 passed" in done.stdout, done.stdout
    measured = coverage.Coverage(data_file=tmp_path / ".coverage")
    measured.load()
    _, statements, _, missing, _ = measured.analysis2(str(tmp_path / "test_it.py"))
    assert statements
    assert missing == []
