"""The hooks through which files' times follow the world's clock, and a dead application leaves files as they were."""

import io
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from weakref import WeakSet

from indoubt.runtime import real
from indoubt.runtime.file_times import FileTimes, Notes, real_stat, real_utime
from indoubt.runtime.patching import Patch, Redirect, SetAttribute, SetMethod, applied, clone
from indoubt.runtime.scheduler import Scheduler, local

_open: list["Files"] = []
_real_open = clone(real.builtin(io, "open"))
_entry_stat = os.DirEntry.stat
_INSTALLED = sysconfig.get_path("purelib") + os.sep


class Files:
    """A `Resource`."""

    def __init__(self, scheduler: Scheduler, is_killed: Callable[[], bool]) -> None:
        self._scheduler, self.times, self.is_killed = scheduler, FileTimes(scheduler.clock), is_killed
        self.opened_by_jobs: WeakSet[Any] = WeakSet()  # for writing

    @contextmanager
    def installed(self) -> Iterator[None]:
        clock = self._scheduler.clock
        _open.append(self)
        clock.before_move.append(self._before_move)
        try:
            with applied(_PATCHES):
                yield
        finally:
            clock.before_move.remove(self._before_move)
            _open.pop()

    def _before_move(self) -> None:
        if not self._scheduler.serving_child:  # the child keeps the notes
            self.times.catch_up()
        self.times.note_move()

    def before_fork(self) -> None:
        self.times.catch_up()

    def at_death(self) -> Notes:
        self.times.catch_up()
        return self.times.notes

    def restore(self, kept: Notes) -> None:
        self.times.notes = kept

    def in_transaction(self) -> bool:
        return False

    def is_only_connection_held(self) -> bool:
        return False

    def begin_round(self) -> None: ...

    def attempt_failed(self, attempt: object) -> None: ...

    def end_round(self, *, crashed: bool) -> None: ...

    def after_fork(self) -> None: ...


def _translated(found: os.stat_result, path: Any, *, is_direct: bool) -> os.stat_result:
    if not found.st_nlink:  # such as pytest's captured output, which it asks about in every phase
        return found
    name = path if type(path) is str or not isinstance(path, os.PathLike) else os.fspath(path)
    # Compiled code is cached under its source's time, and outlives the world. So does all that is installed.
    if not _open or (isinstance(name, str) and (name.endswith(".py") or name.startswith(_INSTALLED))):
        return found
    return _open[-1].times.translate(found, name if is_direct and not isinstance(name, int) else None)


def _reading(name: str) -> Redirect:
    original = clone(real.builtin(os, name))

    def stat(*args: Any, **options: Any) -> os.stat_result:
        return _translated(original(*args, **options), args[0] if args else None, is_direct=not options)

    return Redirect(real.builtin(os, name), stat)


def _stat_of_entry(entry: os.DirEntry[Any], **options: Any) -> os.stat_result:
    return _translated(_entry_stat(entry, **options), entry.path, is_direct=False)


def _watch(*paths: Any) -> None:
    for path in paths if _open else ():
        _open[-1].times.watch(path)


def _is_unheard() -> bool:
    """Where a crash has to be an exception, code runs that a kill would have spared, such as a lock file's removal."""
    return bool(_open) and _open[-1].is_killed() and local.actor is not None


def _opening(file: Any, mode: Any = "r", *args: Any, **options: Any) -> Any:
    if not (isinstance(mode, str) and mode.strip("rbt")):
        return _real_open(file, mode, *args, **options)
    if _is_unheard() and not isinstance(file, int):
        return _real_open(os.devnull, mode.replace("x", "w"), *args, **options)
    _watch(file)
    opened = _real_open(file, mode, *args, **options)
    if _open and (actor := local.actor) and actor.scheduler.in_round:
        _open[-1].opened_by_jobs.add(opened)
    return opened


@contextmanager
def buffers_lost() -> Iterator[None]:
    """The files that jobs have open get nothing more, not even what is in their buffers."""
    with ExitStack() as undo:
        for file in list(_open[-1].opened_by_jobs):
            with suppress(OSError, ValueError):  # it is closed
                undo.callback(os.close, kept := os.dup(file.fileno()))
                undo.callback(os.close, nowhere := real.os_open(os.devnull, os.O_RDWR))
                os.dup2(nowhere, file.fileno(), inheritable=False)
                undo.callback(_reconnect, file, kept)
        yield


def _reconnect(file: Any, descriptor: int) -> None:
    with suppress(OSError, ValueError):
        file.flush()
        os.dup2(descriptor, file.fileno(), inheritable=False)


def _opening_descriptor(path: Any, flags: Any, *args: Any, **options: Any) -> Any:
    if isinstance(flags, int) and flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
        if _is_unheard():
            return real.os_open(os.devnull, os.O_RDWR)
        if options.get("dir_fd") is None:
            _watch(path)
    return real.os_open(path, flags, *args, **options)


def _changing(name: str, paths_made: int) -> Redirect:
    original: Callable[..., Any] = clone(real.builtin(os, name))

    def change(*args: Any, **options: Any) -> Any:
        if _is_unheard():
            return None
        _watch(*args[:paths_made])
        return original(*args, **options)

    return Redirect(real.builtin(os, name), change)


def _utime(path: Any, times: Any = None, **options: Any) -> None:
    if times is None and "ns" not in options:
        _watch(path)
    real_utime(path, times, **options)
    if _open and (times is not None or options.pop("ns", None)):
        _open[-1].times.take_as_given(path, real_stat(path, **options))


_PATCHES: list[Patch] = [
    *map(_reading, ("stat", "lstat", "fstat")),
    SetMethod(os.DirEntry, stat=_stat_of_entry),
    Redirect(real.builtin(io, "open"), _opening),
    Redirect(real.builtin(os, "open"), _opening_descriptor),
    Redirect(real.builtin(os, "utime"), _utime),
    _changing("mkdir", 1),
    *(_changing(name, 2) for name in ("rename", "replace")),
    *(_changing(name, 0) for name in ("remove", "unlink", "rmdir")),
    SetAttribute(sys.modules["importlib._bootstrap_external"], "_path_stat", real_stat),
]
