"""Code that stands for another machine, such as a mounted app, sleeps on a clock of its own.

Its sleeps end at once, with no other thread let in. The world's clock is then put back, and the caller waits out the
total as it would wait for any slow reply, until its own timeout.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from indoubt.runtime.scheduler import Actor, local


class _Skipped(threading.local):
    ns: int | None = None


_skipped = _Skipped()


@contextmanager
def kept() -> Iterator[Callable[[], float]]:
    """Gives the way to ask how many seconds have been slept."""
    outer, _skipped.ns = _skipped.ns, 0
    try:
        yield lambda: (_skipped.ns or 0) / 1e9
    finally:
        if _skipped.ns and local.actor:
            local.actor.scheduler.clock.take_back(_skipped.ns)
        _skipped.ns = outer


def skips(actor: Actor, seconds: float) -> bool:
    """False if the calling thread is on the world's clock."""
    if _skipped.ns is None:
        return False
    step_ns = round(seconds * 1e9)
    _skipped.ns += step_ns
    actor.scheduler.clock.advance(step_ns / 1e9)
    return True
