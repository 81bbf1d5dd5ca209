"""The tap on aiohttp, through its tracing hooks."""

from functools import cache
from typing import Any

from indoubt.core.private_names import require
from indoubt.recording.taps.call import TappedCall, listening, wrap


def install() -> None:
    try:
        import aiohttp
    except ImportError:
        return
    require(aiohttp, "ClientSession._request", "ClientSession._trace_configs")
    wrap(aiohttp.ClientSession, "_request", _request)


def _request(original: Any, session: Any, /, *args: Any, **kwargs: Any) -> Any:
    if listening() and _tracer() not in session.trace_configs:
        session._trace_configs = [*session.trace_configs, _tracer()]  # the list may be the application's own
    return original(session, *args, **kwargs)


@cache
def _tracer() -> Any:
    import aiohttp

    tracer = aiohttp.TraceConfig()
    tracer.on_request_headers_sent.append(_headers_sent)
    tracer.on_request_chunk_sent.append(_chunk_sent)
    tracer.on_request_redirect.append(_answered)
    tracer.on_request_end.append(_answered)
    tracer.on_request_exception.append(_failed)
    tracer.on_response_chunk_received.append(_body_read)
    tracer.freeze()
    return tracer


async def _headers_sent(_: Any, trace: Any, sent: Any) -> None:
    if listening():
        trace.sent, trace.body, trace.call = sent, bytearray(), TappedCall()
        _begin_if_sent(trace)


async def _chunk_sent(_: Any, trace: Any, piece: Any) -> None:
    if getattr(trace, "sent", None):
        trace.body += piece.chunk
        _begin_if_sent(trace)


def _begin_if_sent(trace: Any) -> None:
    headers = trace.sent.headers
    if "Transfer-Encoding" not in headers and headers.get("Content-Length", "0") == str(len(trace.body)):
        _begin(trace)


def _begin(trace: Any) -> TappedCall | None:
    if sent := getattr(trace, "sent", None):
        trace.call.begin(sent.method, str(sent.url), list(sent.headers.items()), bytes(trace.body))
        trace.sent = None
    return getattr(trace, "call", None)


async def _answered(_: Any, trace: Any, end: Any) -> None:
    if call := _begin(trace):
        call.head(end.response.status, list(end.response.raw_headers))


async def _failed(_: Any, trace: Any, failure: Any) -> None:
    if call := _begin(trace):
        call.fail(failure.exception)


async def _body_read(_: Any, trace: Any, body: Any) -> None:
    """aiohttp reports a body once, when `read()` has all of it."""
    if call := getattr(trace, "call", None):
        call.data(body.chunk)
        call.finish(whole=True)
