from pathlib import Path

from searching import results_of, wrong_verdicts

PROGRAMS = Path(__file__).parent / "programs"


def test_each_librarys_bugs_are_found_and_their_fixes_pass(tmp_path):
    assert wrong_verdicts(PROGRAMS / "refunds.py", tmp_path) == {}


def test_a_missing_on_commit_is_found_or_said_to_be_out_of_sight(tmp_path):
    results = results_of(PROGRAMS / "django_shop.py", tmp_path)
    inside = results["test_publishing_inside_the_transaction"]
    assert inside.found == {"never-finished": "queue.test_it.pack#1:task_early"}, inside.text
    assert "DoesNotExist" in inside.text and "on_commit" in inside.text
    assert results["test_publishing_on_commit"].outcome == "passed", results["test_publishing_on_commit"].text
    assert "django_db(transaction=True)" in str(results["test_in_a_wrapped_test"].data["blind_spots"])
