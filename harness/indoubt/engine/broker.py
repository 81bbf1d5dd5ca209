"""The job's side of the world's broker: what a queue library's adapter calls, in a job, in a fork or in the test."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from indoubt.adapters.queues.base import Message, Outcome, PublishError
from indoubt.core.errors import HarnessError
from indoubt.engine.awaited import RESULT
from indoubt.engine.point_client import PointClient
from indoubt.engine.point_server import PointServer
from indoubt.engine.protocol import Answer, Launch
from indoubt.points.base import Site
from indoubt.points.tasks import Publish
from indoubt.runtime.scheduler import Alarm, local

_Result = TypeVar("_Result")
_MOST_VAIN_LOOKS = 10_000
# The task and number of the step that is publishing, until a message takes them.
_publishing: ContextVar[tuple[str, int] | None] = ContextVar("indoubt_publishing", default=None)


class WorldBroker:
    def __init__(self, client: PointClient, server: PointServer, play: Callable[[int | None], bool]) -> None:
        """`play` runs the next work that is due before a time, for the test itself. False if there is none."""
        self._client, self._channel, self._state = client, client.channel, client.state
        self._scheduler, self._play = client.channel.scheduler, play
        self._looked_ns: int | None = None
        self._vain_looks = 0
        server.tasks.report = self._report

    def _report(self, attempt: int, outcome: Outcome) -> None:
        self._channel.ask(_decided, attempt, outcome)

    # Publishing.

    def publish(self, task: str, arguments: str, send: Callable[[], _Result], error: PublishError) -> _Result:
        self._state.tasks.is_in_use = True
        if not self._client.in_job():
            return send()
        answer = self._client.step(Publish, task, arguments)
        with self._sending(task, answer, error):
            result = send()
        if launch := self._early(task, answer, is_async=False):
            self._client.let_in(launch)
        return result

    async def apublish(
        self, task: str, arguments: str, send: Callable[[], Awaitable[_Result]], error: PublishError
    ) -> _Result:
        self._state.tasks.is_in_use = True
        if not self._client.in_job():
            return await send()
        answer = await self._client.astep(Publish, task, arguments)
        with self._sending(task, answer, error):
            result = await send()
        if launch := self._early(task, answer, is_async=True):
            await self._client.alet_in(launch)
        return result

    @contextmanager
    def _sending(self, task: str, answer: Answer, error: PublishError) -> Iterator[None]:
        self._client.runner.awaited.note_call()
        if answer.commits:
            token = _publishing.set((task, answer.result))
            try:
                yield
            finally:
                _publishing.reset(token)
                self._client.die_if_told(answer)
        if answer.ending != "reply" and answer.ending != "crash":
            raise error(answer.ending)

    def _early(self, task: str, answer: Answer, *, is_async: bool) -> Launch | None:
        if self._state.faults.are_idle:
            return None
        return self._channel.ask(_early, task, answer.result, self._client.site(is_async=is_async))

    def put(self, message: Message) -> None:
        task, n = _publishing.get() or ("", 0)
        if task == message.task:
            _publishing.set(None)
        self._state.tasks.is_in_use = True
        worker = self._client.worker()
        self._channel.ask(_put, message, worker.attempt if worker else None, n if task == message.task else 0)

    def waiting(self, library: str) -> list[str]:
        return self._channel.ask(_waiting, library)

    def shared(self, function: Callable[..., _Result], *args: Any) -> _Result:
        result: _Result = self._channel.ask(_on_shelf, function, *args)
        return result

    def refuse(self, reason: str) -> None:
        self._channel.ask(_refuse, reason)

    # Waiting for results.

    def wait(self, is_ready: Callable[[], object], timeout_s: float | None) -> bool:
        if self._scheduler.in_round:
            return self._scheduler.wait(is_ready, timeout_s, RESULT) if local.actor else bool(is_ready())
        clock = self._state.clock
        until_ns = None if timeout_s is None else clock.elapsed_ns + round(timeout_s * 1e9)
        while not is_ready():
            if self._play(None if until_ns is None else until_ns + 1):
                continue
            if until_ns is None:
                self._never_comes()
            clock.advance_to(until_ns or 0)
            return False
        return True

    def look(self) -> None:
        if self._scheduler.in_round:
            self._client.runner.awaited.note_look()
        elif not self._channel.serving and local.actor is self._scheduler.main:
            self._look_from_test()

    def _look_from_test(self) -> None:
        now_ns = self._state.clock.elapsed_ns
        has_slept = self._looked_ns is not None and now_ns - self._looked_ns >= 1_000_000
        self._vain_looks = 0 if self._state.tasks.pending else self._vain_looks + has_slept
        while has_slept and self._play(now_ns + 1):
            pass
        self._looked_ns = self._state.clock.elapsed_ns
        if self._vain_looks > _MOST_VAIN_LOOKS:
            self._never_comes()

    def _never_comes(self) -> None:
        self._state.never_ends(f"the test waits for ever for {RESULT}: no message is left")

    # Time limits.

    @contextmanager
    def time_limit(self, after_s: float, error: Callable[[], BaseException], *, kills: bool = False) -> Iterator[None]:
        actor, worker = local.actor, self._client.worker()
        if actor is None or worker is None:
            yield
            return

        def ring() -> BaseException:
            worker.killed_by = error if kills else None
            return error()

        actor.alarms.append(alarm := Alarm(self._state.clock.elapsed_ns + round(after_s * 1e9), ring))
        try:
            yield
        finally:
            actor.alarms[:] = [each for each in actor.alarms if each is not alarm]
            worker.killed_by = None if kills else worker.killed_by


# What the channel calls in the test's process.


def _put(server: PointServer, message: Message, attempt: int | None, n: int) -> None:
    server.tasks.put(message, attempt, n)


def _early(server: PointServer, task: str, n: int, site: Site) -> Launch | None:
    return server.tasks.early(task, n, site)


def _decided(server: PointServer, attempt: int, outcome: Outcome) -> None:
    server.tasks.decided(attempt, outcome)


def _waiting(server: PointServer, library: str) -> list[str]:
    return [each.message.id for each in server.state.tasks.pending if each.message.library == library]


def _on_shelf(server: PointServer, function: Callable[..., Any], *args: Any) -> Any:
    return function(server.state.tasks.shelf, *args)


def _refuse(server: PointServer, reason: str) -> None:
    if not server.state.faults.any_fired:
        raise HarnessError(reason)
