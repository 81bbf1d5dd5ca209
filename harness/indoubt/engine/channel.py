"""The line from a job to the point server: a plain call, or a message when the job is in a forked child."""

import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from indoubt.core.errors import HarnessError, UsageError
from indoubt.engine.circles import Endless
from indoubt.engine.point_server import PointServer
from indoubt.process.fork import Parent
from indoubt.runtime.scheduler import Scheduler, Stuck
from indoubt.state.run_state import Halt

_Args = ParamSpec("_Args")
_Result = TypeVar("_Result")


class _Failure(NamedTuple):
    message: str
    endless: bool = False


class _Serving(threading.local):
    depth = 0


class Channel:
    def __init__(self, server: PointServer, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.parent: Parent | None = None
        self._server, self._state = server, server.state
        self._lock = threading.RLock()
        self._serving = _Serving()

    @property
    def serving(self) -> bool:
        """Whether this code runs inside a fake, as a mounted app does. What it does is no part of the job."""
        return self._serving.depth > 0

    def ask(
        self, method: Callable[Concatenate[PointServer, _Args], _Result], *args: _Args.args, **named: _Args.kwargs
    ) -> _Result:
        """Calls a method of the server, wherever that is."""
        scheduler = self.scheduler
        if scheduler.aborting:
            raise scheduler.aborting
        scheduler.beat += 1
        result: _Result
        with self._lock:
            if self.parent is None:
                result = self._serve(method, args, named)
            else:
                elapsed_ns, result = self.parent.ask((scheduler.clock.elapsed_ns, method, args, named))
                scheduler.clock.advance_to(elapsed_ns)
        if isinstance(result, _Failure):
            reason = Stuck(result.message, slow=True) if result.endless else Halt(result.message)
            if scheduler.in_round:
                scheduler.abort(reason)
            raise reason
        return result

    def answer(self, message: tuple[int, Callable[..., Any], tuple[Any, ...], dict[str, Any]]) -> tuple[int, Any]:
        elapsed_ns, method, args, named = message
        self.scheduler.clock.advance_to(elapsed_ns)
        with self._lock:
            result = self._serve(method, args, named)
        return self.scheduler.clock.elapsed_ns, result

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For the engine's own use of the user's code in the middle of a round."""
        self._serving.depth += 1
        try:
            yield
        finally:
            self._serving.depth -= 1

    def become_child(self, parent: Parent) -> None:
        self.parent, self._lock = parent, threading.RLock()

    def _serve(self, method: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        state = self._state
        self._serving.depth += 1
        try:
            return method(self._server, *args, **named)
        except Endless as endless:
            return _Failure(str(endless), endless=True)
        except (HarnessError, UsageError) as error:
            state.error = state.error or str(error)
        except Exception:
            state.error = state.error or f"a fake raised while it answered:\n{traceback.format_exc(limit=-4)}"
        finally:
            self._serving.depth -= 1
        return _Failure(state.error)
