"""aiohttp: the connector gets a stand-in transport, and aiohttp's own writer, parser and timers do the rest.

The handler is asked where the reply is awaited, so it runs in the caller's task and what it raises reaches the caller.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

from indoubt.adapters.http.handler import current, handler_for, plain_host
from indoubt.adapters.http.messages import Origin, RequestReader, arrival, refused, reset, wait_for_reply
from indoubt.core.http import Outcome
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, Wrap

# Before 3.12, aiohttp takes any error after the connect step for a dropped connection, and sends a GET again. It would
# not after a real refusal. A call's timer tells that resend from the task's next call.
_refused_timers: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


class _StandInTransport:
    def __init__(self, protocol: Any, loop: Any, key: Any, timeout: Any) -> None:
        self.protocol, self.key, self._loop = protocol, key, loop
        self.reader = RequestReader(_origin_of(key))
        # To aiohttp, zero means no timeout.
        self.read_s: float | None = timeout.sock_read or None
        self.total_s: float | None = timeout.total or None
        self._closing = False

    def write(self, data: bytes) -> None:
        self.reader.feed(data)

    def writelines(self, parts: Iterable[bytes]) -> None:
        self.reader.feed(b"".join(parts))

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return default

    def get_write_buffer_size(self) -> int:
        return 0

    def pause_reading(self) -> None:
        pass

    def resume_reading(self) -> None:
        pass

    def is_closing(self) -> bool:
        return self._closing

    def close(self, error: OSError | None = None) -> None:
        if not self._closing and not self._loop.is_closed():
            self._loop.call_soon(self.protocol.connection_lost, error)
        self._closing = True

    abort = close


def _origin_of(key: Any) -> Origin:
    return Origin("https" if key.is_ssl else "http", plain_host(key.host), key.port or (443 if key.is_ssl else 80))


def _is_intercepted(key: Any) -> bool:
    return handler_for(*_origin_of(key)[1:]) is not None


async def _finish_writing(response: Any) -> None:
    import asyncio

    if response._continue is not None and not response._continue.done():
        response._continue.set_result(True)
    if response._writer is not None:
        await asyncio.wait([response._writer])
    else:
        await asyncio.sleep(0)  # a real call always lets other tasks run


async def _outcome(transport: _StandInTransport, timer: Any) -> Outcome:
    import asyncio

    if timer is not None and _refused_timers.pop(asyncio.current_task(), None) is timer:
        return Outcome("refused")
    request, handler = transport.reader.request, current()
    if request is None or handler is None:
        return Outcome("silence")
    return await handler.asend(request, min(filter(None, (transport.read_s, transport.total_s)), default=None))


async def _exchange(aiohttp: Any, transport: _StandInTransport, timer: Any) -> None:
    import asyncio

    protocol, request = transport.protocol, transport.reader.request
    if request is None and protocol.exception() is not None:
        return  # the body failed while it was written, which aiohttp goes on to report
    protocol._drop_timeout()  # the read timeout is counted below, from when the handler answers
    outcome = await _outcome(transport, timer)
    # aiohttp's own timer ends a total timeout, rounded up to a whole second, so the wait here must outlast it.
    wait_s, times_out = wait_for_reply(outcome, transport.read_s or (transport.total_s and transport.total_s + 2))
    if wait_s:
        await asyncio.sleep(wait_s)
    if times_out or request is None:
        protocol._on_read_timeout()
    elif outcome.ending == "refused":
        if timer is not None:
            _refused_timers[asyncio.current_task()] = timer
        cause = refused()
        raise aiohttp.ClientConnectorError(transport.key, cause) from cause
    elif outcome.ending == "reset":
        transport.close(reset())
    else:
        arrived = arrival(outcome, request.method)
        protocol.data_received(arrived.to_bytes())
        if arrived.missing:
            transport.close()


def _wrap_create_connection(original: Callable[..., Any]) -> Callable[..., Any]:
    async def _create_connection(self: Any, req: Any, traces: Any, timeout: Any) -> Any:
        key = req.connection_key
        if not _is_intercepted(key):
            return await original(self, req, traces, timeout)
        protocol = self._factory()
        protocol.connection_made(_StandInTransport(protocol, self._loop, key, timeout))
        protocol.force_close()  # never pooled, so the session keeps nothing of this world
        return protocol

    return _create_connection


def _wrap_get(original: Callable[..., Any]) -> Callable[..., Any]:
    """Passes over a real connection that was pooled before the world opened."""

    async def get_async(self: Any, key: Any, *args: Any) -> Any:
        return None if _is_intercepted(key) else await original(self, key, *args)

    def get(self: Any, key: Any) -> Any:
        return None if _is_intercepted(key) else original(self, key)

    return get_async if inspect.iscoroutinefunction(original) else get


def patches(aiohttp: Any) -> list[Patch]:
    require(aiohttp, "ClientResponse._continue", "ClientResponse._writer", "ClientResponse._timer")
    require(aiohttp, "TCPConnector._factory", "TCPConnector._loop")
    require(aiohttp.client_proto, "ResponseHandler._drop_timeout", "ResponseHandler._on_read_timeout")
    resends_refused = not hasattr(aiohttp, "ClientMiddlewareType")

    def wrap_start(original: Callable[..., Any]) -> Callable[..., Any]:
        async def start(self: Any, connection: Any) -> Any:
            transport = connection.transport
            if isinstance(transport, _StandInTransport):
                await _finish_writing(self)
                await _exchange(aiohttp, transport, self._timer if resends_refused else None)
            return await original(self, connection)

        return start

    return [
        Wrap(aiohttp.TCPConnector, "_create_connection", _wrap_create_connection),
        Wrap(aiohttp.TCPConnector, "_get", _wrap_get),
        Wrap(aiohttp.ClientResponse, "start", wrap_start),
    ]
