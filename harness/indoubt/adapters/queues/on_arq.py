"""arq. Its own worker runs each job, on the world's Redis, between the settings' startup and shutdown."""

import asyncio
import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import arq
import arq.jobs
import arq.worker
from arq import constants
from arq.cron import CronJob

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
from indoubt.core.errors import HarnessError, near_misses
from indoubt.runtime.patching import Patch

_RESTART_S = 30.0
_GRACE_S = 10.0  # arq's, on top of the longest timeout
_KEEP_JOB_MS = 86_400_000


class _Body(NamedTuple):
    queue: str
    pool: Handle
    job: bytes


@dataclass
class _Settings:
    options: dict[str, Any]  # the worker's, with its defaults
    failures_seen: bool

    @property
    def queue(self) -> str:
        return str(self.options["queue_name"] or self.options["redis_pool"].default_queue_name)

    @property
    def functions(self) -> dict[str, Any]:
        declared = [*map(arq.worker.func, self.options["functions"]), *(self.options["cron_jobs"] or ())]
        return {each.name: each for each in declared}


class Arq(own_redis.InRedis):
    name = "arq"

    def __init__(self, broker: Broker) -> None:
        super().__init__(broker)
        self._handles = Handles()
        self._workers: list[_Settings] = []

    @classmethod
    def patches(cls) -> list[Patch]:
        return [
            *cls.client_patches(is_async=True),
            cls.hook(arq.ArqRedis, "enqueue_job", cls._enqueue),
            *(cls.hook(arq.jobs.Job, name, cls._look) for name in ("status", "info", "result_info")),
            cls.hook(arq.jobs, "poll", cls._poll),
        ]

    def declare(self, app: Any, *, failures_seen: bool) -> bool:
        given = arq.worker.get_kwargs(app) if isinstance(app, dict) or hasattr(app, "__dict__") else {}
        if isinstance(app, arq.Worker) or not given.keys() & {"functions", "cron_jobs"}:
            return False
        defaults = {name: each.default for name, each in inspect.signature(arq.Worker).parameters.items()}
        self._workers.insert(0, _Settings(defaults | given, failures_seen))
        return True

    def publisher_of(self, task: Any) -> Callable[[], Any] | None:
        for settings in self._workers:
            for name, function in settings.functions.items():
                if task is function or task is function.coroutine:
                    return partial(self.enqueue_cron_job, settings, name)
        if isinstance(task, CronJob):
            raise HarnessError(f"no worker has {task.name}. Declare its settings first: world.queue(WorkerSettings).")
        return None

    async def enqueue_cron_job(self, settings: _Settings, name: str) -> None:
        await (await _pool_of(settings, None)).enqueue_job(name, _queue_name=settings.queue)

    # Publishing.

    async def _enqueue(self, original: Any, pool: Any, /, function: str, *args: Any, **options: Any) -> Any:
        queue = options.get("_queue_name") or pool.default_queue_name
        arguments = spell_arguments(args, {name: value for name, value in options.items() if name[0] != "_"})

        async def send() -> Any:
            try:
                job = await original(pool, function, *args, **options)
            except arq.jobs.SerializationError as error:
                self.broker.refuse(cannot_serialise("arq", function, error.__cause__ or error))
                raise
            if job:  # none if its id is taken
                body = _Body(queue, self._handles.of(pool), self.ask("GET", constants.job_key_prefix + job.job_id))
                delay_s = self._due_in_s(queue, job.job_id) or 0
                self.broker.put(Message(self.name, function, job.job_id, arguments, body, delay_s))
            return job

        return await self.broker.apublish(function, arguments, send, redis_error)

    def _due_in_s(self, queue: str, id_: str) -> float | None:
        score_ms = self.ask("ZSCORE", queue, id_)
        wait_s = None if score_ms is None else score_ms / 1000 - time.time()
        return wait_s and (wait_s if wait_s > 0.001 else 0)  # arq rounds to the millisecond

    # Results.

    def _look(self, original: Any, job: Any) -> Any:
        self.look_for_user()
        return original(job)

    async def _poll(self, original: Any, step_s: float) -> Any:
        async for waited_s in original(step_s):
            self.broker.look()
            yield waited_s

    # Running.

    def terms(self, message: Message) -> Terms:
        settings = self._worker_for(message)
        usual_s, functions = arq.utils.to_seconds(settings.options["job_timeout"]), settings.functions
        longest_s = max(each.timeout_s or usual_s or 0 for each in functions.values())
        tries = functions[message.task].max_tries or settings.options["max_tries"]
        poll_s = arq.utils.to_seconds(settings.options["poll_delay"])
        return Terms(longest_s + _GRACE_S + poll_s, may_repeat=tries > 1, failures_seen=settings.failures_seen)

    def _worker_for(self, message: Message) -> _Settings:
        workers = [each for each in self._workers if each.queue == message.body.queue]
        if not workers:
            raise HarnessError(
                f"the arq job {message.task} was published and never ran: no worker is declared for its queue, "
                f"{message.body.queue}. Declare one with world.queue(WorkerSettings)."
            )
        if settings := next((each for each in workers if message.task in each.functions), None):
            return settings
        raise HarnessError(
            f"the arq job {message.task} was published, but is not registered in the worker's functions. "
            + near_misses(message.task, workers[0].functions)
        )

    async def run(self, turn: Turn) -> Outcome:
        message, settings, outcome = turn.message, self._worker_for(turn.message), Outcome()
        pool = await _pool_of(settings, self._handles.find(message.body.pool))
        ours = {"redis_pool": pool, "handle_signals": False, "ctx": {**(settings.options["ctx"] or {}), "redis": pool}}
        worker = arq.Worker(**settings.options | ours)
        function = worker.functions[message.task]
        worker.functions[message.task] = replace(function, coroutine=partial(_noting, outcome, function.coroutine))
        try:
            await (worker.on_startup or _nothing)(worker.ctx)
        except Exception as error:
            return Outcome(error=error, again_in_s=_RESTART_S)
        if turn.is_copy:
            self._undo_finish(message)
        if self._due_in_s(message.body.queue, message.id) == 0:
            self.ask("ZADD", message.body.queue, "LT", int(time.time() * 1000), message.id)
        await worker.start_jobs([message.id.encode()])
        await asyncio.gather(*worker.tasks.values())
        await (worker.on_shutdown or _nothing)(worker.ctx)
        return self._concluded(outcome, worker, turn)

    def _undo_finish(self, message: Message) -> None:
        """A copy is a job whose end its worker did not live to note."""
        if self.ask("SET", constants.job_key_prefix + message.id, message.body.job, "PX", _KEEP_JOB_MS, "NX"):
            self.ask("SET", constants.retry_key_prefix + message.id, 1)
            self.ask("ZADD", message.body.queue, int(time.time() * 1000), message.id)

    def _concluded(self, outcome: Outcome, worker: Any, turn: Turn) -> Outcome:
        if worker.jobs_failed:
            outcome.gave_up = True
            outcome.error = outcome.error or arq.worker.JobExecutionFailed("it has expired, or has no tries left")
        elif worker.jobs_complete and (reason := self._recorded_failure(worker, turn.message.id)):
            outcome.gave_up, outcome.error = True, arq.jobs.SerializationError(reason)
        elif worker.jobs_retried:
            due_in_s = self._due_in_s(turn.message.body.queue, turn.message.id) or 0
            outcome.again_in_s = max(due_in_s, worker.poll_delay_s)
        if isinstance(outcome.error, asyncio.CancelledError):
            outcome.error = TimeoutError("it was cancelled, or ran past its timeout")
        return outcome

    def _recorded_failure(self, worker: Any, id_: str) -> str | None:
        """arq records a job as failed if it cannot serialise the result."""
        if stored := self.ask("GET", constants.result_key_prefix + id_):
            with suppress(arq.jobs.DeserializationError):
                record = arq.jobs.deserialize_result(stored, deserializer=worker.job_deserializer)
                return None if record.success else str(record.result)
        return None


async def _pool_of(settings: _Settings, publishers: Any) -> Any:
    """It is `ctx["redis"]`, so where the settings name no pool, the publisher's is the likeliest to be the test's."""
    options = settings.options
    named = {name: options[name] for name in ("job_serializer", "job_deserializer", "expires_extra_ms")}
    return (
        options["redis_pool"]
        or publishers
        or await arq.create_pool(options["redis_settings"], default_queue_name=settings.queue, **named)
    )


async def _noting(outcome: Outcome, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        outcome.result = await function(*args, **kwargs)
    except BaseException as error:
        outcome.error = error
        raise
    return outcome.result


async def _nothing(ctx: object) -> None:
    pass


LIBRARY = Arq
