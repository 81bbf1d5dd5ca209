"""Puts off loading CA bundles until a TLS context makes a real connection, which most in a world never do.

The pending work sits on the context itself, so one that outlives the world still loads it. Should anything reach
OpenSSL by another road, it finds fewer trusted roots, never more.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from indoubt.adapters.http.handler import current
from indoubt.runtime.patching import Patch, Wrap

_NEED_ROOTS = ("_wrap_socket", "_wrap_bio", "get_ca_certs", "cert_store_stats")
_PENDING = "_indoubt_pending_roots"
_BUNDLE_BYTES = 50_000  # a smaller file loads quickly, and may be a temporary one that is gone by first use
_sound_bundles: set[tuple[str, int, int]] = set()  # loaded once already, so putting one off hides no error


def _defer(context: Any, load: Callable[[], None]) -> None:
    state = vars(context)
    state.setdefault(_PENDING, []).append(load)
    for name in _NEED_ROOTS:
        state[name] = partial(_load_then_call, context, name)


def _load_then_call(context: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    state = vars(context)
    for load in state.get(_PENDING, ()):
        load()
    for key in (_PENDING, *_NEED_ROOTS):
        state.pop(key, None)
    return getattr(context, name)(*args, **kwargs)


def _bundle(cafile: Any) -> tuple[str, int, int] | None:
    try:
        status = os.stat(cafile)
    except (OSError, TypeError, ValueError):
        return None
    return (os.path.abspath(cafile), status.st_size, status.st_mtime_ns) if status.st_size > _BUNDLE_BYTES else None


def patches(ssl: Any) -> list[Patch]:
    # Found by descent, because truststore can put a subclass under the name.
    context_class = next(cls for cls in ssl.SSLContext.__mro__ if cls.__module__ == "ssl")
    load_now = context_class.__base__.load_verify_locations

    def can_wait(context: Any) -> bool:
        return current() is not None and context.protocol == ssl.PROTOCOL_TLS_CLIENT

    def lazy_locations(original: Callable[..., None]) -> Callable[..., None]:
        def load_verify_locations(self: Any, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
            bundle = _bundle(cafile) if cadata is None and can_wait(self) else None
            if bundle is not None and bundle in _sound_bundles:
                _defer(self, partial(original, self, bundle[0], capath))
                return
            original(self, cafile, capath, cadata)
            if bundle is not None:
                _sound_bundles.add(bundle)

        return load_verify_locations

    def load_defaults(context: Any, cafile: str, capath: str | None) -> None:
        for location in ((cafile, None), (None, capath)):
            with suppress(OSError, TypeError):  # OpenSSL, too, passes over a default that it cannot read
                load_now(context, *location)

    def lazy_defaults(original: Callable[..., None]) -> Callable[..., None]:
        def set_default_verify_paths(self: Any) -> None:
            paths = ssl.get_default_verify_paths()  # read now: the variables behind it may change before first use
            if can_wait(self) and _bundle(paths.cafile):
                _defer(self, partial(load_defaults, self, paths.cafile, paths.capath))
            else:
                original(self)

        return set_default_verify_paths

    return [
        Wrap(context_class, "load_verify_locations", lazy_locations),
        Wrap(context_class, "set_default_verify_paths", lazy_defaults),
    ]
