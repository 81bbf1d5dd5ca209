"""Waiting for a NOTIFY on a connection's socket, as psycopg2's users and asyncpg's event loop do.

The server sends one in its own time. But its answer to a statement comes after all that has been announced so far. So
whoever looks at a listener's socket first makes a round trip on it, and then waits in the scheduler.
"""

import select as sockets
import selectors
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres import PostgresSession
from indoubt.adapters.sql.postgres_locks import Locks
from indoubt.runtime import foreign_threads, loops, real
from indoubt.runtime.patching import Patch, RedirectFastCall, clone
from indoubt.runtime.scheduler import Released, local

NOTIFICATION = "a PostgreSQL notification"
_real_select = clone(real.builtin(sockets, "select"))


def _listeners(hub: Hub, files: Iterable[Any]) -> list[tuple[Any, PostgresSession]]:
    """Each file is a connection or a descriptor."""
    by_socket = {each.socket: each.connection() for each in hub.sessions() if isinstance(each, PostgresSession)}
    sessions = ((file, hub.session_of(by_socket.get(file) if type(file) is int else file)) for file in files)
    return [(file, each) for file, each in sessions if isinstance(each, PostgresSession) and each.may_listen]


def _with_news(hub: Hub, listeners: list[tuple[Any, PostgresSession]]) -> list[Any]:
    hub.part(Locks).settle()  # a statement that has just got its lock may notify
    return [file for file, session in listeners if session.is_open and session.hear()]


def _may_come_from_outside(timeout_s: float | None) -> bool:
    return timeout_s is None or bool(foreign_threads.children())


def _select_files(reads: Any, writes: Any, errors: Any, timeout_s: float | None = None, /) -> Any:
    hub, reads = Hub.current, list(reads)
    if not (hub and local.actor and (listeners := _listeners(hub, reads))):
        return _real_select(reads, writes, errors, timeout_s)
    ready: list[list[Any]] = []

    def look() -> bool:
        news = _with_news(hub, listeners)
        readable, *others = _real_select(reads, writes, errors, 0)
        ready[:] = [each for each in reads if each in news or each in readable], *others
        return any(ready)

    if not look() and timeout_s != 0:
        on_socket = _may_come_from_outside(timeout_s) or len(reads) > len(listeners) or bool(writes)
        with suppress(Released):
            hub.scheduler.wait(look, timeout_s, NOTIFICATION, on_socket=on_socket)
    return tuple(ready)


def select(hub: Hub, original: Any, selector: Any, timeout: float | None = None) -> Any:
    """By this name `inboxes` knows a loop that is idle."""
    loop = loops.running_loop()
    loop = loop if getattr(loop, "_selector", None) is selector else None
    others = len(watched := selector.get_map() or {}) - bool(loop)  # a loop has a wake-up pipe
    keys = {key.fileobj: key for key in watched.values()} if others and local.actor else {}
    if not (keys and (listeners := _listeners(hub, keys))):
        return original(selector, timeout)
    news: list[Any] = []

    def look() -> object:
        news[:] = _with_news(hub, listeners)
        return news or (loop and loop._ready) or _is_readable(selector)

    if not look() and (timeout is None or timeout > 0):
        sleeping = bool(loop and loop._scheduled and loops.is_sleep(loop._scheduled[0]))
        on_socket = _may_come_from_outside(timeout) or others > len(listeners)
        with suppress(Released):
            hub.scheduler.wait(
                look, timeout, "a task" if loop else NOTIFICATION, sleeping=sleeping, on_socket=on_socket
            )
    ready = dict(original(selector, 0))
    return list((ready | {keys[file]: ready.get(keys[file], 0) | selectors.EVENT_READ for file in news}).items())


def _is_readable(selector: Any) -> bool:
    poll = sockets.poll()
    poll.register(selector, sockets.POLLIN)
    return bool(poll.poll(0))


def in_selectors() -> Patch:
    return hook(selectors.DefaultSelector, "select", select)


def in_select() -> Patch:
    return RedirectFastCall(real.builtin(sockets, "select"), _select_files)
