"""Libraries that wrap Thread.start, Thread.run or a pool's submit, before a world opens and while one is open."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import MethodType

import pytest
import sentry_sdk
import stripe

pytestmark = pytest.mark.explore(only=["reply_lost", "crash_after", "switch"], max_faults=1)


def charge(key="order-7"):
    stripe.PaymentIntent.create(
        amount=900,
        currency="usd",
        payment_method="pm_card_visa",
        confirm=True,
        return_url="https://shop.example/paid",
        idempotency_key=key,
        api_key="sk_test_1",
    )


def on_pool(key):
    with ThreadPoolExecutor() as pool:
        pool.submit(charge, key).result()


def test_sentry_starts_inside_a_world(world):
    sentry_sdk.init(dsn="", default_integrations=False, integrations=[threading_integration()])
    world.run(on_pool, "order-7")


def threading_integration():
    from sentry_sdk.integrations.threading import ThreadingIntegration

    return ThreadingIntegration()


def test_sentry_still_hands_its_scope_to_a_thread(world):
    def job():
        sentry_sdk.set_tag("order", "7")
        (thread := threading.Thread(target=lambda: scopes.append(sentry_sdk.get_isolation_scope()))).start()
        thread.join()
        charge()
        return scopes[0].apply_to_event({}, {})["tags"]

    scopes = []
    assert world.run(job) == {"order": "7"}


def test_race_under_sentry(world):
    world.race(charge, charge)


def test_unkeyed_pool_under_sentry(world):
    world.run(on_pool, None)


@pytest.fixture(scope="module")
def run_replaced():
    """A tracer that never calls the `run` that it finds on the instance."""
    start = threading.Thread.start

    def traced_start(thread):
        thread.run = MethodType(type(thread).run, thread)
        start(thread)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threading.Thread, "start", traced_start)
        yield


def test_race_under_a_tracer_that_replaces_run(run_replaced, world):
    world.race(charge, partial(on_pool, "order-7"))
