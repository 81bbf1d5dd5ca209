"""What differs between redis-py's sync and async clients.

The rules in `steps.py` are written once, as coroutines. For a sync client none of them ever suspends.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from redis import exceptions

from indoubt.adapters.redis.state import State
from indoubt.runtime.points import LocalPoint
from indoubt.runtime.scheduler import Released, local

Act = Callable[[], Coroutine[Any, Any, Any]]


class Client:
    """`method` is the original of the method that was called on `client`."""

    def __init__(self, state: State, client: Any, method: Callable[..., Any]) -> None:
        self.state, self.client, self._method = state, client, method

    @staticmethod
    def run(steps: Coroutine[Any, Any, Any]) -> Any:
        try:
            steps.send(None)
        except StopIteration as done:
            return done.value
        raise AssertionError("a sync client's command was suspended")

    async def call(self, *args: Any, **options: Any) -> Any:
        return await self.result(self._method(self.client, *args, **options))

    async def result(self, returned: Any) -> Any:
        return returned

    async def as_point(self, point: LocalPoint, act: Act) -> Any:
        return self.state.world.points.local(point, lambda: self.run(act()), _store_error)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait_for_write(self, seen: int, timeout_s: float | None, what: str) -> None:
        try:
            if local.actor:
                local.actor.scheduler.wait(lambda: self.state.writes != seen, timeout_s, what, sleeping=True)
                return
        except Released:
            pass
        time.sleep(min(timeout_s or 1, 0.05))


class AsyncClient(Client):
    async def result(self, returned: Any) -> Any:
        return await returned

    async def as_point(self, point: LocalPoint, act: Act) -> Any:
        return await self.state.world.points.alocal(point, act, _store_error)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait_for_write(self, seen: int, timeout_s: float | None, what: str) -> None:
        if self.state.writes != seen:
            return
        loop = asyncio.get_running_loop()
        woken = loop.create_future()
        wake = partial(loop.call_soon_threadsafe, _set_result, woken)
        self.state.waiting.append(wake)
        timer = None if timeout_s is None else loop.call_later(timeout_s, _set_result, woken)
        try:
            await woken
        finally:
            self.state.waiting.remove(wake)
            if timer:
                timer.cancel()


def _set_result(future: asyncio.Future[None]) -> None:
    """By this name the scheduler takes the timer for a sleep, and spends no real time before it."""
    if not future.done():
        future.set_result(None)


def _store_error() -> Exception:
    return exceptions.ConnectionError("Connection closed by server.")
