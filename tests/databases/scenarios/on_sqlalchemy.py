import os

import pytest
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from indoubt.core import blind_spots
from indoubt.core.history import Local

POSTGRES = "PGHOST" in os.environ
race = pytest.mark.explore(max_faults=1, only=["switch"])
duplicate = pytest.mark.fails_with("duplicate-effect", "sql.insert#1:switch")


class Base(orm.DeclarativeBase):
    pass


class Mail(Base):
    __tablename__ = "mails"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    key: orm.Mapped[int | None] = orm.mapped_column(unique=True)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if port := os.environ.get("MARIADB_PORT"):
        login = f"shop:{os.environ['MARIADB_PASSWORD']}@127.0.0.1:{port}"
        plain = {"pymysql": "ssl_disabled=true", "MySQLdb": ""}[os.environ["DRIVER"]]
        return f"mysql+{os.environ['DRIVER'].lower()}://{login}/shop?{plain}"
    return (
        f"postgresql+{os.environ.get('DRIVER', 'psycopg')}://"
        if POSTGRES
        else f"sqlite:///{tmp_path_factory.mktemp('db')}/db"
    )


@pytest.fixture(scope="module")
def engine(url):
    engine = sa.create_engine(url, pool_pre_ping=True)
    Base.metadata.create_all(engine)
    engine.dispose()  # so that the first run connects inside a job
    yield engine
    engine.dispose()


@pytest.fixture(scope="module")
def async_engine(url, engine):
    driver = f"postgresql+{os.environ.get('ASYNC_DRIVER', 'psycopg')}" if POSTGRES else "sqlite+aiosqlite"
    return create_async_engine(sa.make_url(url).set(drivername=driver), pool_pre_ping=True)


@pytest.fixture(autouse=True)
def empty(engine):
    with engine.begin() as connection:
        connection.execute(sa.delete(Mail))


def count(bind):
    with orm.Session(bind) as session:
        return session.scalar(sa.select(sa.func.count(Mail.id)))


def test_a_statement_is_one_point(url, world):
    def job():
        with orm.Session(sa.create_engine(url, poolclass=sa.NullPool)) as session:
            session.scalars(sa.select(Mail)).all()
            session.add(Mail())
            session.commit()

    world.run(job)
    assert [each.point for each in world.history.of(Local)] == ["sql.select", "sql.insert", "sql.commit"]


@race
@duplicate
def test_select_then_insert(engine, world):
    def job():
        with orm.Session(engine) as session:
            if not session.scalar(sa.select(Mail)):
                session.add(Mail())
                session.commit()
                world.emit("mail.sent", to="a")

    world.race(job, job)


@pytest.mark.explore(max_runs=5)
def test_a_unique_constraint(engine, world):
    def job():
        with orm.Session(engine) as session:
            if not session.scalar(sa.select(Mail)):
                session.add(Mail(key=1))
                session.commit()

    world.race(job, job)
    assert count(engine) == 1


@race
@duplicate
def test_select_then_insert_with_tasks(async_engine, world):
    async def job():
        async with AsyncSession(async_engine) as session:
            if not await session.scalar(sa.select(Mail)):
                session.add(Mail())
                await session.commit()
                world.emit("mail.sent", to="a")

    world.race(job, job)


@pytest.mark.explore(max_runs=5)
def test_a_unique_constraint_with_tasks(engine, async_engine, world):
    async def job():
        async with AsyncSession(async_engine) as session:
            if not await session.scalar(sa.select(Mail)):
                session.add(Mail(key=1))
                await session.commit()

    world.race(job, job)
    assert count(engine) == 1


@pytest.mark.parametrize("pool", [sa.SingletonThreadPool, sa.StaticPool])
def test_racing_jobs_share_a_database_in_memory(world, pool):
    def job():
        with orm.Session(engine) as session, session.begin():
            session.add(Mail())

    engine = sa.create_engine("sqlite://", poolclass=pool)
    Base.metadata.create_all(engine)
    world.inject("sql.commit#1:switch,sql.commit#2:crash_before")
    world.race(job, job)
    assert count(engine) == 2


@pytest.mark.parametrize("mode", ["rollback_only", "create_savepoint"])
@pytest.mark.parametrize("arranged", [0, 1])
@pytest.mark.parametrize(("crash", "left"), [("1:crash_before", 2), ("1:crash_after", 3), ("2:crash_before", 3)])
def test_sessions_joined_to_the_tests_transaction(engine, world, mode, arranged, crash, left):
    def job():
        with sessions() as session:
            for _ in range(2):
                session.add(Mail())
                session.commit()

    with engine.connect() as connection:
        transaction = connection.begin()
        sessions = orm.sessionmaker(connection, join_transaction_mode=mode)
        if arranged:
            connection.execute(sa.insert(Mail))
        world.inject(f"sql.commit#{crash}")
        world.run(job)
        assert count(connection) == arranged + left
        transaction.rollback()
    assert count(engine) == 0


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("point", ["insert#2", "commit#1"])
def test_a_store_error_undoes_the_transaction(engine, world, joined, point):
    def job():
        with orm.Session(connection if joined else engine, join_transaction_mode="create_savepoint") as session:
            for _ in range(2):
                session.add(Mail())
                session.flush()
            session.commit()

    with engine.connect() as connection:
        connection.begin()
        world.inject(f"sql.{point}:store_error")
        world.run(job)
        assert count(connection) == 2


def by_flush(session):
    session.add(Mail())
    session.commit()


def by_statement(session):
    session.execute(sa.insert(Mail))
    session.commit()


@pytest.mark.parametrize("point", ["insert", "commit"])
@pytest.mark.parametrize("save", [by_flush, by_statement])
def test_a_lent_session_is_rolled_back_for_the_retry(engine, world, save, point):
    world.inject(f"sql.{point}#1:store_error")
    with orm.Session(engine) as session:
        world.run(save, session)
    assert (count(engine), blind_spots.recorded()) == (1, [])


@pytest.mark.parametrize("point", ["insert", "commit"])
def test_a_lent_session_with_tasks(engine, async_engine, world, point):
    async def job():
        await session.run_sync(by_flush)

    session = AsyncSession(async_engine)
    world.inject(f"sql.{point}#1:store_error")
    world.run(job)
    assert (count(engine), blind_spots.recorded()) == (1, [])


class Worker:
    def __init__(self, session):
        self.session = session

    def work(self):
        by_flush(self.session)


@pytest.mark.fails_with("PendingRollbackError")
def test_a_session_that_the_application_keeps_is_not(engine, world):
    world.inject("sql.insert#1:store_error")
    with orm.Session(engine) as session:
        worker = Worker(session)
        world.run(worker.work)
