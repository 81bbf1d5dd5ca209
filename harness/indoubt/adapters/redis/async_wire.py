"""Keeps a real server's speed, and what earlier runs left in a pool, from changing the order of asyncio's tasks.

A reply is waited for in real time before the loop turns again. An idle connection is not read, since the scheduler
would give real time to a socket that the loop watches. Each round starts with no connections, as a forked one must.
"""

import os
import select
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from indoubt.adapters.redis.state import State, current, is_fake, stop_if_outside
from indoubt.adapters.sql.waiting import keeping_baton
from indoubt.runtime.patching import Patch, Wrap

LONGEST_REPLY_S = 5.0
_MARK = "_indoubt_use"
_inherited: list[object] = []  # a stream that was collected would close what the parent still uses


@dataclass
class _Use:
    round: object
    pid: int
    readers: int = 0


def patches(connection_class: type) -> list[Patch]:
    hooks = {"connect": _connect, "send_packed_command": _send, "read_response": _read}
    return [Wrap(connection_class, name, partial(_hooked, hook)) for name, hook in hooks.items()]


def _hooked(hook: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    async def method(connection: Any, *args: Any, **kwargs: Any) -> Any:
        call, state = partial(original, connection, *args, **kwargs), current()
        return await (hook(state, connection, call) if state else call())

    return method


def _round(state: State) -> object:
    scheduler = state.world.scheduler
    return scheduler.clock, scheduler.rounds, scheduler.in_round


def _use(state: State, connection: Any) -> _Use:
    use: _Use = vars(connection).setdefault(_MARK, _Use(None, state.world.pid))
    return use


async def _connect(state: State, connection: Any, call: Callable[[], Any]) -> Any:
    """A pool calls it each time it hands the connection out."""
    use = _use(state, connection)
    if not is_fake(connection):
        stop_if_outside(connection)
    if use.round != _round(state) and not use.readers:
        await _drop(connection, use)
        use.round, use.pid = _round(state), os.getpid()
    return await call()


async def _drop(connection: Any, use: _Use) -> None:
    if not is_fake(connection) and (writer := connection._writer):
        connection._reader = connection._writer = None
        if use.pid != os.getpid():
            _inherited.append(writer)
        else:
            with suppress(RuntimeError):  # its loop is closed
                writer.transport.abort()
    await connection.disconnect(nowait=True)


async def _send(state: State, connection: Any, call: Callable[[], Any]) -> Any:
    use = _use(state, connection)
    if is_fake(connection) or use.readers:
        return await call()
    if use.pid != os.getpid() or not connection.is_connected:
        await connection.connect()
    _rest(state, connection)
    await call()
    if writer := connection._writer:
        with keeping_baton():
            watch = select.poll()
            watch.register(writer.get_extra_info("socket"), select.POLLIN)
            watch.poll(0 if writer.transport.get_write_buffer_size() else LONGEST_REPLY_S * 1000)
    return None


async def _read(state: State, connection: Any, call: Callable[[], Any]) -> Any:
    use = _use(state, connection)
    use.readers += 1
    _wake(connection)
    try:
        return await call()
    finally:
        use.readers -= 1
        _rest(state, connection)


def _rest(state: State, connection: Any) -> None:
    if connection._writer and current() is state:
        connection._writer.transport.pause_reading()
        state.at_close[connection] = partial(_wake, connection)


def _wake(connection: Any) -> None:
    if connection._writer:
        with suppress(RuntimeError):  # its loop is closed
            connection._writer.transport.resume_reading()
