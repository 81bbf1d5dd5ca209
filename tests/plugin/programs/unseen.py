import dbm.dumb
import shelve
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType
from unittest import mock

import pytest
import requests
import responses
import stripe

explore = pytest.mark.explore(only=["reply_lost"], max_faults=1)


def run(world, first):
    world.run(lambda: (first(), stripe.Customer.create(idempotency_key="c", api_key="sk_test_example")))


class Notes:
    def __init__(self, path):
        self.path = str(path)

    def save(self):
        with shelve.Shelf(dbm.dumb.open(self.path)) as shelf:
            shelf["o1"] = "done"


@explore
def test_store__store(world, tmp_path):
    run(world, Notes(tmp_path / "notes").save)


@explore
def test_store_behind_a_point__none(world, tmp_path):
    world.point(Notes, "save")
    run(world, Notes(tmp_path / "notes").save)


if sys.version_info >= (3, 13):

    @explore
    def test_shelf_on_sqlite__none(world, tmp_path):
        def save():
            with shelve.open(tmp_path / "notes") as shelf:
                shelf["o1"] = "done"

        run(world, save)


@explore
def test_store_that_only_the_test_uses__none(world, tmp_path):
    Notes(tmp_path / "notes").save()
    run(world, int)


DRIVER = sys.modules["fastdb"] = ModuleType("fastdb")
DRIVER.__file__ = f"site-packages/fastdb{EXTENSION_SUFFIXES[0]}"
DRIVER.Cursor = type("Cursor", (list,), {"execute": list.append, "__module__": "fastdb"})  # its method is compiled


@explore
def test_driver_written_in_c__store(world):
    cursor = DRIVER.Cursor()
    run(world, lambda: cursor.execute("UPDATE orders"))
    assert "UPDATE orders" in cursor


@explore
@mock.patch("stripe.Refund.create")
def test_patched_sdk__mock(create, world):
    run(world, lambda: stripe.Refund.create(amount=5))


@explore
def test_function_in_place_of_a_client__mock(world, monkeypatch):
    monkeypatch.setattr(requests, "post", lambda url: None)
    run(world, lambda: requests.post("https://hooks.example"))


@explore
def test_responses__mock(world):
    with responses.RequestsMock() as mocked:
        mocked.add_passthru("https://api.stripe.com")
        mocked.post("https://hooks.example")
        run(world, lambda: requests.post("https://hooks.example"))


@explore
def test_unused_mock_spy_and_pager__none(world, monkeypatch):
    real = stripe.Customer.create
    monkeypatch.setattr(stripe.Customer, "create", lambda **options: real(**options))
    with mock.patch("stripe.Refund.create"):
        run(world, mock.Mock())
