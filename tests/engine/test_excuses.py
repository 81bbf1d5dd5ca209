from pathlib import Path

from searching import results_of

PROGRAMS = Path(__file__).parent / "programs"


def test_each_program_gets_the_verdict_in_its_name(tmp_path):
    results = results_of(PROGRAMS / "excuses.py", tmp_path)
    verdicts = {name: "clean" if each.outcome == "passed" else " ".join(each.found) for name, each in results.items()}
    assert verdicts == {name: name.partition("[")[0].rpartition("__")[2].replace("_", "-") for name in results}
    fixes = {name: each.data["failures"][0]["fix"] for name, each in results.items() if each.found}
    assert "about another item" in fixes["test_the_rest_are_dropped__lost_effect"]
    assert "Read every page" in fixes["test_a_sync_loses_an_object__diverged"]
    assert "outlives the process" in fixes["test_a_claim_outlives_its_process__lost_effect"]
    assert "before using a new key" in fixes["test_a_kept_error_hides_a_write__duplicate_effect"]
    assert (
        "nobody was told of it: the escalation is {'order': 'A1'}"
        in results["test_the_rest_are_dropped__lost_effect"].text
    )
    assert results["test_three_looks_miss_a_late_write__duplicate_effect"].found == {
        "duplicate-effect": "bank.pay#1:late_commit=write"
    }
    assert results["test_a_late_sweep_trusts_the_key__duplicate_effect"].found == {
        "duplicate-effect": "bank.pay#1:reply_lost,sweep#2:long_delay"
    }


def test_a_pending_event_overlaps_handlers_jobs_and_sweeps(tmp_path):
    results = results_of(PROGRAMS / "overlaps.py", tmp_path)
    found = {name: each.found.get("duplicate-effect") for name, each in results.items() if each.outcome != "passed"}
    assert found == {
        "test_two_events[checks]": "parcel.sent#1:webhook_overlap=stripe.payment_intent.succeeded",
        "test_the_browser_returns[checks]": "parcel.sent#1:webhook_overlap=stripe.payment_intent.succeeded#2",
        "test_a_sweep[checks]": "webhook.stripe.payment_intent.succeeded#1:webhook_overlap=sweep.3",
        "test_a_check_in_memory": "parcel.sent#1:webhook_overlap=stripe.payment_intent.succeeded",
    }
    pairs = results["test_two_events_wait_for_a_sweep"].data["depths"][1]
    assert pairs["tried"] == pairs["offered"] > 0
    # Unpruned, four times the refunds would take twenty times the runs.
    few, many = (results[f"test_unrelated_refunds[{size}]"].data["runs"] for size in (3, 12))
    assert many <= 6 * few
