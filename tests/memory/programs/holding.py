"""State in libraries' objects, in the process and in the test's own objects. Each name ends in what must be found."""

import contextlib
import contextvars
import dataclasses
import dbm.dumb
import functools
import logging
import os
import secrets
import shelve
import uuid
from pathlib import Path

import blinker
import pluggy
import pytest
import requests
import sqlalchemy
from django.core.cache.backends.locmem import LocMemCache
from django.dispatch import Signal
from loguru import logger
from service import CLIENT, Order, Service
from sqlalchemy import event, orm
from sqlalchemy.event import listens_for

pytestmark = pytest.mark.explore(only=["crash_after"], max_faults=1)
SESSION, REQUEST = requests.Session(), contextvars.ContextVar("request")
blinker.request = contextvars.ContextVar("request_id")  # as structlog keeps what is bound to it
SHELF = shelve.Shelf(dbm.dumb.open("shelf"))  # noqa: SIM115


def draw():
    return uuid.uuid4().hex


def in_variable():
    REQUEST.set(REQUEST.get(None) or draw())
    return REQUEST.get()


def in_attribute():
    SESSION.request_id = getattr(SESSION, "request_id", None) or draw()
    return SESSION.request_id


def in_librarys_variable():
    blinker.request.set(blinker.request.get(None) or draw())
    return blinker.request.get()


KEPT_IN = {
    "environment": lambda: os.environ.setdefault("KEY", secrets.token_urlsafe()),
    "headers": lambda: SESSION.headers.setdefault("X-Request", draw()),
    "container": lambda: SESSION.proxies.setdefault("key", draw()),
    "attribute": in_attribute,
    "variable": in_variable,
    "library": in_librarys_variable,
    "cache": lambda: LocMemCache("keys", {}).get_or_set("key", draw),
}


@pytest.fixture
def refund(world):
    data = {"payment_intent": world.stripe.add_payment(5000)["id"], "amount": 500}
    world.expect("stripe.refund.created")
    url = "https://api.stripe.com/v1/refunds"
    return lambda key="o1": SESSION.post(url, data, headers={"Idempotency-Key": key}, auth=("sk_test_example", "")).ok


@pytest.mark.parametrize("place", KEPT_IN)
def test_key_of_an_earlier_job__duplicate_effect(world, refund, place):
    world.run(KEPT_IN[place])
    world.run(lambda: refund(KEPT_IN[place]()))


@pytest.mark.explore(only=["restart"], max_faults=1)
@pytest.mark.parametrize("place", ["environment", "cache"])
def test_restart__duplicate_effect(world, refund, place):
    for _ in range(2):
        world.run(lambda: refund(KEPT_IN[place]()))


def test_what_the_test_arranges_stays__clean(world, refund, monkeypatch):
    monkeypatch.setenv("KEY", "o1")
    monkeypatch.setitem(SESSION.headers, "X-Request", "o1")
    LocMemCache("arranged", {}).set("key", "o1")
    world.run(lambda: (os.environ.update(OTHER="1"), LocMemCache("arranged", {}).set("other", 1)))
    world.run(lambda: refund(os.environ["KEY"] + SESSION.headers["X-Request"] + LocMemCache("arranged", {}).get("key")))


def test_directory__clean(world, refund, tmp_path):
    start = Path.cwd()
    world.run(os.chdir, tmp_path)
    world.run(refund)
    assert Path.cwd() == (start if world.faults else tmp_path)


def test_store_on_a_file__clean(world, refund):
    SHELF.clear()
    world.run(lambda: SHELF.update(key=draw()))
    world.run(lambda: refund(SHELF["key"]))


def test_key_in_a_private_part__clean(world, refund):
    world.run(lambda: refund(vars(SESSION).setdefault("_key", draw())))


@dataclasses.dataclass
class Mailer:
    sent: int = 0

    def send(self):
        self.sent += 1


def test_mail_in_a_list__assertion(world, refund):
    sent = []
    world.run(lambda: sent.append("mail") or refund())
    assert sent == ["mail"]


def test_double_inside_the_application__assertion(world, refund):
    service = Service(Mailer())
    world.run(lambda: service.mailer.send() or refund())
    assert service.mailer.sent == 1


@pytest.fixture
def orders():
    return {"o1": Order()}


def test_record_in_a_fixture__clean(world, refund, orders):
    order = orders["o1"]

    def job():
        order.key = order.key or draw()
        orders.setdefault("copy", order)
        refund(order.key)

    world.run(job)
    assert orders["copy"] is order


def test_application_in_a_local__duplicate_effect(world, refund):
    service = Service(Mailer())
    world.run(lambda: refund(service.keys.setdefault("o1", draw())))


def test_key_in_a_local__clean(world, refund):
    keys = {}
    world.run(lambda: refund(keys.setdefault("o1", draw())))


def test_local_that_is_rebuilt__duplicate_effect(world, refund):
    keys = {}
    world.on_restart(keys.clear)
    world.run(lambda: refund(keys.setdefault("o1", draw())))


@pytest.mark.explore(only=["crash_before"], max_faults=1)
def test_claim_in_a_local__lost_effect(world, refund):
    claims = set()
    world.run(lambda: claims or claims.add("o1") or refund())


class Worker:
    key = None

    def handle(self, refund):
        self.key = self.key or draw()
        refund(self.key)


def test_object_at_work__duplicate_effect(world, refund):
    worker = Worker()
    world.run(worker.handle, refund)


def test_record_of_a_local_class__clean(world, refund):
    @dataclasses.dataclass
    class Mail:
        about: Order

    sent, order = [], Order()
    world.run(lambda: sent.append(Mail(order)) or refund())
    assert sent == [Mail(order)] * len(world.history.attempts)


LOG, TABLES, SIGNALS = logging.getLogger("registered"), sqlalchemy.MetaData(), [Signal(), blinker.Signal()]
SINK = logger.add(print, filter="nothing")


def register(heard):
    LOG.addHandler(logging.NullHandler())
    SESSION.hooks["response"].append(lambda reply, **options: reply)
    logger.remove(SINK)
    logger.add(heard.append, format="loguru", level=logger.level("REFUND", no=21).name)
    sqlalchemy.Table("refunds", TABLES, sqlalchemy.Column("id"))
    for signal in SIGNALS:
        signal.connect(lambda sender, **details: heard.append("signal"), weak=False)


REGISTERED = set()


@pytest.mark.explore(only=["restart", "crash_after"], max_faults=1)
def test_lazy_registration__clean(world, refund):
    heard = []

    def job():
        if not REGISTERED:
            register(heard)
            REGISTERED.add(True)
        refund()
        logger.log("REFUND", "")
        return [signal.send(None) for signal in SIGNALS]

    world.run(job)
    world.run(job)
    assert heard == ["loguru\n", "signal", "signal"] * 2
    assert len(LOG.handlers) == len(SESSION.hooks["response"]) == 1


SESSIONS, PLUGINS = orm.sessionmaker(sqlalchemy.create_engine("sqlite://")), pluggy.PluginManager("shop")


class Plugin:
    @pluggy.HookimplMarker("shop")
    def refunded(self):
        return "plugin"


def count_statement(connection, *details):
    connection.info["heard"].append("statement")


@functools.cache
def listen(heard):
    event.listen(SESSIONS.kw["bind"], "before_cursor_execute", count_statement)
    PLUGINS.register(Plugin(), name="shop")

    @listens_for(SESSIONS, "after_commit")
    def committed(session):
        heard("commit")


@pytest.mark.explore(only=["restart", "crash_after"], max_faults=1)
def test_registration_that_only_its_name_shows__clean(world, refund):
    heard = []

    def job():
        listen(heard.append)
        refund()
        with SESSIONS.begin() as session:
            session.connection().info["heard"] = heard
            session.execute(sqlalchemy.select(1))
        heard.extend(PLUGINS.hook.refunded())

    world.run(job)
    world.run(job)
    assert heard == ["statement", "commit", "plugin"] * 2


@functools.cache
def make_plugins():
    plugins = pluggy.PluginManager("shop")
    plugins.register(Plugin())
    vars(pluggy).setdefault("the_first", plugins)  # as OpenTelemetry keeps its first provider


@pytest.mark.explore(only=["restart"], max_faults=1)
def test_registry_that_a_library_keeps__clean(world, refund):
    for _ in range(2):
        world.run(lambda: (make_plugins(), Service.seen.append(refund())))
    assert pluggy.the_first.hook.refunded() == ["plugin"]


POOLED = sqlalchemy.create_engine("sqlite:///pooled")
POOLED.connect().close()


@pytest.mark.explore(only=["restart"], max_faults=1)
def test_connect_that_registers_nothing__clean(world, refund):
    """This file also gives a function to a `connect`."""

    def job():
        with POOLED.connect():
            Service.seen.append(refund())

    world.run(job)
    world.run(job)
    assert POOLED.pool.checkedin() == 1


@pytest.mark.explore(only=["restart"], max_faults=1)
def test_set_up_that_a_local_remembers__clean(world, refund):
    service, signal = Service(Mailer()), Signal()
    for _ in range(2):
        world.run(lambda: (service.listen(signal), Service.seen.append(refund())))
    assert len(signal.receivers) == 1
    assert os.environ["LISTENING"] == CLIENT.headers["X-Listening"]


@pytest.mark.explore(only=["restart"], max_faults=1)
def test_set_up_that_a_library_remembers__clean(world, refund):
    log = logging.getLogger("flagged")

    def set_up():
        if not hasattr(log, "_is_ready"):
            log.addHandler(logging.NullHandler())
            log._is_ready = True

    for job in (set_up, lambda: Service.seen.append(refund()), set_up):
        world.run(job)
    assert len(log.handlers) == 1


class Database:
    def __init__(self):
        self.rows, self.pending = [], []

    def add(self, row):
        self.pending.append(row)


class Connection(Database):
    def commit(self):
        self.rows += self.pending
        self.rollback()

    def rollback(self):
        self.pending = []


class UnitOfWork(Database):
    def commit(self):
        self.rows += self.pending

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.pending = []


class Repository(Database):
    @contextlib.contextmanager
    def transaction(self):
        try:
            yield
            self.rows += self.pending
        finally:
            self.pending = []


@pytest.mark.parametrize("kind", [Connection, UnitOfWork, Repository])
def test_double_rolls_back__clean(world, refund, kind):
    db = kind()

    def job():
        with db.transaction() if kind is Repository else db if kind is UnitOfWork else contextlib.nullcontext():
            db.add("o1")
            refund()
            if kind is not Repository:
                db.commit()

    world.run(job)
    assert db.rows == ["o1"]


def test_double_keeps_what_was_committed__assertion(world, refund):
    db = Connection()
    world.run(lambda: (db.add("o1"), db.commit(), refund()))
    assert db.rows == ["o1"]


def test_rollback_reaches_no_service__clean(world, refund):
    class Saga(Connection):
        def rollback(self):
            refund("o2")

    saga = Saga()
    world.run(lambda: (saga.add("o1"), refund()))


class TestInAClass:
    def test_attributes_and_cells__clean(self, world, refund):
        self.tries = tries = 0

        def job():
            nonlocal tries
            self.tries = tries = tries + 1
            refund()

        world.run(job)
        assert self.tries == tries == len(world.history.attempts)
