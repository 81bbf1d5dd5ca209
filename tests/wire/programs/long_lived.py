"""Clients made at import. What a fault leaves in one lasts as long as the process would, and no longer."""

import http.client
from contextlib import closing

import httplib2
import pytest
import urllib3

HOST, PATH = "api.stripe.com", "/v1/customers"
HEADERS = {"Authorization": "Bearer sk_test_dummy", "Content-Type": "application/x-www-form-urlencoded"}
KEYED = HEADERS | {"Idempotency-Key": "ada"}
HTTP = httplib2.Http(timeout=5)
CONNECTION = http.client.HTTPSConnection(HOST, timeout=5)
POOL = urllib3.HTTPSConnectionPool(HOST, timeout=5, maxsize=1, block=True, retries=False)

explore = pytest.mark.explore(max_faults=1)


def need_success(status):
    if status != 200:
        raise RuntimeError(status)


def by_httplib2(headers):
    need_success(HTTP.request(f"https://{HOST}{PATH}", "POST", "name=Ada", headers)[0].status)


def by_a_connection_left_open(headers):
    CONNECTION.request("POST", PATH, "name=Ada", headers)
    reply = CONNECTION.getresponse()
    reply.read()
    need_success(reply.status)


def by_a_connection(headers):
    with closing(CONNECTION):
        by_a_connection_left_open(headers)


def by_a_pool(headers):
    need_success(POOL.request("POST", PATH, body="name=Ada", headers=headers).status)


def by_a_pool_left_empty(headers):
    reply = POOL.request("POST", PATH, body="name=Ada", headers=headers, preload_content=False)
    need_success(reply.status)
    reply.read()


@explore
@pytest.mark.parametrize("create", [by_httplib2, by_a_connection, by_a_pool])
def test_with_a_key__clean(world, create):
    world.expect("stripe.customer.created")
    world.run(create, KEYED)


@explore
def test_with_no_key__duplicate_effect(world):
    world.run(by_httplib2, HEADERS)


@explore
@pytest.mark.parametrize("create", [by_a_connection_left_open, by_a_pool_left_empty])
def test_unusable_after_a_fault__never_finished(world, create):
    world.run(create, KEYED)


@pytest.mark.explore(max_faults=1, only=["crash_*"], crash="raise")
def test_crash_in_mid_exchange__clean(world):
    world.run(by_a_connection_left_open, KEYED)


def test_a_crash_mends_it__clean(world):
    def job():
        world.emit("job.started")
        by_a_connection_left_open(KEYED)

    world.inject("stripe.customers.create#1:reply_lost,job.started#2:crash_after")
    world.run(job)
