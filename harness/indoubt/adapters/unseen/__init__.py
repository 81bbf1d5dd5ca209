"""Notices a job's use of what the world cannot follow: a store with no hooks, a registry, a mock above the wire."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import ModuleType

from indoubt.adapters.unseen import mocks, registries, startups, stores
from indoubt.adapters.unseen.watching import Watcher, watchers
from indoubt.runtime.imports import after_import
from indoubt.runtime.patching import Patch, applied
from indoubt.runtime.scheduler import Scheduler

_LIBRARIES: dict[str, Callable[[str, ModuleType], list[Patch]]] = {
    name: kind.patches for kind in (mocks, registries, startups, stores) for name in kind.LIBRARIES
}


class Unseen:
    def __init__(self, scheduler: Scheduler, is_in_job: Callable[[], bool]) -> None:
        self._watcher = Watcher(is_in_job, lambda: scheduler.beat)

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as undo:

            def hook(name: str) -> None:
                if isinstance(library := sys.modules.get(name), ModuleType):
                    undo.enter_context(applied(_patches_for(name, library)))

            watchers.append(self._watcher)
            undo.callback(watchers.pop)
            for name in _LIBRARIES.keys() & sys.modules.keys():
                hook(name)
            undo.enter_context(after_import(_LIBRARIES, hook))
            undo.enter_context(registries.watching_those_named())
            mocks.note_those_in_place()
            yield


@cache
def _patches_for(name: str, library: ModuleType) -> list[Patch]:
    return _LIBRARIES[name](name, library)
