"""The history as it is written, with who is acting, and the timers of the services. It is their `Host`."""

import heapq
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from indoubt.core.effect import Effect, Tier
from indoubt.core.errors import HarnessError
from indoubt.core.history import AnyEntry, Call, History, Local, Note, Voided
from indoubt.core.objects import Change, Event
from indoubt.runtime.clock import Clock


@dataclass(slots=True)
class Acting:
    by: str = "test"
    step: Call | Local | None = None  # what set this off


@dataclass(order=True, slots=True)
class Timer:
    due_ns: int
    order: int
    action: Callable[[], object] = field(compare=False)
    cause: Call | Local | None = field(compare=False)
    awaited: bool = field(compare=False)


class Journal:
    def __init__(self, clock: Clock, seed: str) -> None:
        self.clock, self.seed = clock, seed
        self.history = History()
        self.acting = Acting()
        self.timers: list[Timer] = []
        self.accounts: dict[str, str] = {}  # the tenant of each declared credential
        self.tier_of: Callable[[str], Tier] = lambda kind: "external"
        self.on_event: Callable[[Event], None] = lambda event: None
        self._timers_made = 0
        self._behind_ns = 0  # timers fire when somebody looks, but as of the moment they were due
        self._pid = os.getpid()

    def add(self, entry: AnyEntry) -> None:
        if os.getpid() != self._pid:
            raise HarnessError(
                "a job used a fake's helper in an attempt that a crash ends, where the change would be lost. "
                'Arrange it before the job, go through the SDK, or use explore(crash="raise").'
            )
        self.history.add(entry, self.now())

    def now(self) -> float:
        return self.clock.wall() - self._behind_ns / 1e9

    def now_ns(self) -> int:
        return self.clock.elapsed_ns - self._behind_ns

    def later(self, delay_s: float, action: Callable[[], object], *, awaited: bool = True) -> None:
        self._timers_made += 1
        due_ns = self.now_ns() + round(delay_s * 1e9)
        heapq.heappush(self.timers, Timer(due_ns, self._timers_made, action, self.acting.step, awaited))

    def catch_up(self) -> None:
        if self.timers and self.acting.by == "test":
            self.clock.wall()
            while self.timers and self.timers[0].due_ns <= self.clock.elapsed_ns:
                self._fire(heapq.heappop(self.timers))

    def next_awaited_ns(self) -> int | None:
        return min((timer.due_ns for timer in self.timers if timer.awaited), default=None)

    def hasten(self, cause: Call) -> None:
        """Fires now the first timer that a call set off."""
        if timer := min((each for each in self.timers if each.cause is cause and each.awaited), default=None):
            self.timers.remove(timer)
            heapq.heapify(self.timers)
            self._fire(timer)

    def _fire(self, timer: Timer) -> None:
        outer, self.acting = self.acting, Acting("vendor", timer.cause)
        self._behind_ns = max(0, self.clock.elapsed_ns - timer.due_ns)
        try:
            timer.action()
        finally:
            self.acting, self._behind_ns = outer, 0

    def changed(self, change: Change) -> None:
        change.by, step = self.acting.by, self.acting.step
        if step:
            change.call, change.job = step.seq, step.attempt.job if step.attempt else None
        self.add(change)

    def committed(self, effect: Effect) -> None:
        if step := self.acting.step:
            effect.call, effect.job = step.seq, step.attempt.job if step.attempt else None
            effect.credential = step.credential if isinstance(step, Call) else None
            step.effects.append(effect)
        effect.tier = self.tier_of(effect.kind)
        for undone in effect.undoes:
            undone.undone_by += (effect,)
        self.add(effect)

    def failed(self, effect: Effect) -> None:
        self.add(voided := Voided(effect))
        effect.failed_seq = voided.seq

    def announced(self, event: Event) -> None:
        self.on_event(event)

    def account(self, credential: str | None) -> str:
        return self.accounts.get(credential or "", "")

    def note(self, topic: str, text: str, **data: Any) -> None:
        step = self.acting.step
        self.add(Note(topic, text, data, step.attempt.job if step and step.attempt else None))
