"""gRPC. A channel connects on first use and is often made at import, so each use is checked, and not its making."""

import os
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from indoubt.adapters.http import guard
from indoubt.core.private_names import require
from indoubt.runtime import real
from indoubt.runtime.patching import Patch, SetAttribute, Wrap

_LOCAL_SCHEMES = ("unix:", "unix-abstract:", "vsock:", "fd:")
_SCHEME = re.compile(r"^(?:[\w.+-]+://[^/]*/|(?:dns|ipv4|ipv6|xds):/?)")
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):(\w+)")
_DEFAULT_PORT = 443
_SHAPES = ("UnaryUnary", "UnaryStream", "StreamUnary", "StreamStream")
# These turn a timeout into a time of day and back, for a core that goes by the machine's clock.
_WORK_OUT_DEADLINES = ("grpc._channel", "grpc._server", "grpc.aio._utils", "grpc._cython.cygrpc")


def addresses_of(target: str) -> list[tuple[str, int | None]]:
    if target.startswith(_LOCAL_SCHEMES):
        return []
    found: list[tuple[str, int | None]] = []
    for address in _SCHEME.sub("", target).split(","):
        parts = _HOST_AND_PORT.fullmatch(address)
        found.append((parts[1], guard.port_number(parts[2])) if parts else (address, _DEFAULT_PORT))
    return found


def _guarded(target_of: Callable[[Any], str | bytes]) -> Callable[[Any], Any]:
    def wrap(original: Callable[..., Any]) -> Callable[..., Any]:
        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            for host, port in addresses_of(os.fsdecode(target_of(self))):
                guard.check_connection(host, port, "grpc")
            return original(self, *args, **kwargs)

        return method

    return wrap


def patches(grpc: Any) -> list[Patch]:
    blocking, awaited = import_module("grpc._channel"), import_module("grpc.aio._channel")
    callables = [f"_{shape}MultiCallable" for shape in (*_SHAPES, "SingleThreadedUnaryStream")]
    require(blocking, "Channel._target", *(f"{name}._target" for name in callables))
    require(awaited, "cygrpc.AioChannel.target", *(f"{shape}MultiCallable._channel" for shape in _SHAPES))
    by_target = _guarded(lambda self: self._target)
    by_channel = _guarded(lambda self: self._channel.target)
    return [
        *(SetAttribute(import_module(name), "time", real) for name in _WORK_OUT_DEADLINES),
        Wrap(blocking.Channel, "subscribe", by_target),
        *(
            Wrap(getattr(blocking, name), method, by_target)
            for name in callables
            for method in ("__call__", "with_call", "future")
            if hasattr(getattr(blocking, name), method)
        ),
        Wrap(awaited.Channel, "get_state", by_channel),
        *(Wrap(getattr(awaited, f"{shape}MultiCallable"), "__call__", by_channel) for shape in _SHAPES),
    ]
