"""Tasks that a job publishes. If none runs, the search has tried only the publishing."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from indoubt.adapters.unseen.watching import Watcher, watch
from indoubt.runtime.patching import Patch

# In each module: what publishes a task, and what runs one.
LIBRARIES = {
    "dramatiq.actor": ("Actor.send_with_options", "Actor.__call__"),
    "rq.queue": ("Queue.enqueue_job Queue.schedule_job", ""),
    "rq.job": ("", "Job.perform"),
    "rq.worker": ("", "Worker.work"),
    "arq.connections": ("ArqRedis.enqueue_job", ""),
    "arq.worker": ("", "Worker.run_job"),
}


def patches(name: str, module: ModuleType) -> list[Patch]:
    library, (publishes, runs) = name.partition(".")[0], LIBRARIES[name]

    def published(watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if watcher.is_in_job():
            subject = args[1] if len(args) > 1 else kwargs.get("name") or kwargs.get("function") or args[0]
            task = getattr(subject, "actor_name", None) or getattr(subject, "func_name", subject)
            watcher.published[library, task if isinstance(task, str) else "a task"] = None

    def ran(watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        watcher.consumers.add(library)

    return [*watch(module, publishes, published), *watch(module, runs, ran)]


def never_ran(watcher: Watcher, jobs: Iterable[str]) -> str | None:
    names = set(jobs)
    for library, task in watcher.published:
        if library not in watcher.consumers and task.rpartition(".")[2] not in names:
            return (
                f"a job published work that never ran: {task}, through {library}. Give the task's function to "
                "world.run after the job that publishes it."
            )
    return None
