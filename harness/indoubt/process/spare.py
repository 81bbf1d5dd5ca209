"""A copy of this process that waits, untouched by what the original does next, in case it is wanted."""

import gc
import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, NoReturn

from indoubt.core.errors import HarnessError
from indoubt.process import buffers


class Spare:
    """Making one returns twice: at once in the original, and in the copy only when it is first asked something."""

    def __init__(self) -> None:
        buffers.flush_all()
        questions, answers = os.pipe(), os.pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # about threads
            pid = os.fork()
            # A grandchild, since the world gives real time to a process that has children.
            if pid == 0 and os.fork():
                os._exit(0)
        self.is_copy = pid == 0
        reads, writes = (questions, answers) if self.is_copy else (answers, questions)
        os.close(reads[1])
        os.close(writes[0])
        self._reader: BinaryIO = open(reads[0], "rb")  # noqa: SIM115
        self._writer: BinaryIO = open(writes[1], "wb")  # noqa: SIM115
        if self.is_copy:
            gc.freeze()  # a collection could close what the original still uses
            self._question = self._next_question()
        else:
            os.waitpid(pid, 0)

    def ask(self, question: Any) -> Any:
        try:
            self._send(question)
            is_answer, answer = pickle.load(self._reader)
        except (EOFError, BrokenPipeError):
            raise HarnessError("a forked process ended by itself: the code called os._exit, or it crashed") from None
        if not is_answer:
            raise HarnessError(f"a forked process failed:\n{answer}")
        return answer

    def serve(self, answer: Callable[[Any], Any]) -> NoReturn:
        """In the copy."""
        try:
            while True:
                try:
                    self._send((True, answer(self._question)))
                except Exception:
                    self._send((False, traceback.format_exc()))
                self._question = self._next_question()
        finally:
            os._exit(1)

    def close(self) -> None:
        with suppress(OSError), self._reader, self._writer:
            self._send(None)  # a process that a job left behind may hold the pipe open

    def _send(self, message: Any) -> None:
        self._writer.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        self._writer.flush()

    def _next_question(self) -> Any:
        with suppress(BaseException):
            if (question := pickle.load(self._reader)) is not None:
                return question
        os._exit(0)


def import_all(names: list[str]) -> None:
    """Warms the copy up, or each of its forks would import these again."""
    for name in names:
        if name not in sys.modules:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                __import__(name)
