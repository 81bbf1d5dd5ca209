"""`idle_in_transaction_session_timeout` in the world's time."""

import math
from collections.abc import Callable

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres_timers import PAUSED, seconds_of
from indoubt.adapters.sql.statements import Rows

_NAME = "idle_in_transaction_session_timeout"


class IdleLimit:
    def __init__(self, run: Callable[[str], Rows | None]) -> None:
        self.may_be_set = True  # until the session is asked, which most sessions then never are again
        self._run, self._was_seen = run, False
        self._limit_s, self._due_s = 0.0, math.inf

    def start(self) -> None:
        """A job's statement has left a transaction open. The server's own timer would count real time."""
        rows = self._run(f"SHOW {_NAME}") if self.may_be_set else None
        if rows and rows[0][0] != PAUSED:
            self._limit_s = seconds_of(rows[0][0])
            self._was_seen = self.may_be_set = self._was_seen or self._limit_s > 0
            if self._limit_s:
                self._run(f"SET LOCAL {_NAME} = '{PAUSED}'")
        self._due_s = _now_s() + self._limit_s if self._limit_s else math.inf

    def put_off(self) -> None:
        if self._due_s < math.inf:
            self._due_s = _now_s() + self._limit_s

    def stop(self) -> None:
        self._due_s = math.inf

    @property
    def left_s(self) -> float:
        return self._due_s - _now_s() if self._due_s < math.inf else math.inf


def _now_s() -> float:
    return Hub.current.scheduler.clock.elapsed_ns / 1e9 if Hub.current else 0.0
