"""Set-up under a flag. Each way has what makes it, and what counts how often it is in force."""

import asyncio
import contextlib
import functools
import logging
import os

import anyio
import fastapi
import odd_bus
from dependency_injector import containers, providers
from odd_bus import callbacks

BUS, APP, READY, SEEN = odd_bus.Bus(), fastapi.FastAPI(openapi_url=None), set(), []


def audit():
    pass


class Auditor:
    def audit(self):
        pass


def decorate():
    @BUS.reacts("paid")
    def paid():
        pass


def add_route():
    @APP.post("/paid")
    def paid():
        pass


def wrap_records():
    inner = logging.getLogRecordFactory()

    def make_record(*args, **kwargs):
        record = inner(*args, **kwargs)
        record.wrappings = getattr(record, "wrappings", 0) + 1
        return record

    logging.setLogRecordFactory(make_record)


def patch():
    if not hasattr(odd_bus.Bus, "is_patched"):
        inner = odd_bus.Bus.count
        odd_bus.Bus.count = lambda self: inner(self) + 1
        odd_bus.Bus.is_patched = True


def replace_list():
    odd_bus.key = [*(odd_bus.key or ()), audit]


def count():
    return BUS.count()


WAYS = {
    "kept": (lambda: BUS.use(audit), count),
    "object": (lambda: BUS.use(Auditor()), count),
    "annotated": (lambda: BUS.tap(Auditor().audit), count),
    "starred": (lambda: BUS.each(audit), count),
    "awaited": (lambda: asyncio.run(BUS.follow(audit)), count),
    "decorator": (decorate, count),
    "decorator called": (lambda: BUS.reacts("paid")(audit), count),
    "in a class": (lambda: BUS.task()(audit), count),
    "route": (add_route, lambda: len(APP.routes)),
    "record factory": (wrap_records, lambda: logging.makeLogRecord({}).wrappings),
    "global list": (lambda: odd_bus.callbacks.append(audit), lambda: len(callbacks)),
    "imported list": (lambda: callbacks.append(audit), lambda: len(callbacks)),
    "list in a dict": (lambda: odd_bus.by_topic["paid"].append(audit), lambda: len(odd_bus.by_topic["paid"])),
    "replaced list": (replace_list, lambda: len(odd_bus.key)),
    "monkey patch": (patch, count),
}


def times_in_force(way):
    make, times = WAYS[way]
    if way not in READY:
        make()
        READY.add(way)
    return times()


def make_auditor():
    BUS.use(auditor := Auditor())
    return auditor


class Container(containers.DeclarativeContainer):
    singleton = providers.Singleton(make_auditor)
    handler = providers.Factory(list, providers.List(singleton))


CONTAINER = Container()


def configure():
    callbacks.append(audit)
    os.environ["CONFIGURED"] = "yes"


class WithNone:
    client = None

    def ensure(self):
        if self.client is None:
            configure()
            self.client = "made"


class WithProperty:
    @functools.cached_property
    def client(self):
        configure()
        return "made"

    def ensure(self):
        return self.client


@contextlib.asynccontextmanager
async def lifespan(app):
    callbacks.append(lambda: None)
    await BUS.follow(audit)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(asyncio.Event().wait)
        yield
        tasks.cancel_scope.cancel()


WEB = fastapi.FastAPI(lifespan=lifespan)


@WEB.post("/webhook")
async def webhook():
    await anyio.to_thread.run_sync(audit)
    SEEN.append(True)
    assert (len(callbacks), count()) == (1, 1)
