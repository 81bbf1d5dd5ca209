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
    with watcher.undo as undo:
        watchers.append(watcher)
        undo.callback(watchers.pop)
        found = [patch for name in _LIBRARIES.keys() & sys.modules.keys() for patch in _patches_of(name)]
        undo.enter_context(applied([*found, *c_drivers.patches()]))
        undo.enter_context(after_import(_LIBRARIES, lambda name: _hook(name, undo)))
        undo.enter_context(registries.watching_those_named())
        mocks.note_those_in_place()
        yield


def noticing_startups() -> AbstractContextManager[None]:
    """For a fixture of a wider scope, which is set up before the world opens."""
    return nullcontext() if watchers else noticing(Watcher(is_in_job=lambda: False, progress=lambda: 0))


def _hook(name: str, undo: ExitStack) -> None:
    undo.enter_context(applied(_patches_of(name)))


def _patches_of(name: str) -> list[Patch]:
    return _patches_for(name, library) if isinstance(library := sys.modules.get(name), ModuleType) else []


@cache
def _patches_for(name: str, library: ModuleType) -> list[Patch]:
    return _LIBRARIES[name](name, library)
