"""Work that an attempt starts and does not wait for, and pollers that make up for it. A name ends in its verdict."""

import asyncio
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress

import httpx
import pytest
import stripe
from fastapi import BackgroundTasks, FastAPI
from fastapi.testclient import TestClient

stripe.api_key, stripe.max_network_retries = "sk_test_1", 0
pytestmark = pytest.mark.explore(only=["crash_before"], max_faults=1)
POOL, TASKS = ThreadPoolExecutor(2), set()


def refund(payment, keyed=True):
    stripe.Refund.create(payment_intent=payment, amount=500, idempotency_key=payment if keyed else None)


async def arefund(payment):
    await stripe.Refund.create_async(payment_intent=payment, amount=500, idempotency_key=payment)


async def blocking_refund(payment):
    refund(payment)


def spawn(work):
    TASKS.add(task := asyncio.create_task(work))
    return task


@pytest.fixture
def payment(world):
    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=payment)
    return payment


app = FastAPI()


@app.post("/task/{payment}")
async def in_a_task(payment: str):
    spawn(arefund(payment))


@app.post("/blocking/{payment}")
async def in_a_task_that_blocks(payment: str):
    spawn(blocking_refund(payment))


@app.post("/callback/{payment}")
async def in_a_callback(payment: str):
    asyncio.get_running_loop().call_soon(refund, payment)


@app.post("/background/{payment}")
async def after_the_reply(payment: str, tasks: BackgroundTasks):
    tasks.add_task(refund, payment)


@app.post("/awaited/{payment}")
async def before_the_reply(payment: str):
    await asyncio.wait_for(spawn(blocking_refund(payment)), 1)


def through_a_client(world, path):
    with TestClient(app) as client:
        world.run(client.post, path)


def through_a_transport(world, path):
    world.run(httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://app").post, path)


CALLERS = {
    "client": through_a_client,
    "bare": lambda world, path: world.run(TestClient(app).post, path),
    "transport": through_a_transport,
    "webhook": lambda world, path: world.webhooks(world.stripe, app, path=path, events=["customer.created"]),
}


def call(world, caller, path):
    CALLERS[caller](world, path)
    stripe.Customer.create()


@pytest.mark.parametrize(
    "way",
    [
        *("client task", "client blocking", "client background", "bare background", "transport background"),
        *("webhook task", "webhook callback"),
    ],
)
def test_after_the_reply__lost_effect(world, payment, way):
    caller, route = way.split()
    call(world, caller, f"/{route}/{payment}")


@pytest.mark.parametrize("caller", ["bare", "webhook"])
def test_before_the_reply__clean(world, payment, caller):
    call(world, caller, f"/awaited/{payment}")


@app.post("/persistent/{payment}")
async def with_retries_of_its_own(payment: str, tasks: BackgroundTasks):
    def insist():
        while True:
            with suppress(stripe.APIConnectionError):
                return refund(payment)

    tasks.add_task(insist)


@app.post("/asserting/{payment}")
async def with_an_assertion(payment: str, tasks: BackgroundTasks):
    def check():
        try:
            refund(payment)
        except stripe.StripeError:
            raise AssertionError("the task's own") from None

    tasks.add_task(check)


@pytest.mark.parametrize("caller", ["client", "transport"])
@pytest.mark.explore(only=["request_lost"], max_faults=1)
def test_a_background_task_that_raises__lost_effect(world, payment, caller):
    call(world, caller, f"/background/{payment}")


@pytest.mark.explore(only=["request_lost"], max_faults=1)
def test_a_background_task_that_tries_again__clean(world, payment):
    CALLERS["client"](world, f"/persistent/{payment}")


@pytest.mark.explore(only=["request_lost"], max_faults=1)
def test_a_background_task_that_asserts__assertion(world, payment):
    CALLERS["client"](world, f"/asserting/{payment}")


def calls_on(payment, waits):
    future = POOL.submit(refund, payment)
    stripe.Customer.create(idempotency_key="k")
    if waits:
        future.result()


def polls_for_an_ack(payment, waits):
    acked = []
    POOL.submit(lambda: [waits and refund(payment), acked.append(True), waits or refund(payment)])
    while not acked:
        time.sleep(0.01)


async def has_a_sibling(payment, waits):
    task = spawn(arefund(payment))
    await asyncio.gather(stripe.Customer.create_async(idempotency_key="k"), *[task] * waits)


@pytest.mark.parametrize("job", [calls_on, polls_for_an_ack, has_a_sibling])
def test_a_job_that_goes_on__lost_effect(world, payment, job):
    world.run(job, payment, False)


@pytest.mark.parametrize("job", [calls_on, polls_for_an_ack, has_a_sibling])
def test_a_job_that_waits__clean(world, payment, job):
    world.run(job, payment, True)


def test_awaited_work_keeps_its_order__clean(world, payment):
    """The second call never begins while the first is held up by its crash."""

    def job():
        future = POOL.submit(refund, payment)
        customer = stripe.Customer.create(idempotency_key="k")
        assert stripe.Refund.list().data, customer
        future.result()

    world.run(job)


def test_a_thread_that_is_told_to_stop_at_the_end__clean(world, payment):
    stop = threading.Event()
    world.run(lambda: refund(payment) or threading.Thread(target=stop.wait).start())
    stop.set()


def test_a_busy_loop_lets_a_thread_in_alike_in_each_run__clean(world, payment):
    async def job():
        future, spins = POOL.submit(bool), 0
        while not future.done():
            await asyncio.sleep(0)
            spins += 1
        await stripe.Refund.create_async(payment_intent=payment, amount=spins, idempotency_key=payment)

    world.run(job)


@pytest.fixture
def sql(tmp_path):
    def run(statement, *args):
        with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as db:
            return db.execute(statement, args).fetchall()

    run("CREATE TABLE outbox (payment PRIMARY KEY, tries DEFAULT 0)")
    return run


def drain(sql, *, keyed=True, most_tries=1000):
    for (payment,) in sql("SELECT payment FROM outbox WHERE tries < ?", most_tries):
        sql("UPDATE outbox SET tries = tries + 1")
        with suppress(stripe.StripeError):
            refund(payment, keyed)
            sql("DELETE FROM outbox")


def relay_in_a_lifespan(world, sql, payment, every_s=30, **options):
    wake = asyncio.Event()

    async def relay():
        while True:
            wake.clear()
            drain(sql, **options)
            with suppress(TimeoutError):
                await asyncio.wait_for(wake.wait(), every_s)

    @asynccontextmanager
    async def lifespan(app):
        task = asyncio.create_task(relay())
        yield
        task.cancel()

    async def accept():
        sql("INSERT INTO outbox (payment) VALUES (?)", payment)
        wake.set()

    (app := FastAPI(lifespan=lifespan)).post("/")(accept)
    with TestClient(app) as client:
        world.run(client.post, "/")


def relay_on_a_thread(world, sql, payment, every_s=30, **options):
    def relay():
        while True:
            drain(sql, **options)
            time.sleep(every_s)

    def accept():
        sql("INSERT INTO outbox (payment) VALUES (?)", payment)
        threading.Thread(target=relay, daemon=True).start()

    world.run(accept)


def relay_that_nothing_wakes(world, sql, payment, every_s=30, **options):
    @asynccontextmanager
    async def lifespan(app):
        def relay():
            while not stop.wait(every_s):
                drain(sql, **options)

        stop = threading.Event()
        threading.Thread(target=relay).start()
        yield
        stop.set()

    (app := FastAPI(lifespan=lifespan)).post("/")(lambda: sql("INSERT INTO outbox (payment) VALUES (?)", payment))
    with TestClient(app) as client:
        world.run(client.post, "/")


@pytest.mark.parametrize("relay", [relay_in_a_lifespan, relay_on_a_thread, relay_that_nothing_wakes])
@pytest.mark.explore(only=["outage", "connect_failed"], max_faults=1)
def test_a_poller_outlasts_a_fault__clean(world, sql, payment, relay):
    relay(world, sql, payment)


@pytest.mark.explore(only=["connect_failed"], max_faults=1)
def test_a_slow_poller_gets_a_first_turn__clean(world, sql, payment):
    def relay():
        while True:
            time.sleep(1800)
            drain(sql)

    sql("INSERT INTO outbox (payment) VALUES (?)", payment)
    world.run(lambda: threading.Thread(target=relay, daemon=True).start())
    assert stripe.Refund.list().data


@pytest.mark.explore(only=["outage"], max_faults=1)
def test_a_poller_that_gives_up__lost_effect(world, sql, payment):
    relay_on_a_thread(world, sql, payment, most_tries=3)


@pytest.mark.parametrize("relay", [relay_in_a_lifespan, relay_that_nothing_wakes])
@pytest.mark.explore(only=["reply_lost"], max_faults=1)
def test_a_slow_poller_with_no_key__duplicate_effect(world, sql, payment, relay):
    relay(world, sql, payment, every_s=3600, keyed=False)


@pytest.mark.explore(only=["reply_lost"], max_faults=1)
def test_a_scheduler_whose_job_outlasts_its_ticks__duplicate_effect(world):
    waiting = [world.stripe.add_payment(5000)["id"]]

    def flush():
        refund(waiting[0], keyed=False)
        waiting.clear()

    def tick():
        running = None
        while True:
            time.sleep(10)
            if waiting and (running is None or running.done()):
                running = POOL.submit(flush)

    world.run(lambda: threading.Thread(target=tick, daemon=True).start())


@pytest.mark.explore(only=["reply_lost"], max_faults=1)
def test_a_lifespans_poller_of_which_nothing_is_expected__duplicate_effect(world, sql):
    relay_that_nothing_wakes(world, sql, world.stripe.add_payment(5000)["id"], keyed=False)


@pytest.mark.explore(only=["request_lost"], max_faults=1)
def test_a_task_that_retries_for_ever__clean(world, payment):
    async def insist():
        while True:
            with suppress(stripe.StripeError):
                return await arefund(payment)
            await asyncio.sleep(60)

    async def job():
        spawn(insist())

    world.run(job)


@pytest.mark.explore(only=["reply_lost"], max_faults=1)
def test_a_poller_gets_no_turn_when_nothing_is_missing__clean(world, sql, payment):
    began = time.time()
    relay_on_a_thread(world, sql, payment, every_s=60)
    assert time.time() - began < 3600
