"""A forged webhook lies, and believing it is found however late."""

import json
from pathlib import Path

from searching import wrong_verdicts


def test_handlers_get_their_verdicts(tmp_path):
    assert wrong_verdicts(Path(__file__).parent / "programs" / "forgeries.py", tmp_path) == {}


def test_the_body_keeps_its_ids_and_lies_about_amounts_and_parties(world):
    seen = []

    def hook(delivery):
        if (event := json.loads(delivery.body))["type"] == "payment_intent.succeeded":
            seen.append(event["data"]["object"])
            return 400 if len(seen) == 1 else 200
        return 200

    world.webhooks(world.stripe, hook)
    world.inject("webhook.stripe.payment_intent.succeeded#1:webhook_forged")
    world.stripe.add_payment(5000, receipt_email="ada@example.com", metadata={"amount": "5000"})
    world.settle()
    forged, real = seen
    assert (forged["id"], forged["metadata"]) == (real["id"], real["metadata"])
    assert (forged["amount"], forged["receipt_email"]) == (4149, "not.ada@example.com")
    assert (real["amount"], real["receipt_email"]) == (5000, "ada@example.com")
