"""A process that starts while a world is open reaches no fake, and is kept from the network.

Each way of starting one gets the filter on in its own way. A process that a job starts by itself is a blind spot
once it connects to something.
"""

import _thread
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from types import FrameType
from typing import Any, NamedTuple

from indoubt.adapters.http.native.fence import Fence
from indoubt.core import blind_spots
from indoubt.core.places import is_users
from indoubt.process import seccomp
from indoubt.runtime import real, stacks
from indoubt.runtime.patching import Patch, Redirect, Wrap, applied, clone
from indoubt.runtime.scheduler import Scheduler, unscheduled

_REMEDY = "Run it with indoubt.command([...]), or give it indoubt.command.environment()."
_NAME_SERVICES = (b"/nscd/", b"/systemd/userdb/", b"/sss/pipes/")
_ENV = 3  # its place among the arguments of `Popen._execute_child` that follow `preexec_fn`
# These start a process on behalf of their caller.
_GO_BETWEENS = ("subprocess", "asyncio", "anyio", "os", "pty", "multiprocessing", "concurrent")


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


class _Launch(NamedTuple):
    program: str
    library: str | None  # the one that starts it, if the user's own code does not
    has_proxy: bool
    run: _Run

    def guard(self, listener: seccomp.Listener | None) -> None:
        # Libraries start helpers such as `uname` for themselves, which the user can do nothing about.
        is_jobs = not (self.has_proxy or self.library) and Scheduler.current and Scheduler.current.in_round
        if listener:
            name = f"{self.program}, which {self.library} started," if self.library else self.program
            fence = Fence(name, self.run.allow_hosts, remedy=None if self.has_proxy else _REMEDY)
            # Not a `threading.Thread`, which the world would give real time to, and try to revive in a fork.
            _thread.start_new_thread(_attend, (listener, fence, self.run, self.program if is_jobs else None))
        elif is_jobs:
            _note_unseen(self.program, "neither seen nor stopped")


def _note_unseen(program: str, how: str) -> None:
    blind_spots.record("network", f"the job started {program} by itself, so that its calls are {how}", _REMEDY)


def _is_a_servers(sockaddr: bytes) -> bool:
    """Not the kernel's, nor that of a service which the C library asks for a user's name."""
    family = int.from_bytes(sockaddr[:2], sys.byteorder)
    if family == socket.AF_UNIX:
        return not any(each in sockaddr for each in _NAME_SERVICES)
    return family in (socket.AF_INET, socket.AF_INET6)


def _launch(command: Any, means: object, env: Mapping[Any, Any] | None = None) -> _Launch | None:
    """None if no world is open, or the process is the plugin's own or has its filter from a stand-in further out.

    `means` is the `Popen` that is being made, or the function that was called.
    """
    if not _open or ((caller := sys._getframe(1).f_back) and stacks.module_at(caller) == "indoubt.process.fork"):
        return None  # as below, with no look at the whole stack for each crash
    callers = list(stacks.stack(caller))
    if any(each.f_globals is globals() for each in callers):
        return None
    frame = next((each for each in callers if not _only_passes_on(each, means)), sys._getframe())
    if stacks.module_at(frame).startswith("indoubt.process."):
        return None
    package = stacks.module_at(frame).partition(".")[0]
    library = None if package == "indoubt" or is_users(frame.f_code.co_filename) else package
    return _Launch(_program(command), library, "INDOUBT_URL" in (env or os.environ), _open[-1])


def _only_passes_on(frame: FrameType, means: object) -> bool:
    """A wrapper, such as a tracer's, is known by holding what it wraps, perhaps first among its `*args`."""
    if stacks.module_at(frame).partition(".")[0] in _GO_BETWEENS:
        return True
    return any((each[0] if type(each) is tuple and each else each) is means for each in list(frame.f_locals.values()))


def _program(command: Any) -> str:
    first = command[0] if isinstance(command, list | tuple) and command else command
    words = os.fsdecode(first).split() if isinstance(first, str | bytes | os.PathLike) else []
    return os.path.basename(next((word for word in words if "=" not in word), "a process"))


def _attend(listener: seccomp.Listener, fence: Fence, run: _Run, jobs_program: str | None) -> None:
    """Until the process and its descendants have ended, which may be after the world has closed."""

    def permits(sockaddr: bytes | None) -> bool:
        if not _open or fence.permits(sockaddr):
            if jobs_program and run in _open and sockaddr and _is_a_servers(sockaddr):
                _note_unseen(jobs_program, "not seen")
            return True
        # Before the process hears of it, so that the job cannot end first.
        if run in _open and (complaint := fence.complaint(succeeded=True)):
            run.refuse(complaint)
        return False

    with closing(listener):
        while listener.answer(permits, waits=True):
            pass


def _in_turn(first: Callable[[], object] | None, second: Callable[[], None] | None) -> Callable[[], object] | None:
    return (lambda: (first(), second())) if first and second else first or second


def _before_exec(original: Callable[..., None]) -> Callable[..., None]:
    def start(popen: Any, command: Any, executable: Any, preexec_fn: Any, /, *rest: Any) -> None:
        if not (launch := _launch(command, popen, rest[_ENV])):
            return original(popen, command, executable, preexec_fn, *rest)
        with closing(seccomp.Filter()) as held, unscheduled():
            original(popen, command, executable, _in_turn(preexec_fn, held.install), *rest)
            return launch.guard(held.listener())

    return start


def awaited_before_exec(original: Callable[..., Any]) -> Callable[..., Any]:
    """For an event loop that starts processes without `Popen`."""

    async def start(loop: Any, protocol: Any, command: Any, /, *args: Any, **options: Any) -> Any:
        if not (launch := _launch(command, original, options.get("env"))):
            return await original(loop, protocol, command, *args, **options)
        with closing(seccomp.Filter()) as held:
            options["preexec_fn"] = _in_turn(options.get("preexec_fn"), held.install)
            started = await original(loop, protocol, command, *args, **options)
            launch.guard(held.listener())
        return started

    return start


def _in_the_child(builtin: Callable[[], Any]) -> Callable[[], Any]:
    original = clone(builtin)

    def fork() -> Any:
        if not (launch := _launch("Python", builtin)):
            return original()
        with closing(seccomp.Filter()) as held, unscheduled():
            forked = original()
            if forked[0] if isinstance(forked, tuple) else forked:
                launch.guard(held.listener(waits=True))
            elif held.install:
                held.install()
        return forked

    return fork


def _from_a_filtered_thread(builtin: Callable[..., Any]) -> Callable[..., Any]:
    """For a call that runs no Python in the child. A child inherits the filter of the thread that makes it."""
    original = clone(builtin)

    def start(*args: Any, **options: Any) -> Any:
        if not (launch := _launch(args[0] if args else options.get("command"), builtin)):
            return original(*args, **options)
        with closing(seccomp.Filter()) as held, unscheduled():
            outcome = _on_a_thread(held.install, partial(original, *args, **options))
            launch.guard(held.listener(waits=True))
        return outcome()

    return start


def _on_a_thread(prepare: Callable[[], None] | None, call: Callable[[], Any]) -> Callable[[], Any]:
    """Gives the way to wait for its result."""
    done, results, errors = _thread.allocate_lock(), [], []

    def work() -> None:
        try:
            if prepare:
                prepare()
            results.append(call())
        except BaseException as error:
            errors.append(error)
        done.release()

    def outcome() -> Any:
        real.acquire(done)
        if errors:
            raise errors[0]
        return results[0]

    real.acquire(done)
    _thread.start_new_thread(work, ())
    return outcome


@cache
def _patches() -> list[Patch]:
    # Found by descent, since a mock may have its name. Libraries wrap its `__init__`, so we go below that.
    popens = (
        cls for cls in object.__subclasses__() if cls.__name__ == "Popen" and cls.__module__ == subprocess.__name__
    )
    patches: list[Patch] = [Wrap(cls, "_execute_child", _before_exec) for cls in popens]
    if module := sys.modules.get("_posixsubprocess"):  # multiprocessing's way to a fresh interpreter
        patches.append(Wrap(module, "fork_exec", _from_a_filtered_thread))
    for names, wrap in ("fork forkpty", _in_the_child), ("system posix_spawn posix_spawnp", _from_a_filtered_thread):
        builtins = [real.builtin(os, name) for name in names.split() if hasattr(os, name)]
        patches += [Redirect(builtin, wrap(builtin)) for builtin in builtins]
    return patches
