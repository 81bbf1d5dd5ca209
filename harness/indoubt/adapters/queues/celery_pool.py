"""One message through Celery's own `Request` and tracer. This stands where the worker's pool and consumer would."""

import os
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from billiard.einfo import ExceptionInfo
from celery import signals, states
from celery.app.trace import build_tracer
from celery.exceptions import (
    Ignore,
    Reject,
    Retry,
    SoftTimeLimitExceeded,
    TaskRevokedError,
    TimeLimitExceeded,
    WorkerLostError,
)
from celery.utils.imports import symbol_by_name
from celery.worker import state, strategy

from indoubt.adapters.queues.base import Broker, Outcome, Turn

_REQUEUE_S = 1.0  # not at once, so that a task which rejects itself outlasts an outage
_NO_DEAD_LETTERS = ("redis", "rediss", "sentinel")  # these transports drop a message that is rejected


class _HardLimit(BaseException):
    """Stands for the SIGKILL."""


class _Escaped(BaseException):
    """Carries an error of the tracer's own to the pool. A worker's entry point lets it out, and ours would not."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def is_prefork(app: Any) -> bool:
    return any(name in str(app.conf.worker_pool) for name in ("prefork", "processes"))


def transport_of(app: Any) -> str:
    return str(app.conf.broker_transport or app.conf.broker_read_url).partition(":")[0]


class Pool:
    def __init__(self, broker: Broker, task: Any, turn: Turn) -> None:
        self._broker, self._task, self._turn = broker, task, turn
        self._outcome = Outcome()

    def run(self, message: Any, *, is_revoked: bool) -> Outcome:
        request = self._request(message)
        self._task.__trace__ = partial(_trace, self._task)
        if is_revoked:
            state.revoked.add(request.id)
        try:
            signals.task_received.send(sender=None, request=request)
            request.execute_using_pool(self)
        except TaskRevokedError:
            if not is_revoked:
                self._failed(TaskRevokedError("it expired before a worker took it"))
        finally:
            self._task.__trace__ = None
            # These are the process's, and ids come again in each run.
            state.revoked.discard(request.id)
            state.task_ready(request)
            state.successful_requests.discard(request.id)
        return self._outcome

    def _request(self, message: Any) -> Any:
        task, options = self._task, {}
        if "task" not in message.headers:
            body, headers, decoded, utc = strategy.proto1_to_proto2(message, message.payload)
            options = {"body": body, "headers": headers, "decoded": decoded, "utc": utc}
        return symbol_by_name(task.Request)(message, on_reject=self._reject, app=task.app, task=task, **options)

    def _reject(self, logger: object, errors: object, requeue: bool = False) -> None:
        if requeue:
            self._outcome.again_in_s = _REQUEUE_S

    def apply_async(self, target: Any, args: tuple[Any, ...], **hooks: Any) -> None:
        hooks["accept_callback"](os.getpid(), time.monotonic())
        if self._turn.killed == "child":
            self._tell_failure(hooks, WorkerLostError("Worker exited prematurely: signal 9 (SIGKILL)."))
            return
        try:
            with ExitStack() as limits:
                self._set_limits(limits, hooks["soft_timeout"], hooks["timeout"])
                returned = target(*args)
        except _HardLimit:
            # billiard fails the job first, and then reports the timeout.
            self._tell_failure(hooks, TimeLimitExceeded(hooks["timeout"]))
            with suppress(Exception):
                hooks["timeout_callback"](False, hooks["timeout"])
        except _Escaped as escaped:
            self._tell_failure(hooks, escaped.error)
        except (Exception, SystemExit) as error:
            self._tell_failure(hooks, error)
        else:
            hooks["callback"](returned)
            self._note(*returned[:2])

    def _set_limits(self, limits: ExitStack, soft_s: float | None, hard_s: float | None) -> None:
        app = self._task.app
        if not is_prefork(app):
            return
        if hard_s := hard_s or app.conf.task_time_limit:
            limits.enter_context(self._broker.time_limit(hard_s, _HardLimit, kills=True))
        if soft_s := soft_s or app.conf.task_soft_time_limit:
            limits.enter_context(self._broker.time_limit(soft_s, partial(SoftTimeLimitExceeded)))

    def _tell_failure(self, hooks: dict[str, Any], error: BaseException) -> None:
        waiting = self._broker.waiting(self._turn.message.library).count(self._turn.message.id)
        try:
            raise error
        except (Exception, SystemExit):
            info = ExceptionInfo()
        try:
            hooks["error_callback"](info)
        except Exception:
            # billiard only logs it. An error callback has raised, or the backend could not store the failure.
            self._outcome.is_recorded = self._task.ignore_result or self._is_stored_as_failed()
        self._failed(error)
        if self._broker.waiting(self._turn.message.library).count(self._turn.message.id) > waiting:
            self._outcome.gave_up = False  # it has published a retry

    def _is_stored_as_failed(self) -> bool:
        return bool(self._task.backend.get_state(self._turn.message.id) == states.FAILURE)

    def _note(self, failed: int, value: Any) -> None:
        if not failed:
            self._outcome.result = value
            return
        error = getattr(value.exception, "exc", None) if _is_wrapper(value.exception) else value.exception
        if isinstance(error, Retry):
            self._outcome.error = error.exc if isinstance(error.exc, Exception) else error
        elif isinstance(error, BaseException) and not isinstance(error, Ignore):
            self._failed(error)

    def _failed(self, error: BaseException) -> None:
        self._outcome.error, self._outcome.gave_up = error, self._outcome.again_in_s is None
        if isinstance(error, Reject):
            # Celery stores nothing, so only a dead-letter queue can keep it. An early ack has ruled that out.
            self._outcome.is_recorded = self._task.acks_late and transport_of(self._task.app) not in _NO_DEAD_LETTERS


def _trace(task: Any, *args: Any) -> Any:
    try:
        # It is built round the task's `run` and the signals of its time, so it cannot be kept.
        return build_tracer(task.name, task, app=task.app)(*args)
    except Exception as error:
        raise _Escaped(error) from None


def _is_wrapper(error: object) -> bool:
    return type(error).__name__ == "ExceptionWithTraceback"
