"""Celery. Its own code builds, resends, runs and retries each message. The transport, pool and backend are ours."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import celery.app.base
import celery.app.control
import celery.app.task
import celery.app.utils
import celery.backends.base
import celery.canvas
import celery.result
import kombu
from celery import _state, states
from celery.app.backends import by_url

from indoubt.adapters.queues import celery_wire
from indoubt.adapters.queues.base import Broker, Library, Message, Outcome, Terms, Turn, spell_arguments
from indoubt.adapters.queues.handles import Handle, Handles
from indoubt.core.errors import HarnessError, near_misses
from indoubt.core.http import Ending
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, Wrap

_RESTART_S = 30.0
# The default for each transport that has one. The others redeliver when the worker's connection closes.
_VISIBILITY_S = {"redis": 3600.0, "rediss": 3600.0, "sentinel": 3600.0, "sqs": 1800.0}
_LOOK_UPS = ("__getattr__", "__getitem__", "get")


class _Body(NamedTuple):
    app: Handle
    raw: dict[str, Any]


class _Joining(threading.local):
    would_block = False  # Celery's own flag is the process's, and a task has only a thread here


class Celery(Library):
    name = "celery"

    def __init__(self, broker: Broker) -> None:
        super().__init__(broker)
        self._handles, self._joining = Handles(), _Joining()
        self._declared: dict[Any, bool] = {}  # whether each app's failures are seen
        self._backends: dict[Any, Any] = {}

    @classmethod
    def patches(cls) -> list[Patch]:
        require(_state, "_get_active_apps")
        require(celery.app.task, "Context._protected")
        app, base = celery.app.base.Celery, celery.backends.base
        return [
            cls.hook(celery.app.utils.Settings, "__getitem__", cls._setting),
            cls.hook(app, "producer_or_acquire", cls._producer),
            Wrap(app, "backend", _backend_property),
            cls.hook(celery.app.control.Control, "broadcast", cls._broadcast),
            cls.hook(celery.app.task.Task, "__call__", cls._call),
            cls.hook(base.SyncBackendMixin, "wait_for", cls._wait_for),
            cls.hook(base.Backend, "get_task_meta", cls._look),
            cls.hook(celery.result, "task_join_will_block", lambda self, original: self._joining.would_block),
            cls.hook(celery.result, "_set_task_join_will_block", cls._set_joining),
        ]

    def declare(self, app: Any, *, failures_seen: bool) -> bool:
        if not isinstance(app, celery.app.base.Celery):
            return False
        app = getattr(app, "_get_current_object", lambda: app)()
        self._declared[app] = failures_seen
        self._handles.of(app)
        return True

    def publisher_of(self, task: Any) -> Callable[[], Any] | None:
        return task.apply_async if isinstance(task, celery.app.task.Task | celery.canvas.Signature) else None

    # Publishing.

    def _setting(self, original: Any, settings: Any, key: str) -> Any:
        """Celery is told that eager mode is off. The test still sees what it set, and so can put that back."""
        if key != "task_always_eager":
            return original(settings, key)
        frame = sys._getframe(2)
        while frame.f_back and frame.f_code.co_name in _LOOK_UPS:
            frame = frame.f_back
        return not str(frame.f_globals.get("__name__")).startswith("celery.") and original(settings, key)

    def _producer(self, original: Any, app: Any, producer: Any = None) -> Any:
        if not isinstance(producer, celery_wire.Producer):
            producer = celery_wire.Producer(self.broker, partial(self._send, app))
        return nullcontext(producer)

    def _send(self, app: Any, raw: dict[str, Any]) -> None:
        payload = _decoded(raw).payload
        head = raw["headers"] if "task" in raw["headers"] else payload
        if not isinstance(head, dict) or "task" not in head:
            return  # an event, for monitors
        args, kwargs = payload[:2] if head is not payload else (head["args"], head["kwargs"])
        eta = datetime.fromisoformat(head["eta"]) if head.get("eta") else None
        delay_s = (eta if eta.tzinfo else eta.replace(tzinfo=app.timezone)).timestamp() - time.time() if eta else 0
        body, arguments = _Body(self._handles.of(app), raw), spell_arguments(args, kwargs)
        message = Message(self.name, head["task"], head["id"], arguments, body, max(0, delay_s))
        self.broker.publish(message.task, arguments, partial(self.broker.put, message), _error)

    def _broadcast(self, original: Any, control: Any, command: str, arguments: Any = None, *_: Any, **__: Any) -> Any:
        """No worker answers, but one that gets a revoked message drops it."""
        ids = arguments["task_id"] if command == "revoke" else []
        for id_ in [ids] if isinstance(ids, str) else ids:
            self.broker.shared(dict.__setitem__, ("revoked", id_), True)
        return []

    # Results.

    def backend(self, app: Any, own: Callable[[Any], Any]) -> Any:
        """One that keeps results in the application's database stays, since the application may read them there."""
        if app not in self._backends:
            name = str(app.backend_cls or app.conf.result_backend)
            is_database = any(word in name.partition("://")[0].lower() for word in ("db+", "database", "django-db"))
            is_database = is_database and issubclass(by_url(name, app.loader)[0], celery.backends.base.SyncBackendMixin)
            self._backends[app] = None if is_database else celery_wire.Results(app, self.broker)
        return self._backends[app] or own(app)

    def _wait_for(self, original: Any, backend: Any, task_id: str, timeout: float | None = None, **options: Any) -> Any:
        def is_ready() -> bool:
            # A chain's result fails with an earlier task, which Celery finds out in this call.
            (options.get("on_interval") or bool)()
            return backend._get_task_meta_for(task_id)["status"] in states.READY_STATES

        if not self.broker.wait(is_ready, timeout):
            raise celery.exceptions.TimeoutError("The operation timed out.")
        return original(backend, task_id, timeout, **options)

    def _look(self, original: Any, backend: Any, *args: Any, **kwargs: Any) -> Any:
        self.broker.look()
        return original(backend, *args, **kwargs)

    def _set_joining(self, original: Any, would_block: bool) -> None:
        self._joining.would_block = would_block

    # Running.

    def terms(self, message: Message) -> Terms:
        from indoubt.adapters.queues.celery_pool import is_prefork, transport_of

        task = self._task(message)
        conf = task.app.conf
        default_s = _VISIBILITY_S.get(transport_of(task.app))
        visibility_s = default_s and conf.broker_transport_options.get("visibility_timeout", default_s)
        # A worker holds a message with an ETA unacknowledged, whatever the task's settings.
        waits_too_long = visibility_s is not None and message.delay_s > visibility_s
        return Terms(
            back_after_s=(visibility_s or _RESTART_S) if task.acks_late else None,
            may_repeat=bool(task.acks_late) or waits_too_long,
            has_child=is_prefork(task.app),
            visible_after_s=visibility_s if task.acks_late else None,
            failures_seen=self._declared.get(task.app, True),
        )

    def run(self, turn: Turn) -> Outcome:
        from indoubt.adapters.queues.celery_pool import Pool

        task, message = self._task(turn.message), _decoded(turn.message.body.raw)
        message.delivery_info["redelivered"] = turn.is_redelivery
        task.app.set_current()
        self._joining.would_block = True
        is_revoked = self.broker.shared(dict.__contains__, ("revoked", turn.message.id))
        return Pool(self.broker, task, turn).run(message, is_revoked=is_revoked)

    def _task(self, message: Message) -> Any:
        """An app that only sends tasks by name has another for its worker."""
        apps = list(filter(None, [self._handles.find(message.body.app), *self._declared]))
        apps = apps or list(_state._get_active_apps())
        for app in apps:
            if message.task in app.tasks:
                return app.tasks[message.task]
        for app in apps:
            app.loader.import_default_modules()  # as a worker does when it starts
            if message.task in app.tasks:
                return app.tasks[message.task]
        known = [name for app in apps for name in app.tasks if not name.startswith("celery.")]
        raise HarnessError(
            f"the task {message.task} was published, but is not registered with its Celery app. Import its module, or "
            f"give world.queue the worker's app. {near_misses(message.task, known)}".rstrip()
        )

    def _call(self, original: Any, task: Any, /, *args: Any, **kwargs: Any) -> Any:
        """As a worker has it: a task's own `__call__` that calls Celery's keeps its request, and so can retry."""
        request = task.request_stack.top
        if request and not (request.called_directly or request._protected) and len(task.request_stack) == 1:
            request._protected = 1
            return task.run(*args, **kwargs)
        return original(task, *args, **kwargs)


def _backend_property(original: property) -> property:
    def backend(app: Any) -> Any:
        library = Library.open.get(Celery)
        return library.backend(app, original.__get__) if library else original.__get__(app)

    return property(backend, original.fset)


def _decoded(raw: dict[str, Any]) -> Any:
    properties = raw["properties"]
    return kombu.Message(
        raw["body"],
        content_type=raw["content-type"],
        content_encoding=raw["content-encoding"],
        delivery_info=dict(properties["delivery_info"]),
        properties=dict(properties),
        headers=dict(raw["headers"]),
    )


def _error(ending: Ending) -> Exception:
    if ending == "refused":
        return ConnectionRefusedError("the broker refused the connection")
    return TimeoutError("the broker timed out") if ending == "silence" else ConnectionResetError("the broker hung up")


LIBRARY = Celery
