"""A round is one attempt of each job that is in flight. A crash ends a round, so a round is what forks."""

import asyncio
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from indoubt.core.errors import HarnessError
from indoubt.core.places import describe, raised_at
from indoubt.core.verdict import Forks, Plan, Violation
from indoubt.engine.lanes import Lane, Lanes
from indoubt.engine.link import Halt, Link
from indoubt.process import children, fork
from indoubt.runtime import entropy, foreign_threads, loops, watchdog
from indoubt.runtime.resources import Resource
from indoubt.runtime.scheduler import Abort, Stuck


class Crash(Abort):
    """What `crash="raise"` raises in place of a kill."""


@dataclass
class _Ending:
    crashed: bool = False
    stuck: Violation | None = None
    fatal: BaseException | None = None
    results: dict[int, tuple[Any, BaseException | None]] = field(default_factory=dict)  # from a child, by attempt
    kept: list[Any] = field(default_factory=list)  # by each store
    strays: list[int] = field(default_factory=list)


class Rounds:
    def __init__(self, link: Link, plan: Plan) -> None:
        self.link, self._plan, self._scheduler = link, plan, link.scheduler
        self.stores: list[Resource] = []
        self.lanes: Lanes | None = None
        self.forks = plan.forks or Forks()
        self.again = False
        self.stuck: Violation | None = None
        self.warnings: list[str] = []
        self.after_round: Callable[[bool], None] = lambda crashed: None
        self.midway: Callable[[], None] = lambda: None
        self._test_loop: Any = None
        self._at_crash: list[tuple[Callable[[], None], ...]] = []
        self.strays: list[int] = []  # processes that a dying child has stopped, for its parent to kill
        self._all_outside = False

    def note_loop(self) -> None:
        """Remembers an async test's loop, for handlers that run after its body has returned."""
        self._test_loop = loops.running_loop() or self._test_loop

    def play(self, lanes: list[Lane]) -> None:
        """Returns when every lane has ended. The history has how; the lanes have the results."""
        scheduler, director = self._scheduler, self.link.director
        self.note_loop()
        scheduler.begin_round()
        director.nemesis.round = scheduler.rounds
        for lane in lanes:
            if crash := director.crash_at_edge(lane.attempt):
                self._crash_at_edge(lane, before=crash == "crash_before")
        # When every job is a process of its own and no handler can start in this one, a crash needs no fork.
        self._all_outside = all(map(_is_outside, lanes)) and not director.post.subscriptions
        try:
            for store in self.stores:
                store.begin_round()
            with entropy.seeded(f"{self._plan.seed}/{scheduler.rounds}"):
                ending = self._play_forked(lanes) if self._is_doomed() else self._play_here(lanes)
        finally:
            self.lanes = None
            scheduler.end_round()
        for store in self.stores:
            store.end_round(crashed=ending.crashed)
        director.end_all("crashed" if ending.crashed else "stopped")
        self.stuck = self.stuck or ending.stuck
        if isinstance(ending.fatal, KeyboardInterrupt):
            raise ending.fatal
        if self.again or self.stuck or self.link.error:
            raise Halt
        if ending.fatal:
            raise ending.fatal
        self.after_round(ending.crashed)

    @contextmanager
    def at_crash(self, *actions: Callable[[], None]) -> Iterator[None]:
        """For what no `finally` can end, because a forked attempt dies on the spot."""
        self._at_crash.append(actions)
        try:
            yield
        finally:
            self._at_crash.remove(actions)

    def crash(self) -> NoReturn:
        if self.link.parent:
            self._end_processes()
            self.link.parent.die(self._last_words(_Ending(crashed=True, strays=self.strays)))
        if self._plan.crash == "kill" and fork.CAN_FORK and self._plan.forks is not None and not self._all_outside:
            self.forks, self.again = replace(self.forks, doomed=self.forks.doomed | {self._scheduler.rounds}), True
        self._scheduler.abort(crash := Crash())
        self._end_processes()
        raise crash

    def _end_processes(self) -> None:
        for action in [action for actions in self._at_crash for action in actions]:
            action()

    def _crash_at_edge(self, lane: Lane, *, before: bool) -> None:
        def die(*result: object) -> NoReturn:
            self.link.ask("crash_at_edge", lane.attempt, True)
            self.crash()

        if before:
            lane.call = die
        else:
            lane.judge = die

    def _is_doomed(self) -> bool:
        number = self._scheduler.rounds
        if self._plan.crash != "kill" or not fork.CAN_FORK or number in self.forks.spared or self._all_outside:
            return False
        return number in self.forks.doomed or self.link.director.nemesis.crash_by_hand_pending()

    def loop(self) -> Any:
        """The loop for async jobs. None under a loop that we cannot turn, such as trio's or uvloop's."""
        self.note_loop()
        if loops.in_trio() or not isinstance(
            loops.running_loop(), asyncio.selector_events.BaseSelectorEventLoop | None
        ):
            return None
        usable = isinstance(self._test_loop, asyncio.selector_events.BaseSelectorEventLoop)
        return self._test_loop if usable and not self._test_loop.is_closed() else loops.own_loop()

    def _play_here(self, lanes: list[Lane], prepare: Callable[[Any], None] = lambda loop: None) -> _Ending:
        loop = self.loop()
        self.lanes = playing = Lanes(self.link, loop, self._attempt_ended)
        watchdog.watch()
        prepare(loop)
        playing.play(lanes)
        reason = self._scheduler.aborting
        ending = _Ending(crashed=isinstance(reason, Crash), fatal=playing.fatal)
        if isinstance(reason, Stuck):
            running = self.link.director.running
            message = f"{' and '.join(dict.fromkeys(each.label for each in running)) or 'a job'} never ends: {reason}"
            ending.stuck = Violation("never-finished", message, where=reason.where, endless=True, slow=reason.slow)
        return ending

    def _attempt_ended(self, lane: Lane, failed: bool) -> None:
        for store in self.stores if failed else ():
            store.attempt_failed(lane)
        others_run = self.link.parent is None and self.link.director.running
        # Through a shared connection a loader would see uncommitted rows, and their rollback as a step backwards.
        if others_run and not any(store.in_transaction() for store in self.stores):
            with self.link.aside():
                self.midway()

    def _play_forked(self, lanes: list[Lane]) -> _Ending:
        scheduler = self._scheduler
        others = foreign_threads.strangers([scheduler.main.thread])
        for store in self.stores:
            store.before_fork()
        scheduler.serving_child = True
        try:
            ending: _Ending = fork.in_child(lambda parent: self._be_child(parent, lanes, others), self.link.answer)
        finally:
            scheduler.serving_child = False
        children.kill_all(ending.strays)
        for store, kept in zip(self.stores, ending.kept, strict=True):
            store.restore(kept)
        for lane in lanes:
            lane.result, lane.error = ending.results.get(lane.attempt, (None, None))
        if not (ending.crashed or ending.stuck or ending.fatal or self.link.error):
            self._survived()
        return ending

    def _survived(self) -> None:
        number = self._scheduler.rounds
        if self._plan.forks is None:
            self.warnings.append(
                "An attempt was forked for an injected crash that came later, so what it wrote to memory is lost. "
                "Inject the crash just before the job that it ends, or use the `world` fixture."
            )
        elif number not in self.forks.doomed:
            self.forks, self.again = replace(self.forks, spared=self.forks.spared | {number}), True

    def _be_child(self, parent: fork.Parent, lanes: list[Lane], others: list[Any]) -> _Ending:
        self.link.become_child(parent)
        self._scheduler.reset()
        self._scheduler.serving_child = False
        lost: list[str] = []

        def prepare(loop: Any) -> None:
            if loop is not None:
                loops.after_fork(loop)
            for store in self.stores:
                store.after_fork()
            lost.extend(fork.revive_workers(others))

        ending = self._play_here(lanes, prepare)
        if ending.stuck and lost:
            ending.stuck, ending.fatal = None, _lost_threads(lost)
        return self._last_words(ending)

    def _last_words(self, ending: _Ending) -> _Ending:
        assert self.lanes is not None
        for lane in self.lanes.all:
            if not lane.running:
                ending.results[lane.attempt] = _portable(lane.result), lane.error and _portable_error(lane.error)
        ending.fatal = ending.fatal and _portable_error(ending.fatal)
        ending.kept = [store.at_death() for store in self.stores]
        return ending

    def close(self) -> None:
        if self._scheduler.rounds and self.link.parent is None and (left := asyncio.all_tasks(loops.own_loop())):
            loops.cancel(loops.own_loop(), left)


def _is_outside(lane: Lane) -> bool:
    return getattr(getattr(lane.call, "func", lane.call), "_is_own_process", None) is True


def _lost_threads(names: list[str]) -> HarnessError:
    return HarnessError(
        f"the attempt that a crash ends runs in a forked process, where it waits for ever. These threads were started "
        f"before the job and do not survive a fork: {', '.join(names)}. Start them inside the job or in "
        'world.on_restart, or use explore(crash="raise").'
    )


def _portable(value: Any) -> Any:
    try:
        return pickle.loads(pickle.dumps(value))
    except Exception:
        return None


def _portable_error(error: BaseException) -> BaseException:
    place = raised_at(error)
    copy = _portable(error) or (AssertionError if isinstance(error, AssertionError) else RuntimeError)(describe(error))
    if place:
        copy.add_note(f"raised at {os.path.relpath(place)}, in a forked attempt")
    return copy
