"""aiosqlite. A connection's own thread may be older than the job, so a job's calls run on one that is scheduled."""

from collections.abc import Callable
from functools import partial
from typing import Any

from indoubt.adapters.sql import on_sqlite
from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.sessions import Session
from indoubt.adapters.sql.waiting import on_helper
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch
from indoubt.runtime.scheduler import local


def session_of(hub: Hub, connection: Any) -> Session | None:
    is_ours = any(kind.__module__ == "aiosqlite.core" for kind in type(connection).__mro__)
    return on_sqlite.session_of(hub, connection._connection) if is_ours else None


async def _execute(
    hub: Hub, original: Any, connection: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    if local.actor and session_of(hub, connection) and connection._running and hub.scheduler.in_round:
        return await on_helper(partial(function, *args, **kwargs))
    return await original(connection, function, *args, **kwargs)


def patches(library: Any) -> list[Patch]:
    require(library, "Connection._connection", "Connection._running")
    return [hook(library.Connection, "_execute", _execute)]
