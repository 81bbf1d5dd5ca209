"""What a killed attempt writes to the test's queues, records and spies. Each name ends in what must be found."""

import asyncio
import collections
import dataclasses
import logging.handlers
import queue
import sqlite3
import sys
import threading
import uuid

import pytest
import requests
from service import Service

pytestmark = pytest.mark.explore(only=["crash_after"], max_faults=1)
QUEUES = [queue.Queue, queue.SimpleQueue, asyncio.Queue]


@pytest.fixture
def refund(world):
    data = {"payment_intent": world.stripe.add_payment(5000)["id"], "amount": 500}
    world.expect("stripe.refund.created")
    url = "https://api.stripe.com/v1/refunds"
    return lambda key="o1": requests.post(url, data, headers={"Idempotency-Key": key}, auth=("sk_test_example", "")).ok


def drained(items):
    return [items.get_nowait() for _ in range(items.qsize())]


@pytest.fixture
def tell_once(world, refund):
    """Runs a job that tells in its first attempt alone."""
    return lambda tell: world.run(lambda: (world.faults or tell(), refund()))


@pytest.mark.parametrize("kind", QUEUES)
def test_mail_in_a_queue__assertion(world, refund, kind):
    outbox = kind()
    world.run(lambda: outbox.put_nowait("mail") or refund())
    assert drained(outbox) == ["mail"]


@pytest.mark.parametrize("kind", QUEUES)
def test_mail_in_a_doubles_queue__clean(tell_once, kind):
    class Mailer:
        def __init__(self):
            self.outbox = kind()

    service = Service(Mailer())
    service.mailer.outbox.put_nowait("older")
    tell_once(lambda: service.mailer.outbox.put_nowait("mail"))
    assert drained(service.mailer.outbox) == ["older", "mail"]


@pytest.mark.explore(only=["crash_before"], max_faults=1)
@pytest.mark.parametrize("kind", QUEUES)
def test_order_taken_from_a_queue__lost_effect(world, refund, kind):
    async def job():
        for order in drained(orders):
            refund(order)

    orders = kind()
    orders.put_nowait("o1")
    world.run(job)


@pytest.mark.parametrize("kind", QUEUES[:2])
def test_queue_of_a_thread_is_memory__clean(world, refund, kind):
    def job():
        for order in ("o1", "o2", None):
            work.put(order)
        worker = threading.Thread(target=lambda: [order == "o1" and refund() for order in iter(work.get, None)])
        worker.start()
        worker.join()

    work = kind()
    world.run(job)
    assert work.empty()


def test_queue_of_a_task_is_memory__clean(world, refund):
    async def worker():
        while order := await work.get():
            order == "o1" and refund()

    async def job():
        for order in ("o1", "o2", None):
            work.put_nowait(order)
        await asyncio.create_task(worker())

    work = asyncio.Queue()
    world.run(job)
    assert work.empty()


class Listing(logging.Handler):
    def __init__(self):
        super().__init__()
        self.records = []

    def emit(self, record):
        self.records.append(record)


KEPT = Listing()


@pytest.mark.parametrize("kind", QUEUES[:2])
@pytest.mark.parametrize("has_listener", [False, True])
def test_log_through_a_queue__clean(tell_once, kind, has_listener):
    log, records = logging.getLogger("queued"), kind()
    KEPT.records.clear()
    listener = logging.handlers.QueueListener(records, KEPT)
    log.handlers = [logging.handlers.QueueHandler(records)]
    if has_listener:
        listener.start()
    tell_once(lambda: log.error("needs a person"))
    if has_listener:
        listener.stop()
    assert [each.getMessage() for each in KEPT.records + drained(records)] == ["needs a person"]


class Declined(Exception):
    def __init__(self, order, *, code):
        super().__init__(f"{order} was declined")
        self.code = code


@dataclasses.dataclass
class Mail:
    part: object


def caught():
    try:
        raise Declined("o1", code=402)
    except Declined:
        return sys.exc_info()


def of_a_new_class():
    @dataclasses.dataclass
    class Line:
        amount: int

        def doubled(self):
            return self.amount * 2

    return Line(5)


PARTS = {
    "lock": (threading.Lock, lambda lock: lock.acquire(blocking=False)),
    "event": (threading.Event, lambda event: event.set() or event.wait()),
    "lambda": (lambda: (lambda amount: lambda: Mail(amount))(5), lambda render: render() == Mail(5)),
    "class": (of_a_new_class, lambda line: (dataclasses.asdict(line), line.doubled()) == ({"amount": 5}, 10)),
    "row": (lambda: collections.namedtuple("Row", "id")(7), lambda row: row.id == 7),
    "error": (caught, lambda info: (str(info[1]), info[1].code) == ("o1 was declined", 402)),
    "older": (lambda: sys.stderr, lambda stream: stream is sys.stderr),
    "connection": (lambda: sqlite3.connect(":memory:"), lambda db: "Connection" in repr(db)),
}


@pytest.mark.parametrize("part", PARTS)
def test_record_that_pickle_refuses__clean(tell_once, part):
    sent, (make, is_whole) = [], PARTS[part]
    tell_once(lambda: sent.append(Mail(make())))
    (mail,) = sent
    assert is_whole(mail.part)


def test_second_record_with_a_lock__assertion(world, refund):
    sent = []
    world.run(lambda: sent.append(Mail(threading.Lock())) or refund())
    assert len(sent) == 1


def test_connection_beside_a_record__clean(world, refund):
    def job():
        made.setdefault("db", sqlite3.connect(":memory:")).execute("SELECT 1")
        made["tries"] += 1
        refund()

    made = {"tries": 0}
    world.run(job)
    assert made["tries"] == len(world.history.attempts)


def test_connection_in_a_repository__clean(world, refund):
    made = {}
    world.run(lambda: made.setdefault("mail", Mail(sqlite3.connect(":memory:"))).part.execute("SELECT 1") and refund())


def test_dead_connection_that_is_used__assertion(tell_once):
    sent = []
    tell_once(lambda: sent.append(Mail(sqlite3.connect(":memory:"))))
    assert hasattr(sent[0].part, "execute")


class Spy:
    def __init__(self, refund):
        self.calls, self.count, self._refund = [], 0, refund

    def send(self, key):
        self.calls.append(key)
        self.count += 1
        self._refund(key)


class Gateway(Spy):
    def send(self, key):
        super().send(key if key not in self.calls else self.calls[0])


@pytest.mark.parametrize("kind", [Spy, Gateway])
def test_spy_at_work__clean(world, refund, kind):
    spy = kind(refund)
    world.run(spy.send if kind is Spy else Service(spy).notify, "o1")
    assert len(spy.calls) == spy.count == len(world.history.attempts)


def test_spy_called_twice__assertion(world, refund):
    spy = Spy(refund)
    world.run(spy.send, "o1")
    assert spy.calls == ["o1"]


def test_key_beside_a_spys_calls__duplicate_effect(world, refund):
    class Worker(Spy):
        key = None

        def handle(self):
            self.key = self.key or uuid.uuid4().hex
            self.send(self.key)

    worker = Worker(refund)
    world.run(worker.handle)
