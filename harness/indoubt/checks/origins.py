"""Where an effect came from. Two that look alike are no repeat if each answers a failure of its own."""

from collections import Counter
from collections.abc import Hashable, Sequence

from indoubt.checks.steps import is_write, step_of
from indoubt.core.effect import Effect
from indoubt.core.history import CallRecord, History, Local, Voided, job_steps


class Origins:
    def __init__(self, history: History) -> None:
        self._history = history
        writes = [step for step in job_steps(history) if is_write(step)]
        succeeded = {_request(step) for step in writes if _has_succeeded(step)}
        # A write that succeeds in the end calls for nothing to be made good.
        self._failures = [step for step in writes if _request(step) not in succeeded]

    def cause(self, effect: Effect) -> Hashable | None:
        """The request whose failure the same attempt met last before it."""
        step = step_of(effect, self._history)
        if step is None:
            return None
        before = [each for each in self._failures if each.attempt is step.attempt and each.seq < step.seq]
        return next((_request(each) for each in reversed(before) if each.point != step.point), None)

    def most_for_one_cause(self, effects: Sequence[Effect]) -> int:
        return max(Counter(map(self.cause, effects)).values(), default=0)

    def are_each_called_for(self, alike: Sequence[Effect], *, each: int = 1, by_others: bool = False) -> bool:
        """Whether no cause has more than `each` of them. With `by_others`, a sweep or a handler may answer a cause."""
        causes = Counter(map(self.cause, alike))
        unexplained = causes.pop(None, 0)
        if any(count > each for count in causes.values()):
            return False
        if not unexplained:
            return True
        return by_others and unexplained <= len(self._causes_before(alike) - causes.keys()) * each

    def _causes_before(self, alike: Sequence[Effect]) -> set[Hashable]:
        """The failures of one operation: a job that fails at two different steps is still one piece of work."""
        own = {step.point for effect in alike if (step := step_of(effect, self._history))}
        last_seq = max(effect.seq for effect in alike)
        failed: dict[str, set[Hashable]] = {}
        for step in self._failures:
            if step.seq < last_seq and step.point not in own:
                failed.setdefault(step.point, set()).add(_request(step))
        for voided in self._history.of(Voided):
            if voided.seq < last_seq and (made_by := step_of(voided.effect, self._history)):
                failed.setdefault(made_by.point, set()).add(_request(made_by))
        return max(failed.values(), key=len, default=set())


def _request(step: CallRecord | Local) -> Hashable:
    return step.point, step.fingerprint


def _has_succeeded(step: CallRecord | Local) -> bool:
    return step.heard and step.accepted if isinstance(step, CallRecord) else step.fault is None
