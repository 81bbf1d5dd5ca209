from pathlib import Path

from searching import wrong_verdicts


def test_clients_made_at_import(tmp_path):
    assert wrong_verdicts(Path(__file__).parent / "programs/long_lived.py", tmp_path) == {}
