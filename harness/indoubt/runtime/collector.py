"""Whether the garbage collector is at work. When it runs depends on all that the process did before, so what runs with
it (finalizers, and callbacks such as Hypothesis's timer) must not move the clock.

The callbacks here are built-ins. Python code would give an abort or Ctrl-C a place to be swallowed.
"""

import gc
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_in_callbacks: dict[str, object] = {}
_phases = OrderedDict.fromkeys(("start", "stop"))  # the latest is last
# Each is called with the phase, and a dict that is never empty.
_FIRST: list[Any] = [_in_callbacks.__setitem__, _phases.move_to_end]
_LAST: Any = _in_callbacks.pop


def is_collecting() -> bool:
    return bool(_in_callbacks) or next(iter(_phases)) == "stop"


@contextmanager
def observed() -> Iterator[None]:
    _in_callbacks.clear()
    _phases.move_to_end("stop")
    gc.callbacks[:] = [*_FIRST, *gc.callbacks, _LAST]
    try:
        yield
    finally:
        for callback in (*_FIRST, _LAST):
            with suppress(ValueError):
                gc.callbacks.remove(callback)
