"""The machine's own clock, entropy and locks, for the code that makes the virtual ones."""

import _thread
import gc
import os
import sys
import time as _time
from functools import cache
from types import BuiltinFunctionType
from typing import Any

from indoubt.runtime.patching import clone


@cache  # a later search could find a clone
def builtin(module: Any, name: str) -> Any:
    """The built-in itself, even while freezegun or a mock stands in its place."""
    found = getattr(module, name)
    if type(found) is BuiltinFunctionType:  # a tracer's proxy would pass `isinstance`
        return found
    homes = (module, sys.modules.get("posix"))
    return next(
        each
        for each in gc.get_objects()
        if type(each) is BuiltinFunctionType and each.__name__ == name and each.__self__ in homes
    )


sleep = clone(builtin(_time, "sleep"))
monotonic = clone(builtin(_time, "monotonic"))
monotonic_ns = clone(builtin(_time, "monotonic_ns"))
perf_counter = clone(builtin(_time, "perf_counter"))
perf_counter_ns = clone(builtin(_time, "perf_counter_ns"))
urandom = clone(builtin(os, "urandom"))
os_open = clone(builtin(os, "open"))
acquire = _thread.LockType.acquire

_BOOT = builtin(_time, "time")() - monotonic()


def time() -> float:
    now: float = _BOOT + monotonic()
    return now
