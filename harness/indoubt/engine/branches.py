"""Which of the user's instructions run between one entry of the history and the next.

It tells an item of a batch that takes another path from the rest, even within one line. Tracing is slow and displaces
a debugger or a coverage tool, so the search asks for it in one extra run, and only of a test that loops.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from indoubt.core.history import History
from indoubt.core.places import is_users
from indoubt.core.verdict import Branches
from indoubt.runtime.tracing import traced_by


@contextmanager
def traced(history: History, branches: Branches) -> Iterator[None]:
    def on_call(frame: FrameType, event: str, arg: object) -> Any:
        if not is_users(frame.f_code.co_filename):
            return None
        frame.f_trace, frame.f_trace_opcodes = on_instruction, True  # Python 3.13 needs them in this order
        return on_instruction

    def on_instruction(frame: FrameType, event: str, arg: object) -> Any:
        branches.setdefault(len(history), set()).add((id(frame.f_code), frame.f_lasti))
        return on_instruction

    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports instructions only if some frame has asked before
    with traced_by(on_call):
        yield
