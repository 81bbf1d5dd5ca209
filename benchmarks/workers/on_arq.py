"""arq's rows. A killed job comes back ten seconds after the longest timeout, and no setting shortens that."""

import asyncio

import arq
import redis
from arq.connections import RedisSettings
from arq.constants import default_queue_name
from arq.jobs import Job

from benchmarks.workers import stage
from benchmarks.workers.rows import TIME_LIMIT_S, Application, Row

ONE, THREE = {"max_tries": 1}, {"max_tries": 3}

ROWS = (
    Row("3 tries", "return", THREE),
    Row("3 tries", "raise, return", THREE, is_quick=True),
    Row("3 tries", "retry, retry, return", THREE, is_quick=True),
    Row("3 tries", "retry", THREE, is_quick=True),
    Row("3 tries", "cancel, return", THREE),
    Row("3 tries", "wait too long, return", THREE),
    Row("3 tries", "kill worker, return", THREE),
    Row("3 tries", "retry, kill worker, retry", THREE),
    Row("3 tries", "return a lock, return", THREE),
    Row("1 try", "retry, return", ONE),
    Row("1 try", "kill worker, return", ONE),
    Row("same id twice", "return", shape="twice"),
)


async def work(ctx, row):
    """Only one act waits, so load cannot make another run into the timeout."""
    match act := stage.play(row):
        case "retry":
            raise arq.Retry(defer=0.1)
        case "cancel":
            raise asyncio.CancelledError
        case "wait too long":
            await asyncio.sleep(60)
    return stage.result_of(act)


async def hear(ctx, row):
    stage.note(row, "passed")


async def after_job_end(ctx):
    stage.note(ctx["job_id"], f"ended({ctx['job_try']})")


class OnArq(Application):
    rows = ROWS

    def __init__(self, url):
        self._redis = redis.Redis.from_url(url)
        self._functions = {row.name: arq.func(work, name=f"row{n}", **row.options) for n, row in enumerate(ROWS)}
        self._settings = {
            "functions": [hear, *self._functions.values()],
            "redis_settings": RedisSettings.from_dsn(url),
            "after_job_end": after_job_end,
            "job_timeout": TIME_LIMIT_S,
            "poll_delay": 0.05,
            "max_jobs": 1,
        }
        self._settings["redis_settings"].conn_timeout = 60

    def _with_pool(self, function):
        async def call():
            pool = await arq.create_pool(self._settings["redis_settings"])
            try:
                return await function(pool)
            finally:
                await pool.aclose()

        return asyncio.run(call())

    def declare(self, world):
        world.queue(self._settings)

    def publish(self, row):
        for _ in range(2 if row.shape == "twice" else 1):
            self._with_pool(lambda pool: pool.enqueue_job(self._functions[row.name].name, row.name, _job_id=row.name))
        return row.name

    def recorded(self, handle):
        info = self._with_pool(lambda pool: Job(handle, pool).result_info())
        if info is None:
            return "no result"
        outcome = f"result {info.result}" if info.success else f"failure {type(info.result).__name__}"
        return f"{outcome} at try {info.job_try}"

    def has_failed(self, handle):
        return self.recorded(handle).startswith("failure")

    def serve(self):
        arq.run_worker(self._settings)

    def probe(self, name):
        self._with_pool(lambda pool: pool.enqueue_job("hear", name))

    def is_empty(self):
        return not self._redis.exists(default_queue_name)


APPLICATION = OnArq
