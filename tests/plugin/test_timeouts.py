from pathlib import Path

from searching import results_of


def test_a_timeout_that_is_swallowed_still_ends_the_search(tmp_path):
    result = results_of(Path(__file__).parent / "programs" / "timed_out.py", tmp_path)["test_timed_out"]
    assert (result.outcome, "Timeout (>1.0s)" in result.text) == ("failure", True)
