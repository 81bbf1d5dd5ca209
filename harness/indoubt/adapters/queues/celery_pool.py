"""One message through Celery's own `Request` and tracer. This stands where the worker's pool and consumer would."""

import os
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from billiard.einfo import ExceptionInfo
from celery import signals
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


class _HardLimit(BaseException):
    """Stands for the SIGKILL."""


def is_prefork(app: Any) -> bool:
    return any(name in str(app.conf.worker_pool) for name in ("prefork", "processes"))


class Pool:
    def __init__(self, broker: Broker, task: Any, turn: Turn) -> None:
        self._broker, self._task, self._turn = broker, task, turn
        self._outcome = Outcome()

    def run(self, message: Any, *, is_revoked: bool) -> Outcome:
        request = self._request(message)
        self._task.__trace__ = None  # it is built round the task's `run` and the signals of its time
        if is_revoked:
            state.revoked.add(request.id)
        try:
            signals.task_received.send(sender=None, request=request)
            request.execute_using_pool(self)
        except TaskRevokedError:
            if not is_revoked:
                self._failed(TaskRevokedError("it expired before a worker took it"))
        finally:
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
            hooks["timeout_callback"](False, hooks["timeout"])
        except Reject as rejection:
            self._tell_failure(hooks, rejection)
        except SystemExit:
            self._tell_failure(hooks, WorkerLostError("Worker exited prematurely."))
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

    def _tell_failure(self, hooks: dict[str, Any], error: Exception) -> None:
        waiting = self._broker.waiting(self._turn.message.library).count(self._turn.message.id)
        try:
            raise error
        except Exception:
            hooks["error_callback"](ExceptionInfo())
        self._failed(error)
        if self._broker.waiting(self._turn.message.library).count(self._turn.message.id) > waiting:
            self._outcome.gave_up = False  # it has published a retry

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


def _is_wrapper(error: object) -> bool:
    return type(error).__name__ == "ExceptionWithTraceback"
