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
        launches = self._channel.ask(PointServer.next_awaited, nearest.deadline_ns if nearest else None)
        for launch in launches:
            workers.start(self._agenda.worker(launch), shares_loop=workers.has_tasks)
        return bool(launches)
