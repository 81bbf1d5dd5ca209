"""The startup under `with TestClient(app)`. The test runs it, and yet what it writes is not the test's arranging."""

from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

from indoubt.adapters.unseen.watching import Watcher, watch
from indoubt.process.memory import starting_up
from indoubt.runtime.patching import Patch

LIBRARIES = {"starlette.testclient": "TestClient.__enter__"}


def patches(name: str, library: ModuleType) -> list[Patch]:
    def note(watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> AbstractContextManager[None]:
        return starting_up(args[0])

    return watch(library, LIBRARIES[name], note)
