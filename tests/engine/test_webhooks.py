import asyncio
import json
import socket
import threading
import time
from pathlib import Path

import pytest
import stripe
import uvicorn
from fastapi import FastAPI, Request
from flask import Flask, request

import indoubt
from searching import results_of

PROGRAMS = Path(__file__).parent / "programs"


def test_each_textbook_bug_is_found_and_its_fix_passes(tmp_path):
    results = results_of(PROGRAMS / "webhooks.py", tmp_path)
    paid, updated = "webhook.stripe.payment_intent.succeeded#1", "webhook.stripe.refund.updated#1"
    assert {name: result.found for name, result in results.items()} == {
        "test_following[Shop]": {},
        "test_following[LastArrivalWins]": {"diverged": "webhook.stripe.refund.created#1:webhook_late"},
        "test_following[SenderOverwrites]": {"diverged": "stripe.refunds.create#1:webhook_early"},
        "test_following[NoPolling]": {
            "diverged": f"{updated}:webhook_dropped,webhook.stripe.charge.refund.updated#1:webhook_dropped"
        },
        "test_following[UnknownIsSuccess]": {"diverged": "stripe.refunds.create#1:enum_drift"},
        "test_following[DeafToFailure]": {"lost-effect": "stripe.refunds.create#1:fails_later"},
        "test_following[Unverified]": dict.fromkeys(
            ("forged-webhook", "diverged"), "webhook.stripe.refund.created#1:webhook_forged=exact"
        ),
        "test_cashback[no_deduplication]": {"duplicate-effect": f"{paid}:webhook_duplicate"},
        "test_cashback[by_event_id]": {"duplicate-effect": f"{paid}:webhook_reissued"},
        "test_cashback[check_then_act]": {"duplicate-effect": f"{paid}:webhook_overlap=2"},
        "test_cashback[keyed_by_object]": {},
    }
    assert results["test_following[Shop]"].outcome == results["test_cashback[keyed_by_object]"].outcome == "passed"


def greet(body, signature, secret):
    event = stripe.Webhook.construct_event(body, signature, secret)
    if event.type == "customer.created":
        stripe.Customer.modify(event.data.object.id, name="Greeted")


def flask_app(secret):
    app = Flask(__name__)
    app.post("/orders", endpoint="orders")(lambda: ("", 500))
    app.post("/hooks/stripe")(lambda: greet(request.data, request.headers["Stripe-Signature"], secret) or "")
    return app


def fastapi_app(secret):
    app = FastAPI()

    @app.post("/hooks/stripe")
    async def hook(incoming: Request):
        event = stripe.Webhook.construct_event(await incoming.body(), incoming.headers["stripe-signature"], secret)
        if event.type == "customer.created":
            await stripe.Customer.modify_async(event.data.object.id, name="Greeted")

    return app


@pytest.fixture
def served(world, kind):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        loop = "uvloop" if kind == "url on uvloop" else "asyncio"
        app = fastapi_app(world.stripe.webhook_secret)
        server = uvicorn.Server(uvicorn.Config(app, loop=loop, log_level="critical"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        while not server.started:
            time.sleep(0.01)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/hooks/stripe"
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("kind", ["wsgi", "asgi", "url", "url on uvloop"])
def test_an_app_verifies_deliveries_and_its_calls_get_faults(world, request, kind):
    secret = world.stripe.webhook_secret
    target = (
        request.getfixturevalue("served") if "url" in kind else {"wsgi": flask_app, "asgi": fastapi_app}[kind](secret)
    )
    world.webhooks(world.stripe, target)
    world.inject("stripe.customers.update#1:request_lost*3")
    customer = stripe.Customer.create(email="a@example.com")
    world.settle()
    first, retry = (each for each in world.history.attempts if each.job == "webhook.stripe.customer.created#1")
    assert (first.how, retry.how) == ("failed", "ok")
    assert retry.at - first.at > 240
    assert stripe.Customer.retrieve(customer.id).name == "Greeted"


def test_a_failing_handler_is_retried_on_the_vendors_schedule(world):
    times = []
    world.webhooks("stripe", lambda delivery: times.append(time.time()) or (500 if len(times) < 4 else 204))
    stripe.Customer.create(email="a@example.com")
    world.settle()
    assert [round(b - a) for a, b in zip(times, times[1:], strict=False)] == list(world.stripe.webhook_retries_s[:3])  # noqa: RUF007


def test_a_crashed_handler_is_delivered_to_again(world):
    world.webhooks("stripe", lambda delivery: world.emit("crm.synced", event=json.loads(delivery.body)["type"]))
    world.inject("crm.synced#1:crash_after")
    stripe.Customer.create(email="a@example.com")
    world.settle()
    assert [attempt.how for attempt in world.history.attempts] == ["crashed", "ok"]
    assert len(world.effects("crm.synced")) == 2


def polls(heard):
    while not heard.is_set():
        time.sleep(5)


async def awaits(heard):
    await asyncio.to_thread(heard.wait)


@pytest.mark.parametrize("wait", [polls, threading.Event.wait, awaits])
def test_a_job_can_wait_for_its_own_webhook(world, wait):
    heard, payment = threading.Event(), world.stripe.add_payment(5000, card="pm_card_pendingRefund")["id"]
    world.webhooks("stripe", lambda delivery: json.loads(delivery.body)["type"] == "refund.updated" and heard.set())
    world.run(lambda: stripe.Refund.create(payment_intent=payment) and wait(heard), attempts=1)
    job, *handlers = world.history.attempts
    assert any("refund.updated" in each.job and each.seq < job.ended_seq for each in handlers)


@pytest.mark.parametrize("point", ["stripe.customers.create", "webhook.stripe.customer.created"])
def test_an_early_event_comes_before_the_reply(world, point):
    order = []
    world.webhooks("stripe", lambda delivery: order.append("event"))
    world.inject(f"{point}#1:webhook_early")
    world.run(lambda: stripe.Customer.create() and order.append("reply"))
    assert order == ["event", "reply"]


def test_field_drift_can_touch_the_webhook_alone(world):
    bodies = []
    world.webhooks("stripe", lambda delivery: bodies.append(json.loads(delivery.body)))
    world.inject("webhook.stripe.customer.created#1:field_drift=absent.email")
    customer = stripe.Customer.create(email="a@example.com")
    world.settle()
    assert "email" not in bodies[0]["data"]["object"]
    assert stripe.Customer.retrieve(customer.id).email == "a@example.com"


def test_a_route_that_cannot_be_guessed_is_an_error():
    with pytest.raises(indoubt.HarnessError, match='path="/your/route"'), indoubt.World() as world:
        world.webhooks("stripe", FastAPI())
        stripe.Customer.create(email="a@example.com")


def test_webhooks_never_go_to_another_machine(world):
    with pytest.raises(indoubt.UsageError, match="loopback"):
        world.webhooks("stripe", "http://shop.invalid/hook")
