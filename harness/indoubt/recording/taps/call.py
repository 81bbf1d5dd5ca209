"""Which recorders are listening, and one call as they see it."""

import functools
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, Protocol

from indoubt.core.http import Reply, Request
from indoubt.recording import fields, limits
from indoubt.recording.bodies import unchunk
from indoubt.recording.model import Gap


class Listener(Protocol):
    """A recorder, as a call sees it."""

    def began(self, call: "TappedCall", request: Request, gaps: tuple[Gap, ...]) -> int | None: ...

    def ended(self, number: int, reply: Reply | None, error: str | None, whole: bool) -> None: ...

    def failed(self, error: Exception) -> None: ...


_recorders: ContextVar[tuple[Listener, ...] | None] = ContextVar("indoubt_recorders", default=None)
_live: dict[tuple[type, str], Any] = {}
_installing = threading.Lock()


def listening() -> tuple[Listener, ...]:
    own = _recorders.get()
    return getattr(threading.current_thread(), "_indoubt_recorders", ()) if own is None else own


def listen(recorder: Listener, installers: Iterable[Callable[[], None]]) -> None:
    with _installing:
        wrap(threading.Thread, "start", _start_thread)
        wrap(ThreadPoolExecutor, "submit", _submit)
        for install in installers:
            install()
    _recorders.set((*listening(), recorder))


def leave(recorder: Listener) -> None:
    _recorders.set(tuple(other for other in listening() if other is not recorder))


def wrap(owner: type, name: str, tap: Callable[..., Any]) -> None:
    """Puts `tap(original, self, ...)` in place of a method, unless it is already there.

    Someone else's patch may hide an earlier copy of the tap, so only one copy is live and the others pass calls on.
    """
    original = layer = getattr(owner, name)
    while layer is not None:
        if getattr(layer, "_indoubt_tap", None) is tap:
            _live[owner, name] = layer
            return
        layer = getattr(layer, "__wrapped__", None)

    @functools.wraps(original)
    def tapped(*args: Any, **kwargs: Any) -> Any:
        return tap(original, *args, **kwargs) if _live[owner, name] is tapped else original(*args, **kwargs)

    tapped._indoubt_tap = tap  # type: ignore[attr-defined]
    _live[owner, name] = tapped
    setattr(owner, name, tapped)


def _start_thread(original: Any, thread: Any, /, *args: Any, **kwargs: Any) -> Any:
    if recorders := listening():
        thread._indoubt_recorders = recorders
    return original(thread, *args, **kwargs)


def _submit(original: Any, pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A pool's threads serve many tasks, so the listeners go with each piece of work and not with the thread."""
    recorders = listening()
    if not recorders or type(pool).__name__ == "InterpreterPoolExecutor":
        return original(pool, work, *args, **kwargs)
    heard = functools.partial(_as_listener, recorders, work)
    return _as_listener((), original, pool, heard, *args, **kwargs)


def _as_listener(recorders: tuple[Listener, ...], work: Any, /, *args: Any, **kwargs: Any) -> Any:
    token = _recorders.set(recorders)
    try:
        return work(*args, **kwargs)
    finally:
        _recorders.reset(token)


class TappedCall:
    """Taps hand over raw parts. All parsing happens here, where a failure stops the recording and nothing else."""

    def __init__(self) -> None:
        self._recorders = listening()
        self._numbers: list[tuple[Listener, int]] = []
        self._head: tuple[int, list[Any]] | None = None
        self._body = bytearray()
        self._chunked = False
        self.expects_body = True

    def begin(self, method: str, url: str, headers: list[Any], body: bytes | None) -> None:
        """`body` is None if it could not be seen."""
        gaps: tuple[Gap, ...] = ("request-body",) if body is None else ()
        for recorder in self._recorders:
            try:
                request = Request.to(method, url, fields.headers_of(headers), body or b"")
            except Exception as error:
                recorder.failed(error)
            else:
                if number := recorder.began(self, request, gaps):
                    self._numbers.append((recorder, number))
        self.expects_body = method != "HEAD"

    def head(self, status: int, headers: list[Any], *, chunked: bool = False) -> None:
        self._head, self._chunked = (status, headers), chunked
        self.expects_body = self.expects_body and status not in (204, 304)

    def data(self, chunk: bytes) -> None:
        if self._numbers and len(self._body) <= limits.BODY_BYTES:
            self._body += chunk

    def fail(self, error: BaseException) -> None:
        """Only the class is kept: a message can quote the URL and its secrets."""
        self._end(type(error).__name__, whole=False)

    def finish(self, *, whole: bool = False, at_eof: bool = False) -> None:
        """`whole`: the tap saw the body end. `at_eof`: the peer closed, so a short body was cut, not left unread."""
        if self._head is None or not self._numbers:
            self._end("no reply", whole=False)
            return
        length = next(
            (value for name, value in self._head[1] if fields.text_of(name).lower() == "content-length"), None
        )
        if self._chunked:
            payload, whole = unchunk(bytes(self._body))
            self._body = bytearray(payload)
        elif not whole:
            whole = fields.text_of(length).strip() == str(len(self._body)) if length is not None else at_eof
        whole = whole or not self.expects_body
        self._end("IncompleteRead" if at_eof and not whole else None, whole=whole)

    def _end(self, error: str | None, *, whole: bool) -> None:
        numbers, self._numbers = self._numbers, []
        for recorder, number in numbers:
            reply = None
            if self._head and error is None:
                reply = Reply(self._head[0], fields.headers_of(self._head[1]), bytes(self._body))
            recorder.ended(number, reply, error, whole)
        self._body = bytearray()
