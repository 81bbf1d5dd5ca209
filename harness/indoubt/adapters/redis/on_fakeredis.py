"""Notes which of fakeredis's servers are made while a job runs."""

from collections.abc import Callable
from typing import Any

from indoubt.adapters.redis.state import current
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, Wrap


def patches(fakeredis: Any) -> list[Patch]:
    require(fakeredis, "FakeServer._servers_map", "FakeServer.dbs", "FakeServer.script_cache")
    return [Wrap(fakeredis.FakeServer, "__init__", _noting)]


def _noting(original: Callable[..., None]) -> Callable[..., None]:
    def init(server: Any, *args: Any, **kwargs: Any) -> None:
        original(server, *args, **kwargs)
        if state := current():
            state.fakes.note_made(server)

    return init
