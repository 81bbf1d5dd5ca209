"""Calling a WSGI or ASGI application in this process."""

import asyncio
import inspect
import io
import logging
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal
from urllib.parse import unquote

from indoubt.core.http import Reply, Request, add_header, port_of

REQUEST_TASK = "indoubt-request"


def protocol_of(app: Any) -> Literal["wsgi", "asgi"] | None:
    """Told apart by how many arguments it must be given."""
    try:
        parameters = inspect.signature(app).parameters.values()
    except (TypeError, ValueError):
        return None
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    required = sum(each.kind in positional and each.default is each.empty for each in parameters)
    return "wsgi" if required == 2 else "asgi" if required == 3 else None


def _headers(request: Request) -> dict[str, str]:
    host = f"{request.host}:{request.port}" if request.port else request.host
    return {"host": host, **request.headers, "content-length": str(len(request.body))}


@contextmanager
def _outside_flasks_context() -> Iterator[None]:
    """Flask would reuse an app context that the test has pushed, and so run no teardown after the request."""
    variable = getattr(sys.modules.get("flask.globals"), "_cv_app", None)
    token = variable.set(None) if variable and variable.get(None) else None
    try:
        yield
    finally:
        if variable and token:
            variable.reset(token)


def call_wsgi(app: Any, request: Request) -> Reply:
    environ: dict[str, Any] = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(request.path, "latin-1"),
        "QUERY_STRING": request.query,
        "SERVER_NAME": request.host,
        "SERVER_PORT": str(port_of(request)),
        "SERVER_PROTOCOL": "HTTP/1.1",
        "REMOTE_ADDR": "127.0.0.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": request.scheme,
        "wsgi.input": io.BytesIO(request.body),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    for name, value in _headers(request).items():
        key = name.upper().replace("-", "_")
        environ[key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"] = value
    reply, chunks = Reply(500), list[bytes]()

    def start_response(status: str, headers: list[tuple[str, str]], exc_info: object = None) -> Any:
        reply.status, reply.headers = int(status[:3]), {}
        for name, value in headers:
            add_header(reply.headers, name, value)
        return chunks.append

    with _outside_flasks_context():
        body = app(environ, start_response)
    try:
        chunks.extend(body)
    finally:
        if hasattr(body, "close"):
            body.close()
    reply.body = b"".join(chunks)
    return reply


async def serve_asgi(app: Any, request: Request, state: dict[str, Any]) -> Reply:
    """Returns with the reply, as a server sends it. What the app does next, such as a background task, goes on."""
    answer: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
    sent = asyncio.Event()

    async def hand_over(reply: Reply) -> None:
        if reply.status < 500:  # after an error page comes its exception, which says more
            answer.set_result(reply)
            await sent.wait()

    task = asyncio.create_task(call_asgi(app, request, state, hand_over), name=REQUEST_TASK)
    try:
        await asyncio.wait([task, answer], return_when=asyncio.FIRST_COMPLETED)
    finally:
        sent.set()
    if not answer.done():
        return task.result()
    task.add_done_callback(_log_failure)
    return answer.result()


def _log_failure(task: "asyncio.Task[Reply]") -> None:
    if not task.cancelled() and isinstance(error := task.exception(), Exception):
        logging.getLogger("asgi").error("The app raised after its reply", exc_info=error)


async def call_asgi(
    app: Any, request: Request, state: dict[str, Any], on_reply: Callable[[Reply], Awaitable[None]]
) -> Reply:
    """Returns when the app does. `state` is its lifespan's."""
    scope = {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": request.scheme,
        "path": unquote(request.path),
        "raw_path": request.path.encode(),
        "root_path": "",
        "query_string": request.query.encode(),
        "headers": [(name.encode(), value.encode("latin-1", "replace")) for name, value in _headers(request).items()],
        "client": ("127.0.0.1", 50000),
        "server": (request.host, port_of(request)),
        "state": dict(state),
    }
    reply, answered = Reply(500), asyncio.Event()
    unread = [{"type": "http.request", "body": request.body, "more_body": False}]

    async def receive() -> dict[str, Any]:
        if unread:
            return unread.pop()
        await answered.wait()
        return {"type": "http.disconnect"}

    async def send(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            reply.status = message["status"]
            for name, value in message.get("headers", ()):
                add_header(reply.headers, name.decode("latin-1"), value.decode("latin-1"))
        elif message["type"] == "http.response.body":
            reply.body += message.get("body", b"")
            if not message.get("more_body"):
                answered.set()
                await on_reply(reply)

    await app(scope, receive, send)
    return reply
