"""Tracing the user's code for one run. It displaces a debugger or a coverage tool meanwhile."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


@contextmanager
def traced_by(on_call: Callable[[FrameType, str, Any], Any]) -> Iterator[None]:
    """This thread, and those that start meanwhile."""
    usual, usual_for_threads = sys.gettrace(), threading.gettrace()
    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(usual)
        threading.settrace(usual_for_threads)
