"""An application that keeps things in memory in all the usual ways."""

import collections
import dataclasses
import functools
import itertools
import logging
import os
import random
import threading
import uuid

import cachetools
import fastapi
import numpy
import pydantic
import sqlalchemy
import stripe
from dependency_injector import containers, providers
from sqlalchemy import orm

log = logging.getLogger(__name__)
client = stripe.StripeClient("sk_test_example")
HANDLERS = {}
PENDING = {}
DEAD_LETTERS = []
BOOT_ID = uuid.uuid4().hex
NAMESPACE = "3f2b8c1e-9d4a-4f6b-8a7c-1e2d3c4b5a69"
NUMBERS = (n for n in itertools.count())
store = None


def refund(payment, key=None):
    return client.v1.refunds.create({"payment_intent": payment, "amount": 500}, {"idempotency_key": key} if key else {})


def create_app():
    app, keys = fastapi.FastAPI(), {}
    app.get("/key")(lambda: keys.setdefault("o1", uuid.uuid4().hex))
    return app


@dataclasses.dataclass
class Desk:
    by_order: dict = dataclasses.field(default_factory=dict)
    alerts: list = dataclasses.field(default_factory=list)

    def open_alerts(self):
        return self.alerts


app, desk = create_app(), Desk()


class Keys:
    by_order = {}

    @functools.cached_property
    def lazy(self):
        return uuid.uuid4().hex

    @functools.cache  # noqa: B019
    def method(self, order):
        return uuid.uuid4().hex


@dataclasses.dataclass(slots=True)
class Slotted:
    key: str | None = None


class Singleton(type):
    _instances = {}

    def __call__(cls):
        if cls not in cls._instances:
            cls._instances[cls] = super().__call__()
        return cls._instances[cls]


class Session(metaclass=Singleton):
    def __init__(self):
        self.id = uuid.uuid4().hex


def _closure():
    key = None

    def get():
        nonlocal key
        key = key or uuid.uuid4().hex
        return key

    return get


def _in_slot():
    slotted.key = slotted.key or uuid.uuid4().hex
    return slotted.key


def _in_default(keys={}):  # noqa: B006
    return keys.setdefault("o1", uuid.uuid4().hex)


def _in_global():
    global _key
    _key = _key or uuid.uuid4().hex
    return _key


@cachetools.cached(cachetools.TTLCache(10, ttl=86_400))
def _in_cachetools():
    return uuid.uuid4().hex


@functools.lru_cache(maxsize=8)
def in_lru(order, *, kind="refund"):
    return uuid.uuid4().hex


def _in_lazy_module():
    import lazy

    return lazy.KEYS.setdefault("o1", uuid.uuid4().hex)


keys, slotted, _key, _local = Keys(), Slotted(), None, threading.local()
_defaults = collections.defaultdict(lambda: uuid.uuid4().hex)
KEPT_IN = {
    "global": _in_global,
    "class": lambda: Keys.by_order.setdefault("o1", uuid.uuid4().hex),
    "closure": _closure(),
    "slot": _in_slot,
    "default": _in_default,
    "lru": lambda: in_lru("o1"),
    "method": lambda: keys.method("o1"),
    "property": lambda: keys.lazy,
    "cachetools": _in_cachetools,
    "singleton": lambda: Session().id,
    "local": lambda: vars(_local).setdefault("key", uuid.uuid4().hex),
    "defaultdict": lambda: _defaults["o1"],
    "route": lambda: app.routes[-1].endpoint(),
    "beside_alerts": lambda: desk.by_order.setdefault("o1", uuid.uuid4().hex),
    "lazy": _in_lazy_module,
}


class Settings(pydantic.BaseModel):
    url: str = "unset"


@functools.lru_cache
def settings():
    return Settings(url=os.environ.get("SHOP_DATABASE", "unset"))


class Base(orm.DeclarativeBase):
    pass


class Done(Base):
    __tablename__ = "done"
    payment: orm.Mapped[str] = orm.mapped_column(primary_key=True)


@functools.cache
def sessions():
    engine = sqlalchemy.create_engine(settings().url)
    Base.metadata.create_all(engine)
    return orm.sessionmaker(engine)


def refund_once(payment):
    with sessions().begin() as session:
        if session.get(Done, payment) is None:
            refund(payment, f"refund-{payment}")
            session.add(Done(payment=payment))


def dispatch(name, payment):
    import lazy  # noqa: F401  (it registers the handlers)

    HANDLERS[name](payment)


class Container(containers.DeclarativeContainer):
    desk = providers.Singleton(Desk)


container = Container()
UNSEEDED = {"random": random.Random().random, "numpy": numpy.random.default_rng().random}
SEEDED = {"random": random.Random("shop").random, "numpy": numpy.random.default_rng(7).random}


class Refunds:
    def __init__(self):
        self.keys = {}

    def make(self, payment):
        refund(payment, self.keys.setdefault(payment, uuid.uuid4().hex))
