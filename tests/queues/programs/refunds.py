"""A refund as a task of each library. Each name ends in its verdict."""

import json
import sqlite3
from contextlib import closing

import dramatiq
import pytest
import redis
import rq
import stripe
from arq import Retry, create_pool
from arq.connections import RedisSettings
from celery import Celery, shared_task
from dramatiq.brokers.stub import StubBroker

stripe.api_key, stripe.enable_telemetry, stripe.max_network_retries = "sk_test_backend", False, 0
app = Celery("shop", broker="redis://broker.invalid")
app.conf.update(task_acks_late=True, task_reject_on_worker_lost=True)
dramatiq.set_broker(StubBroker())
REDIS = RedisSettings("broker.invalid")
SOME = ["task_*", "crash_after", "reply_lost"]


@pytest.fixture
def payment(world):
    id_ = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=id_)
    return id_


def refund(payment, keyed):
    stripe.Refund.create(payment_intent=payment, amount=500, idempotency_key=payment if keyed else None)


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


@shared_task
def check_then_refund(path, payment):
    if not sql(path, "SELECT * FROM done"):
        refund(payment, False)
        sql(path, "INSERT INTO done VALUES (1)")


@shared_task(acks_late=False)
def refund_what_is_due(path):
    for (payment,) in sql(path, "SELECT * FROM due"):
        refund(payment, True)
        sql(path, "DELETE FROM due")


@pytest.fixture
def path(tmp_path):
    for table in ("done", "due"):
        sql(tmp_path / "db", f"CREATE TABLE {table} (id)")
    return str(tmp_path / "db")


@pytest.mark.explore(only=["task_overlap"])
def test_two_messages_pass_one_check__duplicate_effect(world, payment, path):
    world.run(lambda: [check_then_refund.delay(path, payment) for _ in range(2)])


@pytest.mark.explore(only=["crash_before"], max_faults=1)
def test_a_periodic_task_makes_up_for_an_early_ack__clean(world, payment, path):
    sql(path, f"INSERT INTO due VALUES ('{payment}')")
    world.recovery(refund_what_is_due.s(path))
    world.run(refund_what_is_due.delay, path)


@pytest.mark.explore(only=["crash_before"], max_faults=1)
def test_a_killed_request_tells_its_caller__clean(world, payment):
    world.run(refund_by_dramatiq.send, payment, True, attempts=1, caller_waits=True)


@pytest.mark.explore(only=["webhook_forged"], max_faults=1)
def test_a_forgery_that_a_task_acts_on__forged_webhook(world):
    def hook(delivery):
        if (event := json.loads(delivery.body))["type"] == "payment_intent.succeeded":
            refund_by_dramatiq.send(event["data"]["object"]["id"], False)

    world.webhooks(world.stripe, hook)
    world.stripe.add_payment(5000)


refund_by_dramatiq = dramatiq.actor(refund, max_retries=3)


@pytest.mark.explore(only=["task_duplicate"])
def test_dramatiq__duplicate_effect(world, payment):
    world.run(refund_by_dramatiq.send, payment, False)


@pytest.mark.explore(only=SOME, max_faults=1)
def test_dramatiq__clean(world, payment):
    world.run(refund_by_dramatiq.send, payment, True)


@pytest.fixture
def queue():
    return rq.Queue(connection=redis.Redis("broker.invalid"))


@pytest.mark.explore(only=["crash_before"])
def test_rq_with_failures_that_nobody_reads__lost_effect(world, payment, queue):
    world.queue(queue, failures_seen=False)
    queue.enqueue(refund, payment, True)


@pytest.mark.explore(only=SOME, max_faults=1)
def test_rq__clean(world, payment, queue):
    world.run(lambda: queue.enqueue(refund, payment, True, retry=rq.Retry(3)))


async def refund_by_arq(ctx, payment, keyed):
    try:
        refund(payment, keyed)
    except stripe.StripeError as error:
        raise Retry(defer=5) from error


class WorkerSettings:
    functions = [refund_by_arq]
    redis_settings = REDIS


async def enqueue(*args):
    await (await create_pool(REDIS)).enqueue_job("refund_by_arq", *args, _job_id="refund")


@pytest.mark.explore(only=["crash_after"])
def test_arq__duplicate_effect(world, payment):
    world.queue(WorkerSettings)
    world.run(enqueue, payment, False)


@pytest.mark.explore(only=SOME, max_faults=1)
def test_arq__clean(world, payment):
    world.queue(WorkerSettings)
    world.run(enqueue, payment, True)
