"""Webhooks and tasks normally wait for the job to end. A job that blocks, or polls, is waiting for them."""

from indoubt.engine.agenda import Agenda
from indoubt.engine.channel import Channel
from indoubt.engine.point_server import PointServer
from indoubt.engine.protocol import Launch
from indoubt.engine.workers import Workers
from indoubt.runtime.baton import Seat
from indoubt.state.run_state import RunState

RESULT = "a task's result"  # what a thread waits for
_SLEEPS_OF_A_BACK_OFF = 3  # a timeout, the wait before the next try, and one to spare


class Awaited:
    def __init__(self, state: RunState, agenda: Agenda, channel: Channel) -> None:
        self._state, self._agenda, self._channel = state, agenda, channel
        self._sleeps_since_call = 0
        self._wants_result = False

    def note_call(self) -> None:
        self._sleeps_since_call, self._wants_result = 0, False

    def note_look(self) -> None:
        """Someone has asked for a task's result, so a wait that follows is no back-off."""
        self._wants_result = True

    def start(self, workers: Workers | None, nearest: Seat | None) -> bool:
        """Starts the next delivery, if it is due before `nearest` wakes."""
        if workers is None or not self._has_sources() or self._channel.serving:
            return False
        before_ns = nearest.deadline_ns if nearest else None
        is_for_result = self._wants_result or any(seat.waits_for == RESULT for seat in self._channel.scheduler.actors)
        if is_for_result and self._start(workers, self._channel.ask(PointServer.next_task, before_ns)):
            return True
        self._sleeps_since_call += 1
        if nearest and nearest.sleeping and self._sleeps_since_call <= _SLEEPS_OF_A_BACK_OFF:
            return False
        return self._deliver(workers, before_ns, in_background=False)

    def start_before(self, workers: Workers, due_ns: int) -> bool:
        """The same, while only background work is left, which sleeps until `due_ns`."""
        return self._has_sources() and self._deliver(workers, due_ns, in_background=True)

    def _has_sources(self) -> bool:
        return bool(self._state.webhooks.subscriptions) or self._state.tasks.is_in_use

    def _deliver(self, workers: Workers, before_ns: int | None, *, in_background: bool) -> bool:
        launches = self._channel.ask(PointServer.next_awaited, before_ns, in_background=in_background)
        return self._start(workers, launches, in_background=in_background)

    def _start(self, workers: Workers, launches: list[Launch], *, in_background: bool = False) -> bool:
        for launch in launches:
            workers.start(self._agenda.worker(launch), shares_loop=workers.has_tasks or in_background)
        return bool(launches)
