"""The application as a process: it starts up, dies and starts again, finishes its background work, and shuts down.

Each of these is a round of its own, so that the threads and tasks which it starts are scheduled. None is forked.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack

from indoubt.adapters.lifespans import record_those_left_up
from indoubt.adapters.on_demand import after_crash
from indoubt.adapters.web_apps import Startup, expect_rewind
from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt
from indoubt.core.places import describe, raised_at
from indoubt.engine.agenda import Agenda, Source, Worker
from indoubt.engine.attempt_runner import AttemptRunner, endless_thread
from indoubt.process.told.unwinding import unheard
from indoubt.runtime import borrowing, loops, orphans, thread_kinds
from indoubt.runtime.aborts import Crash
from indoubt.runtime.scheduler import Scheduler
from indoubt.state.run_state import RunState

__tracebackhide__ = True  # a job's own exception passes through here
_RESTART_WAITS_S = (30, 300, 1800)


class Lifecycle:
    def __init__(self, state: RunState, agenda: Agenda, runner: AttemptRunner, scheduler: Scheduler) -> None:
        self._state, self._runner, self._scheduler = state, runner, scheduler
        self._apps, self._background = state.web_apps, runner.background
        self._restarts, self._is_dying = 0, False
        agenda.sources["startup"] = Source()
        self._unwinding = ExitStack()
        runner.before_unwinding = self._stop_listening
        state.before_restart.append(self._die)
        state.after_restart.append(self._start_again)

    def is_killed(self) -> bool:
        """Whether the code that runs now would not, had the crash been able to kill a process."""
        if self._runner.is_dead:
            return self._is_dying
        return isinstance(self._scheduler.aborting, Crash) and self._state.plan.crash == "kill"

    def start(self) -> None:
        """Before any work. A first startup is like the test's own arranging: its calls are no points."""
        if self._apps.may_be_any():
            self._start_apps()
        self._background.pollers.hold()

    def _start_apps(self) -> None:
        if shutdowns := self._apps.look():
            self._shut_down_unheard(shutdowns)
            if memory := self._state.memory:
                memory.undo_startups(self._apps.down)
        for startup in self._apps.startups():
            if error := self._play_startup(startup, None):
                raise _failed(startup, error)
        self._background.tasks |= self._apps.tasks()

    def finish_background(self) -> bool:
        """Sits out the long waits, such as a timer's. False if there are none."""
        if not self._background.is_any():
            return False
        self._background.begin_waiting(long=True)
        if self._background.next_wait(self._state.loop.get()) is None:
            return False
        self._runner.play_aside(Worker(None, bool), "long")
        self._state.observer.observe()
        return True

    def shut_down(self) -> None:
        """Once all has settled. What a shutdown flushes counts."""
        for shutdown in self._apps.shutdowns(of_clients=False):
            self._runner.play_aside(Worker(None, shutdown))
        # After a fault, a thread may rightly wait for what never comes. The checks say whether that did harm.
        if self._state.faults.any_fired or not self._background.endless():
            return
        self._runner.play_aside(Worker(None, bool))  # it may have been told to stop since the last round
        if endless := self._background.endless():
            raise endless_thread(*endless)

    def close(self) -> None:
        try:
            self._end_work()
        finally:
            self._background.pollers.hand_back(is_repeated=self._state.plan.exploring or self._state.again)

    def _end_work(self) -> None:
        """Nothing outlives the run. One that was cut short has had no shutdown, and the next starts the same apps."""
        scheduler = self._scheduler
        self._unwinding.close()
        self._shut_down_unheard(self._apps.shutdowns(of_clients=False))
        # A search puts the application's memory back and runs the test again, and each would start its workers anew.
        leaked = []
        if self._state.plan.exploring:
            leaked = self._workers_of_this_run()
            expect_rewind()
        self._background.tasks -= self._apps.tasks()  # the test will shut those down
        self._kill([*leaked, *self._background.pollers.stand_ins()])
        borrowing.restart_fallen(but=leaked)
        if scheduler.rounds and (left := asyncio.all_tasks(loops.own_loop())):
            loops.cancel(loops.own_loop(), left)

    def _workers_of_this_run(self) -> list[threading.Thread]:
        by_jobs = [actor.thread for actor in self._scheduler.actors if actor.helper and actor.inbox is None]
        started = [*self._scheduler.started_by_test, *by_jobs]
        return [thread for thread in started if thread.is_alive() and not thread_kinds.is_a_librarys(thread)]

    def _stop_listening(self, *, only_additions: bool = False) -> None:
        """Until `_unwinding` is closed."""
        if self._state.plan.crash == "kill" and self._state.memory:
            self._unwinding.enter_context(unheard(self._state.memory, only_additions=only_additions))

    def _die(self) -> None:
        self._is_dying = self._state.plan.crash == "kill"
        try:
            with self._unwinding:
                if self._background.is_any():
                    self._stop_listening()
                    self._kill()
            if shutdowns := self._apps.shutdowns(of_clients=True):
                with self._unwinding:
                    self._stop_listening(only_additions=True)
                    self._shut_down_unheard(shutdowns)
                    self._kill()
        finally:
            self._is_dying = False
        borrowing.restart_fallen()

    def _kill(self, older: Collection[threading.Thread] = ()) -> None:
        """Ends the threads and tasks that jobs have started, and these."""

        def abort() -> None:
            borrowing.doom(self._scheduler, older)
            self._scheduler.abort(Crash())

        if older or self._background.is_any():
            self._runner.play_unheard(abort)

    def _shut_down_unheard(self, shutdowns: list[Callable[[], object]]) -> None:
        """A killed process has no shutdown. But only that resets what a library holds, such as a running scheduler."""
        for shutdown in shutdowns:
            self._runner.play_unheard(shutdown)

    def _start_again(self) -> None:
        if lost := orphans.of_a_crash(self._scheduler):
            self._kill(lost)
        if not self._state.restarts:
            record_those_left_up(self._state.loop.get())
        for startup in self._startups_after_a_crash():
            for number, wait_s in enumerate((0, *_RESTART_WAITS_S), 1):
                self._state.clock.advance(wait_s)
                self._restarts += 1
                attempt = Attempt(f"startup#{self._restarts}", "startup", startup.label, number, faultable=False)
                if (error := self._play_startup(startup, self._state.begin(attempt))) is None:
                    break
            else:
                raise _failed(startup, error)
        self._background.pollers.hold()

    def _startups_after_a_crash(self) -> Iterator[Startup]:
        yield from (*self._apps.startups(), *after_crash())
        # Only now is it known which of them those have left down.
        yield from (Startup(each.label, each.start_stand_in) for each in self._background.pollers.after_a_crash())

    def _play_startup(self, startup: Startup, attempt: int | None) -> BaseException | None:
        self._background.startups.add(self._scheduler.rounds + 1)
        self._runner.play_aside(worker := Worker(attempt, startup.call))
        self._apps.look()
        return worker.error


def _failed(startup: Startup, error: BaseException | None) -> HarnessError:
    assert error is not None
    place = f" at {os.path.relpath(where)}" if (where := raised_at(error)) else ""
    return HarnessError(
        f"the lifespan of {startup.label} failed to start{place}: {describe(error)}. Give it what it needs before the "
        "first job, as you would for `with TestClient(app)`."
    )
