"""http.client, and so urllib: a connection gets a stand-in socket that carries one exchange and then lets go."""

import io
import os
import socket
import time
from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakSet

from indoubt.adapters.http import guard
from indoubt.adapters.http.handler import current, handler_for, plain_host
from indoubt.adapters.http.messages import Arrival, Origin, RequestReader, arrival, refused, reset, wait_for_reply
from indoubt.adapters.http.shortcut import handed_down
from indoubt.core.http import Outcome, Request
from indoubt.core.private_names import UnsupportedVersion
from indoubt.runtime.patching import Patch, Wrap

_connections: WeakSet[Any] = WeakSet()  # that have had a stand-in


class _ReplyFile(io.BufferedReader):
    """Waits at the first read, as a socket does. To fail sooner would leave http.client a half-built response."""

    def __init__(self, receive: Callable[[], Arrival]) -> None:
        self._content = io.BytesIO()
        super().__init__(self._content)
        self._receive = receive
        self.arrived: Arrival | None = None

    def readline(self, size: int | None = -1, /) -> bytes:
        if self.arrived is None:
            self.arrived = self._receive()
            self._content.write(self.arrived.to_bytes())
            self._content.seek(0)
        return super().readline(size)


class StandInSocket:
    """Asks the handler as the request's last byte is written, so that a refusal comes out of `request()`."""

    def __init__(self, connection: Any, origin: Origin) -> None:
        self._connection = connection
        self._reader = RequestReader(origin)
        self._outcome: Outcome | None = None
        self._precedes_request = getattr(connection, "_HTTPConnection__state", None) == "Idle"
        _connections.add(connection)
        timeout = connection.timeout
        self._timeout_s = timeout if timeout is None or isinstance(timeout, int | float) else socket.getdefaulttimeout()

    def sendall(self, data: bytes) -> None:
        self._reader.feed(data)
        if self._reader.request is not None and self._outcome is None:
            self._outcome = self._ask(self._reader.request)

    def makefile(self, mode: str = "rb", buffering: int | None = None, **kwargs: Any) -> io.BufferedIOBase:
        """The connection is left unconnected, so no pool keeps anything of this world."""
        if buffering == 0 and getattr(self._connection, "_expect_header_set", False):
            return io.BytesIO(b"HTTP/1.1 100 Continue\r\n\r\n")  # botocore waits for this before an upload's body
        self._connection.sock = None
        return _ReplyFile(self._receive)

    def _receive(self) -> Arrival:
        request = self._reader.request
        # A body shorter than its Content-Length leaves a server waiting for the rest.
        outcome = Outcome("silence") if request is None else self._outcome or self._ask(request)
        wait_s, times_out = wait_for_reply(outcome, self._timeout_s)
        if wait_s:
            time.sleep(wait_s)
        if times_out or request is None:
            raise TimeoutError("timed out")
        if outcome.ending == "reset":
            raise self._drop()
        return arrival(outcome, request.method)

    def _ask(self, request: Request) -> Outcome:
        try:
            handler = current()
            outcome = Outcome("reset") if handler is None else handed_down() or handler.send(request, self._timeout_s)
            if outcome.ending == "refused":
                if self._precedes_request:  # a real refusal comes out of `connect`, with no request begun
                    self._connection.close()
                raise self._refusal()
        except BaseException:
            self._connection.sock = None
            raise
        return outcome

    def _refusal(self) -> Exception:
        return refused()

    def _drop(self) -> OSError:
        return reset()

    def settimeout(self, timeout_s: float | None) -> None:
        self._timeout_s = timeout_s

    def gettimeout(self) -> float | None:
        return self._timeout_s

    def fileno(self) -> int:
        """A pool that polls an unused stand-in finds it readable, takes it for dropped, and connects afresh."""
        return _always_readable()

    def setsockopt(self, *args: Any) -> None:
        pass

    def shutdown(self, how: int) -> None:
        pass

    def close(self) -> None:
        pass


def hang_up() -> None:
    """As the end of a process does. A connection that a fault left in mid-exchange would refuse its next request."""
    while _connections:
        _connections.pop().close()


@cache
def _always_readable() -> int:
    return os.open(os.devnull, os.O_RDONLY)


def _origin_of(connection: Any) -> Origin:
    scheme = "https" if connection.default_port == 443 else "http"
    if connection._tunnel_host:
        return Origin(scheme, plain_host(connection._tunnel_host), connection._tunnel_port or connection.default_port)
    return Origin(scheme, plain_host(connection.host), connection.port or connection.default_port)


def real_class(cls: Any) -> Any:
    """The library's own connection class, even while vcrpy has put a stub under its name."""
    if not any(base.__module__.startswith("vcr.") for base in cls.__mro__):
        return cls
    if not hasattr(cls, "_baseclass"):
        raise UnsupportedVersion("vcr.stubs", "VCRHTTPConnection._baseclass")
    return cls._baseclass


def connect_patch(cls: Any, stand_in: Callable[[Any, Origin], StandInSocket]) -> Patch:
    def wrap_connect(original: Callable[..., None]) -> Callable[..., None]:
        def connect(self: Any) -> None:
            origin = _origin_of(self)
            if handler_for(origin.host, origin.port):
                self.sock = stand_in(self, origin)
            else:
                original(self)

        return connect

    return Wrap(real_class(cls), "connect", wrap_connect)


def connection_patches(plain: Any, secure: Any, stand_in: Callable[[Any, Origin], StandInSocket]) -> list[Patch]:
    """The patches for a pair of connection classes: http.client's own, or urllib3's subclasses of them."""

    def wrap_putrequest(original: Callable[..., None]) -> Callable[..., None]:
        def putrequest(self: Any, method: str, url: str, *args: Any, **kwargs: Any) -> None:
            original(self, method, url, *args, **kwargs)
            # Two roads go round `connect`: a proxy that is sent whole URLs, and a socket opened before the world.
            proxied = None if url.startswith("/") else Origin.of_url(url)
            if proxied is None and getattr(self.sock, "family", None) not in (socket.AF_INET, socket.AF_INET6):
                return
            origin = proxied or _origin_of(self)
            if handler_for(origin.host, origin.port):
                if self.sock is not None:
                    self.sock.close()
                self.sock = stand_in(self, origin)
            elif proxied:
                guard.check_connection(*_origin_of(self)[1:])

        return putrequest

    return [
        Wrap(real_class(plain), "putrequest", wrap_putrequest),
        connect_patch(plain, stand_in),
        connect_patch(secure, stand_in),
    ]


def patches(client: Any) -> list[Patch]:
    def wrap_parse_headers(original: Callable[..., Any]) -> Callable[..., Any]:
        """Our own headers need no trip through the email parser, the dearest step of a call."""

        def parse_headers(fp: Any, *args: Any, **kwargs: Any) -> Any:
            if not isinstance(fp, _ReplyFile) or fp.arrived is None:
                return original(fp, *args, **kwargs)
            message = client.HTTPMessage()
            size = len(b"\r\n")
            for name, value in fp.arrived.headers:
                message.set_raw(name.decode("latin-1"), value.decode("latin-1"))
                size += len(name) + len(value) + len(b": \r\n")
            fp.read(size)
            message.set_payload("")
            return message

        return parse_headers

    return [
        Wrap(client, "parse_headers", wrap_parse_headers),
        *connection_patches(client.HTTPConnection, client.HTTPSConnection, StandInSocket),
    ]
