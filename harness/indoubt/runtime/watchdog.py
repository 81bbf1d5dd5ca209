"""The one use of real time: noticing an actor that neither reaches a point nor blocks where the scheduler can see."""

import _thread
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from indoubt.runtime import foreign_threads, gates, real, stacks, thread_kinds
from indoubt.runtime.aborts import INTERRUPT, Stuck, interrupt
from indoubt.runtime.scheduler import Actor, Scheduler, local

_LOOK_S = 0.05
_HELPER_AWAY_S = 0.3
_JOB_AWAY_S = 1.5
_LOOKS_BEFORE_RETIRING = 4
_EXCUSED_MODULES = ("importlib._bootstrap", "bdb", "pydevd", "_pydevd")
_watching_pid: list[int] = []
_resting_places: set[object] = set()


@contextmanager
def interruptible() -> Iterator[None]:
    """Lets `interrupt` break the main thread out of a system call."""
    if INTERRUPT is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    outer = signal.signal(INTERRUPT, _raise_abort)
    try:
        yield
    finally:
        signal.signal(INTERRUPT, outer or signal.SIG_DFL)


def _raise_abort(number: int, frame: FrameType | None) -> None:
    actor = local.actor
    if actor and actor.scheduler.aborting and not actor.inside:
        raise actor.scheduler.aborting


def watch() -> None:
    if _watching_pid != [os.getpid()]:
        _watching_pid[:] = [os.getpid()]
        _thread.start_new_thread(_keep_watch, ())  # a `Thread` costs each fork far more


def _keep_watch() -> None:
    keeper, looks_without_world = _Watch(), 0
    while looks_without_world < _LOOKS_BEFORE_RETIRING:
        real.sleep(_LOOK_S)
        scheduler = Scheduler.current
        looks_without_world = 0 if scheduler else looks_without_world + 1
        if scheduler and scheduler.in_round and not scheduler.serving_child:
            keeper.look(scheduler, scheduler.baton.holder or scheduler.main)
    _watching_pid.clear()
    if Scheduler.current:  # one opened just now
        watch()


class _Watch:
    def __init__(self) -> None:
        self._beat: object = None
        self._turn: object = None
        self._cpu_s: float | None = None
        self._stalled_s = self._blocked_s = self._asleep_s = 0.0

    def look(self, scheduler: Scheduler, holder: Actor) -> None:
        beat = id(scheduler), scheduler.rounds, scheduler.beat, scheduler.idling.beat
        turn = beat, id(holder), scheduler.baton.epoch
        moved, self._beat = beat != self._beat, beat
        same_turn, self._turn = turn == self._turn, turn
        if moved:
            self._stalled_s, self._blocked_s, self._asleep_s, self._cpu_s = 0, 0, 0, None
            return
        before_s, self._cpu_s = self._cpu_s, foreign_threads.cpu_s(holder.thread.native_id)
        worked_s = self._cpu_s - before_s if same_turn and before_s is not None and self._cpu_s else None
        at_work = bool(worked_s) or foreign_threads.is_running(holder.thread.native_id)
        if _excused(holder):
            return
        # On a busy machine a job that is working gets less than real time, and is charged only for what it got.
        self._stalled_s += worked_s if at_work and worked_s is not None else _LOOK_S
        self._blocked_s = self._blocked_s + _LOOK_S if same_turn and not at_work else 0
        if not foreign_threads.is_running(holder.thread.native_id):
            self._asleep_s += _LOOK_S
        if max(self._stalled_s, self._asleep_s) > gates.LONGEST_STALL_S:
            gates.let_all_go()
        if self._stalled_s >= scheduler.stuck_after_s:
            self._stalled_s -= 0.5  # try again soon if the job swallows it
            reason = f"it made no call and did not end for {scheduler.stuck_after_s:g} s of real time (stuck_after_s)"
            stuck = Stuck(reason, slow=True)
            if holder.helper:
                stuck.thread = holder.thread.name
            scheduler.abort(stuck)
            interrupt(holder.thread)
        elif self._blocked_s and len(scheduler.actors) > 1 and _is_away(holder, self._blocked_s):
            scheduler.baton.hand_on(holder, stealing=True)


def _is_away(holder: Actor, blocked_s: float) -> bool:
    """Set-up that each run repeats starts the same listener again, which need not be waited for as long."""
    frames = list(stacks.stack(stacks.current_frames().get(holder.thread.ident)))
    place = tuple((frame.f_code, frame.f_lasti) for frame in frames)
    if blocked_s < (_HELPER_AWAY_S if holder.helper else _JOB_AWAY_S):
        return place in _resting_places
    if holder.is_a_librarys and not stacks.users(frames) and not thread_kinds.is_pooled(holder.thread):
        _resting_places.add(place)
    return True


def _excused(actor: Actor) -> bool:
    """A slow import and a person in the debugger are not stuck."""
    frames = stacks.stack(stacks.current_frames().get(actor.thread.ident))
    return any(frame.f_globals.get("__name__", "").startswith(_EXCUSED_MODULES) for frame in frames)
