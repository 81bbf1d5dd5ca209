"""What the short cuts for requests and httpx share.

Most calls of a search meet no fault, and a client's lower layers only turn them into bytes and back. A short cut asks
the handler from the top of those layers, and builds the client's reply itself if that is a plain success. Any other
outcome is handed down the long way, so each retry and each exception is still the library's own work.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import FunctionType
from typing import Any

from indoubt.core.http import Outcome, Request
from indoubt.wire.handler import Handler
from indoubt.wire.patch import original_of

_LIBRARIES = frozenset({"http", "urllib3", "requests", "httpcore", "httpcore2", "httpx"})


class _HandedDown(threading.local):
    outcome: Outcome | None = None


_handed_down = _HandedDown()


@contextmanager
def handing_down(outcome: Outcome) -> Iterator[None]:
    _handed_down.outcome = outcome
    try:
        yield
    finally:
        _handed_down.outcome = None


def outcome_of(handler: Handler, request: Request, timeout_s: float | None) -> Outcome:
    """For the long way: the handler is not asked again about a try that a short cut has made."""
    outcome, _handed_down.outcome = _handed_down.outcome, None
    return outcome or handler.send(request, timeout_s)


def is_plain_success(outcome: Outcome) -> bool:
    reply = outcome.reply
    return outcome.ending == "reply" and not outcome.delay_s and reply is not None and 200 <= reply.status < 300


def are_untouched(methods: Iterable[Callable[..., Any]]) -> bool:
    """False if a mock, a recorder or a tracer has replaced one. It must then see the call, so no short cut is taken."""
    # A wrapt proxy passes `isinstance`, and `functools.wraps` copies all but the globals.
    return all(type(method) is FunctionType and _is_librarys(method) for method in methods)


@lru_cache(maxsize=256)
def _is_librarys(function: FunctionType) -> bool:
    module = function.__globals__.get("__name__", "")
    if module.startswith(f"{__package__}."):
        return are_untouched([original_of(function)])
    return module.partition(".")[0] in _LIBRARIES
