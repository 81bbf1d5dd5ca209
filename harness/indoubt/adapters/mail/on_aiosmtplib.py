"""aiosmtplib: a connection gets a stand-in transport with a session behind it."""

import asyncio
from collections.abc import Callable
from typing import Any

from indoubt.adapters.http import handler
from indoubt.adapters.http.messages import reset
from indoubt.adapters.mail import hosts
from indoubt.adapters.mail.session import Session
from indoubt.adapters.mail.state import current
from indoubt.core.http import DEFAULT_TIMEOUT_S
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, Wrap

_Method = Callable[..., Any]


class _Transport(asyncio.Transport):
    def __init__(self, session: Session, protocol: Any, context: object) -> None:
        super().__init__()
        self._session, self._protocol, self.context = session, protocol, context
        self._loop, self._is_closing = asyncio.get_running_loop(), False

    def write(self, data: Any) -> None:
        self._session.feed(bytes(data))

    async def answer(self, timeout_s: float | None) -> None:
        """In the sender's own task, so that the point has its line and a crash ends it."""
        session, state, world = self._session, current(), handler.current()
        while (request := session.advance(state)) and state and world:
            outcome = await world.asend(request, timeout_s)
            session.hear(state, request, outcome)
            if outcome.delay_s and outcome.ending != "silence":
                await asyncio.sleep(outcome.delay_s)
        said, session.said = bytes(session.said), bytearray()
        if said:
            self._loop.call_soon(self._protocol.data_received, said)
        if said.endswith(b"\n") or session.end is None:
            return
        if session.end == "closed":
            self._loop.call_soon(self._protocol.eof_received)
            self.close()
        elif session.end == "reset":
            self._lose(reset())
        elif timeout_s is None:
            self._loop.call_later(DEFAULT_TIMEOUT_S, self._lose, TimeoutError("timed out"))

    def _lose(self, error: Exception | None) -> None:
        if not self._is_closing and not self._loop.is_closed():
            self._loop.call_soon(self._protocol.connection_lost, error)
        self._is_closing = True

    def close(self) -> None:
        self._lose(None)

    abort = close

    def is_closing(self) -> bool:
        return self._is_closing

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        known = {"sslcontext": self.context, "peername": (self._session.host, self._session.port)}
        return known.get(name) or default


class _Loop:
    """The client's event loop, but for the two calls that would reach the network."""

    def __init__(self, loop: Any) -> None:
        self._loop = loop

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loop, name)

    async def create_connection(self, make: Any, host: str | None = None, port: Any = None, **options: Any) -> Any:
        whose = "theirs" if host is None else hosts.whose(host, int(port))
        if whose != "ours":
            try:
                return await self._loop.create_connection(make, host, port, **options)
            except OSError as error:
                if whose == "theirs" or not hosts.is_nobody_there(error):
                    raise
        protocol, context = make(), options.get("ssl")
        transport = _Transport(Session(str(host), int(port), is_encrypted=bool(context)), protocol, context)
        protocol.connection_made(transport)
        return transport, protocol

    async def start_tls(self, transport: Any, protocol: Any, context: Any, **options: Any) -> Any:
        if not isinstance(transport, _Transport):
            return await self._loop.start_tls(transport, protocol, context, **options)
        transport.context = context
        return transport


def patches(aiosmtplib: Any) -> list[Patch]:
    require(aiosmtplib.smtp, "SMTP._create_connection", "SMTP.loop")
    return [
        hosts.OWN_NAME,
        Wrap(aiosmtplib.smtp.SMTP, "_create_connection", _connecting),
        Wrap(aiosmtplib.smtp.SMTP, "execute_command", _guarding),
        Wrap(aiosmtplib.protocol.SMTPProtocol, "read_response", _answering),
    ]


def _connecting(original: _Method) -> _Method:
    async def create_connection(client: Any, *args: Any, **kwargs: Any) -> Any:
        loop = client.loop
        client.loop = _Loop(loop)
        try:
            return await original(client, *args, **kwargs)
        finally:
            client.loop = loop

    return create_connection


def _guarding(original: _Method) -> _Method:
    async def execute_command(client: Any, *args: Any, **kwargs: Any) -> Any:
        if client.transport and not isinstance(client.transport, _Transport):
            hosts.stop_if_outside(client.hostname, client.transport.get_extra_info("peername"), "aiosmtplib")
        return await original(client, *args, **kwargs)

    return execute_command


def _answering(original: _Method) -> _Method:
    async def read_response(protocol: Any, timeout: float | None = None) -> Any:
        if isinstance(protocol.transport, _Transport):
            await protocol.transport.answer(timeout)
        return await original(protocol, timeout=timeout)

    return read_response
