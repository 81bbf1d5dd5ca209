"""The job's side of each point: it asks the director, then pauses, starts a second job, or dies."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NoReturn, TypeVar

from indoubt.adapters.http import is_loopback
from indoubt.core import places
from indoubt.core.http import Outcome, Request
from indoubt.engine.lanes import Lane
from indoubt.engine.link import Halt
from indoubt.engine.messages import Answer, Detour, Launch, LocalAnswer, Site
from indoubt.engine.rounds import Rounds
from indoubt.runtime import loops
from indoubt.runtime.points import LocalPoint
from indoubt.runtime.scheduler import Actor, local
from indoubt.runtime.scheduler import lane as current_lane

_SLEEPS_OF_A_BACK_OFF = 3  # a timeout, the wait before the next try, and one to spare
_Result = TypeVar("_Result")
# A point is written once, as a generator of the pauses it needs: True goes to the front of the queue.
Pauses = Iterator[bool]


class Stage:
    def __init__(self, rounds: Rounds, allow_hosts: tuple[str, ...]) -> None:
        self.delivery_lane: Callable[[Launch], Lane]
        self._rounds, self._link, self._scheduler = rounds, rounds.link, rounds.link.scheduler
        self.allow_hosts = allow_hosts
        self._sleeps_since_call = 0
        self._scheduler.start_awaited = self._deliver_to_waiting_job

    # The wire's handler.

    def intercepts(self, host: str, port: int) -> bool:
        if self._link.director.services.at(host, port, added_only=True):
            return True
        return not (is_loopback(host) or any(_allows(pattern, host, port) for pattern in self.allow_hosts))

    def blocked(self, host: str, port: int | None) -> None:
        with suppress(Halt):  # the guard raises its own error
            self._link.ask("refuse_host", host)

    def send(self, request: Request, timeout_s: float | None) -> Outcome:
        outcome: list[Outcome] = []
        self._take(self._send(request, timeout_s, outcome, is_async=False))
        return outcome[0]

    async def asend(self, request: Request, timeout_s: float | None) -> Outcome:
        outcome: list[Outcome] = []
        await self._atake(self._send(request, timeout_s, outcome, is_async=True))
        return outcome[0]

    def _send(self, request: Request, timeout_s: float | None, outcome: list[Outcome], *, is_async: bool) -> Pauses:
        site = self._site(is_async=is_async)
        self._scheduler.breathe()
        self._sleeps_since_call = 0
        if local.actor:
            local.actor.makes_calls = True
        answer = self._link.ask("call", site, request, timeout_s)
        if isinstance(answer, Detour):
            yield from self._detour(answer, is_async=is_async)
            answer = self._link.ask("resume_call", answer.ticket, timeout_s)
        if answer.outcome is None:
            self._rounds.crash()
        while answer.early is not None and (launch := self._link.ask("next_early", answer.early)):
            yield from self._launch(launch, is_async=is_async)
        if answer.switch:
            yield False
        outcome.append(answer.outcome)

    # Other processes.

    @property
    def rounds(self) -> Rounds:
        return self._rounds

    def attempt(self) -> int | None:
        lane = self._lane()
        return lane.attempt if lane else None

    def send_from(self, site: Site, request: Request) -> Outcome:
        """A call by a guest, which can neither pause nor start another job."""
        answer: Answer = self._link.ask("call", site, request, None)
        return answer.outcome or self._rounds.crash()

    # Local points.

    def in_job(self) -> bool:
        return self._scheduler.in_round and not self._link.directing

    def local(self, point: LocalPoint, act: Callable[[], _Result], error: Callable[[], Exception]) -> _Result:
        answer: list[LocalAnswer] = []
        self._take(self._local(point, answer, None, is_async=False))
        self._suffer(answer[0], "before", error)
        try:
            return act()
        finally:
            self._suffer(answer[0], "after", error)

    async def alocal(
        self, point: LocalPoint, act: Callable[[], Awaitable[_Result]], error: Callable[[], Exception]
    ) -> _Result:
        answer: list[LocalAnswer] = []
        await self._atake(self._local(point, answer, None, is_async=True))
        self._suffer(answer[0], "before", error)
        try:
            return await act()
        finally:
            self._suffer(answer[0], "after", error)

    def emit(self, kind: str, fields: dict[str, Any]) -> None:
        answer: list[LocalAnswer] = []
        self._take(self._local(LocalPoint(kind, commits=True), answer, fields, is_async=False))
        self._suffer(answer[0], answer[0].when, lambda: TimeoutError(f"{kind} timed out"))

    def _local(self, point: LocalPoint, answer: list[LocalAnswer], emitted: Any, *, is_async: bool) -> Pauses:
        site = self._site(is_async=is_async)
        if emitted is not None:
            self._scheduler.breathe()
        decided = self._link.ask("local", site, point, emitted)
        if isinstance(decided, Detour):
            yield from self._detour(decided, is_async=is_async)
            decided = self._link.ask("resume_local", decided.ticket, emitted)
        answer.append(decided)

    def _suffer(self, answer: LocalAnswer, when: str, error: Callable[[], Exception]) -> None:
        if answer.what and answer.when == when:
            self._rounds.crash() if answer.what == "crash" else _raise(error())

    # What all points share.

    def _lane(self) -> Lane | None:
        lanes = self._rounds.lanes
        if lanes is None or not self.in_job():
            return None
        mine = current_lane.get()
        return mine if mine in lanes.all else lanes.foreground()

    def _site(self, *, is_async: bool) -> Site:
        if local.actor is None and self.in_job():
            local.guest = self._scheduler
            current_lane.set(True)  # marks the task, so that its sleeps are skipped
            return Site(None, places.caller(), guest=True, can_yield=False)
        lane = self._lane()
        # No other task of a loop can run in the middle of a blocking call.
        can_yield = is_async or loops.running_loop() is None
        is_ranked = lane and self._link.director.nemesis.lists_offers
        where, path = places.caller_and_path() if is_ranked else (places.caller(), 0)
        return Site(lane.attempt if lane else None, where, can_yield=can_yield, path=path)

    def _detour(self, detour: Detour, *, is_async: bool) -> Pauses:
        if detour.launch:
            yield from self._launch(detour.launch, is_async=is_async)
        else:
            yield False

    def _launch(self, launch: Launch, *, is_async: bool) -> Pauses:
        lanes, mine = self._rounds.lanes, self._lane()
        assert lanes is not None and mine is not None
        is_copy = launch.subscription is None
        lane = Lane(launch.attempt, mine.call, mine.judge) if is_copy else self.delivery_lane(launch)
        lanes.start(lane, shares_loop=is_async and lanes.is_on_shared_loop())
        yield True

    def _deliver_to_waiting_job(self, nearest: Actor | None) -> bool:
        """Webhooks normally wait for the job to end. One that blocks, or polls its own records, is waiting for them."""
        lanes = self._rounds.lanes
        if lanes is None or not self._link.director.post.subscriptions or self._link.directing:
            return False
        self._sleeps_since_call += 1
        if nearest and nearest.sleeping and self._sleeps_since_call <= _SLEEPS_OF_A_BACK_OFF:
            return False
        if launch := self._link.ask("next_awaited", nearest.deadline_ns if nearest else None):
            lanes.start(self.delivery_lane(launch), shares_loop=lanes.has_tasks)
        return launch is not None

    def _take(self, pauses: Pauses) -> None:
        for first in pauses:
            self._scheduler.pause(first=first)()

    async def _atake(self, pauses: Pauses) -> None:
        for first in pauses:
            if loop := loops.running_loop():
                turn = asyncio.Event()
                self._scheduler.enqueue(lambda: loop.call_soon_threadsafe(turn.set), first=first)  # noqa: B023
                await turn.wait()
            else:
                self._scheduler.pause(first=first)()


def _raise(error: Exception) -> NoReturn:
    raise error


def _allows(pattern: str, host: str, port: int) -> bool:
    name, colon, wanted = pattern.rpartition(":")
    if colon and wanted.isdigit() and ":" not in name:
        return fnmatchcase(host, name) and port in (0, int(wanted))
    return fnmatchcase(host, pattern)
