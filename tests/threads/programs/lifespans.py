"""Lifespans that the test enters itself. A name ends in its verdict."""

import asyncio
import json
from contextlib import asynccontextmanager

import anyio
import httpx
import pytest
from fastapi import FastAPI, Request

pytestmark = pytest.mark.explore(only=["crash_before"], max_faults=1)
STARTS = []


async def refund(payment):
    async with httpx.AsyncClient(auth=("sk_test_1", ""), headers={"Idempotency-Key": payment}, verify=False) as client:
        await client.post("https://api.stripe.com/v1/refunds", data={"payment_intent": payment})


def refund_due(world):
    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=payment)
    return payment


def shop(claims, *, recovers, by_events=False):
    """It claims a payment and then refunds it, so only a startup that goes through the claims saves it."""

    async def start():
        app.state.work = asyncio.Queue()
        for payment in claims if recovers else ():
            await refund(payment)

    async def consume():
        while True:
            await refund(await asyncio.sleep(1, await app.state.work.get()))

    async def start_all():
        await start()
        app.state.consumer = asyncio.create_task(consume())

    @asynccontextmanager
    async def lifespan(app):
        await start()
        async with anyio.create_task_group() as group:
            group.start_soon(consume)
            group.start_soon(anyio.sleep_forever)
            yield
            group.cancel_scope.cancel()

    events = {"on_startup": [start_all], "on_shutdown": [lambda: app.state.consumer.cancel()]}
    app = FastAPI(**events) if by_events else FastAPI(lifespan=lifespan)

    @app.post("/hook")
    async def hook(request: Request):
        if (payment := json.loads(await request.body())["data"]["object"]["id"]) not in claims:
            claims.append(payment)
            app.state.work.put_nowait(payment)

    return app


@asynccontextmanager
async def managed(app):
    """As asgi-lifespan and the test clients of Litestar and Quart do it."""
    asked, answers = asyncio.Queue(), asyncio.Queue()
    task = asyncio.create_task(app({"type": "lifespan", "state": {}}, asked.get, answers.put))
    await asked.put({"type": "lifespan.startup"})
    assert await answers.get() == {"type": "lifespan.startup.complete"}
    try:
        yield
    finally:
        await asked.put({"type": "lifespan.shutdown"})
        await task


def by_its_router(app):
    return app.router.lifespan_context(app)


async def post(app, payment):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://shop") as client:
        (await client.post("/hook", json={"data": {"object": {"id": payment}}})).raise_for_status()


def work_on(world, app, enter):
    async def test():
        async with enter(app):
            await world.arun(post, app, refund_due(world))

    asyncio.run(test())


@pytest.fixture
def claims():
    return []


@pytest.mark.parametrize(("enter", "by_events"), [(managed, False), (by_its_router, False), (by_its_router, True)])
def test_it_starts_again__clean(world, claims, enter, by_events):
    work_on(world, shop(claims, recovers=True, by_events=by_events), enter)


def test_it_recovers_nothing__lost_effect(world, claims):
    work_on(world, shop(claims, recovers=False), managed)


def test_webhooks_go_to_the_app_that_is_up__clean(world, claims):
    async def test():
        async with by_its_router(app := shop(claims, recovers=True)):
            world.webhooks(world.stripe, app, events=["payment_intent.succeeded"])
            refund_due(world)
            world.settle()

    asyncio.run(test())


@asynccontextmanager
async def lifespan(app):
    STARTS.append(app)
    yield


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner() as runner:
        runner.run((entered := lifespan(FastAPI())).__aenter__())
        yield runner
        runner.run(entered.__aexit__(None, None, None))


def test_a_wider_fixtures_startup_is_undone__clean(runner, world):
    async def job(payment):
        assert len(STARTS) == 1
        await refund(payment)

    async def test():
        await world.arun(job, refund_due(world))

    runner.run(test())


def on_trio(world, app):
    async def test():
        async with by_its_router(app):
            await world.arun(refund, refund_due(world))

    anyio.run(test, backend="trio")


async def homemade(scope, receive, send):
    while scope["type"] == "lifespan" and (await receive())["type"] == "lifespan.startup":
        await send({"type": "lifespan.startup.complete"})


def test_on_trio_it_is_a_blind_spot__clean(world):
    on_trio(world, FastAPI(lifespan=lifespan))


def test_on_trio_with_no_startup__clean(world):
    on_trio(world, FastAPI())


def test_on_trio_with_on_restart__clean(world):
    world.on_restart(bool)
    on_trio(world, FastAPI(lifespan=lifespan))


def test_of_another_framework_it_is_a_blind_spot__clean(world):
    async def test():
        async with managed(homemade):
            await world.arun(refund, refund_due(world))

    asyncio.run(test())
