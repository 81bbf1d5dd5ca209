"""A seeded part of the search, short enough for every commit. `benchmarks/reference.py` runs the whole."""

import pytest

from . import searches


def search(scenario, *faults, max_runs=0):
    marker = pytest.mark.explore(
        only=faults or None, max_faults=2 if max_runs else int(bool(faults)), max_runs=max_runs or 1
    )
    return pytest.param(scenario, marks=marker, id=scenario.__name__)


@pytest.mark.parametrize(
    "scenario",
    [
        search(searches.merge, "reply_lost", "rejected", "approval_expired", max_runs=10),
        search(searches.merge_in_a_hurry),
        search(searches.two_workers_publish),
        search(searches.notices, "webhook_forged", "webhook_dropped"),
        search(searches.asking_twice, "llm_repeats"),
        search(searches.deciding, "webhook_duplicate", "webhook_forged"),
        search(searches.refund, "crash_after", "redelivered"),
        search(searches.refund_in_yen),
        search(searches.refund_with_a_straying_model, "llm_strays"),
        search(searches.refunds_up_to_the_cap, "restart"),
        search(searches.refund_under_a_grant, "approval_expired", "store_error"),
        search(searches.edit, "llm_strays"),
        search(searches.edit_without_a_model, "token_expired"),
        search(searches.two_instructions),
        search(searches.the_night_the_clocks_change),
        search(searches.trust_is_withdrawn),
    ],
)
def test_the_safeguards_hold(world, day, scenario):
    scenario(world, day)
