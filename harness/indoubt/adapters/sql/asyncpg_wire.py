"""Moving asyncpg's bytes by hand.

An event loop that waited for the socket would let the server's speed decide which task runs next. So the loop is told
to stop reading, and the driver's coroutines are stepped from here. They take no turn of the loop, so the order of a run
does not depend on what a connection has already prepared, or on whether a pool had to connect.
"""

import asyncio
import os
import select
import socket
from collections import deque
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from indoubt.adapters.sql.postgres_locks import READ, WRITE, Steps
from indoubt.adapters.sql.waiting import keeping_baton
from indoubt.runtime import loops
from indoubt.runtime.scheduler import unscheduled

Work = Coroutine[Any, Any, Any]
unhooked: ContextVar[bool] = ContextVar("indoubt_asyncpg_unhooked", default=False)


@contextmanager
def _ours() -> Iterator[None]:
    token = unhooked.set(True)
    try:
        with keeping_baton(), unscheduled():
            yield
    finally:
        unhooked.reset(token)


class Wire:
    def __init__(self, connection: Any) -> None:
        self._protocol = connection._protocol
        self.tls = getattr(connection._transport, "_ssl_protocol", None)
        self.transport = self.tls._transport if self.tls else connection._transport
        self.socket: int = self.transport.get_extra_info("socket").fileno()

    def claim(self, awaited: Any) -> bool:
        """Whether a future that the driver awaits is the server's answer. Its callback is then ours to call."""
        return awaited is not None and bool(awaited.remove_done_callback(self._protocol._on_waiter_completed))

    def steps(self, answer: asyncio.Future[Any]) -> Steps:
        while not answer.done():
            ready = yield READ | (WRITE if self.transport.get_write_buffer_size() else 0)
            if ready & WRITE:
                self.transport._write_ready()
            if ready & READ:
                self.transport._read_ready()
            if self.transport.is_closing() and not answer.done():
                self._protocol.connection_lost(None)
        self._protocol._on_waiter_completed(answer)

    def finish(self, work: Work) -> Any:
        """Blocks until the driver has done some work of ours."""
        with _ours():
            try:
                while self.claim(answer := work.send(None)):
                    self._block_on(self.steps(answer))
            except StopIteration as stop:
                return stop.value
            work.close()
            raise ConnectionError("the connection is busy")

    def _block_on(self, steps: Steps) -> None:
        with suppress(StopIteration):
            needs = next(steps)
            while True:
                needs = steps.send(self.wait(needs))

    def wait(self, needs: int, timeout_ms: int | None = None) -> int:
        poll = select.poll()
        poll.register(self.socket, select.POLLIN | (needs & WRITE and select.POLLOUT))
        events = sum(each for _, each in poll.poll(timeout_ms))
        return (READ if events & ~select.POLLOUT else 0) | (WRITE if events & select.POLLOUT else 0)

    def trade(self, other: "Wire") -> None:
        """Swaps the server's sessions under two connections, each of which keeps its codecs and its loop."""
        spare = os.dup(self.socket)
        os.dup2(other.socket, self.socket, inheritable=False)
        os.dup2(spare, other.socket, inheritable=False)
        os.close(spare)
        for name in ("_sslobj", "_incoming", "_outgoing") if self.tls else ():
            mine, theirs = vars(self.tls), vars(other.tls)
            mine[name], theirs[name] = theirs[name], mine[name]


def alone(loop: Any, work: Work) -> Any:
    """Runs in real time on a loop whose other tasks and timers stand still meanwhile."""

    async def getaddrinfo(host: Any, port: Any, **options: Any) -> Any:  # the loop's own would start a thread
        return socket.getaddrinfo(host, port, **options)

    empty = {"_ready": deque(), "_scheduled": [], "_timer_cancelled_count": 0}
    saved = {name: vars(loop)[name] for name in empty}
    vars(loop).update(empty, getaddrinfo=getaddrinfo)
    try:
        with _ours():
            return loops.complete(loop, work)
    finally:
        saved["_ready"].extend(loop._ready)
        vars(loop).update(saved)
        del loop.getaddrinfo
