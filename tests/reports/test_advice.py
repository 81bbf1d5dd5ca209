"""What a report says of locks, swallowed errors, early tasks and idle sweeps."""

from pathlib import Path

import pytest

from searching import results_of


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return results_of(Path(__file__).parent / "programs" / "advised.py", tmp_path_factory.mktemp("advised"))


@pytest.mark.parametrize(
    ("test", "words", "is_said"),
    [
        ("lock_expires", "lock expired in mid-work", True),
        ("lock_is_ignored", "expired", False),
        ("lock_is_released_too_soon", "expired", False),
        ("dead_holder[None]", "has no expiry", True),
        ("dead_holder[1000000]", "has no expiry", False),
        ("swallowed_error", "mail returned as if all was well, though smtp.send had failed", True),
    ],
)
def test_the_fix_names_the_cause_and_no_other(results, test, words, is_said):
    assert (words in results[f"test_{test}"].data["failures"][0]["fix"]) == is_said


def test_a_refused_claim_is_not_shown_as_a_success(results):
    assert "already held" in results["test_lock_is_ignored"].text


def test_of_many_idle_sweeps_only_the_first_is_shown(results):
    text = results["test_swallowed_error"].text
    assert "sweep#1 " in text and "sweep#2 " not in text


def test_an_early_task_is_placed_at_its_publish(results):
    assert ": pack.delay()\n" in results["test_early_task"].text


@pytest.mark.parametrize("folder", ["kept", "tmp_path"])
def test_an_error_is_put_down_to_an_earlier_run_only_if_the_baseline_now_has_it(results, folder):
    text = results[f"test_lock_file[{folder}]"].text
    assert "the test raised" in text
    assert ("an earlier run left something behind" in text) == (folder == "kept")
    assert ("--indoubt-schedule" in text) == (folder != "kept")
