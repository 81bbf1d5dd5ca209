import time
import unittest

import pytest
import requests

import indoubt

outages = pytest.mark.explore(max_faults=1, only=["outage"])


def create():
    requests.post("https://api.stripe.com/v1/customers", auth=("sk_test_x", "")).raise_for_status()


@outages
def test_gives_up(world, subtests):
    with subtests.test("create"):
        world.run(create)
    assert world.effects("stripe.customer.created")


@outages
def test_fails_under_a_fault(world, subtests):
    with subtests.test("skipped"):
        pytest.skip("only this block")
    with subtests.test("create"):
        world.run(lambda: requests.post("https://api.stripe.com/v1/customers", auth=("sk_test_x", "")))
        assert world.effects("stripe.customer.created")


class TestInUnittest(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def _world(self, world):
        self.world = world

    @outages
    def test_case_gives_up(self):
        with self.subTest("create"):
            self.world.run(create)


def test_waits_an_hour(world, subtests):
    with subtests.test("wait"):
        time.sleep(3600)


@pytest.fixture
def slow_fixture(world):
    time.sleep(3600)
    yield
    time.sleep(3600)


@outages
def test_waits_in_a_search(world, slow_fixture):
    time.sleep(3600)
    world.run(create)


@pytest.fixture
def own_world():
    with indoubt.World() as world:
        yield world


def test_waits_in_its_own_world(own_world):
    time.sleep(3600)


@pytest.mark.parametrize("how", [pytest.param("own", marks=pytest.mark.explore(only=["slow"])), "inherited"])
@outages
def test_marked_twice(world, how):
    world.run(lambda: requests.post("https://api.stripe.com/v1/customers", auth=("sk_test_x", "")))
    assert not world.faults
