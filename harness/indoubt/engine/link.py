"""The line from a job to the director: a plain call, or a message when the job is in a forked child."""

import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from indoubt.core.errors import HarnessError, UsageError
from indoubt.engine.director import Director, Endless
from indoubt.process.fork import Parent
from indoubt.runtime.scheduler import Abort, Scheduler, Stuck


class Halt(Abort):
    """The run is over. Why is kept on the run, where no `except` of the user's can lose it."""


class _Failure(NamedTuple):
    message: str
    endless: bool = False


class _Directing(threading.local):
    depth = 0


class Link:
    def __init__(self, director: Director, scheduler: Scheduler) -> None:
        self.director, self.scheduler = director, scheduler
        self.parent: Parent | None = None
        self.error: str | None = None
        self._lock = threading.RLock()
        self._directing = _Directing()

    @property
    def directing(self) -> bool:
        """Whether this code runs inside a fake, as a mounted app does. What it does is no part of the job."""
        return self._directing.depth > 0

    def ask(self, method: str, *args: Any) -> Any:
        scheduler = self.scheduler
        if scheduler.aborting:
            raise scheduler.aborting
        scheduler.beat += 1
        with self._lock:
            if self.parent is None:
                result = self._direct(method, args)
            else:
                elapsed_ns, result = self.parent.ask((scheduler.clock.elapsed_ns, method, args))
                scheduler.clock.advance_to(elapsed_ns)
        if isinstance(result, _Failure):
            reason = Stuck(result.message, slow=True) if result.endless else Halt(result.message)
            if scheduler.in_round:
                scheduler.abort(reason)
            raise reason
        return result

    def answer(self, message: tuple[int, str, tuple[Any, ...]]) -> tuple[int, Any]:
        elapsed_ns, method, args = message
        self.scheduler.clock.advance_to(elapsed_ns)
        with self._lock:
            result = self._direct(method, args)
        return self.scheduler.clock.elapsed_ns, result

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For the engine's own use of the user's code in the middle of a round."""
        self._directing.depth += 1
        try:
            yield
        finally:
            self._directing.depth -= 1

    def become_child(self, parent: Parent) -> None:
        self.parent, self._lock = parent, threading.RLock()

    def _direct(self, method: str, args: tuple[Any, ...]) -> Any:
        self._directing.depth += 1
        try:
            return getattr(self.director, method)(*args)
        except Endless as endless:
            return _Failure(str(endless), endless=True)
        except (HarnessError, UsageError) as error:
            self.error = self.error or str(error)
        except Exception:
            self.error = self.error or f"a fake raised while it answered:\n{traceback.format_exc(limit=-4)}"
        finally:
            self._directing.depth -= 1
        return _Failure(self.error)
