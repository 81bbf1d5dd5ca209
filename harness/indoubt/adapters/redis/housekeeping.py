"""Commands that a library sends for itself. They are no points: a queue has faults of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

from indoubt.core.places import is_users

_QUEUES = frozenset(("celery", "kombu", "dramatiq", "rq", "arq"))
_flagged: ContextVar[bool] = ContextVar("indoubt_redis_housekeeping", default=False)


@contextmanager
def housekeeping() -> Iterator[None]:
    """No command of this thread or task is a point within the block."""
    token = _flagged.set(True)
    try:
        yield
    finally:
        _flagged.reset(token)


def is_housekeeping() -> bool:
    """Whether it is flagged, or a queue library stands between the command and the user's nearest line."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_users(frame.f_code.co_filename):
        if str(frame.f_globals.get("__name__")).partition(".")[0] in _QUEUES:
            return True
        frame = frame.f_back
    return _flagged.get()
