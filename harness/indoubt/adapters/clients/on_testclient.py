"""Outside a `with` block, Starlette's client has a loop for each request, and waits for that to end."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from indoubt.runtime.head_start import HeadStart
from indoubt.runtime.patching import Patch, Wrap

_Start = Callable[..., AbstractContextManager[Any]]
_left: list[ExitStack] = []  # if one were collected, it would wait for a loop that the crash has ended


def patches(testclient: Any) -> list[Patch]:
    return [Wrap(sys.modules["anyio.from_thread"], "start_blocking_portal", _starting)]


def _starting(original: _Start) -> _Start:
    def start(*args: Any, **kwargs: Any) -> AbstractContextManager[Any]:
        portal = original(*args, **kwargs)
        return _left_at_a_crash(portal) if sys._getframe(1).f_code.co_name == "_portal_factory" else portal

    return start


@contextmanager
def _left_at_a_crash(portal: AbstractContextManager[Any]) -> Iterator[Any]:
    with ExitStack() as stack:
        yield stack.enter_context(portal)
        if HeadStart.current:
            _left.append(stack.pop_all())
