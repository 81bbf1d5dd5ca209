import asyncio
import contextlib
import gc
import json
import os
import warnings

import asyncpg
import psycopg
import pytest
import pytest_asyncio
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from starlette.testclient import TestClient

from indoubt.adapters.sql import on_asyncpg
from indoubt.core.history import Local

pytestmark = pytest.mark.asyncio
race = pytest.mark.explore(max_faults=1, only=["switch"])
WAYS = {"plain": {}, "encrypted": {"host": "127.0.0.1", "ssl": "require"}}


@pytest.fixture(scope="session")
def admin():
    with psycopg.connect(autocommit=True) as connection:
        connection.execute("DROP TABLE IF EXISTS sent, claims")
        connection.execute("CREATE TABLE sent (id int); CREATE TABLE claims (id int PRIMARY KEY, n int DEFAULT 0)")
        yield connection


@pytest.fixture(autouse=True)
def column(admin):
    admin.execute("DELETE FROM sent; DELETE FROM claims; INSERT INTO claims VALUES (1), (2)")
    return lambda sql="SELECT id FROM sent ORDER BY id": [each for (each,) in admin.execute(sql)]


@pytest_asyncio.fixture
async def pool(request):
    async def init(connection):
        await connection.set_type_codec("json", encoder=json.dumps, decoder=json.loads, schema="pg_catalog")

    options = WAYS[getattr(request, "param", "plain")]
    async with asyncpg.create_pool(min_size=1, max_size=3, init=init, command_timeout=600, **options) as pool:
        yield pool


@race
@pytest.mark.fails_with("duplicate-effect", "sql.insert#1:switch")
async def test_select_then_insert(pool, world):
    async def job():
        if not await pool.fetchval("SELECT 1 FROM sent"):
            await pool.execute("INSERT INTO sent VALUES ($1)", 1)
            world.emit("mail.sent", to="a")

    world.race(job, job)


@pytest.mark.explore(max_faults=1)
async def test_a_row_lock_makes_it_safe(pool, column, world):
    async def job():
        async with pool.acquire() as db, db.transaction():
            await db.execute("SELECT 1 FROM claims WHERE id = 1 FOR UPDATE")
            if not await db.fetch("SELECT 1 FROM sent"):
                await db.executemany("INSERT INTO sent VALUES ($1)", [(1,)])

    world.race(job, job)
    assert column() == [1]


@pytest.mark.parametrize("pool", WAYS, indirect=True)
@pytest.mark.parametrize(
    ("fault", "left"),
    [("commit#1:crash_before", [1]), ("commit#1:crash_after", [1, 1]), ("commit#1:store_error", [1])],
)
async def test_a_pool_survives(pool, column, world, fault, left):
    async def job():
        async with pool.acquire() as db, db.transaction():
            assert await db.fetchval("SELECT pg_try_advisory_lock(1)")
            assert await db.fetchval("SELECT $1::json", [1]) == [1]
            await db.execute("INSERT INTO sent VALUES ($1)", 1)

    assert await pool.fetchval("SELECT $1::json", [0]) == [0]
    world.inject(f"sql.{fault}")
    await world.arun(job)
    assert column() == left
    assert await pool.fetchval("SELECT $1::json", [2]) == [2]


async def test_each_way_to_send_is_one_point(pool, world):
    async def job():
        async with pool.acquire() as db, db.transaction():
            await (await db.prepare("INSERT INTO sent VALUES ($1)")).fetch(1)
            await db.copy_records_to_table("sent", records=[(2,)])
            await db.executemany("INSERT INTO sent VALUES ($1)", [(3,)] * 20_000)
            return len([row async for row in db.cursor("SELECT id, now() FROM sent", prefetch=9000)])

    assert await world.arun(job) == 20_002
    assert [each.point[4:] for each in world.history.of(Local)] == ["begin", "insert", "insert", "select", "commit"]


@pytest.mark.parametrize("fault", ["crash_before", "store_error"])
async def test_the_tests_transaction_survives(pool, column, world, fault):
    async def job():
        for number in (1, 2):
            async with db.transaction():
                await db.execute("INSERT INTO sent VALUES ($1)", number)

    async with pool.acquire() as db:
        await (outer := db.transaction()).start()
        await db.execute("INSERT INTO sent VALUES (0)")
        world.inject(f"sql.commit#2:{fault}")
        await world.arun(job)
        assert await db.fetchval("SELECT array_agg(id ORDER BY id) FROM sent") == [0, 1, 1, 2]
        await outer.rollback()
    assert column() == []


@pytest.mark.parametrize("mode", ["rollback_only", "create_savepoint"])
async def test_sqlalchemys_sessions_joined_to_the_tests_transaction(column, world, mode):
    async def job():
        async with AsyncSession(connection, join_transaction_mode=mode) as session:
            for number in (1, 2):
                await session.execute(sa.text("INSERT INTO sent VALUES (:n)"), {"n": number})
                await session.commit()

    engine = create_async_engine("postgresql+asyncpg://")
    async with engine.connect() as connection:
        await connection.begin()
        world.inject("sql.commit#2:crash_before")
        await world.arun(job)
        assert await connection.scalar(sa.text("SELECT array_agg(id ORDER BY id) FROM sent")) == [1, 1, 2]
    await engine.dispose()
    assert column() == []


async def test_a_dropped_connection_is_collected_as_a_round_begins(world, monkeypatch):
    async def job():
        async with engine.connect() as connection:
            return await connection.scalar(sa.text("SELECT 1"))

    def then_collecting(hub, connection):
        monkeypatch.undo()
        session = on_asyncpg.session_of(hub, connection)
        del connection
        gc.collect()
        return session

    engine = create_async_engine("postgresql+asyncpg://")
    await world.arun(job)
    await engine.dispose(close=False)
    monkeypatch.setattr(on_asyncpg, "session_of", then_collecting)
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        assert await world.arun(job) == 1
        await engine.dispose()
        gc.collect()


async def bump(*rows, pause_s=0):
    connection = await asyncpg.connect(host="localhost", port=os.environ["PGPORT"])
    try:
        async with connection.transaction():
            for row in rows:
                await connection.execute("UPDATE claims SET n = n + 1 WHERE id = $1", row)
                await asyncio.sleep(pause_s)
    finally:
        await connection.close()


async def there():
    await bump(1, 2, pause_s=1)


async def back():
    await bump(2, 1, pause_s=1)


@pytest.mark.fails_with("DeadlockDetectedError", "UPDATE claims", "wait for each other")
async def test_a_deadlock_is_named(world):
    world.race(there, back, attempts=1)


async def test_a_deadlocks_victim_is_tried_again(column, world):
    world.race(there, back)
    assert column("SELECT n FROM claims") == [2, 2]


@pytest.mark.parametrize("by", ["asyncio", "asyncpg"])
async def test_a_task_can_stop_waiting_for_a_lock(pool, column, world, by):
    async def holder():
        await bump(1, pause_s=30)

    async def impatient():
        await asyncio.sleep(1)
        async with pool.acquire() as db:
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(5 if by == "asyncio" else None):
                    await db.execute("UPDATE claims SET n = 9", timeout=5 if by == "asyncpg" else None)
            assert await db.fetchval("SELECT 1") == 1

    world.race(holder, impatient, attempts=1)
    assert column("SELECT n FROM claims ORDER BY id") == [1, 0]


async def test_a_listener_hears(pool, world):
    async def job():
        heard = asyncio.Queue()
        async with pool.acquire() as db:
            await db.add_listener("news", listener := lambda *args: heard.put_nowait(args[-1]))
            await pool.execute("NOTIFY news, 'hello'")
            try:
                return await heard.get()
            finally:
                await db.remove_listener("news", listener)

    assert await world.arun(job) == "hello"


class Lazy:
    pool = None


@pytest.mark.explore(max_faults=1, only=["store_error"])
async def test_pools_that_runs_leave_behind_do_not_pile_up(column, world):
    async def job():
        Lazy.pool = Lazy.pool or await asyncpg.create_pool(min_size=3, server_settings={"application_name": "lazy"})
        for number in range(3):
            await Lazy.pool.execute("INSERT INTO sent VALUES ($1)", number)

    await world.arun(job)
    assert column("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'lazy'")[0] <= 6


async def test_a_lock_timeout_passes_in_virtual_time(admin, pool, world):
    async def job():
        async with pool.acquire() as db:
            await db.execute("SET lock_timeout = '2min'")
            with pytest.raises(asyncpg.LockNotAvailableError):
                await db.execute("DELETE FROM claims")
            return await db.fetchval("SELECT 1")

    began = world.clock.now()
    with admin.transaction():
        admin.execute("UPDATE claims SET n = 5")
        assert await world.arun(job) == 1
    assert (world.clock.now() - began).seconds == 120


@pytest.mark.explore(max_faults=1, only=["crash_after"])
async def test_a_crash_leaves_the_answers_of_a_lifespans_pool_to_the_job(column, world):
    @contextlib.asynccontextmanager
    async def lifespan(app):
        async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
            yield {"pool": pool}

    async def claim(request):
        await request.state.pool.execute("SELECT count(*) FROM generate_series(1, 1000)")
        await request.state.pool.execute("INSERT INTO claims VALUES (3) ON CONFLICT DO NOTHING")
        return Response()

    with TestClient(Starlette(routes=[Route("/", claim)], lifespan=lifespan)) as client:
        world.run(client.get, "/")
    assert column("SELECT id FROM claims ORDER BY id") == [1, 2, 3]


@pytest.mark.explore(max_faults=1, only=["crash_before"])
@pytest.mark.fails_with("lost-effect", "mail.sent#1:crash_before")
async def test_a_lifespans_listener_works_in_a_fork(world):
    @contextlib.asynccontextmanager
    async def lifespan(app):
        listener, app.state.db = await asyncpg.connect(), await asyncpg.connect()
        await listener.add_listener("claimed", lambda *args: world.emit("mail.sent"))
        yield
        await asyncio.gather(listener.close(), app.state.db.close())

    async def claim(request):
        await request.app.state.db.execute(
            "UPDATE claims SET n = 1 WHERE id + n = 1 RETURNING pg_notify('claimed', '')"
        )
        await asyncio.sleep(1)
        return Response()

    world.expect("mail.sent")
    with TestClient(Starlette(routes=[Route("/", claim)], lifespan=lifespan)) as client:
        world.run(lambda: client.get("/").status_code)
