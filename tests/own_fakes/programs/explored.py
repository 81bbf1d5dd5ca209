import asyncio
import hmac
import json
import sqlite3
import uuid

import fastapi
import flask
import httpx
import pytest
import requests
import respx
import stripe

from tests.own_fakes.manual import Payouts, add_topups_to

URL = "https://api.payouts.example/payouts"


def ask(method, path="", **options):
    options["headers"] = {"Authorization": "Bearer secret", **options.get("headers", {})}
    reply = requests.request(method, URL + path, timeout=10, **options)
    reply.raise_for_status()
    return reply.json()


def pay(key):
    return ask("POST", json={"to": "ada", "amount": 500}, headers={"Idempotency-Key": key()})


@pytest.fixture
def fired(world):
    yield
    with open("fired.txt", "a") as file:
        print(*(fault.name for fault in world.faults), file=file)


@pytest.mark.explore(max_faults=1, also=["stored_error", "token_expired", "field_drift"])
def test_every_fault(world, fired):
    payouts = world.add(Payouts())
    ask("POST", json={"to": "bob", "amount": 1})

    def handle(delivery):
        signature = hmac.new(payouts.webhook_secret.encode(), delivery.body, "sha256").hexdigest()
        if delivery.headers["X-Signature"] != signature:
            return 400
        return ask("GET", f"/{json.loads(delivery.body)['data']['id']}") and 200

    def job():
        id_ = pay(lambda: "june")["id"]
        ask("POST", f"/{id_}/tags", json={"tag": "june"})
        ask("GET")

    world.webhooks(payouts, handle)
    world.run(job, must_finish=False)


@pytest.mark.explore(max_faults=1, only=["reply_lost", "crash_after"])
@pytest.mark.parametrize("key", [lambda: str(uuid.uuid4()), lambda: "june"], ids=["random", "stable"])
def test_own_fake(world, key):
    world.add(Payouts())
    world.expect("payouts.payout.sent", to="ada")
    world.run(pay, key)


@pytest.mark.explore(max_faults=1, only=["reply_lost"])
@pytest.mark.parametrize("key", [None, "june"])
def test_added_endpoint(world, key):
    add_topups_to(world.stripe)
    world.expect("stripe.topup.created", amount=500)
    world.run(lambda: stripe.Topup.create(amount=500, currency="usd", api_key="sk_test_1", idempotency_key=key))


class Orders:
    """Guards itself by key, in a database whose statements must not become points."""

    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("create table orders (id integer primary key, key unique)")

    def place(self, key):
        with self.db:
            made = self.db.execute("insert or ignore into orders (key) values (?)", (key,))
        found = self.db.execute("select id from orders where key = ?", (key,)).fetchone()
        return {"id": found[0] if found else made.lastrowid}

    def count(self):
        return self.db.execute("select count(*) from orders").fetchone()[0]


def wsgi(orders):
    app = flask.Flask("shop")
    app.post("/orders")(lambda: orders.place(flask.request.headers.get("Idempotency-Key")))
    return app


def asgi(orders):
    app = fastapi.FastAPI()

    async def pause():
        await asyncio.sleep(2)

    @app.post("/orders", dependencies=[fastapi.Depends(pause)])
    def place(request: fastapi.Request):
        return orders.place(request.headers.get("Idempotency-Key"))

    return app


def router(orders):
    app = respx.Router(base_url="https://shop.example.com")
    app.post("/orders").mock(
        side_effect=lambda r: httpx.Response(200, json=orders.place(r.headers.get("Idempotency-Key")))
    )
    return app


def headers(key):
    return {"Idempotency-Key": key} if key else {}


@pytest.mark.explore(max_faults=1, only=["crash_after", "reply_lost", "late_commit"])
@pytest.mark.parametrize("key", [None, "k"])
@pytest.mark.parametrize("make", [wsgi, asgi, router])
def test_mount(world, make, key):
    orders = Orders()
    world.mount("shop.example.com", make(orders))
    world.run(lambda: requests.post("https://shop.example.com/orders", json={"sku": "A1"}, headers=headers(key)).json())
    assert orders.count() == len(world.effects("shop.example.com.post", sku="A1"))


@pytest.mark.anyio
@pytest.mark.explore(max_faults=1, only=["crash_after", "reply_lost", "switch"])
@pytest.mark.parametrize("key", [None, "k"])
async def test_mount_in_a_running_loop(world, key):
    world.mount("localhost:8001", asgi(Orders()), effects={"POST /orders": "order.placed"})
    world.expect("order.placed", sku="A1")

    async def place():
        async with httpx.AsyncClient() as client:
            await client.post("http://localhost:8001/orders", json={"sku": "A1"}, headers=headers(key))

    await world.arun(place)


@pytest.mark.explore(max_faults=1, only=["crash_after", "switch"])
def test_mount_in_a_race(world):
    orders = Orders()
    orders.place = lambda key: {"id": 1}
    world.mount("shop.example.com", asgi(orders))
    world.expect("shop.example.com.post")
    world.race(*[lambda: requests.post("https://shop.example.com/orders", headers=headers("k"))] * 2)


@pytest.fixture
def anyio_backend():
    return "asyncio"
