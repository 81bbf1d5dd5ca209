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
from typing import Any

from indoubt.core.errors import HarnessError, UsageError
from indoubt.core.history import How
from indoubt.core.places import describe, raised_at
from indoubt.engine.agenda import Worker
from indoubt.engine.channel import Channel
from indoubt.engine.point_server import PointServer
from indoubt.runtime import loops, threads
from indoubt.runtime.scheduler import Abort, Stuck
from indoubt.runtime.scheduler import lane as current_worker
from indoubt.state.run_state import Halt

__tracebackhide__ = True  # a job's own exception passes through here
_BACKGROUND_S = 600.0


class Workers:
    def __init__(self, channel: Channel, loop: Any, on_end: Callable[[Worker, bool], None]) -> None:
        self.all: list[Worker] = []
        self.fatal: BaseException | None = None  # an exception that is never a failed attempt
        self._channel, self._scheduler = channel, channel.scheduler
        self._loop, self._on_end = loop, on_end
        self._is_race = False
        self._trio = loops.in_trio()
        self._tasks: list[asyncio.Task[None]] = []
        self._tasks_before: set[asyncio.Task[Any]] | None = None

    def play(self, workers: list[Worker]) -> None:
        self._is_race = len(workers) > 1
        if len(workers) == 1:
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
        self._supervise()

    def start(self, worker: Worker, *, shares_loop: bool, turn: Callable[[], None] | None = None) -> None:
        def run() -> None:
            current_worker.set(worker)
            self._call(worker, shares_loop=shares_loop, turn=turn)

        self.all.append(worker)
        self._on_thread(run)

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
        try:
            if turn:
                turn()
            result = worker.call()
        except BaseException as error:
            self._finish(worker, None, error)
            return
        if not inspect.isawaitable(result):
            self._finish(worker, result, None)
        elif shares_loop and self._loop is not None:
            if self._tasks_before is None:
                self._tasks_before = asyncio.all_tasks(self._loop)
            debug, self._loop._debug = self._loop._debug, False  # the baton makes this safe from any thread
            self._tasks.append(self._loop.create_task(self._await(worker, result)))
            self._loop._debug = debug
        else:
            self._on_thread(lambda: self._await_alone(worker, result))

    def _await_alone(self, worker: Worker, awaitable: Awaitable[Any]) -> None:
        try:
            loops.run_alone(self._await(worker, awaitable), trio=self._trio)
        except BaseException as error:
            self._finish(worker, None, error)

    async def _await(self, worker: Worker, awaitable: Awaitable[Any]) -> None:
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
            if self._tasks:
                self._loop._write_to_self()

    def _report(self, worker: Worker, result: Any, error: BaseException | None) -> None:
        if isinstance(error, SystemExit) and error.code in (0, None):
            error = None
        if error is not None and (fatal := _fatal(error)):
            self._stop(fatal)
            return
        failure, status = (describe(error), 500) if error else worker.judge(result)
        how: How = "failed" if failure else "ok"
        faulted = self._channel.ask(
            PointServer.end, worker.attempt, how, failure, raised_at(error) if error else None, status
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

    def _supervise(self) -> None:
        scheduler = self._scheduler
        if not self._all_done() and not self._tasks:
            scheduler.wait(lambda: self._all_done() or self._tasks, None, "", abortable=False)
        if self._tasks:
            try:
                loops.turn(self._loop, lambda: self._all_done() or scheduler.aborting is not None)
                self._land_tasks()
            except Stuck as stuck:
                stuck.where = stuck.where or next(filter(None, map(loops.suspended_at, self._tasks)), None)
            except Abort:
                pass
            if scheduler.aborting:
                loops.cancel(self._loop, self._new_tasks())
            loops.run_callbacks(self._loop)
        if scheduler.aborting and len(scheduler.actors) > 1:
            scheduler.wait(self._all_done, None, "", abortable=False)
        with suppress(Abort):
            threads.drain(scheduler)

    def _new_tasks(self) -> set[asyncio.Task[Any]]:
        return asyncio.all_tasks(self._loop) - (self._tasks_before or set())

    def _land_tasks(self) -> None:
        """A task that the job started and did not wait for goes on, as it would in a process that lives on."""
        if self._scheduler.aborting or not (left := self._new_tasks()):
            return
        loop, end_ns = self._loop, self._scheduler.clock.elapsed_ns + _BACKGROUND_S * 1e9

        def landed() -> bool:
            horizon = loop.time() + (end_ns - self._scheduler.clock.elapsed_ns) / 1e9
            timed = any(not timer.cancelled() and timer.when() < horizon for timer in loop._scheduled)
            return all(task.done() for task in left) or not (loop._ready or timed)

        loops.turn(loop, landed)


def _fatal(error: BaseException) -> BaseException | None:
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_fatal, error.exceptions)), None)
    if isinstance(error, AssertionError | UsageError | HarnessError):
        return error
    return None if isinstance(error, Exception | SystemExit | asyncio.CancelledError) else error


def _release_frames(error: BaseException | None) -> None:
    """Frees what a failed attempt's locals hold, such as a lock, now rather than when the collector runs."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        error.__traceback__ = None
        error = error.__cause__ or error.__context__
