"""A row that failed on our side has no vendor's id, so its mirror goes by a business field."""

import json
from pathlib import Path

import pytest

PROGRAM = """
import pytest, stripe

BILLS = {}

def charge(bill, cents, card, key):
    return stripe.PaymentIntent.create(
        amount=cents, currency="usd", payment_method=card, confirm=True, metadata={"bill_id": bill},
        return_url="https://shop.example/paid", idempotency_key=key, api_key="sk_test_example", max_network_retries=0,
    )

def careless(bill, cents):
    try:
        BILLS[bill] = {"status": charge(bill, cents, "pm_card_visa", bill).status}
    except stripe.StripeError:
        BILLS[bill] = {"status": "failed"}

def careful(bill, cents):
    for card in ("pm_card_chargeDeclined", "pm_card_visa"):
        for attempt in range(3):
            try:
                BILLS[bill] = {"status": charge(bill, cents, card, bill + card).status}
                return
            except stripe.CardError:
                BILLS[bill] = {"status": "failed"}
                break
            except stripe.APIConnectionError:
                if attempt == 2:
                    raise

def declined(bill, cents):
    try:
        charge(bill, cents, "pm_card_chargeDeclined", bill)
    except stripe.StripeError:
        BILLS[bill] = {"status": "failed"}

def boastful(bill, cents):
    try:
        charge(bill, cents, "pm_card_visa", bill)
    except stripe.StripeError:
        pass
    BILLS[bill] = {"status": "succeeded"}

@pytest.mark.explore(max_faults=1, only=["reply_lost", "request_lost"])
@pytest.mark.parametrize("job", [careless, careful, declined, boastful])
def test_bill(world, job):
    BILLS.clear()
    world.mirror("stripe.payment_intent", lambda: BILLS, key="metadata.bill_id")
    world.run(job, world.case.get("key", "B-0"), world.case.get("amount", 100))

@pytest.mark.explore(max_faults=1, only=["reply_lost"])
def test_misspelt(world):
    world.mirror("stripe.payment_intent", lambda: BILLS, key="metadata.bil_id")
    world.run(careless, "B-0", 100)

@pytest.mark.explore(max_faults=1, only=["reply_lost"])
def test_unwatched(world):
    world.run(careless, "B-0", 100)
"""


@pytest.fixture(autouse=True)
def program(project):
    project.makepyfile(test_it=PROGRAM)


def test_a_failure_on_record_is_wrong_only_if_the_vendor_took_the_money(outcomes):
    seen = {name.partition("[")[2][:-1]: each for name, each in outcomes("-k", "test_bill").items()}

    assert {job: outcome for job, (outcome, _) in seen.items()} == {
        "careless": "failed",
        "careful": "passed",
        "declined": "passed",
        "boastful": "failed",
    }
    assert "ours is 'failed', the vendor's is 'succeeded'" in " ".join(seen["careless"][1].split())
    assert "vendor never had" in " ".join(seen["boastful"][1].split())


def test_a_misspelt_key_is_a_mistake_in_the_test(outcomes):
    ((_, text),) = outcomes("-k", "test_misspelt").values()

    assert "has the key 'metadata.bil_id'" in " ".join(text.split())


def test_ours_failed_and_theirs_succeeded_becomes_a_scenario(indoubt):
    Path("ours.csv").write_text("bill,cents,status\nB-7,9900,failed\n")
    Path("stripe.csv").write_text("id,Amount,Currency,Status,bill_id (metadata)\npi_1,99.00,usd,succeeded,B-7\n")
    flags = ["--key", "bill=bill_id (metadata)", "--money", "cents=Amount", "--field", "status"]
    indoubt("reconcile", "ours.csv", "stripe.csv", *flags, "--json", "-o", "found.json")

    draft = indoubt("scenario", "add", "found.json", "--test", "test_it.py::test_unwatched")
    assert draft.returncode == 1 and 'key="metadata.bill_id"' in draft.stdout

    done = indoubt("scenario", "add", "found.json", "--test", "test_it.py::test_bill[careless]", "--json")
    (found,) = json.loads(done.stdout)["scenarios"]
    assert (found["outcome"], found["symptom"]) == ("reproduced", "diverged")
    assert found["schedule"] == "stripe.payment_intents.create#1:reply_lost"
