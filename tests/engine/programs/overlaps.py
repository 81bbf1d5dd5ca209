"""Events that arrive in the middle of other work."""

import json
import sqlite3
from contextlib import closing

import pytest
import stripe

stripe.api_key = "sk_test_example"
pytestmark = pytest.mark.explore(only=["webhook_overlap"], max_faults=1)
both = pytest.mark.parametrize("claims", [False, True], ids=["checks", "claims"])


class Warehouse:
    def __init__(self, world, db, claims):
        self.world, self.db, self.claims = world, db, claims

    def ship(self, order):
        if self.claims:
            if self.db.execute("INSERT OR IGNORE INTO shipped VALUES (?)", (order,)).rowcount:
                self.world.emit("parcel.sent", order=order)
        elif not self.db.execute("SELECT 1 FROM shipped WHERE id = ?", (order,)).fetchall():
            self.world.emit("parcel.sent", order=order)
            self.db.execute("INSERT OR IGNORE INTO shipped VALUES (?)", (order,))

    def handler(self, *types):
        def handle(delivery):
            event = json.loads(delivery.body)
            paid = event["data"]["object"]
            if event["type"] in types and self._is_first_sight(event["id"]):
                self.ship(paid.get("payment_intent") or paid["id"])

        return handle

    def _is_first_sight(self, event_id):
        return self.db.execute("INSERT OR IGNORE INTO events VALUES (?)", (event_id,)).rowcount


@pytest.fixture
def warehouse(world, claims):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.executescript("CREATE TABLE shipped (id PRIMARY KEY); CREATE TABLE events (id PRIMARY KEY)")
        yield Warehouse(world, db, claims)


@both
def test_two_events(world, warehouse):
    world.webhooks(world.stripe, warehouse.handler("charge.succeeded", "payment_intent.succeeded"))
    world.stripe.add_payment(900)


@both
def test_the_browser_returns(world, warehouse):
    world.webhooks(world.stripe, warehouse.handler("payment_intent.succeeded"))
    world.stripe.add_payment(700)
    world.run(warehouse.ship, world.stripe.add_payment(900)["id"])


@both
def test_a_sweep(world, warehouse):
    def sweep():
        for payment in stripe.PaymentIntent.list():
            warehouse.ship(payment.id)

    world.webhooks(world.stripe, warehouse.handler("payment_intent.succeeded"))
    world.recovery(sweep)
    world.stripe.add_payment(900)


@pytest.mark.explore(only=["webhook_overlap"], max_faults=2, max_runs=150, merge=False)
def test_two_events_wait_for_a_sweep(world):
    world.webhooks(world.stripe, lambda delivery: None)
    world.recovery(stripe.PaymentIntent.list)
    world.stripe.add_payment(900)


def test_a_check_in_memory(world):
    shipped = set()

    def ship(order):
        if order not in shipped:
            world.emit("parcel.sent", order=order)
            shipped.add(order)

    def handle(delivery):
        event = json.loads(delivery.body)
        if event["type"] == "payment_intent.succeeded" and event["id"] not in shipped:
            shipped.add(event["id"])
            ship(event["data"]["object"]["id"])

    world.webhooks(world.stripe, handle)
    world.run(ship, world.stripe.add_payment(900)["id"])


@pytest.mark.parametrize("size", [3, 12])
def test_unrelated_refunds(world, size):
    payments = [world.stripe.add_payment(900)["id"] for _ in range(size)]
    world.webhooks(world.stripe, lambda delivery: None)
    world.run(lambda: [stripe.Refund.create(payment_intent=each, idempotency_key=each) for each in payments])
