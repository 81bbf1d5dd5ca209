"""pytest-timeout raises from a signal handler. In a finalizer, a fork's hooks or a job's `except`, that is lost."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import pytest


@contextmanager
def remembered() -> Iterator[Callable[[], None]]:
    """Yields a function that raises again what the handler of SIGALRM has raised."""
    raised: list[BaseException] = []

    def raise_again() -> None:
        if raised:
            raise raised[0]

    alarm = getattr(signal, "SIGALRM", None)
    handler = signal.getsignal(alarm) if alarm else None
    if not (alarm and callable(handler) and threading.current_thread() is threading.main_thread()):
        yield raise_again
        return

    def on_alarm(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except pytest.fail.Exception as error:
            raised.append(error)
            raise

    signal.signal(alarm, on_alarm)
    try:
        yield raise_again
    finally:
        if signal.getsignal(alarm) is on_alarm:
            signal.signal(alarm, handler)
    raise_again()
