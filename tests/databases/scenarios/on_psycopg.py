import asyncio
import time
from contextlib import closing

import psycopg
import pytest
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from indoubt.core import blind_spots
from indoubt.core.history import Local

race = pytest.mark.explore(max_faults=1, only=["switch"])
duplicate = pytest.mark.fails_with("duplicate-effect", "sql.insert#1:switch")


@pytest.fixture(scope="session")
def admin():
    with psycopg.connect(autocommit=True) as connection:
        connection.execute("DROP TABLE IF EXISTS sent, claims")
        connection.execute("CREATE TABLE sent (id int); CREATE TABLE claims (id int PRIMARY KEY, n int DEFAULT 0)")
        yield connection


@pytest.fixture(autouse=True)
def empty(admin):
    admin.execute("DELETE FROM sent; DELETE FROM claims")


@pytest.fixture
def db():
    connection = psycopg.connect()
    yield connection
    connection.close()


@pytest.fixture(scope="module")
def pool():
    check = ConnectionPool.check_connection
    with ConnectionPool(min_size=1, max_size=3, check=check, configure=greet, reset=greet) as pool:
        yield pool


def greet(connection):
    connection.execute("SELECT 1")
    connection.commit()


def ids(connection):
    return [each for (each,) in connection.execute("SELECT id FROM sent ORDER BY id")]


def check_then_act(world, connection):
    if not connection.execute("SELECT 1 FROM sent").fetchone():
        connection.execute("INSERT INTO sent VALUES (1)")
        connection.commit()
        world.emit("mail.sent", to="a")


@race
@duplicate
def test_select_then_insert_with_a_pool(pool, world):
    def job():
        with pool.connection() as connection:
            check_then_act(world, connection)

    world.race(job, job)


@race
@duplicate
def test_select_then_insert_on_a_fixtures_connection(db, world):
    world.race(lambda: check_then_act(world, db), lambda: check_then_act(world, db))


def claim(connection):
    try:
        with connection.transaction():
            connection.execute("INSERT INTO claims VALUES (1)")
            connection.execute("INSERT INTO sent VALUES (1)")
    except psycopg.errors.UniqueViolation:
        pass


@pytest.mark.explore(max_runs=25)
def test_a_unique_constraint_with_a_pool(admin, pool, world):
    def job():
        with pool.connection() as connection:
            claim(connection)

    world.race(job, job)
    assert ids(admin) == [1]


@pytest.mark.explore(max_runs=5)
def test_a_unique_constraint_on_a_fixtures_connection(admin, db, world):
    world.race(lambda: claim(db), lambda: claim(db))
    assert ids(admin) == [1]


@pytest.mark.parametrize("source", ["own", "fixture", "pool"])
def test_a_crash_rolls_back_and_unlocks(admin, db, pool, world, source):
    def job():
        connection = {"own": psycopg.connect, "fixture": lambda: db, "pool": pool.getconn}[source]()
        assert admin.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'").fetchone() == (0,)
        connection.execute("SELECT pg_advisory_lock(%s)", [1], prepare=True)
        connection.execute("SELECT 1 FROM claims FOR UPDATE NOWAIT")
        connection.execute("INSERT INTO sent VALUES (1)")
        connection.commit()
        connection.execute("SELECT pg_advisory_unlock(1)")
        connection.commit()
        {"own": connection.close, "fixture": bool, "pool": lambda: pool.putconn(connection)}[source]()

    admin.execute("INSERT INTO claims VALUES (1)")
    world.inject("sql.commit#1:crash_before")
    world.run(job)
    assert ids(db) == [1]
    with pool.connection() as connection:
        assert ids(connection) == [1]


def two_writes(connection):
    for number in (1, 2):
        connection.execute("INSERT INTO sent VALUES (%s)", [number])
        connection.commit()


def two_blocks(connection):
    for number in (1, 2):
        with connection.transaction():
            connection.execute("INSERT INTO sent VALUES (%s)", [number])


@pytest.fixture
def arranged(db):
    db.execute("CREATE TEMPORARY TABLE sent (id int); INSERT INTO sent VALUES (0)")


@pytest.mark.parametrize("job", [two_writes, two_blocks])
@pytest.mark.parametrize(
    ("crash", "left"), [("1:crash_before", [1, 2]), ("1:crash_after", [1, 1, 2]), ("2:crash_before", [1, 1, 2])]
)
def test_what_a_fixture_did_not_commit_survives(db, arranged, world, job, crash, left):
    world.inject(f"sql.commit#{crash}")
    world.run(job, db)
    assert ids(db) == [0, *left]


def test_a_connection_that_the_dying_job_closed_still_works(db, world):
    def job():
        with db:
            db.execute("INSERT INTO sent VALUES (1)")
        world.emit("mail.sent")

    world.inject("mail.sent#1:crash_before")
    world.run(job, resume=lambda: None)
    assert ids(db) == [1]


def test_a_crash_inside_a_pipeline(db, world):
    def job():
        with db.pipeline():
            db.execute("INSERT INTO sent VALUES (1)")
            db.execute("INSERT INTO sent VALUES (2)")
            db.commit()

    world.inject("sql.commit#1:crash_before")
    world.run(job)
    assert ids(db) == [1, 2]


def test_an_encrypted_connection_comes_back_with_its_settings(world):
    with psycopg.connect(host="127.0.0.1", sslmode="require", autocommit=True) as db:
        db.execute("SET application_name = 'it''s ours'")
        world.inject("sql.insert#2:crash_before")
        world.run(two_writes, db)
        assert ids(db) == [1, 1, 2]
        assert db.execute("SHOW application_name").fetchone() == ("it's ours",)


@pytest.mark.fails_with("sslmode=disable")
def test_an_encrypted_connection_cannot_keep_the_tests_transaction(world):
    db = psycopg.connect(host="127.0.0.1", sslmode="require")
    db.execute("INSERT INTO sent VALUES (0)")
    world.inject("sql.commit#1:crash_before")
    with closing(db):
        world.run(two_writes, db)


def test_a_pool_closes_after_the_clock_has_moved(world):
    with ConnectionPool(min_size=1, open=True) as pool:
        world.clock.advance(3600)
        timer = pool._sched_runner
    assert not timer.is_alive()


def test_a_jobs_rollback_spares_what_the_test_arranged(db, arranged, world):
    world.run(lambda: (db.execute("INSERT INTO sent VALUES (1)"), db.rollback()))
    assert ids(db) == [0]


def bump(*rows, pause_s=0):
    with psycopg.connect() as connection:
        for row in rows:
            connection.execute("UPDATE claims SET n = n + 1 WHERE id = %s", [row])
            time.sleep(pause_s)


@pytest.fixture
def rows(admin):
    admin.execute("INSERT INTO claims VALUES (1), (2)")
    return lambda: [n for (n,) in admin.execute("SELECT n FROM claims ORDER BY id")]


@pytest.mark.parametrize("server_s", [0, 0.15])
def test_a_job_behind_a_row_lock_yields_whatever_the_servers_speed(admin, rows, world, server_s):
    admin.execute("CREATE OR REPLACE FUNCTION dawdle(float) RETURNS void LANGUAGE sql AS 'SELECT pg_sleep($1)'")

    def job():
        with psycopg.connect() as connection:
            connection.execute("SELECT dawdle(%s)", [server_s])
            connection.execute("SELECT 1 FROM claims WHERE id = 1 FOR UPDATE")

    world.inject("sql.commit#1:switch")
    world.race(lambda: bump(1), job, attempts=1)
    order = [(each.attempt.job, each.point) for each in world.history.of(Local)]
    assert [f"{job[-1]} {point[4:]}" for job, point in order] == [
        "1 update", "2 select", "2 select", "1 commit", "2 commit",
    ]  # fmt: skip


def test_a_crash_takes_a_blocked_statement_with_it(rows, world):
    def second():
        with psycopg.connect(autocommit=True) as connection:
            connection.execute("UPDATE claims SET n = n + 10 WHERE id = 1")

    world.inject("sql.commit#1:switch,sql.commit#1:crash_before")
    world.race(lambda: bump(1), second)
    assert rows() == [11, 0]


@pytest.mark.fails_with("DeadlockDetected", "UPDATE claims", "wait for each other")
def test_a_deadlock_is_named(rows, world):
    world.race(lambda: bump(1, 2, pause_s=1), lambda: bump(2, 1, pause_s=1), attempts=1)


def test_a_deadlocks_victim_is_tried_again(rows, world):
    world.race(lambda: bump(1, 2, pause_s=1), lambda: bump(2, 1, pause_s=1))
    assert rows() == [2, 2]


@pytest.mark.fails_with("never-finished", "UPDATE claims", "never releases")
def test_a_job_that_waits_for_itself_is_named(rows, world):
    def job():
        with psycopg.connect() as connection:
            connection.execute("SELECT 1 FROM claims FOR UPDATE")
            bump(1)

    world.run(job)


@pytest.mark.fails_with("the test itself holds")
def test_a_lock_of_the_tests_is_an_error(rows, db, world):
    db.execute("UPDATE claims SET n = 5")
    world.run(bump, 1)


def test_a_lock_timeout_still_fires(rows, db, world):
    def job():
        with psycopg.connect(options="-c lock_timeout=50") as other, pytest.raises(psycopg.errors.LockNotAvailable):
            other.execute("DELETE FROM claims")

    db.execute("UPDATE claims SET n = 5")
    world.run(job)


def test_a_leaked_transaction_gives_way_to_the_test(admin, rows, db, world):
    world.run(lambda: db.execute("UPDATE claims SET n = 5") and None)
    admin.execute("UPDATE claims SET n = n + 1")
    assert rows() == [1, 1]


def test_a_dropped_connection_lets_go(rows, world):
    def careless():
        cycle = [psycopg.connect()]
        cycle.append(cycle)
        cycle[0].execute("UPDATE claims SET n = 5")

    world.run(careless)
    world.run(bump, 1)
    assert rows() == [1, 0]


@race
@duplicate
def test_select_then_insert_with_tasks(world):
    async def job():
        async with await psycopg.AsyncConnection.connect(autocommit=True) as connection:
            if not await (await connection.execute("SELECT 1 FROM sent")).fetchone():
                await connection.execute("INSERT INTO sent VALUES (1)")
                world.emit("mail.sent", to="a")

    world.race(job, job)


@pytest.mark.asyncio
@pytest.mark.explore(max_runs=12)
async def test_a_unique_constraint_with_an_async_pool(admin, world):
    async def job():
        async with pool.connection() as connection, connection.transaction():
            if (await connection.execute("INSERT INTO claims VALUES (1) ON CONFLICT DO NOTHING")).rowcount:
                await connection.execute("INSERT INTO sent VALUES (1)")

    async with AsyncConnectionPool(min_size=1, max_size=2, open=False) as pool:
        world.race(job, job)
    assert ids(admin) == [1]


def test_a_task_can_stop_waiting_for_a_lock(rows, world):
    async def impatient():
        async with await psycopg.AsyncConnection.connect(autocommit=True) as connection:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(connection.execute("UPDATE claims SET n = 9"), 5)
            await connection.execute("SELECT 1")

    world.race(lambda: bump(1, pause_s=30), impatient, attempts=1)
    assert rows() == [1, 0]


def test_a_failed_write_aborts_its_transaction(db, world):
    def job():
        db.execute("INSERT INTO sent VALUES (1)")
        with pytest.raises(psycopg.errors.IoError):
            db.execute("INSERT INTO sent VALUES (2)")
        with pytest.raises(psycopg.errors.InFailedSqlTransaction):
            db.execute("SELECT 1")
        db.commit()

    world.inject("sql.insert#2:store_error")
    world.run(job, attempts=1)
    assert (ids(db), blind_spots.recorded()) == ([], [])


def test_a_fixtures_connection_that_is_left_aborted_is_a_blind_spot(db, world):
    def job():
        with pytest.raises(psycopg.errors.IoError):
            db.execute("INSERT INTO sent VALUES (1)")

    world.inject("sql.insert#1:store_error")
    world.run(job)
    assert ["in need of a rollback" in spot.what for spot in blind_spots.recorded()] == [True]


@pytest.mark.parametrize("job", [two_writes, two_blocks])
@pytest.mark.parametrize("is_arranged", [False, True])
def test_a_failed_commit_rolls_back(db, world, job, is_arranged):
    if is_arranged:
        db.execute("INSERT INTO sent VALUES (0)")
    world.inject("sql.commit#1:store_error")
    world.run(job, db)
    assert ids(db) == [0] * is_arranged + [1, 2]


@pytest.mark.parametrize(
    ("setting", "error"),
    [("lock_timeout", psycopg.errors.LockNotAvailable), ("statement_timeout", psycopg.errors.QueryCanceled)],
)
def test_a_timeout_passes_in_virtual_time(rows, world, setting, error):
    def holder():
        with psycopg.connect() as db:
            db.execute("UPDATE claims SET n = 5")
            time.sleep(50)

    def waiter():
        with psycopg.connect() as db:
            db.execute(f"SET LOCAL {setting} = '40s'")
            began = time.time()
            with pytest.raises(error, match=setting.replace("_", " ")):
                db.execute("DELETE FROM claims")
            return round(time.time() - began)

    assert world.race(holder, waiter) == [None, 40]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_listener_waits_in_virtual_time(admin, world, is_async):
    async def async_listener():
        async with await psycopg.AsyncConnection.connect(autocommit=True) as db:
            await db.execute("LISTEN orders")
            began = time.time()
            heard = [(each.payload, round(time.time() - began)) async for each in db.notifies(timeout=90)]
            return heard, round(time.time() - began)

    def listener():
        with psycopg.connect(autocommit=True) as db:
            db.execute("LISTEN orders")
            began = time.time()
            heard = [(each.payload, round(time.time() - began)) for each in db.notifies(timeout=90)]
            return heard, round(time.time() - began)

    def announcer():
        time.sleep(30)
        admin.execute("NOTIFY orders, '7'")

    assert world.race(async_listener if is_async else listener, announcer)[0] == ([("7", 30)], 90)


def test_a_crash_drops_only_the_jobs_temporary_tables(db, world):
    def job():
        db.execute("CREATE TEMP TABLE IF NOT EXISTS arranged (id int)")
        db.execute("CREATE TEMPORARY TABLE batch AS SELECT * FROM arranged")
        db.commit()
        world.emit("mail.sent", to="a")
        return db.execute("SELECT id FROM batch").fetchall()

    db.execute("CREATE TEMP TABLE arranged AS SELECT 7 AS id")
    db.commit()
    world.inject("mail.sent#1:crash_before")
    assert world.run(job) == [(7,)]
