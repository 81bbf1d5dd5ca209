"""Crashes beside a thread that a fork would not copy. A name ends in its verdict."""

import logging
import threading
import time
from unittest.mock import Mock
from urllib.request import Request, urlopen

import pytest

pytestmark = pytest.mark.explore(only=["crash_before"], max_faults=1)


def refund(payment):
    headers = {"Authorization": "Bearer sk_test_1", "Idempotency-Key": payment}
    urlopen(Request("https://api.stripe.com/v1/refunds", f"payment_intent={payment}".encode(), headers)).close()


def beat():
    while True:
        time.sleep(60)


@pytest.fixture
def payment(world):
    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=payment)
    return payment


def run_beside_a_heartbeat(world, job):
    world.run(lambda: threading.Thread(target=beat, daemon=True).start())
    world.run(job)


@pytest.fixture
def locks():
    return {}


def under_a_lock(locks, payment, lease_s):
    if time.time() < locks.get(payment, 0):
        raise TimeoutError
    locks[payment] = time.time() + lease_s
    try:
        refund(payment)
    finally:
        del locks[payment]


def test_a_lock_that_only_finally_frees__never_finished(world, payment, locks):
    run_beside_a_heartbeat(world, lambda: under_a_lock(locks, payment, 1e9))


def test_a_lease__clean(world, payment, locks):
    run_beside_a_heartbeat(world, lambda: under_a_lock(locks, payment, 10))


def test_nobody_hears_last_words__clean(world, payment, caplog, tmp_path):
    alert = Mock()

    def job():
        with open(tmp_path / "journal", "a") as journal:
            journal.write("refunded")
            try:
                refund(payment)
            except BaseException:
                logging.getLogger("shop").error("no refund")
                alert()
                raise

    run_beside_a_heartbeat(world, job)
    assert (caplog.messages, alert.call_count, (tmp_path / "journal").read_text()) == ([], 0, "refunded")


def test_an_application_in_the_test_is_not_left_busy__clean(world, payment):
    class Refunder:
        is_busy = False

        def work(self):
            if not self.is_busy:
                self.is_busy = True
                try:
                    refund(payment)
                finally:
                    self.is_busy = False

    run_beside_a_heartbeat(world, (refunder := Refunder()).work)
    assert not refunder.is_busy


def test_a_shutdown_saves_nothing__clean(world, payment):
    saved = []

    async def app(scope, receive, send):
        if scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            saved.append("buffer")

    world.webhooks(world.stripe, app, path="/", events=["customer.created"])
    world.run(refund, payment)
    assert not saved


ASKED = []


@pytest.fixture(scope="module")
def poller():
    def poll():
        while not stop.wait(0.005):
            while ASKED:
                ASKED.pop().set()

    stop = threading.Event()
    (thread := threading.Thread(target=poll)).start()
    yield
    stop.set()
    thread.join()


def approved(timeout_s):
    ASKED.append(answer := threading.Event())
    if not answer.wait(timeout_s):
        raise TimeoutError


@pytest.mark.parametrize("timeout_s", [None, 30])
def test_a_job_that_waits_for_a_poller__clean(poller, world, payment, timeout_s):
    world.run(lambda: approved(timeout_s) or refund(payment))


@pytest.mark.parametrize("timeout_s", [None, 30])
def test_a_job_that_waits_for_a_poller__never_finished(poller, world, payment, locks, timeout_s):
    world.run(lambda: approved(timeout_s) or under_a_lock(locks, payment, 1e9))
