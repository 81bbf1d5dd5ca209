"""What a thread is there for: the application's work, a library's, telemetry, or serving a socket."""

import asyncio
import sys
import threading
from types import FrameType
from typing import Any

from indoubt.core.places import is_users
from indoubt.runtime import stacks

# A job hands these its spans, errors and logs. They send them when they see fit, which is none of the job's work.
TELEMETRY = (
    *("sentry_sdk", "opentelemetry", "loguru", "ddtrace", "datadog", "newrelic", "elasticapm", "rollbar", "bugsnag"),
    *("honeybadger", "logfire", "langsmith", "langfuse", "posthog", "prometheus_client", "watchtower", "tqdm"),
)
_PLUMBING = ("threading", "asyncio", "builtins", "_contextvars", "indoubt")  # they only run what they are given
_POOLS = ("concurrent", "anyio", "asgiref", "trio")
_SERVERS = ("socketserver", "uvicorn", "hypercorn", "daphne", "waitress", "cheroot", "tornado", "twisted", "grpc")


def module_of(thread: threading.Thread) -> str:
    """Where the function that it runs is defined."""
    target = vars(thread).get("_target")
    return getattr(getattr(target, "func", target), "__module__", None) or type(thread).__module__


def package_of(thread: threading.Thread) -> str:
    return module_of(thread).partition(".")[0]


def is_telemetry(thread: threading.Thread) -> bool:
    return package_of(thread) in TELEMETRY


def is_pooled(thread: threading.Thread) -> bool:
    return package_of(thread) in _POOLS


def is_a_librarys(thread: threading.Thread) -> bool:
    """A library's objects are not put back after a crash or a run, so they go on counting on such a thread."""
    file = getattr(sys.modules.get(module_of(thread)), "__file__", None)
    return bool(file) and not is_users(str(file)) and package_of(thread) not in _PLUMBING


def can_be_borrowed(thread: threading.Thread) -> bool:
    """A pool's own threads never get a job's work, since a stand-in takes it."""
    is_no_worker = isinstance(thread, threading.Timer) or thread is threading.main_thread()
    return not (is_no_worker or package_of(thread) in (*TELEMETRY, "concurrent", "indoubt"))


def is_importing() -> bool:
    """Whether a module's top level is running, as opposed to the main script's."""
    for frame in stacks.stack(sys._getframe()):
        if frame.f_code.co_name == "<module>":
            return bool(frame.f_back and frame.f_back.f_code.co_name == "_call_with_frames_removed")
    return False


def serves_a_request() -> bool:
    """Whether the calling thread is a server's, or is a pool's while some thread is a server's.

    A job's work never reaches the own threads of a `multiprocessing.pool.ThreadPool`, but a server's may.
    """
    if serves(sys._getframe()) or module_of(threading.current_thread()) == "multiprocessing.pool":
        return True
    return is_pooled(threading.current_thread()) and any(map(serves, stacks.current_frames().values()))


def serves(top: FrameType) -> bool:
    if any(stacks.module_at(frame).partition(".")[0] in _SERVERS for frame in stacks.stack(top)):
        return True
    return listens(stacks.loop_at(top))


def listens(loop: Any) -> bool:
    if not isinstance(loop, asyncio.SelectorEventLoop) or loop.is_closed():
        return False
    return any(map(is_listener, list(vars(loop)["_selector"].get_map().values())))


def is_listener(key: Any) -> bool:
    """For a key of a loop's selector."""
    reader = key.data[0]
    return bool(reader) and getattr(reader._callback, "__name__", "") == "_accept_connection"
