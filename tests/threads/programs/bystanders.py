"""Threads that are at work beside the job, and not for it."""

import threading
import time
from contextlib import suppress

import pytest
import requests
import sentry_sdk
import stripe
from loguru import logger
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

from indoubt.runtime.scheduler import Scheduler

stripe.api_key = "sk_test_1"
pytestmark = pytest.mark.explore(only=["reply_lost", "crash_before", "crash_after"], max_faults=1)


def charge():
    time.sleep(1)
    stripe.Customer.create(email="a@example.com", idempotency_key="k")


def only_the_jobs_points(world):
    assert {call.point for call in world.history.calls if call.attempt} == {"stripe.customers.create"}


def test_a_heartbeat__clean(world):
    stop, beaten = threading.Event(), []

    def beat():
        while not stop.wait(0.002):
            beaten.append(stripe.Customer.list())

    def job():
        before = len(beaten)
        while heart.is_alive() and len(beaten) < before + 2:
            heart.join(0.002)
        charge()

    (heart := threading.Thread(target=beat)).start()
    try:
        world.run(job)
    finally:
        stop.set()
        heart.join()
    only_the_jobs_points(world)


def test_opentelemetry__clean(world):
    class Exporter(SpanExporter):
        def export(self, spans):
            with suppress(requests.ConnectionError):
                requests.post("https://collector.example.com/v1/traces")
            return SpanExportResult.SUCCESS

    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(Exporter(), schedule_delay_millis=1, max_export_batch_size=1))

    def job():
        for _ in range(3):
            provider.get_tracer("shop").start_span("step").end()
        charge()

    try:
        world.run(job)
    finally:
        provider.shutdown()
    only_the_jobs_points(world)


def test_sentrys_worker__clean(world):
    client = sentry_sdk.Client(dsn="https://key@sentry.example.com/1", default_integrations=False)

    def job():
        client.capture_event({"message": "charging"})
        charge()
        client.flush(2)

    try:
        world.run(job)
    finally:
        client.close()
    only_the_jobs_points(world)


def test_logurus_queue__clean(world, tmp_path):
    sink = logger.add(tmp_path / "log", enqueue=True)
    try:
        world.run(lambda: logger.info("charging") or charge())
    finally:
        logger.remove(sink)
    assert "charging" in (tmp_path / "log").read_text()


@pytest.fixture(scope="module", params=[None, 0.05], ids=["idle", "polling"])
def bystander(request):
    def wait():
        while not stop.wait(request.param):
            pass

    stop = threading.Event()
    (thread := threading.Thread(target=wait)).start()
    yield
    stop.set()
    thread.join()


@pytest.mark.explore(only=["reply_lost"], max_faults=1)
def test_a_job_that_waits_for_its_webhook__clean(bystander, world, monkeypatch):
    """With no end to the world's patience, it would hang if the bystander were waited for."""
    monkeypatch.setattr(Scheduler.current, "stuck_after_s", 3600)
    heard = threading.Event()
    world.webhooks(world.stripe, lambda delivery: heard.set())
    world.run(lambda: charge() or heard.wait())
