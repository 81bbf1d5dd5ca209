"""Threads and processes that the scheduler does not run, and whether they are at work."""

import _thread
import os
import threading
from collections.abc import Collection, Iterable
from weakref import WeakSet

from indoubt.runtime import real

_HAS_PROC = os.path.isdir("/proc/self/task")
_written_off: WeakSet[threading.Thread] = WeakSet()  # they are to end, if they ever wake
_parked: WeakSet[threading.Thread] = WeakSet()


def strangers(known: Collection[threading.Thread]) -> list[threading.Thread]:
    return [
        thread
        for thread in threading.enumerate()
        if thread not in known and thread not in _written_off and not isinstance(thread, threading._DummyThread)
    ]


def write_off(threads: Iterable[threading.Thread]) -> None:
    _written_off.update(threads)


def reinstate(thread: threading.Thread) -> None:
    _written_off.discard(thread)


def written_off() -> list[threading.Thread]:
    return [thread for thread in threading.enumerate() if thread in _written_off and not is_parked(thread)]


def park() -> None:
    """Stops the calling thread for good."""
    _parked.add(thread := threading.current_thread())
    _written_off.add(thread)
    real.acquire(lock := _thread.allocate_lock())
    real.acquire(lock)


def is_parked(thread: threading.Thread) -> bool:
    return thread in _parked


def children() -> list[int]:
    if not _HAS_PROC:
        return []
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # reaps none, and costs far less than /proc
    except ChildProcessError:
        return []
    return [int(pid) for pid in _read(f"/proc/self/task/{os.getpid()}/children").split()]


def is_running(task: int | None) -> bool:
    """Whether a thread or process is on a core, queued for one, or waiting for the disk."""
    return _read(f"/proc/{task}/stat").rpartition(b") ")[2][:1] in (b"R", b"D")


def cpu_s(task: int | None) -> float | None:
    used = _read(f"/proc/{task}/schedstat").split()
    return int(used[0]) / 1e9 if used else None


def can_see_work() -> bool:
    return _HAS_PROC


def _read(path: str) -> bytes:
    try:
        descriptor = real.os_open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(descriptor, 4096)
    except OSError:
        return b""
    finally:
        os.close(descriptor)
