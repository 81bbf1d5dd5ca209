"""A job that tries once and tells a person, through the sinks that tests ordinarily have."""

import io
import logging
from collections import namedtuple
from contextlib import suppress
from unittest import mock

import pytest
import stripe

pytestmark = pytest.mark.explore(max_faults=1, only=["request_lost"])
log = logging.getLogger("shop")
Ticket = namedtuple("Ticket", "order")


class Lenient:
    def __init__(self, order):
        self.order = order

    def __getattr__(self, name):
        return lambda: None


class Strict:
    __slots__ = ("order", "unset")
    __init__ = Lenient.__init__

    def __getattr__(self, name):
        raise KeyError(name)


class Related:
    def __init__(self, order):
        self.order, self.first, self.second, self.third = order, self, self, self


class Declined(Exception):
    def to_dict(self):
        return {"code": "declined"}


def with_attachments(order):
    with io.StringIO() as file:
        return {"order": order, "file": file, "kind": Declined, "about": object(), "client": mock.MagicMock(spec=dict)}


def by_items(make):
    def sink(caplog):
        items = []
        return lambda order: items.append(make(order)), lambda: tuple(items)

    return sink


def by_call_args(caplog):
    page = mock.Mock()
    return lambda order: page("in doubt", order=order), lambda: page.call_args_list


def by_mock_calls(caplog):
    pager = mock.MagicMock()
    return lambda order: pager.page("in doubt", order=order), lambda: pager.mock_calls


def by_log(caplog):
    def tell(order):
        try:
            raise Declined
        except Declined:
            log.exception("%s is in doubt", order, extra={"order": order})

    return tell, lambda: caplog.records


SINKS = {
    "call_args_list": by_call_args,
    "mock_calls": by_mock_calls,
    "records": by_log,
    "mocks": by_items(lambda order: mock.Mock(order=order)),
    **{make.__name__: by_items(make) for make in (Ticket, Lenient, Strict, Related, with_attachments)},
}


@pytest.fixture(params=SINKS)
def tell(request, world, caplog):
    tell, load = SINKS[request.param](caplog)
    world.escalates_to(load, needs=["order"])
    return tell


def run(world, tell, on_failure):
    def job():
        tell("order-routine")
        for order in ("order-a", "order-b"):
            with suppress(stripe.APIConnectionError):
                stripe.Customer.create(name=order, api_key="sk_test_dummy", max_network_retries=0)
                continue
            on_failure(order)

    for order in ("order-a", "order-b"):
        world.expect("stripe.customer.created", name=order)
    world.run(job)


def test_tells__clean(world, tell):
    run(world, tell, tell)


@pytest.mark.parametrize("tell", ["call_args_list", "records"], indirect=True)
def test_tells_of_the_wrong_one__lost_effect(world, tell):
    run(world, tell, lambda order: tell("order-a"))


def test_tells_only_what_it_always_does__lost_effect(world, tell):
    run(world, tell, str)


def test_what_covers_is_given__clean(world):
    def covers(item, match):
        return item == {"method": "page", "args": ["in doubt"], "order": match.fields["name"]}

    tell, load = by_mock_calls(None)
    world.escalates_to(load, covers=covers)
    run(world, tell, tell)
