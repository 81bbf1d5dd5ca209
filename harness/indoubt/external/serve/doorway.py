"""Lets one port take plain HTTP, a proxy's CONNECT and TLS. A tunnel ends here: nothing opens a connection onward."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from indoubt.adapters.http.messages import Origin
from indoubt.external.child_env import tls_context

_CONNECT, _TLS_GREETING = b"CONNECT ", b"\x16"
_MOST_HEAD_BYTES = 16_384
_PATIENCE_S = 60
_BAD_TUNNEL = (
    b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\nCONNECT takes HOST:PORT and at most 16 KiB of headers\n"
)


async def admit(listener: socket.socket, http: Callable[[], asyncio.Protocol]) -> None:
    """Hands each connection to a new `http` protocol, until cancelled."""
    loop = asyncio.get_running_loop()
    async with asyncio.TaskGroup() as greetings:
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
            except OSError:  # out of descriptors, or the client has already left
                await asyncio.sleep(0.1)
            else:
                greetings.create_task(_greet(client, http))


async def _greet(client: socket.socket, http: Callable[[], asyncio.Protocol]) -> None:
    loop, host = asyncio.get_running_loop(), "127.0.0.1"
    with client, suppress(OSError, EOFError):
        async with asyncio.timeout(_PATIENCE_S):
            if (first := await _peek(client)) == _CONNECT:
                host, first = await _open_tunnel(client), await _peek(client)
            tls = tls_context(host) if first.startswith(_TLS_GREETING) else None
            await loop.connect_accepted_socket(http, socket.socket(fileno=client.detach()), ssl=tls)


async def _peek(client: socket.socket) -> bytes:
    """Enough of the first bytes to tell the three apart. They stay in the socket."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(client, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(client)
    while (first := client.recv(len(_CONNECT), socket.MSG_PEEK)) != _CONNECT and _CONNECT.startswith(first):
        if not first:
            raise EOFError
        await asyncio.sleep(0.05)
    return first


async def _open_tunnel(client: socket.socket) -> str:
    loop, head = asyncio.get_running_loop(), b""
    while b"\r\n\r\n" not in head and len(head) <= _MOST_HEAD_BYTES:
        if not (more := await loop.sock_recv(client, 4096)):
            raise EOFError
        head += more
    origin = Origin.of_url(f"https://{head.split(b' ')[1].decode('latin-1')}") if b"\r\n\r\n" in head else None
    if origin is None or not origin.host:
        await loop.sock_sendall(client, _BAD_TUNNEL)
        raise EOFError
    await loop.sock_sendall(client, b"HTTP/1.1 200 Connection established\r\n\r\n")
    return origin.host
