"""Libraries that start a thread in a job's set-up, which each run does again."""

import functools
import queue
import subprocess
import threading
from logging.handlers import QueueListener

import pytest
import sentry_sdk
import stripe
from loguru import logger
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

EXPORTED = threading.Event()


class Unsent(sentry_sdk.HttpTransport):
    def _send_request(self, *args, **options):
        pass


SENTRY = {"dsn": "http://key@localhost/1", "transport": Unsent, "auto_enabling_integrations": False}
OLDER = sentry_sdk.Client(**SENTRY, default_integrations=False)


class Exporter(ConsoleMetricExporter):
    def export(self, metrics_data, **options):
        EXPORTED.set()


@functools.cache
def set_up():
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(InMemorySpanExporter()))
    reader = PeriodicExportingMetricReader(Exporter(), export_interval_millis=50)
    metrics.set_meter_provider(MeterProvider([reader]))  # it keeps the first
    sentry_sdk.init(**SENTRY)  # it keeps the last
    logger.add(lambda message: None, enqueue=True)
    listener = QueueListener(queue.Queue())
    listener.start()
    return listener


def job(key):
    set_up()
    sentry_sdk.capture_message("charging")
    OLDER.capture_event({"message": "charging"})
    subprocess.run(["true"], check=True)
    stripe.Customer.create(email="a@example.com", idempotency_key=key, api_key="sk_test_1")


@pytest.mark.explore(only=["crash_after"], max_faults=1)
def test_keyed__clean(world):
    world.run(job, "k")


@pytest.mark.explore(only=["reply_lost"], max_faults=1)
def test_unkeyed__duplicate_effect(world):
    world.run(job, None)


def test_only_threads_that_something_holds_are_left():
    names = [each.name for each in threading.enumerate() if each.daemon and "indoubt" not in each.name]
    kinds = [sum(word in name for name in names) for word in ("Otel", "BackgroundWorker", "loguru", "_monitor)")]
    assert kinds == [1, 2, 0, 0], names


def test_those_still_work():
    assert OLDER.transport._worker.is_alive
    metrics.get_meter("shop").create_counter("charges").add(1)
    assert EXPORTED.wait(30)
