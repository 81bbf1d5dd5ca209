"""Webhook handlers: each textbook bug, and the handler without any."""

import json
import sqlite3
from contextlib import closing

import pytest
import stripe

stripe.api_key = "sk_test_example"
stripe.max_network_retries = 0
KNOWN = ("pending", "succeeded", "failed")
RANK = {"pending": 0, "succeeded": 1, "failed": 2}


class Shop:
    """Refunds an order, follows the refund, and thanks the customer when it has gone through."""

    def __init__(self, world, path):
        self.world, self.secret = world, world.stripe.webhook_secret
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(
            """PRAGMA synchronous = off;
            CREATE TABLE refunds (id TEXT PRIMARY KEY, status TEXT);
            CREATE TABLE handled (key TEXT PRIMARY KEY);
            CREATE TABLE alerts (refund TEXT PRIMARY KEY)"""
        )

    def refund(self, payment):
        refund = stripe.Refund.create(payment_intent=payment, amount=1500, idempotency_key=f"refund:{payment}")
        self.save_own(refund.id, refund.status)

    def save_own(self, id_, status):
        self.alert_if_odd(id_, status)
        self.db.execute("INSERT OR IGNORE INTO refunds VALUES (?, ?)", (id_, self.ours(status)))

    def ours(self, status):
        return status if status in KNOWN else "unknown"

    def alert_if_odd(self, id_, status):
        if status not in ("pending", "succeeded"):
            self.db.execute("INSERT OR IGNORE INTO alerts VALUES (?)", (id_,))

    def verified(self, delivery):
        stripe.Webhook.construct_event(delivery.body, delivery.headers["stripe-signature"], self.secret)
        return json.loads(delivery.body)

    def handle(self, delivery):
        event = self.verified(delivery)
        if event["data"]["object"]["object"] == "refund":
            self.follow(event["data"]["object"])

    def follow(self, refund):
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            self.store(refund["id"], stripe.Refund.retrieve(refund["id"]).status)

    def store(self, id_, status):
        self.alert_if_odd(id_, status)
        self.db.execute("INSERT OR REPLACE INTO refunds VALUES (?, ?)", (id_, self.ours(status)))

    def sweep(self):
        for (id_,) in self.db.execute("SELECT id FROM refunds").fetchall():
            self.follow({"id": id_})

    def records(self):
        return {id_: {"status": status} for id_, status in self.db.execute("SELECT * FROM refunds")}

    def alerts(self):
        return self.db.execute("SELECT * FROM alerts").fetchall()


class LastArrivalWins(Shop):
    def follow(self, refund):
        if refund.get("status") in KNOWN:
            self.store(refund["id"], refund["status"])
        else:
            super().follow(refund)


class SenderOverwrites(Shop):
    def save_own(self, id_, status):
        self.store(id_, status)

    sweep = None


class NoPolling(Shop):
    sweep = None


class UnknownIsSuccess(Shop):
    def ours(self, status):
        return status if status in KNOWN else "succeeded"


class DeafToFailure(Shop):
    def alert_if_odd(self, id_, status):
        if status not in KNOWN:
            super().alert_if_odd(id_, status)


class Unverified(LastArrivalWins):
    def verified(self, delivery):
        return json.loads(delivery.body)


def follow_refund(world, tmp_path, request, design):
    shop = design(world, tmp_path / "shop.db")
    request.addfinalizer(shop.db.close)
    payment = stripe.PaymentIntent.create(
        amount=5000,
        currency="usd",
        payment_method="pm_card_pendingRefund",
        confirm=True,
        return_url="https://shop.example/paid",
    )
    world.webhooks(world.stripe, shop.handle)
    world.mirror("stripe.refund", shop.records, unsure=["unknown"])
    world.escalates_to(shop.alerts)
    world.expect("stripe.refund.created", amount=1500)
    if shop.sweep:
        world.recovery(shop.sweep)
    world.run(shop.refund, payment.id)


@pytest.mark.parametrize(
    "design",
    [
        pytest.param(Shop, marks=pytest.mark.explore(max_runs=15)),
        pytest.param(LastArrivalWins, marks=pytest.mark.explore(only=["webhook_*"], max_faults=1)),
        pytest.param(SenderOverwrites, marks=pytest.mark.explore(only=["webhook_early"])),
        pytest.param(NoPolling, marks=pytest.mark.explore(only=["webhook_dropped"])),
        pytest.param(UnknownIsSuccess, marks=pytest.mark.explore(only=["enum_drift"])),
        pytest.param(DeafToFailure, marks=pytest.mark.explore(only=["fails_later"])),
        pytest.param(Unverified, marks=pytest.mark.explore(only=["webhook_forged"])),
    ],
)
def test_following(world, tmp_path, request, design):
    follow_refund(world, tmp_path, request, design)


def no_deduplication(db, event, refund):
    refund()


def by_event_id(db, event, refund):
    if db.execute("INSERT OR IGNORE INTO handled VALUES (?)", (event["id"],)).rowcount:
        refund()


def check_then_act(db, event, refund):
    key = event["data"]["object"]["id"]
    if not db.execute("SELECT 1 FROM handled WHERE key = ?", (key,)).fetchone():
        refund()
        db.execute("INSERT OR IGNORE INTO handled VALUES (?)", (key,))


def keyed_by_object(db, event, refund):
    refund(idempotency_key=f"cashback:{event['data']['object']['id']}")


@pytest.mark.parametrize(
    "guard",
    [
        pytest.param(no_deduplication, marks=pytest.mark.explore(only=["webhook_duplicate"])),
        pytest.param(by_event_id, marks=pytest.mark.explore(only=["webhook_*"], exclude=["webhook_dropped"])),
        pytest.param(check_then_act, marks=pytest.mark.explore(only=["webhook_*"], exclude=["webhook_dropped"])),
        pytest.param(keyed_by_object, marks=pytest.mark.explore(max_runs=15)),
    ],
)
def test_cashback(world, guard):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute("CREATE TABLE handled (key TEXT PRIMARY KEY)")

        def handle(delivery):
            stripe.Webhook.construct_event(
                delivery.body, delivery.headers["Stripe-Signature"], world.stripe.webhook_secret
            )
            event = json.loads(delivery.body)
            if event["type"] == "payment_intent.succeeded":
                paid = event["data"]["object"]["id"]
                guard(db, event, lambda **key: stripe.Refund.create(payment_intent=paid, amount=100, **key))

        world.webhooks("stripe", handle)
        stripe.PaymentIntent.create(
            amount=5000,
            currency="usd",
            payment_method="pm_card_visa",
            confirm=True,
            return_url="https://shop.example/paid",
        )
        world.settle()
