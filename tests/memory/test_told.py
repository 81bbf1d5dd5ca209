import shutil
from pathlib import Path

import coverage

from searching import results_of, run_pytest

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


def test_queues_records_and_spies_keep_what_a_killed_attempt_wrote(tmp_path):
    shutil.copy(PROGRAM.with_name("service.py"), tmp_path)
    results = results_of(PROGRAM.with_name("telling.py"), tmp_path)
    for name, result in results.items():
        ending = name.partition("[")[0].rpartition("__")[2].replace("_", "-")
        assert (result.outcome, [*result.found]) == (("passed", []) if ending == "clean" else ("failure", [ending])), (
            name
        )
    assert {name: len(spots) for name, result in results.items() if (spots := result.data["blind_spots"])} == {
        "test_connection_beside_a_record__clean": 1,
        "test_connection_in_a_repository__clean": 1,
        "test_dead_connection_that_is_used__assertion": 1,
        "test_key_beside_a_spys_calls__duplicate_effect": 1,
    }
