import pytest
import stripe

from indoubt.core import blind_spots

explore = pytest.mark.explore(only=["crash_after"], max_faults=1)


def refund(world, *, key=None, first=lambda: None):
    payment = world.stripe.add_payment(5000)["id"]

    def job():
        first()
        stripe.Refund.create(payment_intent=payment, amount=500, idempotency_key=key, api_key="sk_test_example")

    world.run(job)


def read_a_real_clock():
    blind_spots.record("clock", "the job read a sundial", "Pass it the time.")


@explore
def test_sees_all(world):
    refund(world, key="one")


@explore
def test_passes_with_one(world):
    refund(world, key="one", first=read_a_real_clock)


@explore
def test_fails_with_one(world):
    refund(world, first=read_a_real_clock)


def test_seen_only_by_a_killed_attempt(world):
    world.inject("stripe.refunds.create#1:crash_after")
    refund(world, key="one", first=lambda: world.faults or read_a_real_clock())
