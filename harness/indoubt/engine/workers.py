"""Runs the attempts of one round side by side, in one process.

A job that is alone runs on the test's own thread. Each job of a race starts on a thread, and one that turns out to be
async moves to the round's event loop as a task, so that async jobs share locks and clients as they do in production.
"""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from indoubt.core.history import How
from indoubt.core.http import Reply
from indoubt.core.places import describe, raised_at
from indoubt.engine.agenda import Worker
from indoubt.engine.channel import Channel
from indoubt.engine.point_server import PointServer
from indoubt.runtime import loops, stacks, threads
from indoubt.runtime.aborts import fatal_in
from indoubt.runtime.background import Background
from indoubt.runtime.scheduler import Abort, Stuck
from indoubt.runtime.scheduler import lane as current_worker
from indoubt.service.apps import REQUEST_TASK
from indoubt.service.lifespan import LIFESPAN_TASK
from indoubt.state.run_state import Halt

__tracebackhide__ = True  # a job's own exception passes through here


class Workers:
    def __init__(
        self, channel: Channel, loop: Any, background: Background, on_end: Callable[[Worker, bool], None]
    ) -> None:
        self.all: list[Worker] = []
        self.fatal: BaseException | None = None  # an exception that is never a failed attempt
        self._channel, self._scheduler = channel, channel.scheduler
        self._loop, self._on_end = loop, on_end
        self._background = background
        background.tasks = {task for task in background.tasks if task.get_loop() is loop}
        self.call: Callable[[Worker], Any] = lambda worker: worker.call()
        self._is_race = False
        self._trio = loops.in_trio()
        self._tasks: list[asyncio.Task[None]] = []
        self._tasks_before: set[asyncio.Task[Any]] | None = None

    def play(self, workers: list[Worker]) -> None:
        """Returns when the attempts have ended. `land` and `wind_up` see to what they leave behind."""
        self._is_race = len(workers) > 1
        if len(workers) == 1 and not workers[0].is_apart:
            self.all.append(workers[0])
            token = current_worker.set(workers[0])
            try:
                with loops.outside_loop():
                    self._call(workers[0], shares_loop=True)
            finally:
                current_worker.reset(token)
        else:
            for worker in workers:
                self.start(worker, shares_loop=True, turn=self._scheduler.pause() if worker is not workers[0] else None)
        self._await_attempts()

    def start(self, worker: Worker, *, shares_loop: bool, turn: Callable[[], None] | None = None) -> None:
        def run() -> None:
            current_worker.set(worker)
            self._call(worker, shares_loop=shares_loop, turn=turn)

        self.all.append(worker)
        self._on_thread(partial(contextvars.Context().run, run) if worker.is_apart else run)

    @property
    def has_tasks(self) -> bool:
        return bool(self._tasks)

    def is_on_shared_loop(self) -> bool:
        return self._loop is not None and loops.running_loop() is self._loop

    def foreground(self) -> Worker:
        return next((worker for worker in reversed(self.all) if worker.running), self.all[0])

    def _on_thread(self, run: Callable[[], None]) -> None:
        thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), name="indoubt-job", daemon=True)
        threads.start_actor(self._scheduler, thread, helper=False)

    def _call(self, worker: Worker, *, shares_loop: bool, turn: Callable[[], None] | None = None) -> None:
        worker.flow = threading.current_thread()
        try:
            if turn:
                turn()
            result = self.call(worker)
        except BaseException as error:
            self._finish(worker, None, error)
            return
        if not inspect.isawaitable(result):
            self._finish(worker, result, None)
        elif shares_loop and self._loop is not None:
            self._note_tasks()
            debug, self._loop._debug = self._loop._debug, False  # the baton makes this safe from any thread
            self._tasks.append(self._loop.create_task(self._await(worker, result)))
            self._loop._debug = debug
        else:
            self._on_thread(lambda: self._await_alone(worker, result))

    def _await_alone(self, worker: Worker, awaitable: Awaitable[Any]) -> None:
        try:
            loops.run_alone(self._await_and_linger(worker, awaitable), trio=self._trio)
        except BaseException as error:
            self._finish(worker, None, error)

    async def _await_and_linger(self, worker: Worker, awaitable: Awaitable[Any]) -> None:
        """The end of a loop would cancel the work that the attempt has left on it."""
        await self._await(worker, awaitable)
        while not self._trio and (
            left := list(filter(_is_applications, asyncio.all_tasks() - {asyncio.current_task()}))
        ):
            await asyncio.wait(left)

    async def _await(self, worker: Worker, awaitable: Awaitable[Any]) -> None:
        worker.flow = asyncio.current_task() if loops.running_loop() else threading.current_thread()
        try:
            result = await awaitable
        except BaseException as error:
            self._finish(worker, None, error)
        else:
            self._finish(worker, result, None)

    def _finish(self, worker: Worker, result: Any, error: BaseException | None) -> None:
        if not worker.running:
            return
        try:
            if self._scheduler.aborting is None:
                self._report(worker, result, error)
            elif isinstance(error, KeyboardInterrupt):
                self.fatal = error
            elif isinstance(error, Stuck) and error.where is None:
                error.where = raised_at(error)
        except Abort:
            pass
        except BaseException as broken:  # from the user's `ok`
            self._stop(broken)
        finally:
            worker.running = False
            if self._uses_loop():
                self._loop._write_to_self()

    def _report(self, worker: Worker, result: Any, error: BaseException | None) -> None:
        if isinstance(error, SystemExit) and error.code in (0, None):
            error = None
        if error is not None and (fatal := fatal_in(error)):
            self._stop(fatal)
            return
        failure, answer = (describe(error), Reply(500)) if error else worker.judge(result)
        how: How = "failed" if failure else "ok"
        faulted = self._channel.ask(
            PointServer.end, worker.attempt, how, failure, raised_at(error) if error else None, answer
        )
        worker.result, worker.error = result, error
        self._on_end(worker, bool(failure))
        if error and (faulted or self._is_race or worker is not self.all[0]):
            _release_frames(error)

    def _stop(self, fatal: BaseException) -> None:
        self.fatal = self.fatal or fatal
        self._scheduler.abort(Halt())

    def _all_done(self) -> bool:
        return not any(worker.running for worker in self.all)

    def _uses_loop(self) -> bool:
        return bool(self._tasks or self._background.tasks)

    def _await_attempts(self) -> None:
        if not self._all_done() and not self._uses_loop():
            self._scheduler.wait(lambda: self._all_done() or self._tasks, None, "", abortable=False)
        if self._uses_loop():
            self._turn(self._all_done)

    def _turn(self, until: Callable[[], bool]) -> None:
        self._note_tasks()
        try:
            loops.turn(self._loop, lambda: until() or self._scheduler.aborting is not None)
        except Stuck as stuck:
            stuck.where = stuck.where or next(filter(None, map(loops.suspended_at, self._tasks)), None)
        except Abort:
            pass
        self._background.tasks |= asyncio.all_tasks(self._loop) - (self._tasks_before or set())

    def _note_tasks(self) -> None:
        if self._tasks_before is None:
            self._tasks_before = asyncio.all_tasks(self._loop)

    def land(self, deliver_before: Callable[[int], bool], *, long: bool = False) -> None:
        """What the attempts have started and not waited for goes on, as it would in a process that lives on."""
        background = self._background
        background.begin_waiting(long=long)
        with suppress(Abort):
            while background.is_any() and not self._scheduler.aborting:
                self._let_others_block()
                if self._scheduler.aborting or background.needs_real_time(self._loop):
                    continue
                if (wait := background.next_wait(self._loop)) is None:
                    return
                if wait.nature != "service" and deliver_before(wait.due_ns):
                    self._await_attempts()
                else:
                    background.sit_out(wait)

    def _let_others_block(self) -> None:
        if not self._uses_loop():
            self._scheduler.pause()()
            return
        blocked: list[bool] = []
        self._scheduler.enqueue(lambda: self._loop.call_soon_threadsafe(blocked.append, True))
        self._turn(lambda: bool(blocked))

    def wind_up(self) -> None:
        scheduler = self._scheduler
        if self._uses_loop():
            if scheduler.aborting:  # a lifespan is left for its shutdown to end
                loops.cancel(self._loop, {each for each in self._background.tasks if each.get_name() != LIFESPAN_TASK})
            loops.run_callbacks(self._loop)
        if scheduler.aborting and len(scheduler.actors) > 1:
            scheduler.wait(self._all_done, None, "", abortable=False)
        threads.retire_stand_ins(cancel=scheduler.aborting is not None)
        # The threads see the abort, or that their pool has shut down. Each that ends hands the baton back.
        others = 0
        while others != (others := len(scheduler.actors) - 1):
            scheduler.breathe()


def _is_applications(task: asyncio.Task[Any]) -> bool:
    return task.get_name() in (LIFESPAN_TASK, REQUEST_TASK) or bool(stacks.users(stacks.task_stack(task)))


def _release_frames(error: BaseException | None) -> None:
    """Frees what a failed attempt's locals hold, such as a lock, now rather than when the collector runs."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        error.__traceback__ = None
        error = error.__cause__ or error.__context__
