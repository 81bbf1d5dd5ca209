"""The job's side of each step: it asks the server, then pauses, starts other work, or dies."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from indoubt.adapters.http import is_loopback
from indoubt.core import blind_spots, places
from indoubt.core.history import Claim, Note
from indoubt.core.http import Outcome, Request, port_of
from indoubt.core.trail import Glimpse
from indoubt.engine.agenda import Agenda, Worker
from indoubt.engine.attempt_runner import AttemptRunner
from indoubt.engine.channel import Channel
from indoubt.engine.point_server import PointServer
from indoubt.engine.protocol import Answer, Detour, Launch
from indoubt.points.base import Site, Step
from indoubt.points.http import Send
from indoubt.points.local import Emit, LocalStep
from indoubt.runtime import loops, thread_kinds
from indoubt.runtime.aborts import Abort
from indoubt.runtime.head_start import HeadStart, is_aside_from
from indoubt.runtime.points import LocalPoint
from indoubt.runtime.resends import Resends
from indoubt.runtime.scheduler import lane as current_worker
from indoubt.runtime.scheduler import local
from indoubt.state.run_state import Halt, RunState

_Result = TypeVar("_Result")
# A step is written once, for sync and async callers, as a generator of its pauses. True goes to the front of the queue.
_Pauses = Generator[bool | HeadStart, None, _Result]
_OWN_FRAMES = 4  # from `_site_and_worker` up to the adapter


class PointClient:
    def __init__(self, state: RunState, agenda: Agenda, channel: Channel, runner: AttemptRunner) -> None:
        self.state, self.channel, self.runner = state, channel, runner
        self._resends = Resends()
        self._agenda, self._scheduler = agenda, channel.scheduler

    # Any adapter's step.

    def step(self, kind: type[Step], *details: Any) -> Answer:
        """Takes a step through the server. It does not return from a crash that comes before the adapter's work."""
        if witness := self.runner.witness:
            with witness.step() as glimpse:
                return self._through_pauses(kind, self._reach(kind, details, is_async=False, glimpse=glimpse))
        return self._through_pauses(kind, self._reach(kind, details, is_async=False))

    def _through_pauses(self, kind: type[Step], reached: Answer | Detour) -> Answer:
        if isinstance(reached, Answer) and reached.is_final:
            return reached
        pauses = self._pauses(kind, reached, is_async=False)
        try:
            while True:
                pause = next(pauses)
                pause.give() if isinstance(pause, HeadStart) else self._scheduler.pause(first=pause)()
        except StopIteration as done:
            answer: Answer = done.value
            return answer

    async def astep(self, kind: type[Step], *details: Any) -> Answer:
        reached = self._reach(kind, details, is_async=True)
        if isinstance(reached, Answer) and reached.is_final:
            return reached
        pauses = self._pauses(kind, reached, is_async=True)
        try:
            while True:
                pause = next(pauses)
                await (pause.agive() if isinstance(pause, HeadStart) else self._pause_task(first=pause))
        except StopIteration as done:
            answer: Answer = done.value
            return answer

    def _reach(
        self, kind: type[Step], details: tuple[Any, ...], *, is_async: bool, glimpse: Glimpse | None = None
    ) -> Answer | Detour:
        site, worker = self._site_and_worker(is_async=is_async)
        site.glimpse = glimpse
        if self.runner.is_dead and self.in_job():
            raise OSError("this process has been killed")
        if worker and worker.killed_by:
            raise worker.killed_by()
        if HeadStart.current and HeadStart.current.blocked is threading.current_thread():
            self.runner.crash()  # no step can be taken in the middle of a blocking call, so the run is repeated
        if kind.is_remote:
            self._scheduler.breathe()
        return self.channel.ask(PointServer.reach, kind, site, *details)

    def _pauses(self, kind: type[Step], answer: Answer | Detour, *, is_async: bool) -> _Pauses[Answer]:
        while isinstance(answer, Detour):
            if answer.launch:
                self._start(answer.launch, is_async=is_async)
            with self.runner.pausing():
                yield self._head_start() if answer.is_head_start else answer.launch is not None
            answer = self.channel.ask(PointServer.resume, answer.ticket)
        if answer.ending == "crash" and (not answer.commits or (kind.is_remote and not kind.is_done_by_caller)):
            self.runner.crash()
        while answer.early is not None and (launches := self.channel.ask(PointServer.next_early, answer.early)):
            self._start(launches[0], is_async=is_async)
            yield True
        if answer.switch:
            with self.runner.pausing():
                yield False
        return answer

    def _head_start(self) -> HeadStart:
        worker = self.worker()
        return HeadStart(self._scheduler, is_over=lambda: not (worker and worker.running))

    def let_in(self, launch: Launch) -> None:
        """Starts other work, and goes on once that has ended or is waiting."""
        self._start(launch, is_async=False)
        self._scheduler.pause(first=True)()

    async def alet_in(self, launch: Launch) -> None:
        self._start(launch, is_async=True)
        await self._pause_task(first=True)

    async def _pause_task(self, *, first: bool) -> None:
        if loop := loops.running_loop():
            turn = asyncio.Event()
            self._scheduler.enqueue(lambda: loop.call_soon_threadsafe(turn.set), first=first)
            await turn.wait()
        else:
            self._scheduler.pause(first=first)()

    def _start(self, launch: Launch, *, is_async: bool) -> None:
        workers = self.runner.workers
        assert workers is not None
        workers.start(self._agenda.worker(launch), shares_loop=is_async and workers.is_on_shared_loop())

    def site(self, *, is_async: bool) -> Site:
        return self._site_and_worker(is_async=is_async)[0]

    def _site_and_worker(self, *, is_async: bool) -> tuple[Site, Worker | None]:
        if local.actor is None and self.in_job():
            local.guest = self._scheduler
            current_worker.set(True)  # marks the task, so that its sleeps are skipped
            return Site(None, places.caller(), guest=True, can_yield=False), self.worker()
        worker = self.worker()
        # No other task of a loop can run in the middle of a blocking call.
        can_yield = is_async or loops.running_loop() is None
        needs_path = worker and self._needs_path()
        where, path = places.caller_and_path(_OWN_FRAMES) if needs_path else (places.caller(_OWN_FRAMES), 0)
        site = Site(worker.attempt if worker else None, where, can_yield=can_yield, path=path)
        site.is_aside = worker is not None and is_aside_from(worker.flow)
        if self.state.webhooks.subscriptions or self.state.tasks.is_in_use:
            site.holds_the_only_connection = any(each.is_only_connection_held() for each in self.state.resources)
        return site, worker

    def _needs_path(self) -> bool:
        """Offers are ranked by it, a baseline's batches are known by it, and so are a sweep's new steps in any run."""
        plan = self.state.plan
        return bool(plan.offered or (plan.exploring and not plan.schedule) or self.state.recoveries)

    def in_job(self) -> bool:
        """A thread that the world does not run is in one only if that has reached it, as through a loopback server."""
        if not self._scheduler.in_round or self.channel.serving:
            return False
        if local.actor or local.is_unscheduled or local.guest is self._scheduler:
            return True
        return isinstance(current_worker.get(), Worker) or thread_kinds.serves_a_request()

    def worker(self) -> Worker | None:
        workers = self.runner.workers
        if workers is None or not self.in_job():
            return None
        mine = current_worker.get()
        # Where no attempt is at work, a timer's calls belong to the one that set it, long ago.
        is_only_background = workers.all[0].attempt is None and isinstance(mine, Worker)
        if self.runner.served and not (is_only_background and mine.attempt) and workers.foreground().attempt is None:
            return self.runner.served
        return mine if mine in workers.all or is_only_background else workers.foreground()

    # HTTP.

    def intercepts(self, host: str, port: int) -> bool:
        if self.state.services.at(host, port, added_only=True):
            return True
        allowed = self.state.plan.settings.allow_hosts
        return not (is_loopback(host) or any(_allows(pattern, host, port) for pattern in allowed))

    def blocked(self, host: str, port: int | None, library: str) -> None:
        if _is_telemetry():
            return
        with suppress(Halt):  # the guard raises its own error
            self.channel.ask(PointServer.refuse_host, host, port, library)

    def refuse(self, reason: str) -> None:
        """Ends the run with an error, from a thread that must itself go on."""
        with suppress(Abort):
            self.channel.ask(PointServer.cannot_judge, reason)

    def send(self, request: Request, timeout_s: float | None) -> Outcome:
        if local.actor is None and self._is_turned_away(request):
            return Outcome("refused")
        self._note_call(request)
        return self._note_outcome(request, self.step(Send, request, timeout_s, self._resends.libraries()).result)

    async def asend(self, request: Request, timeout_s: float | None) -> Outcome:
        self._note_call(request)
        answer = await self.astep(Send, request, timeout_s, self._resends.libraries())
        return self._note_outcome(request, answer.result)

    def _is_turned_away(self, request: Request) -> bool:
        """Telemetry goes out when its thread sees fit, so it must neither fail the run nor be ended with it."""
        has_fake = self.state.services.at(request.host, port_of(request), added_only=True)
        return _is_telemetry() and (not has_fake or self._scheduler.aborting is not None)

    def _note_outcome(self, request: Request, outcome: Outcome) -> Outcome:
        status = outcome.reply.status if outcome.ending == "reply" and outcome.reply else None
        if self._scheduler.in_round and local.actor:
            self.runner.background.note_call(request, status)
        if status is None or status >= 400:
            self._resends.mark()
        return outcome

    def send_from(self, site: Site, request: Request) -> Outcome:
        """A call by a guest, which can neither pause nor start another job."""
        answer = self.channel.ask(PointServer.reach, Send, site, request, None)
        assert isinstance(answer, Answer)
        outcome: Outcome = answer.result or self.runner.crash()
        return outcome

    def _note_call(self, request: Request) -> None:
        if actor := local.actor:
            actor.makes_calls = True
        if actor or self.in_job():
            self.runner.awaited.note_call()
        elif (
            self._scheduler.in_round and request.method != "GET" and not _is_telemetry() and (where := places.caller())
        ):
            what = f"a thread older than the job wrote at {os.path.relpath(where)}, and got no faults"
            blind_spots.record("thread", what, "If that is the job's work, run one turn of it with world.recovery.")

    # Local steps.

    def local(self, point: LocalPoint, act: Callable[[], _Result], error: Callable[[], Exception]) -> _Result:
        answer = self.step(LocalStep, point)
        if not answer.commits:
            raise error()
        try:
            return act()
        finally:
            self.die_if_told(answer)

    async def alocal(
        self, point: LocalPoint, act: Callable[[], Awaitable[_Result]], error: Callable[[], Exception]
    ) -> _Result:
        answer = await self.astep(LocalStep, point)
        if not answer.commits:
            raise error()
        try:
            return await act()
        finally:
            self.die_if_told(answer)

    def note_failure(self, text: str) -> None:
        self.channel.ask(PointServer.note_failure, text)

    def note_dropped(self, text: str) -> None:
        self.channel.ask(PointServer.note, Note("dropped", text))

    def note_claim(self, claim: Claim) -> None:
        worker = self.worker()
        self.channel.ask(PointServer.note_claim, worker.attempt if worker else None, claim)

    def emit(self, kind: str, fields: dict[str, Any]) -> None:
        if self.step(Emit, kind, fields).ending == "silence":
            raise TimeoutError(f"{kind} timed out")

    def die_if_told(self, answer: Answer) -> None:
        if answer.ending == "crash":
            self.runner.crash()


def _is_telemetry() -> bool:
    return thread_kinds.is_telemetry(threading.current_thread())


def _allows(pattern: str, host: str, port: int) -> bool:
    name, colon, wanted = pattern.rpartition(":")
    if colon and wanted.isdigit() and ":" not in name:
        return fnmatchcase(host, name) and port in (0, int(wanted))
    return fnmatchcase(host, pattern)
