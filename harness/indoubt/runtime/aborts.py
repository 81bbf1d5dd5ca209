"""What is raised in a thread to end its part in a run."""

import asyncio
import ctypes
import signal
import threading

from indoubt.core.errors import HarnessError, UsageError

INTERRUPT = getattr(signal, "SIGURG", None)


class Abort(BaseException):
    """Unwinds every job of a round. Not an Exception, so that the user's retry loops let it through."""


class Crash(Abort):
    """What ends the threads of an application that is not killed in a fork."""


class Stuck(Abort):
    """The round can never end. `slow` says that it took real time to find that out."""

    def __init__(self, reason: str = "", *, slow: bool = False) -> None:
        super().__init__(reason)
        self.slow = slow
        self.where: str | None = None
        self.thread: str | None = None  # its name, if one thread is to blame


class Released(Exception):
    """The world closed while this thread was waiting in it."""


def interrupt(thread: threading.Thread, kind: type[Abort] = Abort) -> None:
    """Raises the abort in a thread that is not going to ask."""
    if thread is threading.main_thread() and INTERRUPT:
        signal.pthread_kill(thread.ident or 0, INTERRUPT)
    else:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(kind))


def fatal_in(error: BaseException) -> BaseException | None:
    """What must fail the test, and so is never a mere failure of the application's."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(fatal_in, error.exceptions)), None)
    if isinstance(error, AssertionError | UsageError | HarnessError):
        return error
    return None if isinstance(error, Exception | SystemExit | asyncio.CancelledError) else error
