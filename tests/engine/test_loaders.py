from pathlib import Path

from searching import wrong_verdicts


def test_ordinary_sinks_hold_escalations(tmp_path):
    assert wrong_verdicts(Path(__file__).parent / "programs/loaders.py", tmp_path) == {}
