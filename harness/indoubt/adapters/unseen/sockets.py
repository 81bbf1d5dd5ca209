"""Servers that a job talks to over a socket of which no adapter knows: any store or broker with a client in Python.

It is the sending that is noticed, since the connection may be older than the job.
"""

import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from types import FrameType, ModuleType
from typing import Any
from weakref import WeakSet

from indoubt.adapters import methods
from indoubt.adapters.unseen.watching import POINT_REMEDY, Watcher, is_inside_a_point, watch
from indoubt.core import blind_spots
from indoubt.core.places import is_users
from indoubt.runtime import stacks, thread_kinds
from indoubt.runtime.patching import Patch
from indoubt.runtime.scheduler import local

LIBRARIES = {
    "socket": "socket.send socket.sendall socket.sendmsg",
    "ssl": "SSLSocket.send SSLSocket.write",
    "asyncio.streams": "StreamWriter.write StreamWriter.writelines",  # under uvloop, C does the sending
    "grpc._channel": "_UnaryUnaryMultiCallable._prepare _UnaryStreamMultiCallable.__call__",
    "grpc.aio._channel": "UnaryUnaryMultiCallable.__call__ UnaryStreamMultiCallable.__call__",
}
# These send on behalf of the library that the user would know.
_GO_BETWEENS = (
    *("socket.", "ssl.", "asyncio.", "anyio.", "trio.", "grpc.", "contextlib."),
    *("indoubt.adapters.unseen.", "indoubt.adapters.http.guard.", "indoubt.adapters.http.native."),
)
_HOOKED = ("indoubt", "pymysql", "asyncpg", "redis", "smtplib", "aiosmtplib")
_HTTP = ("http", "urllib3", "httpcore", "httpcore2", "aiohttp")
_REPORTING = (*thread_kinds.TELEMETRY, "statsd", "fluent", "execnet", "debugpy", "_pydevd_bundle")
_REQUEST_LINE = re.compile(rb"[A-Z]+ \S+ HTTP/1\.(?!.*\nupgrade:)", re.IGNORECASE | re.DOTALL)
_LOOPS = ("asyncio.base_events", "asyncio.runners", "trio._core._run")  # a task's own stack ends here
_harmless: WeakSet[Any] = WeakSet()


def patches(name: str, library: ModuleType) -> list[Patch]:
    return watch(library, LIBRARIES[name], _note_call if name.startswith("grpc") else _note_sending)


def _note_sending(watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if not watcher.is_in_job() or (sender := args[0]) in _harmless:
        return
    connection = sender if isinstance(sender, socket.SocketType) else sender.get_extra_info("socket")
    if _leads_to_an_address(connection) and (library := _unhooked_library()):
        if _is_http(args[1:]) or _was_accepted(connection):
            _harmless.add(sender)
        else:
            _record(library)


def _note_call(watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if watcher.is_in_job() and _unhooked_library():
        _record("gRPC")


def _record(library: str) -> None:
    # A library's own task or thread does not show for which call it sends, so any point may be the one.
    if not (is_inside_a_point() or (methods.marked and not stacks.users(_callers()))):
        blind_spots.record("store", f"a job used {library} to talk to a server that the world cannot see", POINT_REMEDY)


def _leads_to_an_address(connection: Any) -> bool:
    """A socket pair does not, nor does the serving end of a Unix socket. Datagrams carry logs and metrics."""
    try:
        return bool(connection and connection.getpeername()) and connection.type == socket.SOCK_STREAM
    except OSError:
        return False


def _callers() -> Iterator[FrameType]:
    frames = takewhile(lambda frame: stacks.module_at(frame) not in _LOOPS, stacks.stack(sys._getframe()))
    return (frame for frame in frames if not f"{stacks.module_at(frame)}.".startswith(_GO_BETWEENS))


def _unhooked_library() -> str | None:
    """The innermost caller names it. A tracer may stand further out, round any client."""
    if not local.actor or thread_kinds.is_telemetry(threading.current_thread()):
        return None
    if (sender := next(_callers(), None)) is None:
        return None
    module = stacks.module_at(sender)
    if (package := module.partition(".")[0]) in (*_HOOKED, *_HTTP, *_REPORTING):
        return None
    if any(stacks.module_at(frame).partition(".")[0] in ("logging", "loguru") for frame in _callers()):
        return None
    return f"a socket in {module}" if is_users(sender.f_code.co_filename) else package


def _is_http(sent: tuple[Any, ...]) -> bool:
    return bool(sent and isinstance(sent[0], bytes | bytearray | memoryview) and _REQUEST_LINE.match(sent[0]))


def _was_accepted(connection: Any) -> bool:
    """Whether this process listens on its port, and so is the server."""
    if connection.family not in (socket.AF_INET, socket.AF_INET6):
        return False
    return connection.getsockname()[1] in _listening_ports()


def _listening_ports() -> Iterator[int]:
    for descriptor in os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ():
        with suppress(OSError):
            # With a default timeout, a blocking socket would be made non-blocking by being looked at.
            was_blocking, each = os.get_blocking(int(descriptor)), socket.SocketType(fileno=int(descriptor))
            try:
                is_listening, address = each.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN), each.getsockname()
            finally:
                os.set_blocking(each.detach(), was_blocking)
            if is_listening and isinstance(address, tuple):
                yield address[1]
