from pathlib import Path

from searching import results_of


def test_a_blind_spot_appears_only_when_a_job_used_the_thing(tmp_path):
    results = results_of(Path(__file__).parent / "programs" / "unseen.py", tmp_path)
    assert len(results) >= 8  # one more from Python 3.13 on
    for name, result in results.items():
        assert result.outcome == "passed", result.text
        assert ([spot["kind"] for spot in result.data["blind_spots"]] or ["none"]) == [name.rpartition("__")[2]], name


def test_a_socket_that_no_adapter_owns_is_a_blind_spot(tmp_path):
    results = results_of(Path(__file__).parent / "programs" / "talking.py", tmp_path)
    assert len(results) == 10
    for name, result in results.items():
        assert result.outcome == "passed", result.text
        named = [spot["what"].partition(" to talk")[0].split()[-1] for spot in result.data["blind_spots"]]
        assert (named or ["none"]) == [name.partition("[")[0].rpartition("__")[2]], name
