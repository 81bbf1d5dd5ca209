"""RQ. All of it runs as it is, on the world's Redis. Whatever it puts on a queue or a schedule becomes a message."""

import inspect
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import redis
import rq
import rq.results
import rq.timeouts
import rq.worker
from rq.exceptions import AbandonedJobError, NoSuchJobError

from indoubt.adapters.queues import own_redis
from indoubt.adapters.queues.base import (
    Broker,
    Message,
    Outcome,
    Terms,
    Turn,
    cannot_serialise,
    redis_error,
    spell_arguments,
)
from indoubt.adapters.queues.handles import Handle, Handles
from indoubt.core.places import describe
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch

_HEARTBEAT_S = 90
_NOTICED_AFTER_S = _HEARTBEAT_S + 600.0  # and then a worker's next round of maintenance
_KILLED = "Work-horse terminated unexpectedly; waitpid returned 9 (signal 9); "


class _Body(NamedTuple):
    queue: str
    connection: Handle
    job_class: Handle
    serializer: Handle
    retries_left: int | None


class _Worker(rq.SimpleWorker):  # type: ignore[misc]
    error: BaseException | None = None

    def get_heartbeat_ttl(self, *args: Any, **kwargs: Any) -> int:
        return _HEARTBEAT_S  # as the forking worker has it

    def handle_exception(self, job: Any, *exc_info: Any) -> None:
        self.error = exc_info[1]
        super().handle_exception(job, *exc_info)

    def handle_job_retry(self, *args: Any, **kwargs: Any) -> None:
        self.error = RuntimeError("it returned Retry")
        super().handle_job_retry(*args, **kwargs)


class RQ(own_redis.InRedis):
    name = "rq"

    def __init__(self, broker: Broker) -> None:
        super().__init__(broker)
        self._handles = Handles()
        self._queues: dict[str, Any] = {}  # the latest of each name
        self._unseen: set[str] = set()  # the queues whose failures nobody sees
        self._handlers: list[Any] = []  # of exceptions, from a worker of the test's
        self._limits: dict[Any, Any] = {}

    @classmethod
    def patches(cls) -> list[Patch]:
        require(rq, "Queue._is_async", "Worker._exc_handlers")
        require(rq.timeouts, "BaseDeathPenalty._timeout", "BaseDeathPenalty._exception")
        penalty = rq.timeouts.UnixSignalDeathPenalty
        return [
            *cls.client_patches(is_async=False),
            *(cls.hook(rq.Queue, name, cls._enqueue) for name in ("enqueue_job", "schedule_job", "enqueue_many")),
            cls.hook(penalty, "setup_death_penalty", cls._set_limit),
            cls.hook(penalty, "cancel_death_penalty", cls._cancel_limit),
            cls.hook(rq.job.Job, "get_status", cls._look),
            cls.hook(rq.job.Job, "refresh", cls._look),
            cls.hook(rq.job.Job, "latest_result", cls._latest_result),
            *(cls.hook(each, "work", cls._work) for each in (rq.Worker, rq.SimpleWorker)),
        ]

    def declare(self, app: Any, *, failures_seen: bool) -> bool:
        if not isinstance(app, rq.Queue):
            return False
        self._handles.of(app.connection)
        (self._unseen.discard if failures_seen else self._unseen.add)(app.name)
        return True

    # Publishing.

    def _enqueue(self, original: Any, queue: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(original).bind(queue, *args, **kwargs)
        given, self._queues[queue.name] = call.arguments, queue
        if isinstance(given.get("pipeline"), own_redis.Pipeline):
            return original(queue, *args, **kwargs)  # RQ's own doing, such as a retry
        given["pipeline"] = None  # the application's leads to another Redis
        if "job" in given:
            jobs = [given["job"]]
        else:
            given["job_datas"] = list(given["job_datas"])
            jobs = [queue.create_job(each.func, each.args, each.kwargs) for each in given["job_datas"]]
        for job in jobs:
            self._must_serialise(job)

        def send() -> Any:
            was_async, queue._is_async = queue._is_async, True
            try:
                return original(*call.args, **call.kwargs)
            finally:
                queue._is_async = was_async

        return self.broker.publish(jobs[0].func_name, _arguments(jobs[0]), send, redis_error) if jobs else send()

    def _must_serialise(self, job: Any) -> None:
        try:
            _ = job.data
        except Exception as error:
            self.broker.refuse(cannot_serialise("RQ", job.func_name, error))
            raise

    def send(self, commands: list[own_redis.Command]) -> list[Any]:
        replies = super().send(commands)
        if self._queues and any(_may_enqueue(words) for words, _ in commands):
            self._take_over()
        return replies

    def _take_over(self) -> None:
        known, of = Counter(self.broker.waiting(self.name)), self._handles.of
        for queue, id_, delay_s in list(self._waiting_in_redis()):
            known[id_] -= 1
            if known[id_] < 0 and (job := _fetch(queue, id_)):
                body = _Body(
                    queue.name, of(queue.connection), of(queue.job_class), of(queue.serializer), job.retries_left
                )
                self.broker.put(Message(self.name, job.func_name, id_, _arguments(job), body, delay_s))

    def _waiting_in_redis(self) -> Iterator[tuple[Any, str, float]]:
        like = next(reversed(self._queues.values()))
        for key in sorted(self.ask("SMEMBERS", like.redis_queues_keys)):
            name = key.decode().removeprefix(like.redis_queue_namespace_prefix)
            queue = self._queues.get(name) or rq.Queue(
                name, like.connection, job_class=like.job_class, serializer=like.serializer
            )
            for id_ in self.ask("LRANGE", key, 0, -1):
                yield queue, id_.decode(), 0
            scheduled = self.ask("ZRANGE", queue.scheduled_job_registry.key, 0, -1, "WITHSCORES", withscores=True)
            for id_, due_s in scheduled:
                yield queue, id_.decode(), max(0, due_s - time.time())

    # Results.

    def _look(self, original: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.look_for_user()
        return original(job, *args, **kwargs)

    def _latest_result(self, original: Any, job: Any, timeout: int = 0) -> Any:
        self.look_for_user()
        if timeout:
            self.broker.wait(partial(original, job), timeout)
        return original(job)

    def _work(self, original: Any, worker: Any, /, *args: Any, **kwargs: Any) -> bool:
        """The world is the worker. One that the test starts lends it its exception handlers, and waits for it."""
        self._handlers, had_work = list(worker._exc_handlers), any(queue.count for queue in worker.queues)
        self.broker.wait(lambda: not any(queue.count for queue in worker.queues), None)
        return had_work

    # Running.

    def terms(self, message: Message) -> Terms:
        is_seen, may_repeat = message.body.queue not in self._unseen, bool(message.body.retries_left)
        return Terms(_NOTICED_AFTER_S, may_repeat=may_repeat, has_child=True, failures_seen=is_seen)

    def run(self, turn: Turn) -> Outcome:
        body, find = turn.message.body, self._handles.find
        connection = find(body.connection) or redis.Redis()  # RQ's own commands never reach it
        options = {"job_class": find(body.job_class), "serializer": find(body.serializer)}
        queue = self._queues[body.queue] = rq.Queue(body.queue, connection, **options)
        worker = _Worker([queue], exception_handlers=self._handlers, prepare_for_work=False, **options)
        job = _fetch(queue, turn.message.id)
        if job and turn.killed:
            job = self._bury(worker, queue, job, is_child=turn.killed == "child")
        elif job and self._claim(queue, job, is_copy=turn.is_copy):
            self._must_import(job)
            worker.execute_job(job, queue)
        self._take_over()
        if job is None or worker.error is None:
            return Outcome(job and job.return_value())
        return Outcome(error=worker.error, gave_up=job.get_status(refresh=False) == "failed")

    def _claim(self, queue: Any, job: Any, *, is_copy: bool) -> bool:
        """False if it has been cancelled or put off. A copy is a job whose success its worker did not live to note."""
        if is_copy:
            return bool(job.get_status(refresh=False) == "finished")
        if self.ask("LREM", queue.key, 1, job.id):
            return True
        due_s = self.ask("ZSCORE", schedule := queue.scheduled_job_registry.key, job.id)
        return due_s is not None and due_s <= time.time() + 1 and bool(self.ask("ZREM", schedule, job.id))

    def _must_import(self, job: Any) -> None:
        try:
            _ = job.func
        except Exception as error:
            self.broker.refuse(
                f"the task {job.func_name} was published, but an RQ worker cannot import it: {describe(error)}. "
                "Define it at the top of a module."
            )

    def _bury(self, worker: _Worker, queue: Any, job: Any, *, is_child: bool) -> Any:
        """What RQ does when it notices the death: it retries the job, or records its failure."""
        if not is_child:
            worker.error = AbandonedJobError("its worker died")
            queue.started_job_registry.cleanup(exception_handlers=self._handlers)
            return _fetch(queue, job.id)
        worker.error = ChildProcessError(_KILLED.rstrip("; "))
        queue.started_job_registry.remove_executions(job)
        worker.handle_job_failure(job, queue=queue, exc_string=_KILLED)
        return job

    def _set_limit(self, original: Callable[..., None], penalty: Any) -> None:
        if (seconds := penalty._timeout) > 0:
            error = partial(penalty._exception, f"Task exceeded maximum timeout value ({seconds} seconds)")
            self._limits[penalty] = limit = self.broker.time_limit(seconds, error)
            limit.__enter__()

    def _cancel_limit(self, original: Callable[..., None], penalty: Any) -> None:
        if limit := self._limits.pop(penalty, None):
            limit.__exit__(None, None, None)


def _may_enqueue(words: tuple[Any, ...]) -> bool:
    return words[0] in ("RPUSH", "LPUSH", "EVAL", "EVALSHA") or (words[0] == "ZADD" and ":scheduled:" in str(words[1]))


def _fetch(queue: Any, id_: str) -> Any:
    try:
        return queue.job_class.fetch(id_, connection=queue.connection, serializer=queue.serializer)
    except NoSuchJobError:
        return None


def _arguments(job: Any) -> str:
    return spell_arguments(job.args, job.kwargs)


LIBRARY = RQ
