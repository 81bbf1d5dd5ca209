"""Jobs that overlap, on threads and as tasks, and jobs that never end."""

import asyncio
import json
import threading
import time
from functools import partial

import pytest
import stripe

stripe.api_key = "sk_test_example"
LOCK = threading.Lock()


@pytest.fixture
def payment(world):
    return stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    ).id


def check_then_refund(payment):
    if not stripe.Refund.list(payment_intent=payment).data:
        stripe.Refund.create(payment_intent=payment, amount=1500)


def under_a_lock(payment):
    with LOCK:
        check_then_refund(payment)


async def check_then_refund_async(payment):
    if not (await stripe.Refund.list_async(payment_intent=payment)).data:
        await stripe.Refund.create_async(payment_intent=payment, amount=1500)


@pytest.mark.explore(only=["switch"], max_faults=3)
@pytest.mark.parametrize("job", [check_then_refund, under_a_lock, check_then_refund_async])
def test_race(world, payment, job):
    world.race(partial(job, payment), lambda: job(payment))


@pytest.mark.explore(only=["switch"], max_faults=3)
def test_tasks_under_an_async_lock(world, payment):
    lock = asyncio.Lock()

    async def job():
        async with lock:
            await check_then_refund_async(payment)

    world.race(job, job)


@pytest.mark.explore(only=["redelivered_early"])
@pytest.mark.parametrize("job", [check_then_refund, under_a_lock, check_then_refund_async])
def test_second_worker(world, payment, job):
    world.run(job, payment)


@pytest.mark.explore(only=["switch", "crash_*"])
def test_a_crash_in_a_race(world, payment):
    assert world.race(partial(under_a_lock, payment), lambda: under_a_lock(payment) or "second") == [None, "second"]


@pytest.mark.explore(only=["switch"])
def test_deadlock(world, payment):
    first, second = threading.Lock(), threading.Lock()

    def job(outer, inner):
        with outer:
            stripe.PaymentIntent.retrieve(payment)
            with inner:
                pass

    world.race(partial(job, first, second), partial(job, second, first))


@pytest.mark.explore(only=["server_error"])
def test_webhook_loop(world):
    def handle(delivery):
        customer = json.loads(delivery.body)["data"]["object"]
        stripe.Customer.modify(customer["id"], metadata={"seen": time.time()})

    world.webhooks("stripe", handle)
    stripe.Customer.create(email="a@example.com")


def waits_for_ever(delivery):
    threading.Event().wait()


async def awaits_for_ever(delivery):
    await asyncio.Event().wait()


def polls_for_ever(delivery):
    while True:
        time.sleep(1)


def spins(delivery):
    while True:
        pass


@pytest.mark.parametrize("handler", [waits_for_ever, awaits_for_ever, polls_for_ever, spins])
def test_handler_never_returns(world, handler):
    world.webhooks("stripe", handler)
    stripe.Customer.create(email="a@example.com")


@pytest.mark.explore(only=["rejected"])
def test_retries_for_ever(world, payment):
    def job():
        while True:
            try:
                return stripe.Refund.create(payment_intent=payment, amount=1500)
            except Exception:
                continue

    world.run(job)
