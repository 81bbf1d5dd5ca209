"""RQ's rows, under its forking worker."""

import redis
import rq
from rq import Callback, Repeat, Retry
from rq.job import Dependency

from benchmarks.workers import stage
from benchmarks.workers.rows import COMES_BACK_S, TIME_LIMIT_S, Application, Row

TWO, LIMIT = {"retry": Retry(2)}, {"job_timeout": TIME_LIMIT_S}

ROWS = (
    Row("no retries", "return"),
    Row("no retries", "raise, return", is_quick=True),
    Row("no retries", "exit, return"),
    Row("no retries", "kill child, return", is_quick=True),
    Row("2 retries", "raise, raise, return", TWO),
    Row("2 retries", "raise", TWO, is_quick=True),
    Row("2 retries", "kill child, return", TWO),
    Row("2 retries", "kill child", TWO),
    Row("2 retries, 1 s apart", "raise", {"retry": Retry(2, interval=1)}),
    Row("2 retries, 1 s apart", "kill child, return", {"retry": Retry(2, interval=1)}),
    Row("1 retry by hand", "retry, return"),
    Row("1 retry by hand", "retry"),
    Row("time limit", "overrun, return", LIMIT),
    Row("time limit, 2 retries", "overrun, return", LIMIT | TWO),
    Row("no retries", "return a lock"),
    Row("callbacks raise", "return"),
    Row("callbacks raise, 2 retries", "return", TWO),
    Row("callbacks raise, 2 retries", "raise", TWO),
    Row("repeats twice", "return", {"repeat": Repeat(2)}),
    Row("dependent", "return", shape="dependent"),
    Row("dependent", "raise", shape="dependent"),
    Row("dependent, allow_failure", "raise", shape="dependent on any end"),
    Row("dependent, allow_failure", "kill child", shape="dependent on any end"),
    # These come last, because a dead worker keeps the scheduler's lock for a minute.
    Row("no retries", "kill worker, return"),
    Row("2 retries", "kill worker, return", TWO, is_quick=True),
    Row("2 retries", "raise, kill worker", TWO),
    Row("callbacks raise, 2 retries", "kill worker, return", TWO),
    Row("dependent", "kill worker", shape="dependent"),
    Row("dependent, allow_failure", "kill worker", shape="dependent on any end"),
)


def work(row):
    act = stage.play(row)
    return Retry(1) if act == "retry" else stage.result_of(act)


def on_success(job, connection, result):
    stage.call_back(job.args[0], "on_success")


def on_failure(job, connection, kind, error, traceback):
    stage.call_back(job.args[0], f"on_failure({kind.__name__})")


class Worker(rq.Worker):
    def get_heartbeat_ttl(self, *args, **kwargs):
        return COMES_BACK_S  # no setting brings it under a minute


class OnRQ(Application):
    rows = ROWS

    def __init__(self, url):
        self._redis = redis.Redis.from_url(url)
        self._queue = rq.Queue(connection=self._redis)

    def publish(self, row):
        callbacks = {"on_success": Callback(on_success), "on_failure": Callback(on_failure)}
        if row.shape == "alone":
            return self._queue.enqueue(work, row.name, **callbacks, **row.options).id
        # It is held back until its dependent is there, or the two would race.
        job = self._queue.create_job(work, (row.name,), **callbacks)
        job.save()
        dependency = Dependency([job], allow_failure=row.shape == "dependent on any end")
        self._queue.enqueue(stage.note, row.name, "dependent", depends_on=dependency)
        return self._queue.enqueue_job(job).id

    def recorded(self, handle):
        job = self._queue.fetch_job(handle)
        results = " ".join(each.type.name for each in reversed(job.results()))
        return f"{job.get_status().value} [{results}] with {job.retries_left or 0} retries left"

    def has_failed(self, handle):
        return self._redis.zscore(self._queue.failed_job_registry.key, handle) is not None

    def serve(self):
        # It waits for a job for `worker_ttl` less 15 seconds, and only then looks for abandoned ones.
        Worker([self._queue], connection=self._redis, maintenance_interval=0, worker_ttl=16).work(with_scheduler=True)

    def probe(self, name):
        self._queue.enqueue(stage.note, name, "passed")

    def is_empty(self):
        queue = self._queue
        registries = queue.started_job_registry.key, queue.scheduled_job_registry.key
        return not self._redis.exists(queue.key, queue.intermediate_queue_key, *registries)


APPLICATION = OnRQ
