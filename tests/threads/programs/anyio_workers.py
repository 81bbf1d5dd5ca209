"""anyio keeps idle workers, for one loop or for the whole process, and a later job's work lands on them."""

import anyio
import pytest
import stripe
from fastapi import FastAPI
from fastapi.testclient import TestClient

pytestmark = pytest.mark.explore(only=["crash_before", "crash_after"], max_faults=1)
app = FastAPI()


@app.post("/charges")
def charge(key: str | None = None):
    stripe.PaymentIntent.create(
        amount=900,
        currency="usd",
        payment_method="pm_card_visa",
        confirm=True,
        return_url="https://shop.example/paid",
        idempotency_key=key,
        api_key="sk_test_1",
    )


def test_keyed_def_endpoint(world):
    world.run(lambda: TestClient(app).post("/charges?key=order-7").raise_for_status())


def test_unkeyed_def_endpoint(world):
    world.run(lambda: TestClient(app).post("/charges").raise_for_status())


@pytest.mark.parametrize("key", ["order-7", None])
def test_worker_older_than_the_job(world, key):
    async def scenario():
        await anyio.to_thread.run_sync(int)
        await world.arun(anyio.to_thread.run_sync, charge, key)

    anyio.run(scenario)
