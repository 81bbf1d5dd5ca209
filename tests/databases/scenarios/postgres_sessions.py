import asyncio
import time
from contextlib import closing, contextmanager

import asyncpg
import psycopg
import psycopg2
import pytest
import sqlalchemy

from indoubt.runtime import real

SCHEMA = """
DROP SCHEMA IF EXISTS sessions CASCADE;
DROP ROLE IF EXISTS clerk, hasty;
CREATE ROLE clerk;
CREATE ROLE hasty LOGIN SUPERUSER;
ALTER ROLE hasty SET lock_timeout = '20ms';
CREATE SCHEMA sessions;
CREATE TABLE sessions.counts AS SELECT 0 AS n;
CREATE FUNCTION sessions.enter() RETURNS void LANGUAGE plpgsql
AS $$ BEGIN SET app.actor = 'job'; CREATE TEMP TABLE made_inside (id serial); END $$;
"""
SESSION = """
SELECT current_user::text, current_setting('search_path'), current_setting('work_mem'),
    current_setting('app.kept', true), current_setting('app.region', true),
    concat(current_setting('app.tenant', true), current_setting('app.actor', true)),
    ARRAY(SELECT pg_listening_channels()), ARRAY(SELECT name FROM pg_prepared_statements WHERE from_sql),
    ARRAY(SELECT name FROM pg_cursors WHERE is_holdable),
    ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = pg_my_temp_schema())
"""
ARRANGED = ["SET work_mem = '5MB'", "SET app.region = 'north'", "LISTEN kept", "PREPARE kept AS SELECT 1"]
LEFT = [
    "SELECT sessions.enter()", "SET search_path = sessions", "RESET work_mem", "SET app.kept = 'lost'",
    "UNLISTEN *", "LISTEN orders", "DEALLOCATE kept", "PREPARE peek AS SELECT 2", "CREATE TEMP VIEW recent AS SELECT 1",
    "DECLARE rest CURSOR WITH HOLD FOR SELECT 1", "SET default_transaction_read_only = on", "SET ROLE clerk",
]  # fmt: skip


@pytest.fixture(scope="module", autouse=True)
def schema():
    with psycopg.connect(autocommit=True) as connection:
        connection.execute(SCHEMA)


@contextmanager
def connected(driver, *, commits_each=True, **options):
    """Yields a function that sends a statement, with `?` for a parameter."""
    if driver == "asyncpg":
        with closing(asyncio.new_event_loop()) as loop:
            options = {{"dbname": "database", "sslmode": "ssl"}.get(name, name): each for name, each in options.items()}
            db = loop.run_until_complete(asyncpg.connect(**options))
            try:
                yield lambda sql, *args: list(
                    map(tuple, loop.run_until_complete(db.fetch(sql.replace("?", "$1"), *args)))
                )
            finally:
                loop.run_until_complete(db.close())
        return
    with closing({"psycopg": psycopg, "psycopg2": psycopg2}[driver].connect(**options)) as db:
        db.autocommit = commits_each

        def ask(sql, *args):
            if sql == "ROLLBACK":
                return db.rollback()
            with db.cursor() as cursor:
                cursor.execute(sql.replace("?", "%s"), args or None)
                return cursor.description and cursor.fetchall()

        yield ask


@pytest.fixture(params=["psycopg", "psycopg2", "asyncpg"])
def driver(request):
    return request.param


def leave_things(ask):
    ask("SELECT set_config(?, '7', false)", "app.tenant")
    for sql in LEFT:
        ask(sql)


@pytest.mark.parametrize("way", [{}, {"host": "127.0.0.1", "sslmode": "require"}], ids=["plain", "encrypted"])
@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_crash_puts_the_session_back(world, driver, way, is_earlier):
    def job():
        if not is_earlier and time.time() < began + 0.5:
            leave_things(ask)
        ask("SELECT 1")
        world.emit("mail.sent")

    with connected(driver, **way) as ask:
        for sql in [*ARRANGED, "SET app.kept = 'yes'", *([] if way else ["CREATE TEMP TABLE kept ()"])]:
            ask(sql)
        before, began = ask(SESSION), time.time()
        if is_earlier:
            world.run(leave_things, ask)
        world.inject("mail.sent#1:crash_before")
        world.run(job)
        assert ask(SESSION) == before


def test_what_the_test_sets_between_jobs_stays(world):
    with connected("psycopg") as ask:
        world.run(ask, "SET work_mem = '7MB'")
        ask("SET search_path = sessions")
        world.inject("mail.sent#1:crash_before")
        world.run(world.emit, "mail.sent")
        assert ask("SELECT current_setting('work_mem'), current_setting('search_path')") == [("4MB", "sessions")]


@pytest.fixture(scope="module")
def lasting():
    with connected("psycopg2") as ask:
        yield ask


@pytest.mark.explore(max_faults=1, only=["crash_*"])
@pytest.mark.parametrize("mails", [False, pytest.param(True, marks=pytest.mark.fails_with("duplicate-effect"))])
def test_each_run_starts_from_the_same_session(lasting, world, mails):
    def job():
        lasting("PREPARE once AS SELECT n FROM sessions.counts")
        if lasting("EXECUTE once") == [(0,)] and mails:
            world.emit("mail.sent")
        lasting("UPDATE sessions.counts SET n = 0")

    world.run(job)


class Reader:
    def __init__(self, ask, name):
        self.ask, self.name, self.is_prepared = ask, name, False

    def read(self):
        if not self.is_prepared:
            self.ask(f"PREPARE {self.name} AS SELECT 1")
            self.is_prepared = True
        self.ask(f"EXECUTE {self.name}")
        self.ask("UPDATE sessions.counts SET n = 0")


@pytest.fixture(scope="module")
def lasting_reader(lasting):
    return Reader(lasting, "of_the_module")


@pytest.mark.explore(max_faults=1, only=["crash_after"])
@pytest.mark.parametrize("is_lasting", [False, True])
def test_what_the_tests_object_remembers_stays(lasting, lasting_reader, world, is_lasting):
    reader = lasting_reader if is_lasting else Reader(lasting, "of_the_run")
    world.run(reader.read)
    world.run(reader.read)


@pytest.fixture(scope="module")
def engine():
    yield (engine := sqlalchemy.create_engine("postgresql+psycopg2://"))
    engine.dispose()


@pytest.mark.explore(max_faults=1, only=["crash_after"])
def test_what_a_pooled_connection_remembers_stays(engine, world):
    def job():
        with engine.begin() as db:
            if not db.info.get("is_prepared"):
                db.exec_driver_sql("PREPARE reset_all AS UPDATE sessions.counts SET n = 0")
                db.info["is_prepared"] = True
            db.exec_driver_sql("EXECUTE reset_all")

    world.run(job)


@pytest.fixture(scope="module")
def stranger():
    with psycopg.connect(autocommit=True) as db:
        yield db.execute("SELECT pg_advisory_lock(7)")


def test_a_timeout_ends_a_wait_for_a_stranger(stranger, world):
    with psycopg.connect() as other, psycopg.connect(user="hasty", dbname="postgres") as db:
        other.execute("SELECT 1")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            world.run(db.execute, "SELECT pg_advisory_lock(7)")


@pytest.mark.parametrize(
    ("driver", "commits_each"), [("psycopg", False), ("psycopg2", False), ("psycopg", True), ("asyncpg", True)]
)
@pytest.mark.parametrize(("held_s", "outcome"), [(0.01, "done"), (5, "lock timeout")])
def test_a_roles_timeout_passes_in_the_worlds_time_alone(world, driver, commits_each, held_s, outcome):
    def holder():
        with psycopg.connect() as db:
            db.execute("UPDATE sessions.counts SET n = 0")
            time.sleep(0.002)
            real.sleep(0.05)  # a slow machine
            time.sleep(held_s)

    def waiter():
        time.sleep(0.001)
        with connected(driver, commits_each=commits_each, user="hasty", dbname="postgres") as ask:
            try:
                ask("UPDATE sessions.counts SET n = 0")
                ending = "done" if ask("SHOW lock_timeout") == [("20ms",)] else "changed"
            except (psycopg.Error, psycopg2.Error, asyncpg.PostgresError) as error:
                ending = str(error).removeprefix("canceling statement due to ")
            ask("ROLLBACK")
            return ending, ask("SHOW lock_timeout")

    assert world.race(holder, waiter, attempts=1)[1] == (outcome, [("20ms",)])
