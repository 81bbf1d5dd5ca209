"""The same refund under each way of writing a test. Names say how each must end."""

import asyncio
import datetime
import unittest

import anyio
import httpx
import pytest
import pytest_asyncio
import respx
import stripe
from freezegun import freeze_time

stripe.api_key = "sk_test_example"
CLIENT = stripe.StripeClient("sk_test_example")
singles = pytest.mark.explore(max_faults=1)
few = pytest.mark.explore(only=["reply_lost", "crash_after"], max_faults=1)


def arrange(world):
    payment = stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    )
    world.expect("stripe.refund.created", payment_intent=payment.id, amount=1500)
    return payment.id


def module_level(payment, key):
    return stripe.Refund.create(payment_intent=payment, amount=1500, idempotency_key=key).amount


def with_client(payment, key):
    return CLIENT.v1.refunds.create({"payment_intent": payment, "amount": 1500}, {"idempotency_key": key}).amount


async def with_async(payment, key):
    await anyio.sleep(5)
    return (await stripe.Refund.create_async(payment_intent=payment, amount=1500, idempotency_key=key)).amount


keys = pytest.mark.parametrize("key", [None, "k"], ids=["fails", "passes"])


@singles
@keys
@pytest.mark.parametrize("job", [module_level, with_client, with_async])
def test_sdk(world, job, key):
    assert world.run(job, arrange(world), key) == 1500


class TestClass:
    @few
    @keys
    def test_method(self, world, key):
        assert not hasattr(self, "used")
        self.used = True
        world.run(module_level, arrange(world), key)


@few
class TestUnittest(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def _world(self, world):
        self.world = world

    def test_case_fails(self):
        self.world.run(module_level, arrange(self.world), None)

    def test_case_passes(self):
        self.world.run(module_level, arrange(self.world), "k", attempts=1)


@pytest_asyncio.fixture
async def own_loop():
    return asyncio.get_running_loop()


@few
@keys
@pytest.mark.asyncio
async def test_asyncio(world, own_loop, key):
    async def job(payment):
        assert asyncio.get_running_loop() is own_loop
        return await asyncio.to_thread(int, await with_async(payment, key))

    assert await world.arun(job, arrange(world)) == 1500


@few
@keys
@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio", "trio"])
async def test_anyio(world, anyio_backend, key):
    assert await world.arun(with_async, arrange(world), key) == 1500


@few
@keys
@freeze_time("2024-02-29 12:00:00")
def test_frozen(world, key):
    payment = arrange(world)
    assert stripe.PaymentIntent.retrieve(payment).created == 1709208000
    world.run(with_async, payment, key)
    assert world.clock.now().replace(tzinfo=None) == datetime.datetime.now() >= datetime.datetime(2024, 2, 29, 12, 0, 5)


@few
@respx.mock
def test_respx_passes(world):
    respx.get("https://rates.example/usd").respond(json={"cents": 1500})
    world.run(lambda p: httpx.get("https://rates.example/usd").json() and module_level(p, "k"), arrange(world))


DONE = set()


def once_per_process(payment):
    if payment not in DONE:
        module_level(payment, "k")
        DONE.add(payment)


@pytest.mark.explore(only=["reply_lost", "crash_*"], max_faults=1, isolate=True)
def test_isolated_passes(world):
    world.run(once_per_process, arrange(world))


@pytest.mark.explore(only=["crash_after"], isolate=True)
def test_isolated_fails(world):
    world.run(module_level, arrange(world), None)


@pytest.mark.explore(only=["crash_after"], crash="raise")
@keys
def test_raised_crash(world, key):
    world.run(module_level, arrange(world), key)


@pytest.fixture(scope="module")
def set_ups():
    return []


@pytest.fixture(scope="module")
def wide(set_ups):
    set_ups.append("wide")


@pytest.fixture
def narrow(set_ups):
    set_ups.append("narrow")


@few
def test_scopes_passes(world, wide, narrow, set_ups):
    assert set_ups.count("wide") == 1
    world.run(module_level, arrange(world), "k")


def test_after_the_searches_passes(set_ups):
    import time

    assert set_ups.count("narrow") > 3
    assert not DONE
    started = time.monotonic()
    time.sleep(0.01)
    assert 0.01 <= time.monotonic() - started < 60
