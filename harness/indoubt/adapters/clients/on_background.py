"""Starlette runs a reply's background tasks inside the call of the app, which a test client awaits."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from indoubt.adapters.on_demand import OnDemand
from indoubt.core.places import describe
from indoubt.runtime import loops
from indoubt.runtime.aborts import fatal_in
from indoubt.runtime.head_start import HeadStart
from indoubt.runtime.patching import Patch, Wrap
from indoubt.runtime.scheduler import local

__tracebackhide__ = True  # a task's own exception passes through here
_Call = Callable[[Any], Awaitable[None]]


def patches(background: Any) -> list[Patch]:
    return [
        Wrap(each, "__call__", _left_at_a_crash) for each in (background.BackgroundTask, background.BackgroundTasks)
    ]


def _left_at_a_crash(original: _Call) -> _Call:
    async def call(work: Any) -> None:
        actor, loop = local.actor, loops.running_loop()
        if not (actor and actor.scheduler.in_round and loop) or _is_moved(asyncio.current_task()):
            await original(work)
            return
        over = asyncio.Event()
        task = loop.create_task(_after_the_reply(original, work), name=__name__)
        task.add_done_callback(partial(_end, over))
        HeadStart.on_begin.append(release := partial(loop.call_soon_threadsafe, over.set))
        try:
            await over.wait()
        except asyncio.CancelledError:
            task.cancel()
            raise
        finally:
            HeadStart.on_begin.remove(release)
        if task.done():
            task.result()

    return call


async def _after_the_reply(original: _Call, work: Any) -> None:
    """A server only logs the error, since the caller has gone."""
    try:
        await original(work)
    except Exception as error:
        if fatal_in(error) or not (world := OnDemand.current):
            raise
        logging.getLogger("asgi").error("The app raised after its reply", exc_info=error)
        world.points.note_dropped(f"a background task raised after the reply: {describe(error)}")


def _end(over: asyncio.Event, task: "asyncio.Task[None]") -> None:
    over.set()
    if not task.cancelled():
        task.exception()  # nobody else may ask for a crash, and asyncio would log that


def _is_moved(task: "asyncio.Task[Any] | None") -> bool:
    """Each of a reply's tasks must end before the next begins."""
    return task is not None and task.get_name() == __name__
