"""Plays a recording against fakes of its own, away from the test's world.

A performance is a run like any other, with the recorded requests for a job. Its effects are what a replay expects.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from indoubt.core import history
from indoubt.core.verdict import Plan
from indoubt.replay.business import Business
from indoubt.replay.following import Follower, Score, Step
from indoubt.replay.sends import Sent
from indoubt.runtime.clock import Clock
from indoubt.service import Call, Refusal
from indoubt.state.history_writer import Acting
from indoubt.state.run_state import RunState

_MOST_WAITS = 1_000


class _OwnClock:
    """The world's clock is installed while a rehearsal runs, and must not be moved by it."""

    def __init__(self, start_s: float) -> None:
        self.start_s, self.elapsed_ns = start_s, 0

    def wall(self) -> float:
        return self.start_s + self.elapsed_ns / 1e9


class Rehearsal:
    def __init__(self, score: Score, business: Business, start_s: float) -> None:
        self._clock = _OwnClock(start_s)
        self.state = state = RunState(Plan(seed="rehearsal"), cast(Clock, self._clock))
        self.writer, self.rules, self.services = state.writer, state.rules, state.services
        self.follower = Follower(score, business, self.writer, self.services, self.rules)
        self.events = state.webhooks.announced
        self.step_of: dict[int, Step] = {}  # by the `seq` of the call that played it
        self.writer.add(job := history.Attempt("job#1", "job", "the recording"))
        self._job = job

    def perform(self) -> None:
        self.follower.arrange()
        for step in self.follower.score.steps:
            self.wait_for(step.sent)
            self.play(step, follow=True)
        for _ in range(_MOST_WAITS):
            if not (due_ns := [timer.due_ns for timer in self.state.timers.pending if timer.awaited]):
                break
            self._clock.elapsed_ns = max(self._clock.elapsed_ns, *due_ns)
            self.writer.catch_up()

    def wait_for(self, sent: Sent) -> None:
        behind_s = 1.0 if sent.at is None else sent.at - self._clock.wall()
        self._clock.elapsed_ns += round(max(behind_s, 0.001) * 1e9)
        self.writer.catch_up()

    def play(self, step: Step, *, follow: bool = False) -> history.CallRecord:
        driver = self.services.named(step.service)
        if "admit" not in vars(driver.service):
            vars(driver.service)["admit"] = partial(_admit_anyone, driver.service.admit)
        call = driver.service.resolve(request := self.follower.pairing.ids.translate(step.sent.request))
        record = history.CallRecord(step.point, 1, self._job, request, step.writes, call.args, driver.fingerprint(call))
        self.writer.add(record)
        self.step_of[record.seq] = step
        self.writer.acting = Acting("job", record)
        try:
            record.answer = self.follower.serve(driver, call, driver.serve)[0] if follow else driver.serve(call)
        finally:
            self.writer.acting = Acting()
        record.accepted, record.replayed = driver.service.succeeded(record.answer), call.trace.replayed
        record.reads, record.changes = call.trace.reads, call.trace.changes
        return record


def _admit_anyone(admit: Callable[[Call], None], call: Call) -> None:
    """Most recorders drop or garble credentials. The vendor let the call in, and that is what counts."""
    with suppress(Refusal):
        admit(call)
