"""A thread that polls is handed no work, so nothing else would bring it into a run.

It oversleeps until the run has a use for it, so that real time decides nothing. One that is older than the world may
be asleep where it cannot be woken, and must outlast the run. So a stand-in runs its function from the top.
"""

import asyncio
import dis
import os
import re
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from types import CodeType, FrameType
from typing import Any
from weakref import WeakSet

from indoubt.core import blind_spots
from indoubt.core.places import is_users
from indoubt.runtime import (
    blocking,
    borrowing,
    foreign_threads,
    gates,
    inboxes,
    real,
    sleepers,
    stacks,
    thread_kinds,
    threads,
)
from indoubt.runtime.aborts import Abort
from indoubt.runtime.scheduler import Actor, Scheduler, unscheduled

_MOST_COMING_ROUND_S = 0.1
_MOST_LOOKS = 10
_REMEDY = "If it would have done the work, give one turn of it to world.recovery."
_slow: WeakSet[threading.Thread] = WeakSet()  # they did not come round in time
_homes: dict[threading.Thread, int] = {}  # the pollers at a fork of the whole test, each with its process


class Poller:
    def __init__(self, thread: threading.Thread, scheduler: Scheduler, *, is_older: bool) -> None:
        self.thread, self.is_older = thread, is_older
        self.stand_in: Actor | None = None
        self.label, self.code = _label(thread), _code_of(thread)
        self._scheduler, self._start = scheduler, inboxes.Idler(thread, None)
        self._call = _call_of(thread)
        self._has_stand_in_fallen = False

    @property
    def has_fallen(self) -> bool:
        return self._has_stand_in_fallen if self.stand_in else self.thread in borrowing.felled

    @property
    def is_lifespans(self) -> bool:
        return not (self.is_older or self.thread in self._scheduler.started_by_test)

    def bring_in(self) -> None:
        """In a round. It takes its next turn at once, and then goes by the world's clock."""
        if not self.is_older and (wake := _way_to_wake(self.thread)):
            borrowing.adopt(self.thread)
            wake()
        else:
            self.start_stand_in()

    def start_stand_in(self) -> None:
        def run() -> None:
            try:
                self._call()
            except Abort:
                self._has_stand_in_fallen = True

        self.retire()
        self._has_stand_in_fallen = False
        thread = threading.Thread(target=run, name=self.thread.name, daemon=True)
        self.stand_in = threads.start_actor(self._scheduler, thread, helper=True)

    def retire(self) -> None:
        """Its own thread does nothing more in this run."""
        if self.thread.is_alive() and self.thread not in (actor.thread for actor in self._scheduler.actors):
            gates.hold(self.thread)
            foreign_threads.write_off([self.thread])
        self._scheduler.idlers = [each for each in self._scheduler.idlers if each.thread is not self.thread]

    def is_shut_out(self) -> bool:
        """Whether its stand-in never got to work, as when only one may run at a time."""
        actor = self.stand_in
        return actor is not None and not (actor.makes_calls or actor.deadline_ns or self.has_fallen)

    def hand_back(self) -> None:
        foreign_threads.reinstate(self.thread)
        gates.let_go(self.thread)
        if self.is_older and self.thread in borrowing.felled:
            borrowing.felled.discard(self.thread)
            threads.start_unscheduled(self._start.renewed())


class Pollers:
    """Lasts for one run."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._older = WeakSet(threading.enumerate())
        self._not_copied = [thread for thread, pid in _homes.items() if pid != os.getpid()]
        self._known = {thread: Poller(thread, scheduler, is_older=True) for thread in self._not_copied}

    def _strangers(self) -> list[threading.Thread]:
        return foreign_threads.strangers([actor.thread for actor in self._scheduler.actors])

    def hold(self) -> None:
        """Finds those that go round in the user's code or in its scheduler, and keeps each from its next turn."""
        if threading.active_count() == 1:
            return
        free = [each for each in self._strangers() if thread_kinds.can_be_borrowed(each) and not gates.is_held(each)]
        # One that only a signal wakes is not held, but it too must start again after a crash.
        signalled = [each.thread for each in inboxes.idlers_among(free) if each.queue is None]
        for thread in free:
            is_older = thread in self._older or thread in threads.started_by_imports
            is_poller = _goes_round(thread) or (not is_older and _is_a_librarys_ticker(thread))
            if is_poller and (_is_caught(thread) or thread in signalled):
                self._known.setdefault(thread, Poller(thread, self._scheduler, is_older=is_older))

    def outside(self) -> list[Poller]:
        self.hold()
        if not self._known:
            return []
        waiting = [*gates.held(), *self._not_copied]
        return [each for thread, each in self._known.items() if thread in waiting and not each.stand_in]

    def after_a_crash(self) -> list[Poller]:
        """Those that must start again. A lifespan or `on_restart` may have started others in their place."""
        if not self._known:
            return []
        replaced = set(map(_code_of, foreign_threads.strangers([*self._known, *self.stand_ins()])))
        for each in self._known.values():
            if each.code in replaced:
                each.retire()
        return [each for each in self._known.values() if each.has_fallen and each.code not in replaced]

    def record_those_left_out(self, is_overdue: Callable[[], bool]) -> None:
        shut_out = [each.thread for each in self._known.values() if each.is_shut_out()]
        left_out = [*shut_out, *filter(_has_a_timer, self._strangers())]
        for thread in left_out if left_out and is_overdue() else ():
            blind_spots.record("thread", f"the thread {_label(thread)!r} wakes by itself, and got no turns", _REMEDY)

    def stand_ins(self) -> list[threading.Thread]:
        return [each.stand_in.thread for each in self._known.values() if each.stand_in and not each.stand_in.done]

    def hand_back(self, *, is_repeated: bool) -> None:
        """A turn that is overdue is taken now, while its calls still go to the fakes.

        If the test `is_repeated`, it will start its own again, and these would pile up.
        """
        own = [thread for thread, each in self._known.items() if is_repeated and not each.is_older]
        with unscheduled():
            sleepers.condemn(ending := [each for each in sleepers.among(own) if not each.is_inert] if own else [])
            for each in self._known.values():
                each.hand_back()
            sleepers.await_ends(ending)
            inboxes.await_rest([each for each in self._known if each.is_alive()])


def before_forking_a_run() -> None:
    """A fork copies no thread, so there each is left to its stand-in."""
    for thread in [each for each, pid in _homes.items() if pid == os.getpid()]:
        del _homes[thread]
    others = list(filter(thread_kinds.can_be_borrowed, foreign_threads.strangers(())))
    inboxes.idlers_among(others)
    _homes.update((each, os.getpid()) for each in others if _goes_round(each) and _is_between_turns(each))


def _label(thread: threading.Thread) -> str:
    """Without the number, which differs from run to run."""
    return re.sub(r"^Thread-\d+", type(thread).__name__, thread.name)


def _call_of(thread: Any) -> Callable[[], object]:
    """`Thread.run` would make the thread forget its function."""
    if type(thread).run is threading.Thread.run and vars(thread).get("_target"):
        return partial(thread._target, *thread._args, **thread._kwargs)
    return partial(type(thread).run, thread)


def _code_of(thread: threading.Thread) -> object:
    target = vars(thread).get("_target") or type(thread).run
    return getattr(getattr(target, "func", target), "__code__", type(target))


def _frames_of(thread: threading.Thread) -> list[FrameType]:
    return list(stacks.stack(stacks.current_frames().get(thread.ident)))


def _goes_round(thread: threading.Thread) -> bool:
    return stacks.is_in_a_loop(_frames_of(thread))


def _is_a_librarys_ticker(thread: threading.Thread) -> bool:
    """A timer would act early if it were woken."""
    is_timer = isinstance(thread, threading.Timer)
    return thread_kinds.is_a_librarys(thread) and not is_timer and _is_between_turns(thread)


def _is_caught(thread: threading.Thread) -> bool:
    """Holds the thread, if it is a poller. In the middle of a turn it may have a lock, or work, in hand."""
    for _ in range(_MOST_LOOKS):
        if not _is_between_turns(thread):
            inboxes.await_rest([thread])
            if not _is_between_turns(thread):
                return False
        _await_our_sleep(thread)
        gates.hold(thread)
        inboxes.await_rest([thread])
        if _is_between_turns(thread):
            return True
        gates.let_go(thread)
    return False


def _await_our_sleep(thread: threading.Thread) -> None:
    """Nothing stops a thread as it leaves a sleep that began before the world did."""
    give_up_at = real.monotonic() + _MOST_COMING_ROUND_S
    while thread not in _slow and _is_calling_sleep(_frames_of(thread)):
        if real.monotonic() > give_up_at:
            _slow.add(thread)
        inboxes.await_rest([thread])


def _is_between_turns(thread: threading.Thread) -> bool:
    if _is_in_our_sleep(frames := _frames_of(thread)) or _is_calling_sleep(frames):
        return True
    idler = inboxes.idler_at(thread, top := next(iter(frames), None))
    return bool(idler and isinstance(idler.inbox, threading.Condition)) and not inboxes.only_waits(thread, top)


def _is_in_our_sleep(frames: list[FrameType]) -> bool:
    return any(frame.f_code is sleepers.sleep.__code__ for frame in frames)


def _is_calling_sleep(frames: list[FrameType]) -> bool:
    """The built-in has no frame of its own."""
    if not frames or stacks.module_at(frames[0]).startswith("indoubt."):
        return False
    return frames[0].f_lineno in _lines_that_sleep(frames[0].f_code)


@lru_cache(maxsize=256)
def _lines_that_sleep(code: CodeType) -> set[int | None]:
    return {each.positions.lineno for each in dis.get_instructions(code) if each.argval == "sleep" and each.positions}


def _way_to_wake(thread: threading.Thread) -> Callable[[], object] | None:
    if _is_in_our_sleep(frames := _frames_of(thread)):
        return partial(sleepers.ring, thread.ident or 0)
    waiters = (frame.f_locals["waiter"] for frame in frames if frame.f_code is threading.Condition.wait.__code__)
    return next((partial(blocking.time_out, waiter) for waiter in waiters), None)


def _has_a_timer(thread: threading.Thread) -> bool:
    """Whether it will run the user's code at some real time, from a place where no stand-in could."""
    top = stacks.current_frames().get(thread.ident)
    if isinstance(thread, threading.Timer):
        code = getattr(getattr(thread.function, "func", thread.function), "__code__", None)
        return bool(code and is_users(code.co_filename)) and not thread.finished.is_set()
    if thread_kinds.package_of(thread) == "apscheduler":
        return not inboxes.only_waits(thread, top)
    loop = stacks.loop_at(top)
    tasks = asyncio.all_tasks(loop) if loop and loop._scheduled and not thread_kinds.listens(loop) else ()
    return any(stacks.is_in_a_loop(stacks.task_stack(task)) for task in tasks)
