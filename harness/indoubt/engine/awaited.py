"""Webhooks normally wait for the job to end. A job that blocks, or polls its own records, is waiting for them."""

from indoubt.engine.agenda import Agenda
from indoubt.engine.channel import Channel
from indoubt.engine.point_server import PointServer
from indoubt.engine.workers import Workers
from indoubt.runtime.baton import Seat
from indoubt.state.run_state import RunState

_SLEEPS_OF_A_BACK_OFF = 3  # a timeout, the wait before the next try, and one to spare


class Awaited:
    def __init__(self, state: RunState, agenda: Agenda, channel: Channel) -> None:
        self._state, self._agenda, self._channel = state, agenda, channel
        self._sleeps_since_call = 0

    def note_call(self) -> None:
        self._sleeps_since_call = 0

    def start(self, workers: Workers | None, nearest: Seat | None) -> bool:
        """Starts the next delivery, if it is due before `nearest` wakes."""
        if workers is None or not self._state.webhooks.subscriptions or self._channel.serving:
            return False
        self._sleeps_since_call += 1
        if nearest and nearest.sleeping and self._sleeps_since_call <= _SLEEPS_OF_A_BACK_OFF:
            return False
        return self._deliver(workers, nearest.deadline_ns if nearest else None, in_background=False)

    def start_before(self, workers: Workers, due_ns: int) -> bool:
        """The same, while only background work is left, which sleeps until `due_ns`."""
        return bool(self._state.webhooks.subscriptions) and self._deliver(workers, due_ns, in_background=True)

    def _deliver(self, workers: Workers, before_ns: int | None, *, in_background: bool) -> bool:
        launches = self._channel.ask(PointServer.next_awaited, before_ns, in_background=in_background)
        for launch in launches:
            workers.start(self._agenda.worker(launch), shares_loop=workers.has_tasks or in_background)
        return bool(launches)
