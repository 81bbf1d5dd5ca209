"""Virtual time.

`elapsed_ns` only grows, and every deadline is measured on it. The wall clock is that plus an offset, unless the test
has frozen time with freezegun or time-machine: then the frozen clock is the wall clock, and moves when ours does.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, timedelta
from types import BuiltinFunctionType
from typing import Any

import time_machine

from indoubt.runtime import clock_readers, collector, real

_TICK_NS = 1_000
# Globals in which libraries remember the latest time they saw. Each run starts at the same time, so they are cleared.
_LATEST_TIMES = (
    ("langgraph.checkpoint.base.id", "_last_v6_timestamp"),
    ("uuid6", "_last_v6_timestamp"),
    ("uuid6", "_last_v7_timestamp"),
    ("uuid6", "_last_v8_timestamp"),
)


class Clock:
    latest_wall_s = 0.0  # the latest time that any world of this process has shown
    _latest_monotonic_ns = 0

    def __init__(self, start_s: float) -> None:
        self.elapsed_ns = 0
        self.offset_ns = round(start_s * 1e9)
        # Caches and rate limiters outlive a run, and a monotonic clock that went back would break them.
        self._monotonic_base_ns = (max(real.monotonic_ns(), Clock._latest_monotonic_ns) // 10**9 + 1) * 10**9
        self.before_move: list[Callable[[], None]] = []
        self.is_observed = True  # whoever sets it to false learns whether the application may depend on the time
        self._traveller: object = None
        self._frozen: tuple[object, int] | None = None

    def tick(self) -> None:
        if not collector.is_collecting():
            self.elapsed_ns += _TICK_NS
            self.is_observed = self.is_observed or clock_readers.is_reader_affected()

    def monotonic_ns(self) -> int:
        self.tick()
        return self._monotonic_base_ns + self.elapsed_ns

    def wall(self) -> float:
        """Seconds since the epoch, without a tick."""
        if (frozen := self._freezer()) is None:
            self._frozen = None
            return (self.offset_ns + self.elapsed_ns) / 1e9
        now_ns, self.is_observed = _read(frozen), True
        if self._frozen and self._frozen[0] is frozen:
            self.elapsed_ns += max(0, now_ns - self._frozen[1])  # the test moved its own clock
        self._frozen = frozen, now_ns
        return now_ns / 1e9

    def advance_to(self, elapsed_ns: int) -> None:
        self.wall()
        step_ns = elapsed_ns - self.elapsed_ns
        if step_ns > 0:
            self._announce_move()
            self.elapsed_ns = elapsed_ns
            # The ticks since the sleep began never reached a frozen clock, and a 5 s sleep must show as 5 s.
            self._shift_frozen(round(step_ns, -6) if -step_ns % 10**6 < 100 * _TICK_NS else step_ns)

    def advance(self, seconds: float) -> None:
        self.wall()
        self.advance_to(self.elapsed_ns + round(seconds * 1e9))

    def take_back(self, step_ns: int) -> None:
        """For a step that only the code which made it has seen."""
        self.elapsed_ns -= step_ns
        self._shift_frozen(-step_ns)

    def set(self, wall_s: float) -> None:
        step_ns = round((wall_s - self.wall()) * 1e6) * 1_000
        if step_ns >= 0:
            self.advance_to(self.elapsed_ns + step_ns)
            return
        self._announce_move()
        if not self._shift_frozen(step_ns):
            self.offset_ns += step_ns

    def _announce_move(self) -> None:
        for listener in self.before_move:
            listener()

    def align(self) -> None:
        """Moves to the next millisecond, so that reads made only by a first run (imports, caches) leave no trace."""
        self.elapsed_ns = (self.elapsed_ns // 10**6 + 1) * 10**6

    @contextmanager
    def installed(self, ticks: Callable[[], bool]) -> Iterator[None]:
        def time_ns() -> int:
            if ticks():
                self.tick()
            return self.offset_ns + self.elapsed_ns

        for module, name in _LATEST_TIMES:
            if hasattr(sys.modules.get(module), name):
                setattr(sys.modules[module], name, None)
        travel = None
        if self._freezer() is None:
            travel = time_machine.travel(0, tick=False)
            self._traveller = travel.start()
            vars(self._traveller)["time_ns"] = time_ns
        try:
            yield
        finally:
            Clock._latest_monotonic_ns = self._monotonic_base_ns + self.elapsed_ns
            Clock.latest_wall_s = max(Clock.latest_wall_s, (self.offset_ns + self.elapsed_ns) / 1e9)
            if travel:
                travel.stop()

    def _freezer(self) -> Any:
        if type(time.time) is not BuiltinFunctionType and (freezegun := sys.modules.get("freezegun.api")):
            for factory in freezegun.freeze_factories[-1:]:
                return factory
        stack = time_machine.traveller_stack
        return stack[-1] if stack and stack[-1] is not self._traveller else None

    def _shift_frozen(self, step_ns: int) -> bool:
        frozen = self._freezer()
        if frozen is None:
            return False
        move = frozen.shift if hasattr(frozen, "shift") else frozen.tick
        move(timedelta(microseconds=step_ns // 1_000))
        self._frozen = frozen, _read(frozen)
        return True


def _read(frozen: Any) -> int:
    if hasattr(frozen, "time_ns"):
        return int(frozen.time_ns())
    # Calling freezegun's auto-ticking factory would step it.
    moment = frozen.time_to_freeze if hasattr(frozen, "step_width") else frozen()
    return round(float(moment.replace(tzinfo=UTC).timestamp()) * 1e6) * 1_000
