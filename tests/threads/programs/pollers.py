"""Outbox relays on threads that no job starts or wakes. A name ends in its verdict."""

import asyncio
import select
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest
import stripe

stripe.api_key, stripe.max_network_retries = "sk_test_1", 0
pytestmark = pytest.mark.explore(only=["crash_after"], max_faults=1)
EVERY_S = 0.02
SETTINGS = {}


def sql(statement, *args):
    with closing(sqlite3.connect(SETTINGS["db"], isolation_level=None)) as db:
        return db.execute(statement, args).fetchall()


def drain():
    for payment, key in sql("SELECT payment, key FROM outbox") if SETTINGS else ():
        with suppress(stripe.StripeError):
            stripe.Refund.create(payment_intent=payment, amount=500, idempotency_key=key)
            sql("DELETE FROM outbox")


def sleeps(stop):
    while not stop.is_set():
        drain()
        time.sleep(EVERY_S)


def waits(stop):
    while not stop.wait(EVERY_S):
        drain()


@contextmanager
def running(relay):
    stop = threading.Event()
    (thread := threading.Thread(target=relay, args=[stop], name="relay", daemon=True)).start()
    try:
        yield thread
    finally:
        stop.set()
        if relay is waits:
            thread.join()


@pytest.fixture
def accept(world, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.execute("CREATE TABLE outbox (payment PRIMARY KEY, key)")
    SETTINGS["db"] = tmp_path / "db"
    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=payment)

    def job(key, then):
        sql("INSERT OR IGNORE INTO outbox VALUES (?, ?)", payment, key)
        then()

    yield lambda key, then=bool: world.run(job, key, then)
    SETTINGS.clear()


def test_the_tests_own__clean(accept):
    with running(sleeps):
        accept("k")


def test_the_tests_own__duplicate_effect(accept):
    with running(waits):
        accept(None)


@pytest.mark.explore(only=["crash_before"], max_faults=1)
def test_one_that_on_restart_starts_is_not_doubled__clean(world, accept):
    def start():
        threading.Thread(target=waits, args=[threading.Event()], name="relay", daemon=True).start()

    world.on_restart(start)
    start()
    accept("k")
    world.settle()
    assert len([call for call in world.history.calls if call.accepted]) == 1


@pytest.mark.parametrize("wait", [lambda: time.sleep(1), lambda: select.select([], [], [], 0.01)], ids=["ours", "C"])
@pytest.mark.explore(only=["reply_lost"], max_faults=1)
def test_a_job_that_polls_for_a_pollers_work__clean(world, wait):
    ticks = []

    def tick(stop):
        while not stop.wait(EVERY_S):
            ticks.append(None)

    def job():
        ticks.clear()
        while not ticks:
            wait()

    with running(tick):
        world.run(job)
    world.run(lambda: stripe.Customer.create(idempotency_key="k"))


class TestOlder:
    @pytest.fixture(scope="class", params=[sleeps, waits])
    def relay(self, request):
        with running(request.param) as thread:
            yield thread
            assert thread.is_alive()

    def test_older__clean(self, relay, accept):
        accept("k")

    @pytest.mark.parametrize("relay", [sleeps], indirect=True)
    @pytest.mark.explore(only=["reply_lost"], max_faults=1)
    def test_a_job_that_outlasts_its_period__duplicate_effect(self, relay, accept):
        accept(None, then=lambda: select.select([], [], [], 2 * EVERY_S))

    @pytest.mark.parametrize("relay", [waits], indirect=True)
    @pytest.mark.explore(only=["reply_lost"], max_faults=1, isolate=True)
    def test_older_than_a_forked_run__clean(self, relay, accept):
        accept("k")


class TestWoken:
    @pytest.fixture(scope="class", params=[EVERY_S, None])
    def wake(self, request):
        def relay(stop):
            while not stop.is_set():
                drain()
                wake.wait(request.param)
                wake.clear()

        wake = threading.Event()
        with running(relay) as thread:
            yield wake
            assert thread.is_alive()
        wake.set()

    @pytest.mark.explore(only=["crash_before"], max_faults=1, crash="raise")
    def test_older_and_woken__clean(self, wake, accept):
        accept("k", then=wake.set)


def alone(stop, only_one=threading.Lock()):  # noqa: B008
    with only_one:
        waits(stop)


def on_a_loop(stop):
    async def relay():
        while not stop.is_set():
            await asyncio.sleep(3600)
            drain()

    asyncio.run(relay())


class TestOutOfReach:
    @pytest.fixture(scope="class", params=[alone, on_a_loop])
    def relay(self, request):
        with running(request.param):
            yield

    def test_out_of_reach__lost_effect(self, relay, accept):
        accept("k")
