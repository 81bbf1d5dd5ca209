"""The hooks in redis-py: its clients' commands become steps, and its connections send what the world's state says."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from importlib import import_module
from typing import Any

from indoubt.adapters.redis import async_wire, steps
from indoubt.adapters.redis.async_wire import LONGEST_REPLY_S
from indoubt.adapters.redis.clients import AsyncClient, Client
from indoubt.adapters.redis.state import current, is_fake, scripts
from indoubt.adapters.sql.waiting import keeping_baton
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, Wrap
from indoubt.runtime.scheduler import Released, local

_Method = Callable[..., Any]


def patches(redis: Any) -> list[Patch]:
    asyncio = import_module("redis.asyncio")
    require(asyncio.connection, "Connection._reader", "Connection._writer")
    sync_connection, async_connection = (_base_of(each.connection.Connection) for each in (redis, asyncio))
    return [
        *_client_patches(redis.client, _stepping),
        *_client_patches(asyncio.client, _stepping_async),
        *(Wrap(each, "send_command", _translating) for each in (sync_connection, async_connection)),
        *(Wrap(each, "pack_commands", _translating_each) for each in (sync_connection, async_connection)),
        *(Wrap(getattr(redis.commands.core, name), "__call__", _noting_source) for name in ("Script", "AsyncScript")),
        Wrap(sync_connection, "read_response", _keeping_baton),
        Wrap(redis.client.PubSub, "parse_response", _listening),
        *async_wire.patches(async_connection),
    ]


def _base_of(connection_class: type) -> type:
    return next(each for each in connection_class.__mro__ if "pack_commands" in vars(each))


def _client_patches(module: Any, stepping: Callable[[_Method, _Method], _Method]) -> list[Patch]:
    return [
        # By descent, because tests put fakeredis's class under the name.
        Wrap(module.Pipeline.__base__, "execute_command", partial(stepping, steps.command)),
        Wrap(module.Pipeline, "immediate_execute_command", partial(stepping, steps.command)),
        Wrap(module.Pipeline, "execute", partial(stepping, steps.pipeline)),
    ]


def _stepping(step: _Method, original: _Method) -> _Method:
    @wraps(original)
    def method(client: Any, /, *args: Any, **options: Any) -> Any:
        if steps.is_sending.get() or not (state := current()):
            return original(client, *args, **options)
        return Client.run(step(Client(state, client, original), *args, **options))

    return method


def _stepping_async(step: _Method, original: _Method) -> _Method:
    @wraps(original)
    async def method(client: Any, /, *args: Any, **options: Any) -> Any:
        if steps.is_sending.get() or not (state := current()):
            return await original(client, *args, **options)
        return await step(AsyncClient(state, client, original), *args, **options)

    return method


def _translating(original: _Method) -> _Method:
    def send_command(connection: Any, *args: Any, **options: Any) -> Any:
        state = current()
        return original(connection, *(state.outgoing(connection, args) if state else args), **options)

    return send_command


def _translating_each(original: _Method) -> _Method:
    def pack_commands(connection: Any, commands: Any) -> Any:
        state = current()
        return original(connection, [state.outgoing(connection, args) for args in commands] if state else commands)

    return pack_commands


def _noting_source(original: _Method) -> _Method:
    def call(script: Any, *args: Any, **kwargs: Any) -> Any:
        scripts[script.sha] = script.script
        return original(script, *args, **kwargs)

    return call


def _keeping_baton(original: _Method) -> _Method:
    def read_response(connection: Any, *args: Any, **kwargs: Any) -> Any:
        # Not for ever: what blocks in real time may be waiting for another job.
        if local.actor and len(local.actor.scheduler.actors) > 1 and not kwargs.get("push_request"):
            with keeping_baton():
                _can_read(connection, min(connection.socket_timeout or LONGEST_REPLY_S, LONGEST_REPLY_S))
        return original(connection, *args, **kwargs)

    return read_response


def _listening(original: _Method) -> _Method:
    """A subscriber waits in the scheduler, where the job that will publish can run. fakeredis's does so anyway."""

    def parse_response(pubsub: Any, block: bool = True, timeout: float | None = 0) -> Any:
        connection, actor = pubsub.connection, local.actor
        if actor and connection and not is_fake(connection) and (block or timeout):
            wait = partial(actor.scheduler.wait, waits_for="a message from Redis", sleeping=True, on_socket=True)
            with suppress(Released):
                if not wait(partial(_can_read, connection), None if block else timeout):
                    return None
        return original(pubsub, block=block, timeout=timeout)

    return parse_response


def _can_read(connection: Any, within_s: float = 0) -> bool:
    try:
        return bool(connection.can_read(within_s))
    except Exception:
        return True  # the library's own read reconnects, or raises
