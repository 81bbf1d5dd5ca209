"""The queue libraries that a world takes over, each only once the user has imported it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from indoubt.adapters.queues.base import Broker, Library
from indoubt.core.errors import UsageError
from indoubt.runtime.imports import after_import
from indoubt.runtime.patching import Patch, applied

# Each module of ours has `LIBRARY`.
_MODULES = {"celery": "on_celery", "dramatiq": "on_dramatiq", "rq": "on_rq", "arq": "on_arq"}


class Libraries:
    def __init__(self) -> None:
        self.by_name: dict[str, Library] = {}

    @contextmanager
    def installed(self, broker: Broker) -> Iterator[None]:
        with ExitStack() as undo:

            def hook(name: str) -> None:
                if isinstance(module := sys.modules.get(name), ModuleType):
                    kind, patches = _hooks_for(name, module)
                    undo.enter_context(applied(patches))
                    library = self.by_name[kind.name] = Library.open[kind] = kind(broker)
                    undo.enter_context(library.undo)
                    undo.callback(Library.open.pop, kind)

            for name in _MODULES:
                hook(name)
            undo.enter_context(after_import(_MODULES, hook))
            yield

    def named(self, name: str) -> Library:
        if name not in self.by_name:
            import_module(name)  # so far, only a fork has
        return self.by_name[name]

    def declare(self, app: Any, *, failures_seen: bool) -> None:
        if not any(each.declare(app, failures_seen=failures_seen) for each in list(self.by_name.values())):
            raise UsageError(
                f"world.queue takes a Celery app, a Dramatiq broker, an RQ queue or arq's worker settings, not {app!r}"
            )

    def publisher_of(self, task: Any) -> Callable[[], Any] | None:
        send = next(filter(None, (each.publisher_of(task) for each in list(self.by_name.values()))), None)

        def publish() -> Any:
            return send and send()

        publish.__name__ = "the scheduler"
        return send and publish


@cache
def _hooks_for(name: str, module: ModuleType) -> tuple[type[Library], list[Patch]]:
    kind = import_module(f"indoubt.adapters.queues.{_MODULES[name]}").LIBRARY
    return kind, kind.patches()
