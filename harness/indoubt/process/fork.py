"""Runs code in a child process that asks its parent for things, one message at a time."""

import gc
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, NoReturn

from indoubt.core.errors import HarnessError
from indoubt.process import buffers
from indoubt.runtime import borrowing, inboxes, thread_kinds
from indoubt.runtime.scheduler import Scheduler, unscheduled

CAN_FORK = hasattr(os, "fork")
_idle_at_fork: list[inboxes.Idler] = []


class Parent:
    """The child's end."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader, self._writer = reader, writer

    def ask(self, message: Any) -> Any:
        self._send("ask", message)
        try:
            return pickle.load(self._reader)
        except EOFError:
            os._exit(1)

    def die(self, last_words: Any) -> NoReturn:
        self._send("end", last_words)
        os.kill(os.getpid(), signal.SIGKILL)
        os._exit(1)

    def _send(self, kind: str, message: Any) -> None:
        self._writer.write(pickle.dumps((kind, message), pickle.HIGHEST_PROTOCOL))
        self._writer.flush()


def in_child(work: Callable[[Parent], Any], answer: Callable[[Any], Any]) -> Any:
    """Returns the child's last words, or what `work` returned. The child is gone by then, whatever happens here."""
    _idle_at_fork[:] = borrowing.before_fork()
    from_child, to_parent = os.pipe()
    from_parent, to_child = os.pipe()
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
    buffers.flush_all()
    collecting = gc.isenabled()
    gc.disable()  # a collection in the child copies every page, and could close what the parent still uses
    # A thread that a library starts in its fork handler is no part of the job.
    with warnings.catch_warnings(), unscheduled():
        warnings.simplefilter("ignore", DeprecationWarning)  # about threads, which the callers deal with
        pid = os.fork()
    if pid == 0:
        try:
            os.close(from_child)
            os.close(to_child)
            gc.freeze()
            if collecting:
                gc.enable()
            _live_as_child(work, Parent(open(from_parent, "rb"), open(to_parent, "wb")))  # noqa: SIM115
        finally:
            os._exit(1)
    try:
        _idle_at_fork.clear()
        os.close(from_parent)
        os.close(to_parent)
        with open(from_child, "rb") as reader, open(to_child, "wb") as writer:
            return _serve(reader, writer, answer)
    finally:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        if collecting:
            gc.enable()


def _live_as_child(work: Callable[[Parent], Any], parent: Parent) -> None:
    try:
        parent.die(work(parent))
    except KeyboardInterrupt:
        parent._send("interrupted", None)
    except BaseException:
        parent._send("broke", traceback.format_exc())


def _serve(reader: BinaryIO, writer: BinaryIO, answer: Callable[[Any], Any]) -> Any:
    while True:
        try:
            kind, message = pickle.load(reader)
        except EOFError:
            raise HarnessError("a forked process ended by itself: the code called os._exit, or it crashed") from None
        if kind == "end":
            return message
        if kind == "interrupted":
            raise KeyboardInterrupt
        if kind == "broke":
            raise HarnessError(f"a forked process failed:\n{message}")
        writer.write(pickle.dumps(answer(message), pickle.HIGHEST_PROTOCOL))
        writer.flush()


def revive_workers(threads: list[threading.Thread]) -> list[str]:
    """Starts again, in the child, the threads that were waiting for work. Returns the names of the others."""
    assert Scheduler.current is not None
    borrowing.after_fork(Scheduler.current, _idle_at_fork)
    revived = [idler.thread for idler in _idle_at_fork if idler.queue is not None or idler.runs_a_loop]
    lost = [thread for thread in threads if thread not in revived]
    return [thread.name for thread in lost if not (thread_kinds.is_pooled(thread) or thread_kinds.is_telemetry(thread))]
