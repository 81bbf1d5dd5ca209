"""The application's ASGI apps that are up: the targets of webhooks, and those that the test has started."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from indoubt.adapters.lifespans import Entered, entered
from indoubt.core.http import Request
from indoubt.core.places import name_of
from indoubt.core.private_names import require
from indoubt.runtime import stacks
from indoubt.service.apps import serve_asgi
from indoubt.service.lifespan import Lifespan

# Clients whose lifespans must start again, each with the process in which it is running.
_stale: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
_of_the_parent: list[Any] = []  # if one were collected, it would wait for a thread that a fork does not have


class Startup(NamedTuple):
    label: str
    call: Callable[[], Any]


@dataclass(eq=False)
class _Served:
    app: Any
    lifespan: Lifespan | None = None  # None while it is down, or while the test runs it


class WebApps:
    def __init__(self, jobs_loop: Callable[[], Any]) -> None:
        self._jobs_loop = jobs_loop
        self._served: list[_Served] = []
        self._clients: dict[Any, Any] = {}  # each with the loop of its portal
        self.clients_down: list[Any] = []
        self._has_looked = False

    def add(self, app: Any) -> Callable[[Request], Any]:
        """Returns the way to send it a request."""
        served = next((each for each in self._served if each.app is app), None)
        if served is None:
            self._served.append(served := _Served(app))
        return partial(self._send, served)

    def _send(self, served: _Served, request: Request) -> Any:
        if client := self._client_of(served):
            return client.portal.call(serve_asgi, served.app, request, client.app_state)
        if own := _entered_for(served):
            return self._on_its_loop(own, partial(serve_asgi, served.app, request, own.state or {}))
        return serve_asgi(served.app, request, served.lifespan.state if served.lifespan else {})

    def _on_its_loop(self, lifespan: Entered, work: Callable[[], Any]) -> Any:
        return lifespan.call(self._jobs_loop(), work)

    @property
    def down(self) -> list[Any]:
        """The clients and lifespans that the test started, and that are to start again."""
        return [*self.clients_down, *(each for each in entered if not each.life)]

    def tasks(self) -> set[asyncio.Task[Any]]:
        """Those of the test's lifespans, which jobs may hand work to."""
        return {task for each in entered if each.loop is self._jobs_loop() for task in each.tasks}

    def _client_of(self, served: _Served) -> Any:
        clients = () if served.lifespan else (*self._clients, *self.clients_down)
        return next((client for client in clients if client.app is served.app), None)

    def may_be_any(self) -> bool:
        return bool(self._served or entered) or "starlette.testclient" in sys.modules

    def look(self) -> list[Callable[[], Any]]:
        """Finds the open clients. Returns the shutdowns of those that an earlier run left."""
        self._clients = _open_clients()
        is_first, self._has_looked = not self._has_looked, True
        stale = [partial(self._on_its_loop, each, each.stop) for each in entered if each.is_stale and each.life]
        return [*stale, *(partial(self._leave, client) for client in list(_stale) if is_first and client.portal)]

    def startups(self) -> list[Startup]:
        """Of the apps that are down."""
        down = [each for each in self._served if not (each.lifespan or self._client_of(each) or _entered_for(each))]
        return [
            *(
                Startup(name_of(each.app), partial(self._on_its_loop, each, each.start))
                for each in entered
                if not each.life
            ),
            *(Startup(name_of(client.app), partial(self._enter, client)) for client in self.clients_down),
            *(Startup(name_of(each.app), partial(self._start, each)) for each in down),
        ]

    def shutdowns(self, *, of_clients: bool) -> list[Callable[[], Any]]:
        stops: list[Callable[[], Any]] = [partial(self._stop, each) for each in self._served if each.lifespan]
        stops += [partial(self._on_its_loop, each, each.stop) for each in entered[::-1] if of_clients and each.life]
        return stops + [partial(self._leave, client) for client in self._clients if of_clients]

    def mend_clients(self) -> None:
        """An abort inside a request ends the portal of a client that the test has yet to close."""
        for client in [
            client for client, loop in self._clients.items() if client.portal and _is_stopping(client.portal, loop)
        ]:
            self._leave(client)
        for client in list(self.clients_down):
            with suppress(Exception):
                self._enter(client)

    def after_fork(self) -> None:
        """A portal refuses calls from its own thread, whose id a thread of the child may now have."""
        for client in self._clients:
            client.portal._event_loop_thread_id = -1

    async def _start(self, served: _Served) -> None:
        await (lifespan := Lifespan(served.app)).start()
        served.lifespan = lifespan

    async def _stop(self, served: _Served) -> None:
        lifespan, served.lifespan = served.lifespan, None
        if lifespan:
            await lifespan.stop()

    def _leave(self, client: Any) -> None:
        self._clients.pop(client, None)
        self.clients_down.append(client)
        if _stale.get(client, os.getpid()) != os.getpid():
            _of_the_parent.append(client.exit_stack)
            return
        with suppress(Exception, asyncio.CancelledError):
            client.__exit__(None, None, None)

    def _enter(self, client: Any) -> None:
        client.__enter__()
        self.clients_down.remove(client)
        _stale.pop(client, None)


def expect_rewind() -> None:
    """Before and after each run of a search. A client of a wider fixture stays open while the memory goes back.

    It starts again in the first run too, so that all runs are alike.
    """
    _stale.update(dict.fromkeys(_open_clients(), os.getpid()))
    entered[:] = [each for each in entered if not each.loop.is_closed()]
    for each in entered:
        each.is_stale = True


def _entered_for(served: _Served) -> Entered | None:
    return next((each for each in entered if each.app is served.app and not served.lifespan), None)


def _is_stopping(portal: Any, loop: asyncio.AbstractEventLoop) -> bool:
    return portal._event_loop_thread_id is None or not loop.is_running()


def _open_clients() -> dict[Any, Any]:
    """One may have been opened before the world was, so they are found by their lifespans' tasks."""
    library = sys.modules.get("starlette.testclient")
    if library is None:
        return {}
    require(library, "TestClient.lifespan")
    return {
        frame.f_locals["self"]: loop
        for loop in filter(None, map(stacks.loop_at, stacks.current_frames().values()))
        for task in asyncio.all_tasks(loop)
        for frame in stacks.task_stack(task)
        if frame.f_code is library.TestClient.lifespan.__code__
    }
