"""Web apps: their test clients, lifespans and background tasks. A name ends in its verdict."""

import asyncio
import json
import sqlite3
import threading
import time
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

import httpx
import pytest
import requests
import stripe
from fastapi import BackgroundTasks, Depends, FastAPI, Request
from fastapi.testclient import TestClient
from flask import Flask
from sqlalchemy import StaticPool, create_engine, event, orm

stripe.api_key = "sk_test_1"
pytestmark = pytest.mark.explore(only=["crash_before", "crash_after"], max_faults=1)


def refund(payment):
    stripe.Refund.create(payment_intent=payment, amount=500, idempotency_key=f"refund:{payment}")


def refund_due(world):
    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=payment, amount=500)
    return payment


@pytest.fixture
def sql(tmp_path):
    def run(statement, *args):
        with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as db:
            cursor = db.execute(statement, args)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    run("CREATE TABLE claims (id PRIMARY KEY)")
    return run


def shop(sql, *, recovers):
    """It claims a payment and then refunds it, so only a startup that goes through the claims saves it."""

    @asynccontextmanager
    async def lifespan(app):
        for (payment,) in sql("SELECT id FROM claims") if recovers else ():
            refund(payment)
        work = asyncio.Queue()

        async def consume():
            while True:
                await asyncio.to_thread(refund, await work.get())

        consumer = asyncio.create_task(consume())
        yield {"work": work}
        consumer.cancel()

    app = FastAPI(lifespan=lifespan)

    def claim(payment):
        return sql("INSERT OR IGNORE INTO claims VALUES (?)", payment)

    async def paid(request):
        event = json.loads(await request.body())
        return event["type"] == "payment_intent.succeeded" and event["data"]["object"]["id"]

    @app.post("/refunds/{payment}")
    def at_once(payment: str):
        if claim(payment):
            refund(payment)

    @app.post("/hooks/queued")
    async def queued(request: Request):
        if (payment := await paid(request)) and claim(payment):
            request.state.work.put_nowait(payment)

    @app.post("/hooks/background")
    async def in_background(request: Request, tasks: BackgroundTasks):
        if payment := await paid(request):
            claim(payment)
            tasks.add_task(time.sleep, 2)
            tasks.add_task(refund, payment)

    return app


def post(client, payment):
    client.post(f"/refunds/{payment}").raise_for_status()


@pytest.fixture
def client(sql, request):
    with TestClient(shop(sql, recovers="clean" in request.node.name)) as client:
        yield client


def test_a_client_older_than_the_world__clean(client, world):
    world.run(post, client, refund_due(world))


def test_a_client_older_than_the_world__lost_effect(client, world):
    world.run(post, client, refund_due(world))


@pytest.mark.explore(only=["crash_before", "crash_after"], max_faults=1, crash="raise")
def test_a_client_and_an_exception_for_a_crash__clean(world, client):
    world.run(post, client, refund_due(world))


def test_racing_requests__clean(world, client):
    world.race(*[partial(post, client, refund_due(world))] * 2)


@asynccontextmanager
async def consumer_on_the_app(app):
    async def consume():
        while True:
            refund(await app.state.work.get())
            app.state.work.task_done()

    app.state.work = asyncio.Queue()
    consumer = asyncio.create_task(consume())
    yield
    consumer.cancel()


LASTING = FastAPI(lifespan=consumer_on_the_app)


@LASTING.post("/refunds/{payment}")
async def through_the_consumer(payment: str):
    LASTING.state.work.put_nowait(payment)
    await LASTING.state.work.join()


class TestAClientThatOutlastsTheRun:
    @pytest.fixture(scope="class")
    @staticmethod
    def lasting():
        with TestClient(LASTING) as client:
            yield client

    def test_it_starts_again_in_each_run__clean(self, lasting, world):
        world.run(post, lasting, refund_due(world))


def test_a_request_that_hangs__never_finished(world):
    app = FastAPI()

    @app.post("/refunds/{payment}")
    def hangs_on_a_retry(payment: str):
        if stripe.Refund.list().data:
            threading.Event().wait()
        refund(payment)

    with TestClient(app) as client:
        world.run(post, client, refund_due(world))


def in_the_job(app, payment):
    with TestClient(app) as client:
        post(client, payment)


def test_a_client_in_the_job__clean(world, sql):
    world.run(in_the_job, shop(sql, recovers=True), refund_due(world))


def test_a_client_in_the_job__lost_effect(world, sql):
    world.run(in_the_job, shop(sql, recovers=False), refund_due(world))


@pytest.mark.explore(only=["crash_before", "crash_after", "webhook_overlap"], max_faults=1)
@pytest.mark.parametrize("route", ["queued", "background"])
def test_a_webhook_app_starts_again__clean(world, sql, route):
    world.webhooks(world.stripe, shop(sql, recovers=True), path=f"/hooks/{route}")
    refund_due(world)


@pytest.mark.parametrize("route", ["queued", "background"])
def test_work_after_the_reply__lost_effect(world, sql, route):
    world.webhooks(world.stripe, shop(sql, recovers=False), path=f"/hooks/{route}")
    refund_due(world)


def test_webhooks_and_a_client_share_one_app__clean(world, client):
    world.webhooks(world.stripe, client.app, path="/hooks/queued")
    refund_due(world)


def test_a_killed_app_flushes_nothing__lost_effect(world):
    @asynccontextmanager
    async def lifespan(app):
        owed = []
        try:
            yield {"owed": owed}
        finally:
            for payment in owed:
                refund(payment)

    app = FastAPI(lifespan=lifespan)

    @app.post("/hooks/stripe")
    async def hook(request: Request):
        event = json.loads(await request.body())
        if event["type"] == "payment_intent.succeeded":
            request.state.owed.append(event["data"]["object"]["id"])

    world.webhooks(world.stripe, app)
    refund_due(world)
    world.settle()
    world.run(lambda: stripe.Customer.create(idempotency_key="k") and None)


def slow_asgi(log):
    @asynccontextmanager
    async def lifespan(app):
        log.append("up")
        yield {"pause_s": 20}

    app = FastAPI(lifespan=lifespan)

    @app.post("/orders")
    async def order(request: Request, tasks: BackgroundTasks):
        await asyncio.sleep(request.state.pause_s)
        tasks.add_task(time.sleep, 300)
        return {"id": len(log)}

    return app


def slow_wsgi(log):
    log.append("up")
    (app := Flask(__name__)).post("/orders")(lambda: time.sleep(20) or {"id": 1})
    return app


@pytest.mark.explore(only=["connect_failed"], max_faults=1)
@pytest.mark.parametrize("make", [slow_asgi, slow_wsgi])
def test_a_slow_mount__clean(world, make):
    world.mount("shop.example.com", make(log := []))

    def took_s(timeout_s):
        started = time.time()
        with suppress(requests.ReadTimeout):
            requests.post("https://shop.example.com/orders", json={"timeout": timeout_s}, timeout=timeout_s)
        return round(time.time() - started)

    async def gives_up():
        async with httpx.AsyncClient(timeout=None) as client:
            with suppress(TimeoutError):
                return await asyncio.wait_for(client.post("https://shop.example.com/orders"), 3)

    assert [world.run(took_s, 5), world.run(took_s, 30), world.run(gives_up), log] == [5, 20, None, ["up"]]


def test_a_request_is_torn_down_in_the_tests_context__clean(world):
    app, ended = Flask(__name__), []
    app.teardown_appcontext(ended.append)
    app.post("/hooks")(lambda: refund(payment) or "")
    world.webhooks(world.stripe, app, path="/hooks", events=["payment_intent.succeeded"])
    with app.app_context():
        payment = refund_due(world)
        world.settle()
        assert ended


class Base(orm.DeclarativeBase):
    pass


class Refunded(Base):
    __tablename__ = "refunded"
    payment: orm.Mapped[str] = orm.mapped_column(primary_key=True)


@pytest.mark.explore(only=["store_error"], max_faults=1)
def test_a_session_in_place_of_a_dependency__clean(world):
    engine, app = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False}), FastAPI()
    Base.metadata.create_all(engine)

    def own_session():
        with orm.Session(engine) as session:
            yield session

    @app.post("/{payment}")
    def post(payment: str, session=Depends(own_session)):  # noqa: B008
        refund(payment)
        session.merge(Refunded(payment=payment))
        session.commit()

    with orm.Session(engine) as lent:
        app.dependency_overrides[own_session] = lambda: lent
        world.run(TestClient(app).post, f"/{refund_due(world)}")


HANDLERS, ENGINE = [], create_engine("sqlite://")


@asynccontextmanager
async def registering(app):
    HANDLERS.append(refund)
    for name in ("begin", "commit"):
        event.listen(ENGINE, name, lambda connection: None)
    app.state.http = httpx.AsyncClient(base_url="https://api.stripe.com", auth=("sk_test_1", ""))
    yield
    await app.state.http.aclose()


REGISTERING = FastAPI(lifespan=registering)


@REGISTERING.post("/{payment}")
def hand_on(payment: str):
    assert not REGISTERING.state.http.is_closed
    assert len(HANDLERS) == len(ENGINE.dispatch.begin) == len(ENGINE.dispatch.commit) == 1
    HANDLERS[0](payment)


def test_startup_that_registers_with_no_flag__clean(world, monkeypatch):
    monkeypatch.setitem(globals(), "HANDLERS", [])
    with TestClient(REGISTERING) as client:
        world.run(client.post, f"/{refund_due(world)}")


@pytest.fixture(scope="module")
def wider_client():
    with TestClient(REGISTERING) as client:
        yield client


@pytest.mark.parametrize(
    "how",
    [
        pytest.param(each, marks=pytest.mark.explore(only=["crash_*"], max_faults=1, isolate=each == "forked"))
        for each in ("in place", "forked", "again")
    ],
)
def test_a_client_of_a_wider_fixture__clean(world, wider_client, how):
    world.run(wider_client.post, f"/{refund_due(world)}")
