"""Calls a mounted app from inside the point server, which is synchronous and may itself be inside a running loop."""

import asyncio
import atexit
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from indoubt.core.errors import UsageError
from indoubt.core.http import Reply, Request, add_header
from indoubt.core.places import describe
from indoubt.runtime import loops, own_time
from indoubt.service.apps import call_asgi, call_wsgi, protocol_of
from indoubt.service.call import UnknownRoute
from indoubt.service.lifespan import Lifespan

_Result = TypeVar("_Result")
_FRAMING = ("content-length", "transfer-encoding", "connection")


class Hosted:
    """A mounted app, from its startup to its shutdown."""

    def __init__(self, app: Any) -> None:
        self._app, self._lifespan = app, Lifespan(app)
        is_router = hasattr(app, "async_handler") and hasattr(app, "routes")
        self._protocol = "respx" if is_router else protocol_of(app) if callable(app) else None
        if self._protocol is None:
            raise UsageError(f"world.mount takes a WSGI app, an ASGI app or a respx router, not {app!r:.80}")

    @contextmanager
    def running(self) -> Iterator[None]:
        if self._protocol != "asgi":
            yield
            return
        others = asyncio.all_tasks(_loop())
        try:
            with own_time.kept():
                _complete(self._lifespan.start())
        except Exception as error:
            raise UsageError(f"the lifespan of the mounted app failed to start: {describe(error)}") from error
        try:
            yield
        finally:
            _complete(self._lifespan.stop())
            loops.cancel(_loop(), asyncio.all_tasks(_loop()) - others)

    def answer(self, request: Request) -> tuple[Reply, float]:
        """The reply, and how long the app slept before it."""
        replied_after_s: list[float] = []

        async def note_time(reply: Reply) -> None:
            replied_after_s.append(slept_s())

        with own_time.kept() as slept_s:
            if self._protocol == "wsgi":
                reply = _without_loop(call_wsgi, self._app, request)
            elif self._protocol == "asgi":
                reply = _complete(call_asgi(self._app, request, self._lifespan.state, note_time))
            else:
                reply = _complete(_call_respx(self._app, request))
            return _unframed(reply), min(replied_after_s, default=slept_s())


def _unframed(reply: Reply) -> Reply:
    reply.headers = {name: value for name, value in reply.headers.items() if name.lower() not in _FRAMING}
    return reply


async def _call_respx(router: Any, request: Request) -> Reply:
    import httpx
    from respx.models import AllMockedAssertionError, PassThrough

    sent = httpx.Request(request.method, request.url, headers=request.headers, content=request.body)
    try:
        response = await router.async_handler(sent)
    except (AllMockedAssertionError, PassThrough):
        routes = "; ".join(str(route.pattern) for route in router.routes)
        raise UnknownRoute(f"Its respx router answers: {routes or 'nothing'}.") from None
    body = await response.aread()  # decoded
    headers: dict[str, str] = {}
    for name, value in response.headers.multi_items():
        if name != "content-encoding":
            add_header(headers, name, value)
    return Reply(response.status_code, headers, body)


def _without_loop(function: Callable[..., Any], *args: Any) -> Any:
    with loops.outside_loop():
        return function(*args)


class _Loop(asyncio.SelectorEventLoop):
    """Does on the spot what an app hands to a thread.

    The point server takes one request at a time, and knows the app's code from a job's by the thread that runs it.
    """

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        future = self.create_future()
        try:
            future.set_result(_without_loop(func, *args))
        except Exception as error:
            future.set_exception(error)
        return future


@cache
def _loop() -> _Loop:
    """Not a job's loop, whose other tasks must not run meanwhile. It lasts, as an app's locks stay bound to it."""
    loop = _Loop()
    atexit.register(loop.close)
    return loop


def _complete(awaitable: Awaitable[_Result]) -> _Result:
    with _anyio_on_the_spot():
        result: _Result = loops.complete(_loop(), awaitable)
    return result


@contextmanager
def _anyio_on_the_spot() -> Iterator[None]:
    """Starlette runs a plain `def` endpoint through anyio, which has threads of its own."""
    module: Any = sys.modules.get("anyio.to_thread")
    if module is None:
        yield
        return
    original, thread = module.run_sync, threading.get_ident()

    async def run_sync(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if threading.get_ident() != thread:
            return await original(function, *args, **options)
        return _without_loop(partial(function, *args))

    module.run_sync = run_sync
    try:
        yield
    finally:
        module.run_sync = original
