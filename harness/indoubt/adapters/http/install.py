"""Puts the patches in and takes them out, for the libraries that the user has imported or goes on to import."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import ModuleType
from typing import Any

from indoubt.adapters.http import (
    certificates,
    guard,
    on_aiohttp,
    on_http_client,
    on_httpcore,
    on_httplib2,
    on_httpx,
    on_requests,
    on_urllib3,
)
from indoubt.adapters.http.handler import Handler, open_handlers
from indoubt.adapters.http.native import on_grpc, on_libcurl
from indoubt.runtime.imports import after_import
from indoubt.runtime.patching import Patch


def _uvloop_patches(uvloop: Any) -> list[Patch]:
    from indoubt.adapters.http.native import on_uvloop  # it brings in asyncio, as only a user of uvloop should

    return on_uvloop.patches(uvloop)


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
    "httplib2": on_httplib2.patches,
    "pycurl": on_libcurl.pycurl_patches,
    "curl_cffi": on_libcurl.curl_cffi_patches,
    "grpc": on_grpc.patches,
    "uvloop": _uvloop_patches,
}
_applied: list[Patch] = []
_watching = ExitStack()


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
    _watching.enter_context(after_import(_LIBRARIES, lambda name: _patch(name, sys.modules[name])))
    for name in _LIBRARIES:
        if (module := sys.modules.get(name)) is not None:
            _patch(name, module)


def _uninstall() -> None:
    on_http_client.hang_up()
    while _applied:
        _applied.pop().undo()
    _watching.close()


def _patch(name: str, module: ModuleType) -> None:
    for patch in _patches_of(name, module):
        _applied.append(patch)
        patch.apply()


@cache
def _patches_of(name: str, module: ModuleType) -> list[Patch]:
    # A test's MagicMock in sys.modules has nothing to patch.
    return _LIBRARIES[name](module) if isinstance(module, ModuleType) else []
