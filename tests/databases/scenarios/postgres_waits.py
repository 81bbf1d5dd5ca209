"""Notifications, a setting that a new connection lacks, and a transaction that idles too long."""

import asyncio
import selectors
import time
from contextlib import closing
from functools import partial
from select import POLLIN, epoll, poll, select

import asyncpg
import psycopg
import psycopg2
import pytest
from postgres_sessions import connected

from indoubt.core import blind_spots
from indoubt.runtime import real

DRIVERS = ["psycopg", "psycopg2", "asyncpg"]
SCHEMA = """
DROP TABLE IF EXISTS invoices; DROP ROLE IF EXISTS tenant; CREATE ROLE tenant;
CREATE TABLE invoices AS SELECT 7 AS tenant, false AS is_sent; GRANT ALL ON invoices TO tenant;
ALTER TABLE invoices ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON invoices USING (tenant = coalesce(current_setting('shop.tenant', true)::int, tenant));
"""


@pytest.fixture(scope="module")
def admin():
    with psycopg.connect(autocommit=True) as db:
        db.execute(SCHEMA)
        yield db


@pytest.fixture(autouse=True)
def unsent(admin):
    admin.execute("UPDATE invoices SET is_sent = false")


def by_select(db):
    select([db], [], [], 90)


def by_selector(db, kind=selectors.DefaultSelector):
    with kind() as selector:
        selector.register(db.fileno(), selectors.EVENT_READ)
        selector.select(90)


def by_poll(db):
    (poller := poll()).register(db, POLLIN)
    poller.poll(90_000)


def by_epoll(db):
    with epoll() as poller:
        poller.register(db, POLLIN)
        poller.poll(timeout=90)


def by_loop(db):
    async def wait():
        asyncio.get_running_loop().add_reader(db, (ready := asyncio.Event()).set)
        await asyncio.wait([asyncio.create_task(ready.wait())], timeout=90)

    asyncio.run(wait())


def by_polling(db):
    time.sleep(5.001)


def on_psycopg2(wait):
    def listen():
        with closing(psycopg2.connect()) as db:
            db.autocommit = True
            db.cursor().execute("LISTEN orders")
            wait(db)
            db.poll()
            return [each.payload for each in db.notifies]

    return listen


def on_psycopg(wait, read):
    def listen():
        with psycopg.connect(autocommit=True) as db:
            db.execute("LISTEN orders")
            wait(db)
            return read(db)

    return listen


def with_a_handler(db):
    heard = []
    db.add_notify_handler(lambda each: heard.append(each.payload))
    db.execute("SELECT 1")
    return heard


def with_the_generator(db):
    return [each.payload for each in db.notifies(timeout=0)]


def with_libpq(db):
    db.pgconn.consume_input()
    return [each.extra.decode() for each in iter(db.pgconn.notifies, None)]


def on_asyncpg():
    async def listen():
        db, heard = await asyncpg.connect(), asyncio.Queue()
        await db.add_listener("orders", lambda *args: heard.put_nowait(args[-1]))
        done, _ = await asyncio.wait([asyncio.create_task(heard.get())], timeout=90)
        await db.close()
        return [each.result() for each in done]

    return asyncio.run(listen())


WAITS = by_select, by_selector, by_loop, by_poll, by_epoll, partial(by_selector, kind=selectors.PollSelector)
READS = with_a_handler, with_the_generator, with_libpq
LISTENERS = [*map(on_psycopg2, WAITS), *map(on_psycopg, WAITS, READS), on_asyncpg]


@pytest.mark.parametrize("listen", [*LISTENERS, on_psycopg2(by_polling)])
def test_a_notification_comes_at_its_commit(admin, world, listen):
    def listener():
        return listen(), round(time.time() - began)

    def notifier():
        time.sleep(5)
        admin.execute("NOTIFY orders, '7'")
        time.sleep(1)

    began = time.time()
    assert world.race(listener, notifier)[0] == (["7"], 5)


def test_a_poll_finds_what_was_just_committed(admin, world):
    def job():
        with closing(psycopg2.connect()) as db:
            db.autocommit = True
            db.cursor().execute("LISTEN orders")
            return [(admin.execute("NOTIFY orders"), db.poll(), len(db.notifies))[2] for _ in range(30)]

    assert world.run(job) == list(range(1, 31))


@pytest.mark.parametrize("listen", LISTENERS)
def test_a_wait_for_a_notification_passes_in_the_worlds_time(world, listen):
    began = time.time()
    assert (world.run(listen), round(time.time() - began)) == ([], 90)


@pytest.mark.explore(max_faults=1, only=["switch"])
@pytest.mark.parametrize("is_late", [False, pytest.param(True, marks=pytest.mark.fails_with("lost-effect", "switch"))])
def test_a_worker_that_looks_before_it_listens(admin, world, is_late):
    def worker():
        with closing(psycopg2.connect()) as db, db.cursor() as cursor:
            db.autocommit = True
            steps = ["SELECT 1 FROM invoices WHERE is_sent", "SELECT 1; LISTEN orders"]
            found = {sql: cursor.execute(sql) or cursor.rowcount > 0 for sql in steps[:: 1 if is_late else -1]}
            if found[steps[0]] or select([db], [], [], 90)[0]:
                world.emit("mail.sent")

    world.expect("mail.sent")
    world.race(worker, lambda: admin.execute("UPDATE invoices SET is_sent = true; NOTIFY orders") and None)


@pytest.mark.asyncio
@pytest.mark.parametrize("point", ["sql.select", "mail.sent"])
async def test_the_tests_listener_hears_a_killed_attempt(admin, world, point):
    async def job():
        admin.execute("UPDATE invoices SET is_sent = true; NOTIFY orders")
        admin.execute("SELECT 1")
        await asyncio.sleep(1)
        world.emit("mail.sent")

    db, heard = await asyncpg.connect(), []
    await db.add_listener("orders", lambda *args: heard.append(args[-2]))
    world.inject({"sql.select": "sql.update#1:crash_after", "mail.sent": "mail.sent#1:crash_before"}[point])
    await world.arun(job)
    await db.close()
    assert heard == ["orders"] * 2


@pytest.fixture(scope="module", params=DRIVERS)
def tenants(request, admin):
    with connected(request.param) as ask:
        ask("SET ROLE tenant")
        ask("SET shop.region = 'north'")
        yield ask


@pytest.mark.explore(max_faults=1, only=["crash_after"])
def test_a_new_process_has_no_tenant(tenants, world):
    def job():
        ((tenant,),) = tenants("SELECT tenant FROM invoices")
        tenants("SELECT set_config('shop.tenant', ?, false)", str(tenant))
        tenants("UPDATE invoices SET is_sent = true")

    world.run(job, attempts=2)
    assert tenants("SELECT current_user::text, current_setting('shop.region')") == [("tenant", "north")]


@pytest.mark.explore(max_faults=1, only=["crash_before"])
@pytest.mark.fails_with("lost-effect", "crash_before")
def test_a_job_that_relies_on_an_earlier_jobs_tenant(world):
    def job():
        if ask("SELECT current_setting('shop.tenant', true) IS NOT NULL") == [(True,)]:
            world.emit("mail.sent")

    world.expect("mail.sent")
    with connected("psycopg") as ask:
        world.run(ask, "SET shop.tenant = 7")
        world.run(job)


@pytest.mark.parametrize(("first", "spots"), [("SELECT 1", 1), ("SET LOCAL shop.tenant = 7", 0)])
def test_a_tenant_that_stays_empty_in_the_tests_transaction_is_a_blind_spot(world, first, spots):
    def job():
        for sql in (first, "SET LOCAL shop.tenant = 7", "SELECT 2"):
            ask(sql)
        world.emit("mail.sent")

    with connected("psycopg", commits_each=False) as ask:
        ask("UPDATE invoices SET is_sent = true")
        world.inject("mail.sent#1:crash_before")
        world.run(job)
        assert ask("SELECT is_sent FROM invoices") == [(True,)]
    assert ["shop.tenant" in spot.what for spot in blind_spots.recorded()] == [True] * spots


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(("idle_s", "sent"), [(0.01, True), (5, False)])
def test_an_idle_transaction_ends_in_the_worlds_time_alone(admin, world, driver, idle_s, sent):
    def job():
        with connected(driver) as ask:
            for sql in ("SET idle_in_transaction_session_timeout = 40", "BEGIN", "UPDATE invoices SET is_sent = true"):
                ask(sql)
            real.sleep(0.06)  # a slow machine
            time.sleep(idle_s)
            try:
                ask("COMMIT")
            except (psycopg.Error, psycopg2.Error, asyncpg.PostgresError) as error:
                assert "idle-in-transaction timeout" in str(error)
                with pytest.raises(Exception, match=r"closed|lost"):
                    ask("SELECT 1")
                return False
            return True

    assert world.run(job) == sent
    assert admin.execute("SELECT is_sent FROM invoices").fetchall() == [(sent,)]


@pytest.mark.explore(max_faults=0)
@pytest.mark.parametrize("work_s", [200, pytest.param(400, marks=pytest.mark.fails_with("duplicate-effect"))])
def test_a_lock_that_is_held_across_slow_work(world, work_s):
    def job(work_s):
        with psycopg.connect(options="-c idle_in_transaction_session_timeout=5min") as db:
            if db.execute("SELECT 1 FROM invoices WHERE NOT is_sent FOR UPDATE").fetchone():
                time.sleep(work_s)
                world.emit("mail.sent")
                db.execute("UPDATE invoices SET is_sent = true")
        return round(time.time() - began)

    began = time.time()
    world.expect("mail.sent")
    assert world.race(lambda: job(work_s), lambda: job(0))[1] == min(work_s, 300)
