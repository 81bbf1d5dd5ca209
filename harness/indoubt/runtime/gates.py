"""Keeps a thread that the scheduler does not run from going on when its real wait ends."""

import _thread
import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from indoubt.runtime import foreign_threads, real

LONGEST_STALL_S = 1.0  # a world that stands still for longer may be waiting for a thread that is held
_gates: dict[int | None, _thread.LockType] = {}  # by thread id
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_gates.clear)  # a new thread may get the id of one that was not copied


def wait_if_held() -> None:
    """For a thread that has just woken."""
    while _gates and (gate := _gates.get(_thread.get_ident())):
        real.acquire(gate)


def hold(thread: threading.Thread) -> None:
    """It stops as it wakes, or at its next lock, sleep or point."""
    real.acquire(gate := _thread.allocate_lock())
    _gates.setdefault(thread.ident, gate)


def is_held(thread: threading.Thread) -> bool:
    return thread.ident in _gates


def let_go(thread: threading.Thread) -> None:
    if gate := _gates.pop(thread.ident, None):
        gate.release()


def held() -> list[threading.Thread]:
    """Without those that are written off."""
    return list(filter(is_held, foreign_threads.strangers(()))) if _gates else []


def let_all_go() -> None:
    """For when the world may be waiting for one of them."""
    for thread in held():
        let_go(thread)


@contextmanager
def held_back(threads: Collection[threading.Thread]) -> Iterator[None]:
    """Between runs no world is open, and their calls would be real."""
    for thread in threads:
        hold(thread)
    try:
        yield
    finally:
        for thread in threads:
            let_go(thread)
