"""The handler trusts each payload, so a late `refund.created` overwrites the failure. The sweep hides it otherwise."""

import json

import pytest
import stripe

CLIENT = stripe.StripeClient("sk_test_1")


@pytest.mark.explore(exclude=["crash_*"], max_runs=60)
def test_a_late_event_overwrites_a_later_failure(world):
    records, told = {}, set()

    def refund(payment):
        made = CLIENT.v1.refunds.create({"payment_intent": payment, "amount": 500}, {"idempotency_key": payment})
        records.setdefault(made.id, {"status": made.status})

    def handle(delivery):
        stripe.Webhook.construct_event(delivery.body, delivery.headers["Stripe-Signature"], world.stripe.webhook_secret)
        if (found := json.loads(delivery.body)["data"]["object"])["object"] == "refund":
            records[found["id"]] = {"status": found["status"]}

    def sweep():
        for found in CLIENT.v1.refunds.list().auto_paging_iter():
            records[found.id] = {"status": found.status}
            if found.status not in ("succeeded", "pending"):
                told.add(found.id)

    world.webhooks(world.stripe, handle)
    world.recovery(sweep)
    world.mirror("stripe.refund", lambda: records)
    world.escalates_to(lambda: [{"refund": each} for each in sorted(told)])
    world.run(refund, world.stripe.add_payment(5000)["id"])
