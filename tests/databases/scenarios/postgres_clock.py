import asyncio
import io
import time
from contextlib import closing
from datetime import UTC, datetime

import asyncpg
import psycopg
import psycopg2
import pytest

from indoubt.core import blind_spots

THEN = datetime(2031, 5, 6, 7, 8, 9, tzinfo=UTC)
SCHEMA = """
DROP SCHEMA IF EXISTS clocks CASCADE;
CREATE SCHEMA clocks;
CREATE TABLE leases (id int PRIMARY KEY, taken timestamptz NOT NULL DEFAULT now());
CREATE TABLE "Log" (
    id serial UNIQUE, note text, "At" timestamptz DEFAULT CURRENT_TIMESTAMP, share text DEFAULT now()::date || '%'
);
CREATE TABLE stamped (id int, at timestamptz);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.at = now(); RETURN NEW; END';
CREATE TRIGGER stamping BEFORE UPDATE ON stamped FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE VIEW overdue AS SELECT * FROM leases WHERE taken < now();
CREATE VIEW counted AS SELECT count(*) FROM overdue;
CREATE FUNCTION tally() RETURNS bigint LANGUAGE sql AS 'SELECT * FROM counted';
CREATE FUNCTION today() RETURNS date RETURN now()::date;
CREATE TABLE offers (ends timestamptz CHECK (ends > now()));
CREATE TABLE grants (ends date);
ALTER TABLE grants ENABLE ROW LEVEL SECURITY;
CREATE POLICY live ON grants USING (ends > today());
"""


@pytest.fixture(scope="session")
def admin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGOPTIONS", "-c search_path=clocks -c timezone=UTC")
        with psycopg.connect(autocommit=True) as connection:
            connection.execute(SCHEMA)
            yield connection


@pytest.fixture(autouse=True)
def empty(admin):
    admin.execute('DELETE FROM leases; DELETE FROM "Log"')


def through_dbapi(driver, sql):
    with closing(driver.connect()) as connection, connection, connection.cursor() as cursor:
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()]


async def through_asyncpg(sql):
    connection = await asyncpg.connect(server_settings={"search_path": "clocks", "timezone": "UTC"})
    try:
        return [tuple(row) for row in await (await connection.prepare(sql)).fetch()]
    finally:
        await connection.close()


@pytest.fixture(params=["psycopg", "psycopg2", "asyncpg"])
def ask(request):
    if request.param == "asyncpg":
        return lambda sql: asyncio.run(through_asyncpg(sql))
    return lambda sql: through_dbapi({"psycopg": psycopg, "psycopg2": psycopg2}[request.param], sql)


def work_under_a_lease(world, ask, expiry):
    def job():
        if not ask(f"INSERT INTO leases (id) VALUES (1) ON CONFLICT (id) DO {expiry} RETURNING id"):
            raise RuntimeError("another worker has the lease")
        ask("DELETE FROM leases RETURNING id")

    world.run(job)


@pytest.mark.explore(max_faults=1, only=["crash_after"])
def test_a_lease_expires(world, ask):
    work_under_a_lease(world, ask, "UPDATE SET taken = now() WHERE leases.taken < now() - interval '20 seconds'")


@pytest.mark.explore(max_faults=1, only=["crash_after"])
@pytest.mark.fails_with("never-finished", "sql.")
def test_a_lease_with_no_expiry_never_finishes(world, ask):
    work_under_a_lease(world, ask, "NOTHING")


READINGS = [
    "now()", "pg_catalog.NOW ( )", "CURRENT_TIMESTAMP", "current_timestamp(3)", "LOCALTIMESTAMP", "clock_timestamp()",
    "statement_timestamp()", "transaction_timestamp()", "CURRENT_DATE + LOCALTIME", "CURRENT_DATE + CURRENT_TIME",
    "'now'::timestamptz", "'tomorrow'::date - 1 + localtime(0)", "to_timestamp(extract(epoch FROM now()))",
    "'2031-01-06 07:08:09'::timestamp + age('2031-01-06'::timestamp)",
]  # fmt: skip


def test_every_way_to_read_the_clock(world, ask):
    world.clock.set(THEN)
    columns = ", ".join(f"date_trunc('second', ({each})::timestamptz)" for each in READINGS)
    assert world.run(ask, f"SELECT {columns}") == [(THEN,) * len(READINGS)]


def test_names_and_text_stay(admin, world):
    cursor = admin.execute("SELECT now(), current_date, 'now()' AS current_time, $$now()$$ AS a, E'\\'now()' AS b")
    assert [each.name for each in cursor.description] == ["now", "current_date", "current_time", "a", "b"]
    assert cursor.fetchone()[2:] == ("now()", "now()", "'now()")


def test_now_is_the_start_of_the_transaction(world):
    def job():
        with psycopg.connect() as db:
            db.execute("SELECT 1")
            time.sleep(60)
            return db.execute("SELECT clock_timestamp() - now()").fetchone()[0].seconds

    assert world.run(job) == 60


@pytest.mark.parametrize(
    "sql",
    [
        'INSERT INTO "Log" (note) VALUES (%(note)s), (lower(%(note)s))',
        'INSERT INTO clocks."Log" AS log VALUES (DEFAULT, %(note)s)',
        'INSERT INTO "Log" ("At", note) VALUES (DEFAULT, %(note)s)',
        "INSERT INTO \"Log\" (note, share) VALUES (%(note)s, current_date || '%%')",
        'INSERT INTO "Log" DEFAULT VALUES',
        'INSERT INTO "Log" (note) SELECT %(note)s WHERE NOT EXISTS (SELECT 1 FROM leases) ON CONFLICT DO NOTHING',
        'INSERT INTO "Log" (note) SELECT DISTINCT ON (n) n IS DISTINCT FROM 1 FROM generate_series(1, 2) n',
        'WITH made AS (INSERT INTO "Log" (note) VALUES (%(note)s) RETURNING id) SELECT * FROM made',
    ],
)
def test_a_columns_default(admin, world, sql):
    world.clock.set(THEN)
    world.run(lambda: admin.execute(sql, {"note": "x"}) and None)
    rows = admin.execute('SELECT DISTINCT date_trunc(\'second\', "At"), share FROM "Log"').fetchall()
    assert rows == [(THEN, "2031-05-06%")]
    assert blind_spots.recorded() == []


def test_a_default_set_again_and_in_a_pipeline(admin, world):
    with admin.pipeline():
        admin.execute("INSERT INTO leases VALUES (1, '2001-01-01')")
        world.clock.set(THEN)
        admin.execute("UPDATE leases SET taken = DEFAULT")
    assert admin.execute("SELECT date_trunc('second', taken) FROM leases").fetchall() == [(THEN,)]


def test_the_schema_keeps_the_real_clock(admin, world):
    admin.execute("CREATE TEMPORARY TABLE made (at timestamptz DEFAULT now()); INSERT INTO leases VALUES (1, now())")
    default = "SELECT column_default FROM information_schema.columns WHERE table_name = 'made'"
    assert admin.execute(default).fetchall() == [("now()",)]


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("INSERT INTO stamped VALUES (1)", []),
        ("SELECT * FROM stamped FOR UPDATE", []),
        ("UPDATE stamped SET id = 2", ["the trigger stamping on stamped"]),
        ("SELECT * FROM overdue", ["the view overdue"]),
        ("SELECT tally()", ["the function tally"]),
        ("SELECT * FROM grants", ["a policy on grants"]),
        ("SELECT * FROM offers", []),
        ("INSERT INTO offers VALUES (NULL)", ["a check on offers"]),
        ("DO $$ BEGIN PERFORM now(); END $$", ["a DO block"]),
        ("DO $$ BEGIN PERFORM pg_sleep(0); END $$", ["a DO block"]),
        ("INSERT INTO leases (id) SELECT 1 UNION SELECT 2", ["a column's default"]),
    ],
)
def test_what_stays_real_is_a_blind_spot_when_used(admin, world, sql, named):
    world.run(lambda: admin.execute(sql) and None)
    assert [spot.what.partition(",")[0].partition(" reads")[0] for spot in blind_spots.recorded()] == named


@pytest.fixture(scope="module")
def older_than_the_world():
    with psycopg.connect(autocommit=True) as db:
        db.execute('CREATE TEMP TABLE "Seeds" (at timestamp DEFAULT now(), hour time DEFAULT now())')
        db.execute('INSERT INTO "Seeds" DEFAULT VALUES')
        yield db


@pytest.mark.parametrize(
    ("condition", "spots"), [("at > now() - interval '1 day'", 1), ("at IS NOT NULL", 1), ("true", 0)]
)
def test_a_row_with_the_real_time_is_a_blind_spot(older_than_the_world, world, condition, spots):
    world.clock.set(datetime(2001, 1, 1, tzinfo=UTC))
    world.run(lambda: older_than_the_world.execute(f'SELECT 1 FROM "Seeds" WHERE {condition}').fetchall())
    assert ["rows of Seeds" in spot.what for spot in blind_spots.recorded()] == [True] * spots


@pytest.mark.parametrize(
    "sleep",
    [
        "pg_sleep(600)",
        "pg_catalog.pg_sleep(n * 100), pg_sleep(-5) FROM generate_series(1, 3) n",
        "pg_sleep_for('10 minutes')",
        "pg_sleep(60), pg_sleep_until(now() + interval '10 minutes')",
    ],
)
def test_a_sleep_passes_in_the_worlds_time(world, ask, sleep):
    began = time.time()
    world.run(ask, f"SELECT {sleep}")
    assert round(time.time() - began) == 600
    assert blind_spots.recorded() == []


def test_a_timeout_cuts_a_sleep_short(world):
    async def impatient():
        connection = await asyncpg.connect()
        with pytest.raises(TimeoutError):
            await connection.execute("SELECT pg_sleep($1)", 600, timeout=5)
        await connection.execute("SET statement_timeout = '20s'")
        with pytest.raises(asyncpg.QueryCanceledError):
            await connection.execute("SELECT pg_sleep(600)")
        await connection.close()

    began = time.time()
    world.run(impatient)
    assert round(time.time() - began) == 25


def copy_by_psycopg():
    with psycopg.connect() as db, db.cursor().copy("COPY leases (id) FROM STDIN") as copy:
        copy.write_row([1])


def copy_by_psycopg2():
    with closing(psycopg2.connect()) as db:
        db.cursor().copy_from(io.StringIO("1"), "leases", columns=["id"])


async def copy_by_asyncpg():
    db = await asyncpg.connect()
    await db.copy_records_to_table("leases", schema_name="clocks", records=[(1,)], columns=["id"])
    await db.close()


@pytest.mark.parametrize("job", [copy_by_psycopg, copy_by_psycopg2, copy_by_asyncpg])
def test_a_default_under_copy_is_a_blind_spot(world, job):
    world.run(job)
    assert ["under COPY into leases" in spot.what for spot in blind_spots.recorded()] == [True]


@pytest.fixture(scope="module")
def seeded():
    columns = {
        "renews_at": "now() + interval '1 year'",
        "ended_at": "localtimestamp - interval '90 days'",
        "due_on": "current_date + 100",
        "typed_at": "timestamptz '2024-03-14 10:30Z'",
    }
    with psycopg.connect(autocommit=True) as db:
        db.execute(f"CREATE TEMP TABLE plans AS SELECT {', '.join(f'{sql} {name}' for name, sql in columns.items())}")
        db.execute("CREATE TEMP TABLE trials (due_on date)")
        yield db


@pytest.mark.parametrize(
    ("source", "spots"),
    [
        ("renews_at FROM plans", 1),
        ("ended_at FROM plans", 1),
        ("due_on FROM plans", 1),
        ("typed_at FROM plans", 0),
        ("* FROM trials", 0),
    ],
)
def test_a_real_time_is_a_blind_spot_however_far_from_today(seeded, world, source, spots):
    seeded.execute("INSERT INTO trials VALUES (current_date + 100)")
    world.run(lambda: seeded.execute(f"SELECT {source}").fetchall())
    assert len(blind_spots.recorded()) == spots
