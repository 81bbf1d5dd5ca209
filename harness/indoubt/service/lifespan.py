"""The server's side of ASGI's lifespan protocol."""

import asyncio
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

LIFESPAN_TASK = "indoubt-lifespan"
_SHUTDOWN_S = 60.0
in_lifespan = ContextVar("indoubt_in_lifespan", default=False)


class Lifespan:
    """As under uvicorn, an app that does not speak the protocol is served all the same."""

    def __init__(self, app: Any) -> None:
        self.state: dict[str, Any] = {}  # each request gets a copy
        self._app = app
        self._messages: asyncio.Queue[dict[str, str]] = asyncio.Queue()
        self._answer: asyncio.Future[dict[str, Any]]
        self.task: asyncio.Task[Exception | None]

    async def start(self) -> None:
        """Raises what the app's startup raised."""
        self.task = asyncio.create_task(self._run(), name=LIFESPAN_TASK)
        answer = await self._ask("lifespan.startup")
        if answer.get("type") == "lifespan.startup.failed":
            error = self.task.result() if self.task.done() else None
            raise error or RuntimeError(answer.get("message", ""))

    async def stop(self) -> Exception | None:
        """Returns what the app raised, if anything."""
        if not self.task.done():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ask("lifespan.shutdown"), _SHUTDOWN_S)
            self.task.cancel()
        return self.task.result() if self.task.done() and not self.task.cancelled() else None

    async def _ask(self, type_: str) -> dict[str, Any]:
        self._answer = asyncio.get_running_loop().create_future()
        self._messages.put_nowait({"type": type_})
        return await self._answer

    async def _run(self) -> Exception | None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0", "spec_version": "2.0"}, "state": self.state}
        in_lifespan.set(True)
        try:
            await self._app(scope, self._receive, self._send)
        except Exception as error:
            return error
        finally:
            if not self._answer.done():
                self._answer.set_result({})
        return None

    async def _receive(self) -> dict[str, str]:
        if self._messages.empty() and not self._answer.done():
            raise RuntimeError("the app takes the lifespan for a request")
        return await self._messages.get()

    async def _send(self, message: dict[str, Any]) -> None:
        if not message["type"].startswith("lifespan."):
            raise RuntimeError("the app takes the lifespan for a request")
        if not self._answer.done():
            self._answer.set_result(message)
