"""Dramatiq. Its worker thread and middleware process each message. Every broker's `enqueue` leads to the world."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from queue import Queue
from types import SimpleNamespace
from typing import Any, NamedTuple

import dramatiq
import dramatiq.asyncio
import dramatiq.worker
from dramatiq.brokers.stub import StubBroker
from dramatiq.middleware import Interrupt, time_limit
from dramatiq.results import Missing, ResultBackend, ResultTimeout
from dramatiq.results.backend import DEFAULT_TIMEOUT

from indoubt.adapters.queues.base import (
    Broker,
    Library,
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
from indoubt.core.http import Ending
from indoubt.core.private_names import require
from indoubt.runtime import stacks
from indoubt.runtime.patching import Patch, applied

_HEARTBEAT_MS = 60_000  # after which the Redis broker gives a dead worker's messages to others


class _Body(NamedTuple):
    broker: Handle
    encoded: bytes


class _Proxy(dramatiq.MessageProxy):  # type: ignore[misc]
    error: BaseException | None = None

    def stuff_exception(self, exception: BaseException) -> None:
        self.error = exception
        super().stuff_exception(exception)

    def clear_exception(self) -> None:
        """A dead letter keeps it, for `StubBroker.join` to raise."""


class _OnThread(threading.local):
    limit: ExitStack | None = None
    swallowed: Exception | None = None  # by a middleware whose publish failed


class Dramatiq(Library):
    name = "dramatiq"

    def __init__(self, broker: Broker) -> None:
        super().__init__(broker)
        self._handles, self._thread = Handles(), _OnThread()
        self._declared: dict[Any, bool] = {}  # whether each broker's failures are seen
        self._hooked: set[type] = set()
        self._hook_subclasses()

    @classmethod
    def patches(cls) -> list[Patch]:
        require(time_limit, "_CtypesTimeoutManager")
        loop_thread = SimpleNamespace(run_coroutine=asyncio.run)
        return [
            cls.hook(dramatiq.Broker, "__init__", cls._made),
            cls.hook(ResultBackend, "__init__", cls._made),
            cls.hook(StubBroker, "join", cls._join),
            cls.hook(time_limit._CtypesTimeoutManager, "add_timeout", cls._set_limit),
            cls.hook(time_limit._CtypesTimeoutManager, "remove_timeout", cls._cancel_limit),
            cls.hook(dramatiq.asyncio, "get_event_loop_thread", lambda self, original: loop_thread),
        ]

    def _made(self, original: Any, /, *args: Any, **kwargs: Any) -> None:
        self._hook_subclasses()
        original(*args, **kwargs)

    def _hook_subclasses(self) -> None:
        """Each broker and result backend is a module of its own, and other packages add brokers."""
        kind, patches = type(self), []
        for each in set(dramatiq.Broker.__subclasses__()) - self._hooked:
            patches.append(kind.hook(each, "enqueue", kind._enqueue))
        for each in set(ResultBackend.__subclasses__()) - self._hooked:
            if each.__module__.startswith("dramatiq."):
                hooks: dict[str, Any] = {"_store": kind._store, "_get": kind._get, "get_result": kind._get_result}
                patches += [kind.hook(each, name, hook) for name, hook in hooks.items()]
        self._hooked = {*dramatiq.Broker.__subclasses__(), *ResultBackend.__subclasses__()}
        self.undo.enter_context(applied(patches))

    def declare(self, app: Any, *, failures_seen: bool) -> bool:
        if isinstance(app, dramatiq.Broker):
            self._declared[app] = failures_seen
            self._handles.of(app)
        return isinstance(app, dramatiq.Broker)

    def publisher_of(self, task: Any) -> Callable[[], Any] | None:
        return task.send if isinstance(task, dramatiq.Actor | dramatiq.GenericActor) else None

    # Publishing.

    def _enqueue(self, original: Any, broker: Any, message: Any, *, delay: int | None = None) -> Any:
        message, arguments = message.copy(), spell_arguments(message.args, message.kwargs)
        broker.emit_before("enqueue", message, delay)
        try:
            body = _Body(self._handles.of(broker), message.encode())
        except Exception as error:
            self.broker.refuse(cannot_serialise("Dramatiq", message.actor_name, error))
            raise
        try:
            self._send(
                broker, Message(self.name, message.actor_name, message.message_id, arguments, body, (delay or 0) / 1000)
            )
        except Exception as error:
            if any(frame.f_code.co_name == "emit_after" for frame in stacks.stack(sys._getframe())):
                self._thread.swallowed = error
            raise
        broker.emit_after("enqueue", message, delay)
        return message

    def _send(self, broker: Any, message: Message) -> None:
        """RabbitMQ's broker sends again by itself, and Redis's does not."""
        modules = [each.__module__ for each in type(broker).__mro__]
        rabbit = sys.modules["dramatiq.brokers.rabbitmq"] if "dramatiq.brokers.rabbitmq" in modules else None
        error = redis_error if "dramatiq.brokers.redis" in modules else _connection_closed
        send = partial(self.broker.publish, message.task, message.arguments, partial(self.broker.put, message), error)
        for _ in range(rabbit.MAX_ENQUEUE_ATTEMPTS - 1 if rabbit else 0):
            with suppress(dramatiq.ConnectionClosed):
                send()
                return
        send()

    # Results.

    def _store(self, original: Any, backend: Any, key: str, result: Any, ttl_ms: int) -> None:
        kept = backend.encoder.encode(result), time.time() + ttl_ms / 1000
        self.broker.shared(dict.__setitem__, (self.name, key), kept)

    def _get(self, original: Any, backend: Any, key: str) -> Any:
        kept: Any = self.broker.shared(dict.get, (self.name, key))
        return backend.encoder.decode(kept[0]) if kept and time.time() < kept[1] else Missing

    def _get_result(
        self, original: Any, backend: Any, message: Any, *, block: bool = False, timeout: int | None = None
    ) -> Any:
        key, timeout_s = backend.build_message_key(message), (DEFAULT_TIMEOUT if timeout is None else timeout) / 1000
        if not block:
            self.broker.look()
        elif not self.broker.wait(lambda: self._get(None, backend, key) is not Missing, timeout_s):
            raise ResultTimeout(message)
        return ResultBackend.get_result(backend, message)

    def _join(self, original: Any, broker: Any, queue_name: str, *, timeout: int | None = None, **options: Any) -> Any:
        if not self.broker.wait(lambda: not self.broker.waiting(self.name), timeout and timeout / 1000):
            raise dramatiq.QueueJoinTimeout(queue_name)
        return original(broker, queue_name, **options)

    # Running.

    def terms(self, message: Message) -> Terms:
        broker = self._broker_of(message)
        back_after_s = getattr(broker, "heartbeat_timeout", _HEARTBEAT_MS) / 1000
        return Terms(back_after_s, may_repeat=True, failures_seen=self._declared.get(broker, True))

    def _broker_of(self, message: Message) -> Any:
        """One that only sends messages by name has another for its worker."""
        brokers = list(filter(None, [self._handles.find(message.body.broker), *self._declared]))
        brokers = brokers or [dramatiq.get_broker()]
        if broker := next((each for each in brokers if message.task in each.get_declared_actors()), None):
            return broker
        raise HarnessError(
            f"the task {message.task} was published, but no such actor is registered with its Dramatiq broker. Import "
            f"its module. {near_misses(message.task, brokers[0].get_declared_actors())}".rstrip()
        )

    def run(self, turn: Turn) -> Outcome:
        broker, proxy = self._broker_of(turn.message), _Proxy(dramatiq.Message.decode(turn.message.body.encoded))
        _process(broker, proxy)
        error = self._thread.swallowed or proxy.error
        if isinstance(error, Interrupt) or (proxy.failed and error is None):
            error = RuntimeError(type(error).__name__ if error else "a middleware failed it")
        # With no Retries middleware, a failure is only logged.
        is_retried = turn.message.id in self.broker.waiting(self.name) or any(map(_retries, broker.middleware))
        return Outcome(error=error, gave_up=bool(error and (proxy.failed or self._thread.swallowed or not is_retried)))

    def _set_limit(self, original: Any, manager: Any, thread_id: int, ttl_ms: float) -> None:
        self._thread.limit = ExitStack()
        if ttl_ms != float("inf"):
            self._thread.limit.enter_context(self.broker.time_limit(ttl_ms / 1000, time_limit.TimeLimitExceeded))

    def _cancel_limit(self, original: Any, manager: Any, thread_id: int) -> None:
        if self._thread.limit:
            self._thread.limit.close()


def _process(broker: Any, proxy: _Proxy) -> None:
    """Neither thread is started. Their classes had an underscore before version 2."""
    consuming, working = (
        vars(dramatiq.worker).get(name) or getattr(dramatiq.worker, f"_{name}")
        for name in ("ConsumerThread", "WorkerThread")
    )
    work: Queue[object] = Queue()
    work.put(proxy)
    shared = {"broker": broker, "work_queue": work, "worker_timeout": 1000}
    consumer = consuming(queue_name=proxy.queue_name, prefetch=1, **shared)
    dead_letters = broker.dead_letters_by_queue[proxy.queue_name] if isinstance(broker, StubBroker) else []
    consumer.consumer = SimpleNamespace(ack=bool, nack=dead_letters.append)
    working(consumers={proxy.queue_name: consumer}, **shared).process_message(proxy)


def _retries(middleware: object) -> bool:
    return isinstance(middleware, dramatiq.middleware.Retries)


def _connection_closed(ending: Ending) -> Exception:
    error: Exception = dramatiq.ConnectionClosed("the broker timed out" if ending == "silence" else "no connection")
    return error


LIBRARY = Dramatiq
