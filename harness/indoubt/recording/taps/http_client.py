"""The tap on `http.client`, which also carries urllib, urllib3 and requests."""

import http.client
from dataclasses import dataclass, field
from typing import Any

from indoubt.recording import limits
from indoubt.recording.bodies import unchunk
from indoubt.recording.taps.call import TappedCall, listening, wrap


@dataclass(slots=True)
class _Sending:
    method: str
    target: str
    call: TappedCall
    sent: bytearray = field(default_factory=bytearray)
    seen_whole: bool = True


def install() -> None:
    wrap(http.client.HTTPConnection, "putrequest", _putrequest)
    wrap(http.client.HTTPConnection, "send", _send)
    wrap(http.client.HTTPConnection, "getresponse", _getresponse)


def _putrequest(original: Any, connection: Any, /, method: str, url: str, *args: Any, **kwargs: Any) -> Any:
    connection._indoubt_sending = _Sending(method, url, TappedCall()) if listening() else None
    return original(connection, method, url, *args, **kwargs)


def _send(original: Any, connection: Any, /, data: Any) -> Any:
    sending = getattr(connection, "_indoubt_sending", None)
    if sending is None:
        return original(connection, data)
    if not isinstance(data, bytes | bytearray | memoryview) or len(sending.sent) > limits.BODY_BYTES:
        sending.seen_whole = False
    else:
        sending.sent += data
    connection._indoubt_sending = None  # connecting through a proxy sends a CONNECT of its own
    try:
        result = original(connection, data)
    except BaseException as error:
        if connection.sock is not None:  # with no connection nothing was sent, so nothing is in doubt
            sending.seen_whole = False
            _begin(connection, sending)
            sending.call.fail(error)
        raise
    connection._indoubt_sending = sending
    return result


def _begin(connection: Any, sending: _Sending) -> None:
    head, _, body = bytes(sending.sent).partition(b"\r\n\r\n")
    if b"\r\ntransfer-encoding: chunked" in head.lower():
        body = unchunk(body)[0]
    url = sending.target
    if url.startswith("/") or not url:
        host = connection._tunnel_host or connection.host
        port = connection._tunnel_port if connection._tunnel_host else connection.port
        scheme = "https" if connection.default_port == 443 else "http"
        url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}{url}"
    sending.call.begin(sending.method, url, head.split(b"\r\n")[1:], body if sending.seen_whole else None)


def _getresponse(original: Any, connection: Any, /, *args: Any, **kwargs: Any) -> Any:
    sending, connection._indoubt_sending = getattr(connection, "_indoubt_sending", None), None
    if sending is None:
        return original(connection, *args, **kwargs)
    _begin(connection, sending)
    try:
        response = original(connection, *args, **kwargs)
    except BaseException as error:
        sending.call.fail(error)
        raise
    sending.call.head(response.status, response.getheaders(), chunked=bool(response.chunked))
    if response.fp is None:
        sending.call.finish()
    else:
        response.fp = _Tee(response.fp, sending.call)
    return response


class _Tee:
    """Copies what the application reads, as it reads it, so a stream stays a stream."""

    def __init__(self, file: Any, call: TappedCall) -> None:
        self._file = file
        self._call = call
        self._at_eof = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def _through(self, method: str, argument: Any) -> Any:
        try:
            return getattr(self._file, method)(argument)
        except BaseException as error:
            self._call.fail(error)
            raise

    def _copy(self, method: str, size: int | None) -> bytes:
        data: bytes = self._through(method, size)
        self._call.data(data)
        drained = method == "read" and (size is None or size < 0 or len(data) < size)
        self._at_eof = self._at_eof or drained or (not data and size != 0)
        return data

    def read(self, size: int | None = -1) -> bytes:
        return self._copy("read", size)

    def read1(self, size: int = -1) -> bytes:
        return self._copy("read1", size)

    def readline(self, size: int = -1) -> bytes:
        return self._copy("readline", size)

    def readinto(self, buffer: Any) -> int:
        count: int = self._through("readinto", buffer)
        self._call.data(bytes(memoryview(buffer)[:count]))
        self._at_eof = self._at_eof or count < len(buffer)
        return count

    def close(self) -> None:
        self._call.finish(at_eof=self._at_eof)
        self._file.close()
