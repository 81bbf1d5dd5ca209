"""Puts the patches in and takes them out, for the libraries that the user has imported or goes on to import."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from indoubt.wire import certificates, guard, on_aiohttp, on_http_client, on_httpcore, on_httpx, on_requests, on_urllib3
from indoubt.wire.handler import Handler, open_handlers
from indoubt.wire.patch import Patch

_LIBRARIES: dict[str, Callable[[Any], list[Patch]]] = {
    "socket": guard.patches,
    "ssl": certificates.patches,
    "http.client": on_http_client.patches,
    "urllib3": on_urllib3.patches,
    "requests": on_requests.patches,
    "httpx": on_httpx.patches,
    "httpcore": on_httpcore.patches,
    "httpcore2": on_httpcore.patches,
    "aiohttp": on_aiohttp.patches,
}
_applied: list[Patch] = []


@contextmanager
def intercept(handler: Handler) -> Iterator[None]:
    """Hands all HTTP traffic of this process to `handler`. When nested, the innermost handler answers."""
    open_handlers.append(handler)
    try:
        if len(open_handlers) == 1:
            _install()
        yield
    finally:
        del open_handlers[max(i for i, other in enumerate(open_handlers) if other is handler)]
        if not open_handlers:
            _uninstall()


def _install() -> None:
    sys.meta_path.insert(0, _WATCHER)
    for name in _LIBRARIES:
        if (module := sys.modules.get(name)) is not None:
            _patch(name, module)


def _uninstall() -> None:
    while _applied:
        _applied.pop().undo()
    if _WATCHER in sys.meta_path:
        sys.meta_path.remove(_WATCHER)


def _patch(name: str, module: ModuleType) -> None:
    for patch in _patches_of(name, module):
        _applied.append(patch)
        patch.apply()


@cache
def _patches_of(name: str, module: ModuleType) -> list[Patch]:
    # A test's MagicMock in sys.modules has nothing to patch.
    return _LIBRARIES[name](module) if isinstance(module, ModuleType) else []


class _ImportWatcher:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _LIBRARIES:
            return None
        # Only the finders after this one: one before it may be the caller, delegating just as this does.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _PatchingLoader(spec)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        if open_handlers:
            _patch(self._spec.name, module)


_WATCHER = _ImportWatcher()
