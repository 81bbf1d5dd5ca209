"""Correct programs, whose set-up must be in force just once after a restart. All must pass."""

import functools
import os

import pytest
import setting_up
from fastapi.testclient import TestClient
from odd_bus import callbacks

pytestmark = pytest.mark.explore(only=["restart"], max_faults=1)
is_configured = False


def run_twice(world, job):
    for number in range(2):
        world.run(lambda number=number: (job(), setting_up.SEEN.append(number), world.emit("mail.sent", to=number)))


@pytest.mark.parametrize("way", setting_up.WAYS)
def test_flag_that_a_restart_takes(world, way):
    times = []
    run_twice(world, lambda: times.append(setting_up.times_in_force(way)))
    assert times == [1, 1]


def test_singleton_that_no_function_names(world):
    for number in range(2):
        world.run(lambda number=number: (setting_up.CONTAINER.handler(), world.emit("mail.sent", to=number)))
    assert setting_up.count() == 1


def under_global():
    global is_configured
    if not is_configured:
        setting_up.configure()
        is_configured = True


@functools.cache
def under_cache():
    setting_up.configure()


def under_closure():
    is_done = False

    def ensure():
        nonlocal is_done
        if not is_done:
            setting_up.configure()
            is_done = True

    return ensure


FLAGS = {
    "global": lambda: under_global,
    "cache": lambda: under_cache,
    "closure": under_closure,
    "none": lambda: setting_up.WithNone().ensure,
    "property": lambda: setting_up.WithProperty().ensure,
}


@pytest.mark.parametrize("flag", FLAGS)
def test_flag_that_a_restart_leaves(world, flag):
    ensure = FLAGS[flag]()
    run_twice(world, ensure)
    assert (len(callbacks), os.environ["CONFIGURED"]) == (1, "yes")


def test_lifespan_under_a_client(world):
    with TestClient(setting_up.WEB) as client:
        run_twice(world, lambda: client.post("/webhook"))


def test_lifespan_of_a_webhooks_target(world):
    world.webhooks("stripe", setting_up.WEB)
    run_twice(world, bool)
    assert (len(callbacks), setting_up.count()) == (1, 1)


@pytest.fixture(scope="module")
def wide_client():
    with TestClient(setting_up.WEB) as client:
        yield client


def test_lifespan_under_a_wider_client(world, wide_client):
    run_twice(world, lambda: wide_client.post("/webhook"))
