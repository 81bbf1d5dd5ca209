"""Celery's rows, under its prefork pool."""

import time
from functools import partial

import celery
import redis
from celery.exceptions import Ignore, Reject, SoftTimeLimitExceeded

from benchmarks.workers import stage
from benchmarks.workers.rows import COMES_BACK_S, TIME_LIMIT_S, Application, Row

LATE = {"acks_late": True}
REJECTING = LATE | {"reject_on_worker_lost": True}
UNACKED = LATE | {"acks_on_failure_or_timeout": False}
RETRYING = {"autoretry_for": (Exception,), "max_retries": 2, "default_retry_delay": 0.1}
SOFT, HARD = {"soft_time_limit": TIME_LIMIT_S}, {"time_limit": TIME_LIMIT_S}

ROWS = (
    Row("early ack", "return"),
    Row("early ack", "raise", is_quick=True),
    Row("early ack", "exit, return"),
    Row("early ack", "ignore"),
    Row("early ack", "reject", is_quick=True),
    Row("early ack", "requeue, return"),
    Row("early ack", "kill child, return", is_quick=True),
    Row("early ack", "kill worker, return", is_quick=True),
    Row("early ack, reject_on_worker_lost", "kill child, return", {"reject_on_worker_lost": True}),
    Row("late ack", "return", LATE),
    Row("late ack", "raise, return", LATE),
    Row("late ack", "exit, return", LATE),
    Row("late ack", "reject", LATE),
    Row("late ack", "requeue, return", LATE),
    Row("late ack", "kill child, return", LATE),
    Row("late ack", "kill worker, return", LATE, is_quick=True),
    Row("late ack", "kill worker, kill worker, raise", LATE),
    Row("reject_on_worker_lost", "raise, return", REJECTING),
    Row("reject_on_worker_lost", "exit, return", REJECTING),
    Row("reject_on_worker_lost", "kill child, return", REJECTING),
    Row("reject_on_worker_lost", "kill child, kill child, return", REJECTING),
    Row("reject_on_worker_lost", "kill worker, return", REJECTING),
    Row("no ack on failure", "raise, return", UNACKED),
    Row("no ack on failure", "kill child, return", UNACKED),
    Row("2 retries", "raise, raise, return", RETRYING),
    Row("2 retries", "raise", RETRYING, is_quick=True),
    Row("2 retries", "kill child, return", RETRYING),
    Row("2 retries", "raise, kill worker, return", RETRYING),
    Row("2 retries, back-off", "raise", RETRYING | {"retry_backoff": 1, "retry_jitter": False}),
    Row("2 retries, late ack", "raise", RETRYING | LATE),
    Row("2 retries, late ack", "raise, kill worker, raise", RETRYING | LATE),
    Row("2 retries, reject_on_worker_lost", "raise, kill child, raise", RETRYING | REJECTING),
    Row("0 retries", "raise, return", RETRYING | {"max_retries": 0}),
    Row("1 retry by hand", "retry", {"max_retries": 1}),
    Row("soft limit", "overrun", SOFT),
    Row("soft limit", "tidy up", SOFT),
    Row("soft limit, 2 retries", "overrun, return", SOFT | RETRYING),
    Row("hard limit, 2 retries", "overrun, return", HARD | RETRYING),
    Row("hard limit, reject_on_worker_lost", "overrun, return", HARD | REJECTING),
    Row("hard limit, no ack on failure", "overrun, return", HARD | UNACKED),
    Row("expired", "return", {"expires": -1}),
    Row("late ack, expires meanwhile", "kill worker, return", LATE | {"expires": COMES_BACK_S - 0.1}),
    Row("early ack", "return a lock"),
    Row("2 retries, late ack", "return a lock, return", RETRYING | LATE),
    Row("late ack", "ignore", LATE),
    Row("track_started", "kill worker", {"track_started": True}),
    Row("callbacks raise", "raise"),
    Row("callbacks raise", "kill child"),
    Row("callbacks raise, hard limit", "overrun", HARD),
    Row("late ack, sees redelivery", "kill worker, look", LATE),
    Row("late ack, sees redelivery", "requeue, look", LATE),
    Row("2 retries, sees redelivery", "raise, look", RETRYING),
    Row("2 retries, late ack, sees redelivery", "kill worker, raise, look", RETRYING | LATE),
    Row("early ack", "replace"),
    Row("chain", "replace", shape="chain"),
    Row("chain", "ignore", shape="chain"),
    Row("chain", "return", shape="chain"),
    Row("chain", "raise", shape="chain"),
    Row("chain", "kill child", shape="chain"),
    Row("chain, late ack", "kill worker, return", LATE, shape="chain"),
    Row("chord", "return", shape="chord"),
    Row("chord", "raise", shape="chord"),
    Row("chord", "kill child", shape="chord"),
    Row("chord", "kill worker", shape="chord"),
    Row("chord", "ignore", shape="chord"),
    Row("chord", "replace", shape="chord"),
    Row("chord, expired", "return", {"expires": -1}, shape="chord"),
    Row("chord, hard limit", "overrun", HARD, shape="chord"),
    Row("chord, late ack", "kill worker, return", LATE, shape="chord"),
    Row("chord, 2 retries", "raise, return", RETRYING, shape="chord"),
)


class Heard(celery.Task):
    def on_failure(self, error, task_id, args, kwargs, info):
        stage.call_back(args[0], "on_failure")

    def on_retry(self, error, task_id, args, kwargs, info):
        stage.note(args[0], "on_retry")


def work(task, row):
    match act := stage.play(row, partial(_wait_for_the_parent, task)):
        case "ignore":
            raise Ignore
        case "reject" | "requeue":
            raise Reject(requeue=act == "requeue")
        case "retry":
            raise task.retry(countdown=0.1)
        case "replace":
            return task.replace(task.app.signature(f"{__name__}.hear", (row, "replacement"), immutable=True))
        case "look":
            stage.note(row, f"redelivered={bool(task.request.delivery_info['redelivered'])}")
        case "tidy up":
            try:
                stage.overrun()
            except SoftTimeLimitExceeded:
                stage.note(row, "soft limit")
    return stage.result_of(act)


def _wait_for_the_parent(task):
    """The pool's parent learns that a task has begun, and acks it, a moment later. A kill in that moment is a race."""
    inspect, broker = task.app.control.inspect(limit=1, timeout=10), redis.Redis.from_url(task.app.conf.broker_url)
    while task.request.id not in str(inspect.active()):
        time.sleep(0.02)
    while not task.acks_late and task.request.id in str(broker.hvals("unacked")):
        time.sleep(0.02)


def hear(row, text):
    stage.note(row, text)
    return text


def errback(request, error, traceback, row):
    stage.call_back(row, f"errback({type(error).__name__})")


class OnCelery(Application):
    rows = ROWS

    def __init__(self, url):
        self._redis, self._app = redis.Redis.from_url(url), celery.Celery(broker=url, backend=url)
        options = {"visibility_timeout": COMES_BACK_S}
        self._app.conf.update(broker_transport_options=options, worker_proc_alive_timeout=120)
        task = partial(self._app.task, shared=False)
        self._hear, self._errback = task(hear), task(errback)
        self._tasks = {
            row.name: task(name=f"row{number}", bind=True, base=Heard, **row.options)(work)
            for number, row in enumerate(ROWS)
        }

    def publish(self, row):
        first, heard = self._tasks[row.name].si(row.name), partial(self._hear.si, row.name)
        if row.shape == "chord":
            body = heard("body").on_error(self._errback.s(row.name))
            return celery.chord([first, heard("other part")], body).delay().id
        whole = first | heard("next") if row.shape == "chain" else first
        return whole.apply_async(link=heard("link"), link_error=self._errback.s(row.name)).id

    def recorded(self, handle):
        meta = self._app.backend.get_task_meta(handle)
        result = meta["result"]  # that of a task which has only started is a dict, with its process's id
        return f"{meta['status']} {type(result).__name__ if isinstance(result, BaseException | dict) else result}"

    def has_failed(self, handle):
        return self.recorded(handle).startswith(("FAILURE", "REVOKED"))

    def serve(self):
        # Or load could make it restore a message that it is still at. The short timeout is for `may_restart`.
        self._app.conf.broker_transport_options = {"visibility_timeout": 3600}
        alone = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
        self._app.worker_main(["worker", "--pool=prefork", "--concurrency=1", *alone])

    def probe(self, name):
        self._hear.apply_async((name, "passed"), ignore_result=True)

    def is_empty(self):
        return not self._redis.exists("celery", "unacked")

    def may_restart(self):
        """Does kombu's sweep, as any other worker would, until the dead one's messages are back."""
        with self._app.connection_for_read() as connection:
            connection.default_channel.qos.restore_visible(interval=1)
        return not self._redis.exists("unacked")


APPLICATION = OnCelery
