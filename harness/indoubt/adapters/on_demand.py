"""Adapters that are themselves imported only once the user has imported one of their libraries."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

from indoubt.adapters.web_apps import Startup
from indoubt.runtime.imports import after_import
from indoubt.runtime.patching import Patch, applied
from indoubt.runtime.points import Points
from indoubt.runtime.scheduler import Scheduler

# Each library's adapter, and its module there that has `patches(library)`. An adapter's `state.State` is a `Part`.
_LIBRARIES = {
    "redis": ("redis", "on_redis"),
    "fakeredis": ("redis", "on_fakeredis"),
    "smtplib": ("mail", "on_smtplib"),
    "aiosmtplib": ("mail", "on_aiosmtplib"),
    "django.core.mail.backends.locmem": ("mail", "on_locmem"),
    "dbos": ("durable", "on_dbos"),
    "starlette.background": ("clients", "on_background"),
    "starlette.testclient": ("clients", "on_testclient"),
    "botocore.utils": ("start_up", "on_botocore"),
    "botocore.retries.bucket": ("start_up", "on_botocore_retries"),
    "botocore.retries.quota": ("start_up", "on_botocore_retries"),
    "botocore.signers": ("start_up", "on_botocore_signers"),
    "moto.core.botocore_stubber": ("start_up", "on_moto"),
    "github.Requester": ("start_up", "on_pygithub"),
    "google.auth.compute_engine._metadata": ("start_up", "on_google_auth"),
    "googleapiclient.schema": ("start_up", "on_google_client"),
    "litellm": ("start_up", "on_litellm"),
    "tiktoken_ext.openai_public": ("start_up", "on_tiktoken"),
}


@dataclass(frozen=True)
class Surroundings:
    scheduler: Scheduler
    points: Points
    service: Callable[[str], Any]  # by name
    is_repeated: Callable[[], bool]  # whether the test's body will run again
    pid: int = field(default_factory=os.getpid)

    @property
    def in_child(self) -> bool:
        return os.getpid() != self.pid


class Part(Protocol):
    """An adapter's state for one world. The methods are those of a `Resource`."""

    def end_round(self, *, crashed: bool) -> None: ...

    def at_death(self) -> Any: ...

    def restore(self, kept: Any) -> None: ...

    def close(self) -> None: ...


class OnDemand:
    current: "OnDemand | None" = None

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings, self.points = surroundings, surroundings.points
        self._parts: dict[str, Part] = {}

    def part(self, adapter: str) -> Any:
        if adapter not in self._parts:
            self._surroundings.scheduler.clock.is_observed |= adapter != "redis"  # which says so for each command
            self._parts[adapter] = import_module(f"indoubt.adapters.{adapter}.state").State(self._surroundings)
        return self._parts[adapter]

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as undo:

            def hook(name: str) -> None:
                # A test's MagicMock in sys.modules has nothing to patch.
                if isinstance(library := sys.modules.get(name), ModuleType):
                    undo.enter_context(applied(_patches_for(name, library)))

            for name in [each for each in _LIBRARIES if each in sys.modules]:
                hook(name)
            undo.enter_context(after_import(_LIBRARIES, hook))
            OnDemand.current = self
            try:
                yield
            finally:
                OnDemand.current = None
                for part in self._parts.values():
                    undo.callback(part.close)

    def end_round(self, *, crashed: bool) -> None:
        for part in list(self._parts.values()):
            part.end_round(crashed=crashed)

    def at_death(self) -> dict[str, Any]:
        return {adapter: part.at_death() for adapter, part in list(self._parts.items())}

    def restore(self, kept: dict[str, Any]) -> None:
        for adapter, its in kept.items():
            self.part(adapter).restore(its)

    def in_transaction(self) -> bool:
        return False

    def is_only_connection_held(self) -> bool:
        return False

    def begin_round(self) -> None:
        pass

    def attempt_failed(self, attempt: object) -> None:
        pass

    def before_fork(self) -> None:
        pass

    def after_fork(self) -> None:
        pass


def after_crash() -> list[Startup]:
    """What the imported libraries would do as a new process starts. An adapter's module may have `after_crash`."""
    return [startup for startups in _ask_adapters("after_crash") for startup in startups]


def libraries_survive_a_fork() -> bool:
    """An adapter's module may have `survives_a_fork`."""
    return all(_ask_adapters("survives_a_fork"))


def _ask_adapters(question: str) -> Iterator[Any]:
    for name in _LIBRARIES:
        if isinstance(library := sys.modules.get(name), ModuleType) and hasattr(adapter := _adapter(name), question):
            yield getattr(adapter, question)(library)


def _adapter(library: str) -> ModuleType:
    return import_module("indoubt.adapters.{}.{}".format(*_LIBRARIES[library]))


@cache
def _patches_for(name: str, library: ModuleType) -> list[Patch]:
    patches: list[Patch] = _adapter(name).patches(library)
    return patches
