"""Waiting for a NOTIFY on a connection's socket, as psycopg's users and asyncpg's event loop do.

The server sends one in its own time. But its answer to a statement comes after all that has been announced so far. So
whoever looks at a listener's socket first makes a round trip on it, and then waits in the scheduler.
"""

import ctypes
import select as sockets
import selectors
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres import PostgresSession
from indoubt.adapters.sql.postgres_locks import Locks
from indoubt.runtime import foreign_threads, loops, real, stacks
from indoubt.runtime.patching import Patch, RedirectFastCall, SetMethod, clone
from indoubt.runtime.scheduler import Released, local

NOTIFICATION = "a PostgreSQL notification"
_real_select = clone(real.builtin(sockets, "select"))
_DEFAULT_POLLER = getattr(selectors.DefaultSelector, "_selector_cls", None)  # `select`, below, waits for its selector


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

    def look() -> Any:
        news = _with_news(hub, listeners)
        readable, *others = _real_select(reads, writes, errors, 0)
        ready = [each for each in reads if each in news or each in readable], *others
        return any(ready) and ready

    return _wait(hub, look, timeout_s, has_others=len(reads) > len(listeners) or bool(writes)) or ([], [], [])


def _polling(original: Any, registered: Callable[[Any], list[int]], per_second: int) -> Any:
    def select(poller: Any, timeout: float | None = None, *args: Any, **kwargs: Any) -> Any:
        """An idle loop rests here, so it is named as the one below is."""
        hub, caller = Hub.current, stacks.module_at(sys._getframe(1))
        is_seen_to = caller.startswith("indoubt.") or (caller == "selectors" and type(poller) is _DEFAULT_POLLER)
        if is_seen_to or not (hub and local.actor and (listeners := _listeners(hub, files := registered(poller)))):
            return original(poller, timeout, *args, **kwargs)

        def look() -> Any:
            news = dict.fromkeys(_with_news(hub, listeners), sockets.POLLIN)
            return list((news | dict(original(poller, 0))).items())

        timeout_s = None if timeout is None or timeout < 0 else timeout / per_second
        return _wait(hub, look, timeout_s, has_others=len(files) > len(listeners)) or []

    return select


def _in_poll(poller: Any) -> list[int]:
    """It has no call for this. Its first field is a dict of them."""
    field: Any = ctypes.py_object.from_address(id(poller) + object.__basicsize__)
    return list(field.value)


def _in_epoll(poller: Any) -> list[int]:
    with suppress(OSError), open(f"/proc/self/fdinfo/{poller.fileno()}") as lines:
        return [int(line.split()[1]) for line in lines if line.startswith("tfd:")]
    return []


def _wait(hub: Hub, look: Callable[[], Any], timeout_s: float | None, *, has_others: bool) -> Any:
    """Returns what the last look found."""
    found = look()

    def look_again() -> Any:
        nonlocal found
        return (found := look())

    if not found and timeout_s != 0:
        on_socket = has_others or _may_come_from_outside(timeout_s)
        with suppress(Released):
            hub.scheduler.wait(look_again, timeout_s, NOTIFICATION, on_socket=on_socket)
    return found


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


@cache  # two drivers share them
def in_system_calls() -> list[Patch]:
    poll = type(sockets.poll())
    patches: list[Patch] = [
        RedirectFastCall(real.builtin(sockets, "select"), _select_files),
        SetMethod(poll, poll=_polling(poll.poll, _in_poll, 1000)),
    ]
    if epoll := getattr(sockets, "epoll", None):
        patches.append(SetMethod(epoll, poll=_polling(epoll.poll, _in_epoll, 1)))
    return patches
