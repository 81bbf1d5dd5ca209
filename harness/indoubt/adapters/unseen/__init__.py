"""Notices a job's use of what the world cannot follow: a store with no hooks, a registry, a mock above the wire."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from types import ModuleType

from indoubt.adapters.unseen import c_drivers, mocks, registries, sockets, startups, stores
from indoubt.adapters.unseen.watching import Watcher, watchers
from indoubt.runtime.imports import after_import
from indoubt.runtime.patching import Patch, applied

_LIBRARIES: dict[str, Callable[[str, ModuleType], list[Patch]]] = {
    name: kind.patches for kind in (mocks, registries, sockets, startups, stores) for name in kind.LIBRARIES
}


@contextmanager
def noticing(watcher: Watcher) -> Iterator[None]:
    with ExitStack() as undo:

        def hook(name: str) -> None:
            if isinstance(library := sys.modules.get(name), ModuleType):
                undo.enter_context(applied(_patches_for(name, library)))

        watchers.append(watcher)
        undo.callback(watchers.pop)
        for name in _LIBRARIES.keys() & sys.modules.keys():
            hook(name)
        undo.enter_context(after_import(_LIBRARIES, hook))
        undo.enter_context(registries.watching_those_named())
        undo.enter_context(c_drivers.watching())
        mocks.note_those_in_place()
        yield


def noticing_startups() -> AbstractContextManager[None]:
    """For a fixture of a wider scope, which is set up before the world opens."""
    return nullcontext() if watchers else noticing(Watcher(is_in_job=lambda: False, progress=lambda: 0))


@cache
def _patches_for(name: str, library: ModuleType) -> list[Patch]:
    return _LIBRARIES[name](name, library)
