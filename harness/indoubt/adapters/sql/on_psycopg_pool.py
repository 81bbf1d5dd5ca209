"""psycopg_pool. A sync pool's workers are threads that the scheduler does not run and that a fork does not copy."""

import threading
from contextlib import suppress
from typing import Any

from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.waiting import in_background
from indoubt.core.private_names import require
from indoubt.runtime import real
from indoubt.runtime.patching import Patch, SetAttribute
from indoubt.runtime.scheduler import local


class Workers:
    def __init__(self, hub: Hub) -> None:
        self._scheduler = hub.scheduler

    def begin_round(self) -> None:
        """A pool that is still filling finishes first."""
        queues: dict[Any, int] = {}
        actors = [actor.thread for actor in self._scheduler.actors]
        for thread in threading.enumerate():
            target: Any = getattr(thread, "_target", None)
            if getattr(target, "__qualname__", "") == "ConnectionPool.worker" and thread not in actors:
                queue = vars(thread)["_args"][0]
                queues[queue] = queues.get(queue, 0) + 1
        until = real.monotonic() + self._scheduler.stuck_after_s
        for queue, workers in queues.items():
            while (queue.queue or len(queue.not_empty._waiters) < workers) and real.monotonic() < until:
                real.sleep(0.0005)


PART = Workers


def _run_task(hub: Hub, original: Any, pool: Any, task: Any) -> None:
    def run() -> None:
        with suppress(Exception):  # as the pool's own worker does
            task.run()

    if local.actor and hub.scheduler.in_round and type(task).__name__ != "StopWorker":
        in_background(run)
    else:
        original(pool, task)


def patches(library: Any) -> list[Patch]:
    require(library, "ConnectionPool._connect", "ConnectionPool._reset_connection", "ConnectionPool.worker")
    return [
        hook(library.ConnectionPool, "run_task", _run_task),
        # Its timer thread lives in real time, and would not stop until that caught up with the world's.
        SetAttribute(library.sched, "monotonic", real.monotonic),
    ]
