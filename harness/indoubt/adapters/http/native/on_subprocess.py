"""A process that a job starts by itself is beyond every guard, so it is a blind spot."""

import os
import sys
from collections.abc import Callable
from typing import Any

from indoubt.core import blind_spots
from indoubt.core.places import is_users
from indoubt.runtime.patching import Patch, Wrap
from indoubt.runtime.scheduler import Scheduler


def _is_started_by_a_job() -> bool:
    """Libraries start helpers such as `uname` for themselves, which the user can do nothing about."""
    frame: Any = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("subprocess", "asyncio", "anyio"):
        frame = frame.f_back
    return bool(Scheduler.current and Scheduler.current.in_round) and is_users(frame.f_code.co_filename)


def _program(args: Any) -> str:
    first = args[0] if isinstance(args, list | tuple) else args
    words = os.fsdecode(first).split() if isinstance(first, str | bytes | os.PathLike) else []
    return os.path.basename(next((word for word in words if "=" not in word), "a process"))


def _noting(original: Callable[..., None]) -> Callable[..., None]:
    def start(self: Any, /, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if _is_started_by_a_job() and "INDOUBT_URL" not in (kwargs.get("env") or os.environ):
            blind_spots.record(
                "network",
                f"the job started {_program(self.args)} by itself, so that its calls are neither seen nor stopped",
                "Run it with indoubt.command([...]), or give it indoubt.command.environment().",
            )

    return start


def patches(subprocess: Any) -> list[Patch]:
    return [Wrap(subprocess.Popen, "__init__", _noting)] if isinstance(subprocess.Popen, type) else []
