"""Dramatiq's rows, with its default middleware and results."""

import threading
import time
from functools import partial

import dramatiq
from dramatiq.brokers.redis import MAINTENANCE_SCALE, RedisBroker
from dramatiq.results import ResultFailure, ResultMissing, Results
from dramatiq.results.backends import RedisBackend

from benchmarks.workers import stage
from benchmarks.workers.rows import COMES_BACK_S, TIME_LIMIT_S, Application, Row

NONE, TWO, LIMIT = {"max_retries": 0}, {"max_retries": 2}, {"time_limit": TIME_LIMIT_S * 1000}

ROWS = (
    Row("no retries", "return", NONE),
    Row("no retries", "raise, return", NONE, is_quick=True),
    Row("no retries", "exit, return", NONE),
    Row("no retries", "skip", NONE),
    Row("no retries", "kill worker, return", NONE, is_quick=True),
    Row("no retries", "kill worker, kill worker, raise", NONE),
    Row("2 retries", "raise, raise, return", TWO),
    Row("2 retries", "raise", TWO, is_quick=True),
    Row("2 retries", "retry", TWO),
    Row("2 retries", "raise, kill worker, raise", TWO),
    Row("2 retries, throws", "raise, return", TWO | {"throws": stage.Declined}),
    Row("retry_when", "raise", {"retry_when": lambda retries, error: retries < 1}),
    Row("time limit, no retries", "overrun, return", LIMIT | NONE),
    Row("time limit, 2 retries", "overrun, return", LIMIT | TWO),
    Row("too old", "return", {"max_age": -1000}),
    Row("too old meanwhile", "kill worker, return", {"max_age": COMES_BACK_S * 1000 - 100}),
    Row("pipeline", "skip", NONE, shape="pipeline"),
    Row("pipeline", "return", NONE, shape="pipeline"),
    Row("pipeline", "raise", NONE, shape="pipeline"),
    Row("pipeline", "kill worker, return", NONE, shape="pipeline"),
)


def work(broker, row):
    match stage.play(row, partial(_wait_for_the_delay_queue, broker)):
        case "retry":
            raise dramatiq.Retry(delay=100)
        case "skip":
            raise dramatiq.middleware.SkipMessage
    return "done"


def _wait_for_the_delay_queue(broker):
    """A retry is put on the queue, and only then taken off the delay queue. A kill in between would double it."""
    while broker.client.exists("dramatiq:default.DQ.msgs"):
        time.sleep(0.02)


def hear(row, text, *earlier):
    stage.note(row, text)


def on_success(message, result):
    stage.note(message["args"][0], "on_success")


def on_failure(message, error):
    stage.note(message["args"][0], f"on_failure({error['type']})")


def on_retry_exhausted(message, counts):
    stage.note(message["args"][0], f"exhausted({counts['retries']})")


class OnDramatiq(Application):
    rows = ROWS

    def __init__(self, url):
        # Only the worker looks for dead workers, or load could make a live one seem dead.
        self._broker = broker = RedisBroker(url=url, heartbeat_timeout=COMES_BACK_S * 1000, maintenance_chance=0)
        self._results = RedisBackend(url=url)
        broker.add_middleware(Results(backend=self._results, store_results=True))
        self._hear = dramatiq.actor(hear, broker=broker)
        callbacks = (on_success, on_failure, on_retry_exhausted)
        options = {each.__name__: dramatiq.actor(each, broker=broker).actor_name for each in callbacks}
        self._actors = {
            row.name: dramatiq.actor(
                partial(work, broker),
                actor_name=f"row{number}",
                broker=broker,
                min_backoff=50,
                **options,
                **row.options,
            )
            for number, row in enumerate(ROWS)
        }

    def publish(self, row):
        message = self._actors[row.name].message(row.name)
        if row.shape == "pipeline":
            return (
                dramatiq.pipeline([message, self._hear.message(row.name, "next")], broker=self._broker)
                .run()
                .messages[0]
            )
        return self._broker.enqueue(message)

    def recorded(self, handle):
        try:
            return f"result {handle.get_result(backend=self._results)}"
        except ResultFailure as failure:
            return f"failure {failure.orig_exc_type}"
        except ResultMissing:
            return "no result"

    def has_failed(self, handle):
        dead_letters = self._broker.client.hvals("dramatiq:default.XQ.msgs")
        return any(dramatiq.Message.decode(each).message_id == handle.message_id for each in dead_letters)

    def serve(self):
        self._broker.maintenance_chance = MAINTENANCE_SCALE
        self._broker.emit_after("process_boot")
        dramatiq.Worker(self._broker, worker_threads=1, worker_timeout=50).start()
        threading.Event().wait()

    def probe(self, name):
        self._hear.send(name, "passed")

    def is_empty(self):
        return not self._broker.client.exists("dramatiq:default.msgs", "dramatiq:default.DQ.msgs")


APPLICATION = OnDramatiq
