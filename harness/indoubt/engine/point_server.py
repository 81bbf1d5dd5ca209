"""Decides what happens at each step of a job.

The server stays in the test's process, with the run's state. Jobs may be in a forked child, so all that they ask and
are told is plain data, and the `PointClient` on their side carries it out.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from indoubt.core import blind_spots
from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt, Claim, Ended, History, How, Local, Note
from indoubt.core.http import Reply
from indoubt.core.schedule import Schedule
from indoubt.core.trail import Glimpse
from indoubt.engine.agenda import Agenda
from indoubt.engine.circles import CircleWatch
from indoubt.engine.deliveries import Deliveries
from indoubt.engine.protocol import Answer, Detour, Launch
from indoubt.engine.states.stretches import Stretches
from indoubt.engine.tasks import Tasks
from indoubt.faults.catalog import kind_of
from indoubt.faults.nemesis import due, visit
from indoubt.points.base import Site, Step
from indoubt.points.http import Send
from indoubt.points.moments import Edge, Inside, Turn
from indoubt.state.reports import TOLD
from indoubt.state.run_state import RunState

_ONE_CONNECTION = (
    "no webhook was delivered inside a transaction, since the one that wraps this test leaves them one connection",
    "Let the test commit for real, as django_db(transaction=True) does.",
)


class PointServer:
    def __init__(self, state: RunState) -> None:
        self.state, self.agenda = state, Agenda(state)
        self._deliveries = self.agenda.sources["webhook"] = Deliveries(state, self.agenda)
        self.tasks = self.agenda.sources["task"] = Tasks(state, self.agenda)
        self.stretches: Stretches | None = None  # while a round of overlapping work is watched
        self._circles = CircleWatch(state)
        self._held: dict[int, Step] = {}  # by ticket, while other work goes first
        self._head_start: tuple[Step, int] | None = None  # and how long the history was as it began
        self._tickets = count(1)
        self._steps_taken: dict[Attempt, int] = {}
        self._copied: set[Attempt] = set()

    # Steps.

    def reach(self, make: Callable[..., Step], site: Site, *details: Any) -> Answer | Detour:
        """A `Detour` means that other work goes first. The caller then asks to `resume`."""
        step = make(self.state, site, *details)
        if self.stretches:
            self.stretches.reach(step)
        if step.attempt is None or site.guest:
            return self._take(step)
        if self._switches(step):
            launch = None
        elif not (launch := self._other_work(step, step.attempt)):
            return self._come_to(step)
        return Detour(self._hold(step), launch)

    def resume(self, ticket: int) -> Answer | Detour:
        step = self._held.pop(ticket)
        if not (self._head_start and self._head_start[0] is step):
            return self._come_to(step)
        length, self._head_start = self._head_start[1], None
        if step.attempt and step.attempt.how != "ok" and length != len(self.state.history):
            self._take_back_head_start(step)
        return self._take(step)

    def _hold(self, step: Step) -> int:
        self._held[ticket := next(self._tickets)] = step
        return ticket

    def _come_to(self, step: Step) -> Answer | Detour:
        if not (step.site.is_aside and self.state.faults.armed and self._gives_head_start(step)):
            return self._take(step)
        self._head_start = step, len(self.state.history)
        return Detour(self._hold(step), None, is_head_start=True)

    def _gives_head_start(self, step: Step) -> bool:
        state = self.state
        if self._head_start or state.plan.forks is None or step.attempt not in state.running:
            return False
        armed = due(step)
        return bool(armed and kind_of(armed.fault).kills) and (step.name, step.n) not in state.forks.awaited

    def _take_back_head_start(self, step: Step) -> None:
        state = self.state
        state.forks, state.again = replace(state.forks, awaited=state.forks.awaited | {(step.name, step.n)}), True

    def _take(self, step: Step) -> Answer:
        state, site = self.state, step.site
        state.writer.catch_up()
        visit(step)
        if site.glimpse:
            state.sightings.glimpses[step.entry.seq] = site.glimpse
        if site.guest:
            state.clock.is_observed = True
        self._circles.count(step)
        answer = Answer(step.ending, step.commits == "now", step.result())
        if isinstance(step, Send) and step.ending != "crash":
            if step.events_come_first or (state.faults.armed and self._is_hurried(step)):
                state.writer.hasten(step.entry)
                answer.early = step.entry.seq
            else:
                if self.stretches:
                    self.stretches.reach(step, after=True)
                answer.switch = self._switches(step, after=True)
        return answer

    def _switches(self, step: Step, *, after: bool = False) -> bool:
        return len(self.state.running) > 1 and step.can_branch and bool(visit(Turn(step, after=after)))

    def _other_work(self, step: Step, attempt: Attempt) -> Launch | None:
        nth = self._steps_taken[attempt] = self._steps_taken.get(attempt, 0) + 1
        if self.state.faults.are_idle:
            return None
        return self._second_copy(attempt, nth) or self._overlapping(step) or self.tasks.overlapping(step)

    def _second_copy(self, attempt: Attempt, nth: int) -> Launch | None:
        if attempt.copy or attempt.last or attempt.number > 1 or not attempt.faultable or attempt in self._copied:
            return None
        if not visit(Inside(self.state, attempt, nth)):
            return None
        self._copied.add(attempt)
        return self.agenda.sources[attempt.role].copy(attempt)

    def _overlapping(self, step: Step) -> Launch | None:
        if not (step.can_branch and step.is_offered and self.state.webhooks.subscriptions):
            return None
        if step.site.holds_the_only_connection:
            if self.state.webhooks.outstanding(self.state.writer.now_ns()):
                blind_spots.record("store", *_ONE_CONNECTION)
            return None
        return self._deliveries.overlapping(step)

    def _is_hurried(self, send: Send) -> bool:
        return bool(send.call.trace.events) and self._deliveries.is_hurried(send.entry.seq)

    # Attempts.

    def next_early(self, call: int) -> list[Launch]:
        return self._deliveries.take(cause=call)

    def next_awaited(self, before_ns: int | None, *, in_background: bool = False) -> list[Launch]:
        """The next delivery, for a job that is waiting and would wake at `before_ns`. The clock moves on to it."""
        is_awaited = in_background or any(attempt.role in ("job", "task") for attempt in self.state.running)
        if self.state.webhooks.loop or not is_awaited:
            return []
        return self.agenda.next(["webhook", "task"], before_ns)

    def next_task(self, before_ns: int | None) -> list[Launch]:
        """The same, for anyone who is waiting for a task's result."""
        return self.agenda.next(["task"], before_ns)

    def edge(self, seq: int | None) -> Edge:
        attempt = self.state.attempt(seq)
        assert attempt is not None
        return Edge(self.state, attempt)

    def strike_edge(self, seq: int | None) -> None:
        visit(self.edge(seq))

    def end(
        self, seq: int | None, how: How, error: str | None = None, where: str | None = None, answer: Reply | None = None
    ) -> bool:
        """Returns whether any fault has fired."""
        attempt = self.state.attempt(seq)
        if attempt and not attempt.how:
            if answer:
                self.agenda.sources[attempt.role].answered(attempt, answer)
            self.state.running.remove(attempt)
            attempt.how, attempt.error, attempt.where = how, error, where
            self.state.writer.add(ended := Ended(attempt))
            attempt.ended_seq = ended.seq
            if glimpse := self.state.sightings.last_glimpses.pop(seq, None):
                self.state.sightings.glimpses[ended.seq] = glimpse
            self.agenda.sources[attempt.role].ended(attempt, answer.status if answer else None)
        return self.state.faults.any_fired

    def end_all(self, how: How) -> None:
        if self._head_start:  # something else has ended the round
            self._take_back_head_start(self._head_start[0])
            self._head_start = None
        for attempt in list(self.state.running):
            attempt.in_force = attempt.in_force or how == "crashed"
            self.end(attempt.seq, how)

    # What else a job can ask.

    def inject(self, schedule: Schedule) -> None:
        self.state.faults.inject(schedule)

    def refuse_host(self, host: str, port: int | None, library: str) -> None:
        raise HarnessError(self.state.services.stopped(host, port, library))

    def cannot_judge(self, reason: str) -> None:
        raise HarnessError(reason)

    def note(self, note: Note) -> None:
        self.catch_up()
        self.state.writer.add(note)

    def note_failure(self, text: str) -> None:
        """Work that fails after nothing but a crash has not coped with what the crash left, so it is not excused."""
        if any(not kind_of(fault).kills for fault in self.state.history.faults):
            self.note(Note(TOLD, text))

    def note_claim(self, seq: int | None, claim: Claim) -> None:
        attempt = self.state.attempt(seq)
        if step := next((each for each in reversed(self.state.history.of(Local)) if each.attempt is attempt), None):
            step.claim = claim

    def note_last_glimpse(self, seq: int | None, glimpse: Glimpse) -> None:
        self.state.sightings.last_glimpses[seq] = glimpse

    def note_history_read(self) -> None:
        self.state.sightings.was_history_read = True

    def catch_up(self) -> None:
        self.state.writer.catch_up()

    def snapshot(self) -> History:
        self.catch_up()
        return self.state.history
