"""The tap on the network transports of httpx and httpx2."""

from collections.abc import AsyncIterator, Iterator
from functools import cache
from importlib import import_module
from typing import Any

from indoubt.recording.taps.call import TappedCall, listening, wrap


def install() -> None:
    for name in ("httpx", "httpx2"):
        try:
            library = import_module(name)
        except ImportError:
            continue
        wrap(library.HTTPTransport, "handle_request", _handle)
        wrap(library.AsyncHTTPTransport, "handle_async_request", _handle_async)


def _begin(request: Any) -> TappedCall:
    call = TappedCall()
    # A streamed upload can be read only once, and that once is the application's.
    call.begin(request.method, str(request.url), request.headers.raw, _content_if_read(request))
    return call


def _content_if_read(message: Any) -> bytes | None:
    try:
        content: bytes = message.content
    except RuntimeError:  # each library has its own RequestNotRead and ResponseNotRead
        return None
    return content


def _watch(response: Any, call: TappedCall) -> Any:
    call.head(response.status_code, response.headers.raw)
    if _content_if_read(response) is not None:
        call.data(response.content)
        call.finish(whole=True)
    else:
        response.stream = _tee_class(type(response).__module__.partition(".")[0])(response.stream, call)
    return response


def _handle(original: Any, transport: Any, /, request: Any) -> Any:
    if not listening():
        return original(transport, request)
    call = _begin(request)
    try:
        return _watch(original(transport, request), call)
    except BaseException as error:
        call.fail(error)
        raise


async def _handle_async(original: Any, transport: Any, /, request: Any) -> Any:
    if not listening():
        return await original(transport, request)
    call = _begin(request)
    try:
        return _watch(await original(transport, request), call)
    except BaseException as error:
        call.fail(error)
        raise


@cache
def _tee_class(library_name: str) -> type:
    """Each library insists on its own stream classes."""
    library = import_module(library_name)
    return type("Tee", (_Tee, library.SyncByteStream, library.AsyncByteStream), {})


class _Tee:
    def __init__(self, stream: Any, call: TappedCall) -> None:
        self._stream = stream
        self._call = call

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._stream:
                self._call.data(chunk)
                yield chunk
        except Exception as error:
            self._call.fail(error)
            raise
        self._call.finish(whole=True)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                self._call.data(chunk)
                yield chunk
        except Exception as error:
            self._call.fail(error)
            raise
        self._call.finish(whole=True)

    def close(self) -> None:
        self._call.finish()
        self._stream.close()

    async def aclose(self) -> None:
        self._call.finish()
        await self._stream.aclose()
