"""A process that a job starts by itself reaches no fake. It is kept from the network, and is a blind spot."""

import _thread
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, NamedTuple

from indoubt.adapters.http.native.fence import Fence
from indoubt.core import blind_spots
from indoubt.core.places import is_users
from indoubt.process import seccomp
from indoubt.runtime.patching import Patch, Wrap, applied
from indoubt.runtime.scheduler import Scheduler, unscheduled

_REMEDY = "Run it with indoubt.command([...]), or give it indoubt.command.environment()."
_BEFORE_PREEXEC_FN = 6  # among Popen's arguments


class _Run(NamedTuple):
    allow_hosts: Sequence[str]
    refuse: Callable[[str], None]


_open: list[_Run] = []


@contextmanager
def fenced(allow_hosts: Sequence[str], refuse: Callable[[str], None]) -> Iterator[None]:
    """Lasts for one run. `refuse` ends it with an error, and is called on a thread of ours."""
    _open.append(_Run(allow_hosts, refuse))
    try:
        with applied(_patches()):
            yield
    finally:
        _open.pop()


def _is_started_by_a_job() -> bool:
    """Libraries start helpers such as `uname` for themselves, which the user can do nothing about."""
    frame: Any = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("subprocess", "asyncio", "anyio"):
        frame = frame.f_back
    return bool(_open and Scheduler.current and Scheduler.current.in_round) and is_users(frame.f_code.co_filename)


def _program(args: Any) -> str:
    first = args[0] if isinstance(args, list | tuple) else args
    words = os.fsdecode(first).split() if isinstance(first, str | bytes | os.PathLike) else []
    return os.path.basename(next((word for word in words if "=" not in word), "a process"))


def _attend(listener: seccomp.Listener, fence: Fence, run: _Run) -> None:
    """Until the process and its descendants have ended, which may be after the world has closed."""

    def permits(sockaddr: bytes | None) -> bool:
        if not _open or fence.permits(sockaddr):
            return True
        # Before the process hears of it, so that the job cannot end first.
        if run in _open and (complaint := fence.complaint(succeeded=True)):
            run.refuse(complaint)
        return False

    with closing(listener):
        while listener.answer(permits, waits=True):
            pass


def _in_turn(first: Callable[[], object] | None, second: Callable[[], None]) -> Callable[[], None]:
    def both() -> None:
        if first:
            first()
        second()

    return both


def _fencing(original: Callable[..., None]) -> Callable[..., None]:
    def start(self: Any, /, *args: Any, **options: Any) -> None:
        if not _is_started_by_a_job():
            original(self, *args, **options)
            return
        with closing(seccomp.Filter()) as held, unscheduled():
            if held.before_exec and len(args) <= _BEFORE_PREEXEC_FN:
                options["preexec_fn"] = _in_turn(options.get("preexec_fn"), held.before_exec)
            original(self, *args, **options)
            listener = held.listener()
        program, run = _program(self.args), _open[-1]
        has_proxy = "INDOUBT_URL" in (options.get("env") or os.environ)
        if listener:
            fence = Fence(program, run.allow_hosts, remedy=None if has_proxy else _REMEDY)
            # Not a `threading.Thread`, which the world would give real time to, and try to revive in a fork.
            _thread.start_new_thread(_attend, (listener, fence, run))
        if not has_proxy:
            unseen = "its calls are not seen" if listener else "its calls are neither seen nor stopped"
            blind_spots.record("network", f"the job started {program} by itself, so that {unseen}", _REMEDY)

    return start


@cache
def _patches() -> list[Patch]:
    return [Wrap(subprocess.Popen, "__init__", _fencing)] if isinstance(subprocess.Popen, type) else []
