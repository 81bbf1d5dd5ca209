"""The threads and tasks that jobs leave behind: which of their waits are worth the world's time.

Work that will end is waited for. A service, such as a heartbeat or a poller, never ends, so it gets a few laps, and
more for as long as it makes new calls or its calls fail. A lap is one wake-up at the same lines of code.

While something is overdue, whatever still wakes is a recovery sweep, and is followed for as long as one.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

from indoubt.core.http import Request
from indoubt.core.places import is_users
from indoubt.runtime import loops, pollers, real, stacks, sweeping, thread_kinds
from indoubt.runtime.scheduler import Actor, Scheduler, lane

Nature = Literal["service", "daemon", "work"]  # a daemon may be either of the others
_MOST_LAPS: dict[Nature, int] = {"service": 2, "daemon": 60, "work": 1_000}
_MOST_LONG_LAPS: dict[Nature, int] = {"service": 0, "daemon": 3, "work": 1_000}
_SOON_S = 600.0  # longer waits are left until all else has settled, so that they do not hold up retries
_LATEST_S = 31 * 86_400.0
_SLOWEST_POLL_NS = 3_601 * 10**9  # of those that get a turn when nothing is overdue
_MOST_SWEEPS_IN_ALL = 1_000  # a retry that calls itself is never at the same place twice
_UNSEEN_WORK_S = 2.0  # real time for a daemon or a task that waits for the operating system


class Wait(NamedTuple):
    due_ns: int
    place: Hashable
    nature: Nature


class Background:
    """Lasts for one run."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.tasks: set[asyncio.Task[Any]] = set()  # on the jobs' loop
        self.startups: set[int] = set()  # the rounds whose threads a shutdown will stop
        self.pollers = pollers.Pollers(scheduler)
        self._scheduler, self._clock = scheduler, scheduler.clock
        self._short_laps: Counter[Hashable] = Counter()  # since the last sign of work
        self._long_laps: Counter[Hashable] = Counter()
        self._services: set[Hashable] = set()  # places that have used up their laps
        self._calls: set[Hashable] = set()
        self._blocked_since: dict[Hashable, float] = {}
        self._sweeps: Counter[Hashable] = Counter()  # since the last job
        self._swept_since_ns: int | None = None
        self._in_doubt: set[Hashable] = set()  # calls that got no answer, and have had none since
        self._horizon_ns, self._laps, self._most_laps = 0, self._short_laps, _MOST_LAPS

    def is_any(self) -> bool:
        self.tasks = {task for task in self.tasks if not task.done()}
        return len(self._scheduler.actors) > 1 or bool(self.tasks)

    def begin_waiting(self, *, long: bool) -> None:
        self._horizon_ns = self._clock.elapsed_ns + round((_LATEST_S if long else _SOON_S) * 1e9)
        self._laps, self._most_laps = (self._long_laps, _MOST_LONG_LAPS) if long else (self._short_laps, _MOST_LAPS)
        self._short_laps.clear()

    def note_call(self, request: Request, status: int | None) -> None:
        call = request.method, request.url, request.body
        if status is None or status >= 500:
            self._in_doubt.add(call)
        elif self._in_doubt:
            self._in_doubt.discard(call)
        if self._short_laps and (call not in self._calls or status is None or status >= 400):
            self._calls.add(call)
            self._short_laps.clear()

    def next_wait(self, loop: Any) -> Wait | None:
        """Call it when all else is blocked."""
        return _first(filter(self._has_laps_left, self._waits(loop)), by_ns=self._horizon_ns)

    def _has_laps_left(self, wait: Wait) -> bool:
        """A slow poller gets to repeat a call that is in doubt, though nothing may be missing."""
        if self._laps[wait.place] < self._most_laps[wait.nature]:
            return True
        is_soon = wait.due_ns - self._clock.elapsed_ns <= _SLOWEST_POLL_NS
        return bool(self._in_doubt) and is_soon and wait.place not in self._services

    def note_job(self) -> None:
        self._sweeps.clear()
        self._swept_since_ns = None

    def first_sweep(self, loop: Any) -> Wait | None:
        """The wake-up of a poller that is too slow to have had a lap."""
        waits = (
            each for each in self._waits(loop) if each.place not in self._services and not self._sweeps[each.place]
        )
        return _first(waits, by_ns=self._clock.elapsed_ns + _SLOWEST_POLL_NS)

    def next_sweep(self, loop: Any) -> Wait | None:
        """The next wake-up of those that have no laps left. After many, each oversleeps."""
        now_ns = self._clock.elapsed_ns
        waited_s = (now_ns - (self._swept_since_ns or now_ns)) / 1e9
        late_ns, waits = now_ns + round(sweeping.gap_s(waited_s) * 1e9), []
        for wait in self._waits(loop) if self._sweeps.total() < _MOST_SWEEPS_IN_ALL else ():
            if self._sweeps[wait.place] < sweeping.MOST_SWEEPS:
                waits.append(wait)
            elif waited_s < sweeping.MOST_SWEEPS * sweeping.LONGEST_GAP_S:
                waits.append(wait._replace(due_ns=max(wait.due_ns, late_ns)))
        return _first(waits, by_ns=now_ns + round(_LATEST_S * 1e9))

    def bring_in(self, outside: list[pollers.Poller]) -> None:
        self.startups.add(self._scheduler.rounds)
        for poller in outside:
            poller.bring_in()

    def sweep(self, wait: Wait) -> None:
        self._swept_since_ns = self._swept_since_ns or self._clock.elapsed_ns
        self._sweeps[wait.place] += 1
        self._clock.is_observed = True
        self._scheduler.idling.jump_to(wait.due_ns)

    def sit_out(self, wait: Wait) -> None:
        self._laps[wait.place] += 1
        if self._laps[wait.place] >= self._most_laps[wait.nature]:
            self._services.add(wait.place)
        if (
            self._in_doubt and wait.nature != "service"
        ):  # a scheduler's ticks were idle while its job waited for a reply
            for place in self._services:
                del self._short_laps[place]
        self._scheduler.idling.jump_to(wait.due_ns)

    def needs_real_time(self, loop: Any) -> bool:
        """Whether some work is waiting for a socket, a process or the like, and has not been for too long."""
        now = real.monotonic()
        return any(now - self._blocked_since.setdefault(who, now) < most_s for who, most_s in self._blocked(loop))

    def outlasts_a_fork(self) -> bool:
        """False if a thread is in the middle of something, since a fork would go on without it."""
        return all(actor.is_at_rest(top) for actor, top in self._others())

    def endless(self) -> tuple[str, str | None] | None:
        """The name and place of a thread that would keep the process from ending."""
        for actor, top in self._others():
            if not self._is_daemon(actor) and actor.inbox is None and not actor.is_at_rest(top):
                return actor.thread.name, stacks.place(stacks.stack(top))
        return None

    def _others(self) -> list[tuple[Actor, FrameType | None]]:
        others = [actor for actor in self._scheduler.actors if actor is not self._scheduler.main]
        frames = stacks.current_frames() if others else {}
        return [(actor, frames.get(actor.thread.ident)) for actor in others]

    def _is_daemon(self, actor: Actor) -> bool:
        return actor.thread.daemon or actor.round in self.startups

    def _blocked(self, loop: Any) -> Iterator[tuple[Hashable, float]]:
        for actor, top in self._others():
            if (actor.away or actor.on_socket) and not actor.is_at_rest(top):
                is_service = self._is_daemon(actor) and actor.inbox is None
                yield (
                    (actor, _place(list(stacks.stack(top)))),
                    _UNSEEN_WORK_S if is_service else self._scheduler.stuck_after_s,
                )
        if self.tasks and loops.is_on_socket(loop):
            for task in self.tasks:
                frames = stacks.task_stack(task)
                if frames and frames[0].f_code not in (asyncio.Queue.get.__code__, asyncio.sleep.__code__):
                    yield (task, _place(frames)), _UNSEEN_WORK_S

    def _waits(self, loop: Any) -> Iterator[Wait]:
        if self.tasks:
            yield from self._timers(loop, self.tasks, has_tests=True)
        for actor, top in self._others():
            if actor.deadline_ns is None or actor.away:
                continue
            frames = list(stacks.stack(top))
            if actor.waits_for == "a task" and (own := stacks.loop_at(top)):
                timers = self._timers(own, asyncio.all_tasks(own), has_tests=False)
                yield from (each._replace(due_ns=max(each.due_ns, actor.deadline_ns)) for each in timers)
            elif not (thread_kinds.is_pooled(actor.thread) and actor.is_at_rest(top)):
                yield self._wait(actor.deadline_ns, frames, self._nature(actor, frames))

    def _nature(self, actor: Actor, frames: list[FrameType]) -> Nature:
        if isinstance(actor.thread, threading.Timer) and not stacks.users(frames):
            sets_itself_again = isinstance(actor.starter, threading.Timer)
            return "service" if sets_itself_again and self._is_daemon(actor) else "work"
        if _goes_round(frames, sleeping=actor.sleeping):
            return "service"
        if actor.inbox is not None or self._is_daemon(actor):
            return "daemon" if actor.sleeping else "service"
        return "work"

    def _timers(self, loop: Any, tasks: set[asyncio.Task[Any]], *, has_tests: bool) -> Iterator[Wait]:
        sleepers = {id(getattr(task, "_fut_waiter", None)): task for task in tasks}
        for due_ns, timer in loops.timers(loop, self._clock.elapsed_ns):
            if loops.is_sleep(timer) and (task := sleepers.get(id(timer._args[0]))):
                frames = stacks.task_stack(task)
                is_service = _goes_round(frames, sleeping=True) or not stacks.users(frames)
                yield self._wait(due_ns, frames, "service" if is_service else "daemon")
            elif (timer._context.get(lane) or not has_tests) and (code := _awaited_callback(timer._callback)):
                task = loops.timed_out_by(timer, tasks)
                yield Wait(due_ns, _place(stacks.task_stack(task)) if task else code, "service")

    def _wait(self, due_ns: int, frames: list[FrameType], nature: Nature) -> Wait:
        place = _place(frames)
        return Wait(due_ns, place, "service" if place in self._services else nature)


def _first(waits: Iterable[Wait], *, by_ns: int) -> Wait | None:
    return min((each for each in waits if each.due_ns <= by_ns), key=lambda each: each.due_ns, default=None)


def _place(frames: list[FrameType]) -> Hashable:
    if users := stacks.users(frames):
        return tuple((frame.f_code, frame.f_lasti) for frame in users)
    timer = next((each.f_locals["self"] for each in frames if each.f_code is threading.Timer.run.__code__), None)
    return getattr(timer and timer.function, "__code__", None) or tuple((each.f_code, each.f_lasti) for each in frames)


def _goes_round(frames: list[FrameType], *, sleeping: bool) -> bool:
    """Whether the user's function that waits can never return. A queue's reader may sleep over an item, though."""
    code = next((frame.f_code for frame in stacks.users(frames)), None)
    return code is not None and not _can_return(code) and not (sleeping and "get" in code.co_names)


def _can_return(code: CodeType) -> bool:
    """The compiler drops what follows a `while True` with no way out. What only raises has no loop."""
    names = stacks.operations(code)
    return bool(names & {"RETURN_VALUE", "RETURN_CONST"}) or "JUMP_BACKWARD" not in names


def _awaited_callback(callback: Any) -> CodeType | None:
    """The user's own, a timeout's or a scheduler's. A client's timers for its idle connections are nobody's work."""
    function = getattr(callback, "func", callback)
    code: CodeType | None = getattr(function, "__code__", None)
    is_timeout = str(getattr(function, "__module__", "")).startswith(("asyncio.", "anyio.", "apscheduler."))
    return code if code and (is_timeout or is_users(code.co_filename)) else None
