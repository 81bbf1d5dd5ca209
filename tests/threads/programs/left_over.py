"""Threads of `background_library`, started by set-up that each run does again. A name ends in its verdict."""

import functools
import time
from contextlib import asynccontextmanager, suppress
from urllib.request import Request, urlopen

import background_library as library
import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from indoubt.runtime.foreign_threads import strangers

explore = pytest.mark.explore(only=["crash_after"], max_faults=1)
HEADERS = {"Authorization": "Bearer sk_test_1", "Idempotency-Key": "k"}


@functools.cache
def set_up(start, callback):
    return start(callback)


def charge(*set_up_with):
    set_up(*set_up_with)
    urlopen(Request("https://api.stripe.com/v1/customers", b"name=a", HEADERS)).close()


def threads():
    return [each for each in strangers([]) if each.name == "library"]


@pytest.mark.parametrize("start", [library.Subscriber, library.poll])
@explore
def test_each_run_has_only_its_own__clean(world, start):
    world.run(charge, start, bool)
    assert len(threads()) == 1


@pytest.mark.explore(only=["request_lost"], max_faults=1)
def test_a_lifespans_scheduler_gets_turns__clean(world):
    @asynccontextmanager
    async def lifespan(app):
        def flush():
            if scheduler.stop.is_set():
                raise SystemExit
            with suppress(OSError):
                while outbox:
                    charge(id, None)
                    outbox.pop()

        scheduler = library.Scheduler(flush)
        yield
        scheduler.stop.set()

    outbox = []
    world.expect("stripe.customer.created")
    with TestClient(Starlette(lifespan=lifespan)):
        world.run(outbox.append, "order")


@explore
def test_a_crash_ends_what_an_earlier_job_started__clean(world):
    world.run(charge, library.Scheduler, bool)
    world.run(charge, library.Scheduler, bool)
    assert len(threads()) == 1


@explore
def test_a_crash_spares_what_a_fixture_holds__clean(world, request):
    ticks = []
    world.run(lambda: setattr(request.node, "client", library.Scheduler(lambda: ticks.append(1))))
    world.run(charge, bool, None)
    ticks.clear()
    world.run(time.sleep, 6)
    del request.node.client
    assert ticks


def remembering(callback):
    return library.kept.setdefault("first", len(library.kept)), library.Poller(callback)


@explore
def test_the_first_runs_memory_comes_back_with_its_thread__clean(world):
    def job():
        if not library.kept:
            urlopen(Request("https://api.stripe.com/v1/customers", headers=HEADERS)).close()
        charge(remembering, bool)

    world.run(job)


def test_only_that_thread_is_left__clean():
    assert threads() == [set_up(remembering, bool)[1].thread]


@explore
def test_a_thread_that_refuses_to_end__error(world):
    world.run(charge, library.Stubborn, bool)
