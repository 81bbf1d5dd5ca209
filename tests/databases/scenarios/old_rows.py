"""Rows that a wider fixture wrote, on whichever database the environment leads to."""

import time
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from on_sqlalchemy import url  # noqa: F401

from indoubt.core import blind_spots

LONG_AGO = datetime(2019, 3, 4, 5, 6, 7)


def make(db, table, **columns):
    """The first value of each column gives its type."""
    types = {datetime: sa.DateTime, int: sa.BigInteger, dict: sa.JSON}
    made = sa.Table(table, sa.MetaData(), *(sa.Column(name, types[type(each[0])]) for name, each in columns.items()))
    made.drop(db, checkfirst=True)
    made.create(db)
    db.execute(made.insert(), [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])


@pytest.fixture(scope="module")
def db(url):  # noqa: F811
    with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as db:
        db.exec_driver_sql("DROP VIEW IF EXISTS outer_view")
        db.exec_driver_sql("DROP VIEW IF EXISTS inner_view")
        yield db


@pytest.fixture(scope="module")
def stamped(db):
    now = datetime.now(UTC).replace(tzinfo=None)
    far = now.replace(second=31) + timedelta(seconds=123_456_780)
    make(db, "crowd", seen=[LONG_AGO] * 600 + [now])
    make(db, "passes", far=[far], z=[int(time.time() * 1000)], body=[{"until": now.isoformat()}], number=[7])
    make(db, "mixed", typed=[datetime(2026, 12, 20, 10, 11, 12)], epoch=[1_798_000_017], made=[now])
    db.exec_driver_sql("CREATE VIEW inner_view AS SELECT seen AS renamed FROM crowd")
    db.exec_driver_sql("CREATE VIEW outer_view AS SELECT count(renamed) AS total FROM inner_view")
    if db.dialect.name != "sqlite":
        reads = "CREATE OR REPLACE FUNCTION latest() RETURNS bigint {} RETURN (SELECT max(z) FROM passes)"
        db.exec_driver_sql(reads.format("READS SQL DATA" if db.dialect.name == "mysql" else ""))
        yield
        db.exec_driver_sql("DROP FUNCTION latest")
    else:
        yield


@pytest.fixture(scope="module")
def fixed(db):
    steps = range(1, 400)
    worked_out = [LONG_AGO + timedelta(seconds=each * 100_003.25) for each in steps]
    make(db, "history", seen=worked_out, serial=[each * 10_000_019 for each in steps])


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT seen FROM crowd", ["seen"]),
        ("SELECT total FROM outer_view", ["seen"]),
        ("SELECT latest()", ["z"]),
        ("SELECT * FROM passes", ["body", "far", "z"]),
        ("SELECT number * 2 FROM passes", []),
        ("UPDATE passes SET number = 8, far = far WHERE number = 0", ["far"]),
        ("UPDATE passes SET z = 1 WHERE number = 0", []),
        ("SELECT typed, epoch FROM mixed", []),
        ("SELECT * FROM history", []),
    ],
)
def test_a_real_time_is_a_blind_spot_wherever_a_job_reads_it(db, stamped, fixed, world, sql, columns):
    if "latest" in sql and db.dialect.name == "sqlite":
        pytest.skip("SQLite stores no functions")
    world.clock.set(datetime(2001, 1, 1, tzinfo=UTC))
    world.run(lambda: db.exec_driver_sql(sql).close())
    assert [spot.what.partition(",")[0].split()[-1] for spot in blind_spots.recorded()] == columns
