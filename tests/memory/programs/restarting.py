"""With no `on_restart`. Each name ends in what the search must find."""

import pytest
import shop

pytestmark = pytest.mark.explore(only=["restart"], max_faults=1)
HEARD, TABLE = [], {}


@pytest.fixture
def payment(world):
    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=payment)
    return payment


def refund_unless_in(seen, payment, key):
    if payment not in seen:
        shop.refund(payment, key)
        seen[payment] = True


def test_dedupe_in_memory__duplicate_effect(world, payment):
    for message in ("m1", "m2"):
        world.run(refund_unless_in, shop.PENDING, payment, message)


def test_dedupe_that_the_test_made_anew__duplicate_effect(world, payment, monkeypatch):
    monkeypatch.setattr(shop, "PENDING", {})
    for message in ("m1", "m2"):
        world.run(lambda key: refund_unless_in(shop.PENDING, payment, key), message)


def test_outbox_in_memory_before_a_sweep__lost_effect(world, payment):
    world.recovery(lambda: [shop.refund(each, each) for each in shop.PENDING])
    world.run(lambda: shop.PENDING.update({shop.client.v1.payment_intents.retrieve(payment).id: 1}))


def test_memory_that_only_saves_a_call__clean(world, payment):
    for _ in range(2):
        world.run(refund_unless_in, shop.PENDING, payment, "m1")


def test_own_bookkeeping_outlasts_the_restart__clean(world, payment):
    def job(message):
        HEARD.append(shop.in_lru("o1") and message)
        refund_unless_in(TABLE, payment, message)

    for message in ("m1", "m2"):
        world.run(job, message)
    assert HEARD == ["m1", "m2"]


@pytest.mark.explore(only=["restart", "slow"], max_faults=1)
def test_own_bookkeeping_is_no_reason_to_restart__clean(world, payment):
    for message in ("m1", "m2"):
        world.run(refund_unless_in, TABLE, payment, message)
    assert "restart" not in str(world.faults)
