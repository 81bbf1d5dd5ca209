"""Prints the history of a race with a crash and overlapping webhooks."""

import json
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor

import stripe

import indoubt

stripe.api_key = "sk_test_example"
db = sqlite3.connect(":memory:", isolation_level=None)
db.execute("CREATE TABLE seen (id TEXT)")

with indoubt.World() as world:
    payment = stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    )

    def refund():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(stripe.PaymentIntent.retrieve, [payment.id] * 2))
        stripe.Refund.create(payment_intent=payment.id, amount=100)

    def handle(delivery):
        db.execute("INSERT INTO seen VALUES (?)", (json.loads(delivery.body)["id"],))
        world.emit("mail.sent", token=str(uuid.uuid4()))

    world.webhooks("stripe", handle)
    world.inject(
        "stripe.refunds.create#1:switch,stripe.refunds.create#2:crash_after,"
        "webhook.stripe.refund.created#1:webhook_overlap=2"
    )
    world.race(refund, refund)
print(world.history)
