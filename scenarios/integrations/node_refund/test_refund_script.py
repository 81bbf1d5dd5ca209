"""The keyed script passes. `tests/processes/test_node.py` holds the unkeyed one to its failure."""

from pathlib import Path

import pytest
import stripe

import indoubt

refund = indoubt.command(["node", Path(__file__).with_name("refund.js")], env={"STRIPE_API_KEY": "sk_test_example"})


# Each attempt starts Node, and the SDK's backoff is real, so the search keeps to the faults that can double a write.
@pytest.mark.explore(max_faults=1, only=["reply_lost", "late_commit", "crash_after", "redelivered"])
def test_a_stable_key_refunds_once(world, monkeypatch):
    monkeypatch.setattr(stripe, "api_key", "sk_test_example")
    payment = stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    )
    world.expect("stripe.refund.created", payment_intent=payment.id, amount=1500)
    done = world.run(refund, "keyed", payment.id, 1500)
    assert done.stdout.strip() == world.effects("stripe.refund.created")[0]["id"]
