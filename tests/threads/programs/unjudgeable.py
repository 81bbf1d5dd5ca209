"""Each of these is an error, and none may hang pytest's exit."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from wsgiref.simple_server import make_server

import pytest
import requests
import stripe
from fastapi import FastAPI

stripe.api_key = "sk_test_1"
pytestmark = pytest.mark.explore(only=["reply_lost", "crash_after"], max_faults=1)


def customer():
    stripe.Customer.create(email="a@example.com", idempotency_key="k")


def polls():
    while True:
        time.sleep(1)


@pytest.mark.parametrize("forever", [polls, threading.Event().wait])
def test_a_thread_that_never_ends(world, forever):
    world.run(lambda: threading.Thread(target=forever, name="poller").start() or customer())


def test_a_pool_that_never_ends(world):
    world.run(lambda: ThreadPoolExecutor(1, "mailer").submit(polls) and customer())


def test_a_wrong_secret(world):
    def handle(delivery):
        stripe.Webhook.construct_event(delivery.body, delivery.headers["Stripe-Signature"], "whsec_wrong")

    world.webhooks(world.stripe, handle)
    world.run(customer)


def test_a_lifespan_that_fails(world):
    @asynccontextmanager
    async def lifespan(app):
        yield {}["DATABASE_URL"]

    world.webhooks(world.stripe, FastAPI(lifespan=lifespan))
    world.run(customer)


@pytest.fixture(scope="module")
def url():
    def app(environ, start_response):
        customer()
        start_response("200 OK", [])
        return []

    with make_server("127.0.0.1", 0, app) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_app_on_a_servers_thread(url, world):
    world.run(lambda: requests.post(url).raise_for_status())
