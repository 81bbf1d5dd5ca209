"""When, by the world's clock, each file was written.

Files keep their real times on disk, and those are translated as they are read. The kernel stamps a file only to the
nearest few milliseconds, in which a world can live through days. So the files that were opened for writing are looked
at just before the clock moves, and each that has changed is noted with the world's time.
"""

import os
from bisect import bisect_left
from contextlib import suppress
from typing import Any, NamedTuple

from indoubt.runtime import real
from indoubt.runtime.clock import Clock
from indoubt.runtime.patching import clone

real_stat, real_utime = clone(real.builtin(os, "stat")), clone(real.builtin(os, "utime"))
_SECOND_NS = 10**9
_KERNEL_TICK_NS = 50_000_000  # with room to spare
_MOST_WATCHED = 64
# An older file was not made for the tests, and its times are left alone.
_SESSION_NS = int(real.time() - 600) * _SECOND_NS


class Times(NamedTuple):
    accessed_ns: int
    modified_ns: int
    changed_ns: int


class Notes(NamedTuple):
    times: dict[tuple[int, int], tuple[int, Times]]  # by device and inode, with the real time that they stand for
    watched: dict[Any, None]  # paths, the latest last


def _real_ns() -> int:
    return int(real.time() * 1e9)


class FileTimes:
    def __init__(self, clock: Clock) -> None:
        self.notes = Notes({}, {})
        self._clock = clock
        self._opened_ns, self._start_ns = _real_ns(), self._now_ns()
        self._moves: list[tuple[int, int]] = []  # the real time of each move of the clock, and the world's before it

    def _now_ns(self) -> int:
        return round(self._clock.wall() * 1e6) * 1_000

    def note_move(self) -> None:
        self._moves.append((_real_ns(), self._now_ns()))

    def watch(self, path: Any) -> None:
        """Before something that may write the file."""
        with suppress(OSError, TypeError, ValueError):  # the caller's own call will raise it
            path = os.path.abspath(path)
            try:
                self._settle(path)
            finally:
                self.notes.watched.pop(path, None)
                self.notes.watched[path] = None

    def catch_up(self) -> None:
        watched = self.notes.watched
        for count, path in enumerate(reversed([*watched])):
            try:
                self._settle(path)
            except OSError:
                watched.pop(path, None)
            if count >= _MOST_WATCHED:
                watched.pop(path, None)

    def take_as_given(self, path: Any, found: os.stat_result) -> None:
        """After `utime` has set a file's times."""
        self._note(path, found, Times(found.st_atime_ns, found.st_mtime_ns, self._now_ns()))

    def _settle(self, path: Any) -> None:
        found = real_stat(path)
        if self._noted(found) is None:
            is_written_now = path in self.notes.watched and found.st_ctime_ns > self._opened_ns - _KERNEL_TICK_NS
            self._note(path, found, Times(*[self._now_ns()] * 3) if is_written_now else self._estimate(found))

    def _noted(self, found: os.stat_result, *, since_ns: int = 0) -> Times | None:
        """`since_ns` allows for what `_note` may have done to the file since it was found."""
        real_ns, times = self.notes.times.get((found.st_dev, found.st_ino), (0, None))
        return times if 0 <= found.st_mtime_ns - real_ns <= since_ns else None

    def _note(self, path: Any, found: os.stat_result, times: Times) -> None:
        if 0 <= _real_ns() + _KERNEL_TICK_NS - found.st_mtime_ns < 2 * _KERNEL_TICK_NS:
            # A nanosecond earlier, so that another write within the kernel's tick shows.
            with suppress(OSError):
                real_utime(path, ns=(found.st_atime_ns, found.st_mtime_ns - 1))
                found = real_stat(path)
        self.notes.times[found.st_dev, found.st_ino] = found.st_mtime_ns, times

    def _estimate(self, found: os.stat_result) -> Times:
        """For a write that no hook saw: a fixture's, a C library's or another process's."""
        own = Times(found.st_atime_ns, found.st_mtime_ns, found.st_ctime_ns)
        if own.changed_ns < _SESSION_NS:
            return own
        changed_ns = self._world_at(own.changed_ns)
        if own.modified_ns % _SECOND_NS == 0 and own.modified_ns != own.changed_ns:
            return own._replace(changed_ns=changed_ns)  # set to a date, and not to some time before now
        if own.modified_ns >= self._opened_ns and own.modified_ns <= own.changed_ns:
            modified_ns = self._world_at(own.modified_ns)
        else:
            modified_ns = changed_ns - round(own.changed_ns - own.modified_ns, -9)
        return Times(modified_ns, modified_ns, changed_ns)

    def _world_at(self, real_ns: int) -> int:
        if real_ns < self._opened_ns:  # just before the world's start, in their order, and the same in every run
            return self._start_ns - _SECOND_NS // 2 + (real_ns - _SESSION_NS) // 10_000
        later = bisect_left(self._moves, (real_ns, 0))
        return self._moves[later][1] if later < len(self._moves) else self._now_ns()

    def translate(self, found: os.stat_result, path: Any = None) -> os.stat_result:
        """`path` is given if it leads to the file from the working directory."""
        if found.st_ctime_ns < _SESSION_NS:
            return found
        times = self._noted(found)
        if times is None and found.st_ctime_ns > self._opened_ns - _KERNEL_TICK_NS:
            self.catch_up()
            if path is not None:
                self.watch(path)  # whoever reads its times will want those of its next write
            times = self._noted(found, since_ns=1)
        return _with_times(found, times or self._estimate(found))


def _with_times(found: os.stat_result, times: Times) -> os.stat_result:
    parts: Any = found.__reduce__()[1]
    fields, named = parts
    for name, time_ns in zip(("st_atime", "st_mtime", "st_ctime"), times, strict=True):
        named[name], named[f"{name}_ns"] = time_ns // _SECOND_NS + time_ns % _SECOND_NS * 1e-9, time_ns
    return os.stat_result((*fields[:7], *(each // _SECOND_NS for each in times)), named)
