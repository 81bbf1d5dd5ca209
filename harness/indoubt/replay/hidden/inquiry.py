"""Searches for answers, to a job's questions about replaced values, under which it does what was recorded."""

import heapq
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Generic, TypeVar

from indoubt.engine.run import Run
from indoubt.replay.business import leaf_name, shown
from indoubt.replay.comparing import Finding, changed
from indoubt.replay.hidden.outcome import Outcome
from indoubt.replay.hidden.rewriting import Rewriting
from indoubt.replay.hidden.trial import Answers, Question, Trial
from indoubt.replay.hidden.unknown import MARK
from indoubt.replay.hidden.values import Replaced
from indoubt.replay.session import Session, session_of

T = TypeVar("T")
_MOST_TRIALS = 64
# In all trials: enough once each place has been tried, and the most. Watching one takes tens of microseconds.
_ENOUGH_OPERATIONS, _MOST_OPERATIONS = 100_000, 500_000
_MOST_NAMED = 3
_REMEDY = "List the field under `keep`, or the value in `keep_values`, in [tool.indoubt.redact], and record again."


@dataclass(frozen=True)
class Conclusion(Generic[T]):
    doubt: str  # what to say if nothing is left to report
    report: T | None = None  # of the run that came closest. None if redaction may explain every difference
    findings: tuple[Finding, ...] = ()  # those of that run that no answer takes away


@dataclass(frozen=True)
class _Tried(Generic[T]):
    answers: Answers
    trial: Trial
    outcome: Outcome
    report: T


def inquire(first: Run, again: Callable[[], tuple[Run, T]]) -> Conclusion[T] | None:
    """None if the first run's own report stands. `again` makes the run once more, and says how it ended."""
    session = session_of(first)
    if session is None or not session.study.options.compare:
        return None
    outcome = Outcome.of(first, session)
    if not outcome.distance or not (replaced := Replaced(session.study.recording)):
        return None
    return _Inquiry(replaced, again).conclusion(outcome)


class _Inquiry(Generic[T]):
    def __init__(self, replaced: Replaced, again: Callable[[], tuple[Run, T]]) -> None:
        self._replaced, self._again = replaced, again
        self._rewriting = Rewriting()
        self._tried: list[_Tried[T]] = []
        self._waiting: list[tuple[object, int, Answers, _Tried[T]]] = []
        self._order = count()

    def conclusion(self, first: Outcome) -> Conclusion[T] | None:
        plain = self._try({})
        if plain is None or not plain.trial.asked:
            return None
        if not plain.outcome.repeats(first):
            lack = "No other value could be tried, since the job does something else when it is run again."
            return Conclusion(f"{self._doubt(plain)}\n{lack}")
        self._offer(plain, plain)
        while self._waiting and not self._is_spent():
            *_, answers, parent = heapq.heappop(self._waiting)
            if any(answers == each.answers for each in self._tried):
                continue
            if (tried := self._try(answers)) is None:
                return None
            is_from_closest = parent.outcome.distance <= min(each.outcome.distance for each in self._tried[:-1])
            if not tried.outcome.distance or (is_from_closest and _is_stopped_by_an_unknown(tried, parent.outcome)):
                return Conclusion(self._doubt(tried))
            self._offer(tried, parent)
        return self._what_is_left(plain)

    def _is_spent(self) -> bool:
        operations = sum(each.trial.operations for each in self._tried)
        limit = _MOST_OPERATIONS if self._untried_sites() else _ENOUGH_OPERATIONS
        return len(self._tried) >= _MOST_TRIALS or operations > limit

    def _untried_sites(self) -> set[str]:
        """The places in the code whose questions have only ever been answered as they came out."""
        asked = [question for each in self._tried for question in each.trial.asked.values()]
        return {each.site for each in asked} - {each.site for each in asked if each.answer}

    def _try(self, answers: Answers) -> _Tried[T] | None:
        """None if the run did not get as far as its replay."""
        while True:
            trial = Trial(self._replaced, answers, lambda: Session.requests)
            with self._rewriting.applied(trial.hook):
                run, report = self._again()
            if (session := session_of(run)) is None:
                return None
            if not self._rewriting.catch_up():
                self._tried.append(_Tried(answers, trial, Outcome.of(run, session, trial.explains), report))
                return self._tried[-1]

    def _offer(self, tried: _Tried[T], parent: _Tried[T]) -> None:
        """The closest runs are built on first. One that has moved away is, only by the questions that it has met."""
        has_moved_away = tried.outcome.distance > parent.outcome.distance
        turns: Counter[str] = Counter()  # so that a long loop does not keep other places waiting
        for question, change in _changes(tried):
            is_new = question.key not in parent.trial.asked
            if is_new or not has_moved_away:
                turns[question.site] += 1
                rank = not is_new, tried.outcome.distance, len(tried.answers), turns[question.site]
                heapq.heappush(self._waiting, (rank, next(self._order), {**tried.answers, **change}, tried))

    def _what_is_left(self, plain: _Tried[T]) -> Conclusion[T] | None:
        closest = min(self._tried, key=lambda each: each.outcome.distance)
        findings, untried = closest.outcome.findings, self._untried_sites()
        if self._waiting:
            has_gaps = any(each.site in untried for each in closest.trial.asked.values())
            findings = [firm for each in findings if not has_gaps and (firm := self._firm_part(each, closest))]
        if closest is plain and findings == plain.outcome.findings:
            return None
        if closest.outcome.stop:
            findings = [each for each in findings if each.code != "lost-effect"]
        doubt = self._doubt(closest)
        if not findings and not (closest.outcome.stop and not self._waiting):
            return Conclusion(doubt)
        proviso = f" (allowing for the redacted {self._places(closest)})" if closest.answers else ""
        return Conclusion(doubt, closest.report, tuple(replace(e, message=e.message + proviso) for e in findings))

    def _firm_part(self, finding: Finding, closest: _Tried[T]) -> Finding | None:
        """Where the answers were too many to try, only what none of those that were tried has moved is real."""
        place = finding.number, finding.kind
        if finding.code == "lost-effect":
            return finding if all(place in each.outcome.lost for each in self._tried) else None
        if not finding.differences:
            rivals = (e for e in self._tried if e.outcome.lost <= closest.outcome.lost or _is_sweeping(e, finding))
            return finding if all(_count(e, finding) >= _count(closest, finding) for e in rivals) else None
        firm = list(finding.differences)
        for outcome in (each.outcome for each in self._tried if place not in each.outcome.lost):
            theirs = [one for each in outcome.findings if (each.number, each.kind) == place for one in each.differences]
            firm = [each for each in firm if each in theirs]
        return replace(finding, differences=tuple(firm), message=changed(*place[::-1], firm)) if firm else None

    def _doubt(self, tried: _Tried[T]) -> str:
        return f"the job differs, but it may need what redaction replaced: {self._places(tried)}. {_REMEDY}"

    def _places(self, tried: _Tried[T]) -> str:
        asked = [each for each in tried.trial.asked.values() if MARK not in each.value]
        by_value = {each.value: each for each in reversed([each for each in asked if each.answer] or asked)}
        by_field = {self._replaced.field_of(value): each for value, each in by_value.items()}
        return " and ".join(_place(field, each) for field, each in list(by_field.items())[:_MOST_NAMED])


def _place(field: str, question: Question) -> str:
    file, line, _ = question.site.rsplit(":", 2)
    return f"{f'`{field}`' if field else 'text'} ({shown(question.value)}) at {os.path.relpath(file)}:{line}"


def _changes(tried: _Tried[T]) -> Iterator[tuple[Question, Answers]]:
    """Another answer to all that one place in the code asks, or to one question."""
    by_site = defaultdict(list)
    for each in tried.trial.asked.values():
        if each.key not in tried.answers and each.site not in tried.answers:
            by_site[each.site].append(each)
    for site, asked in by_site.items():
        whole = [(asked[0], site)] if len(asked) > 1 else []
        for question, key in (*whole, *((each, each.key) for each in asked[:_MOST_TRIALS])):
            yield from ((question, {key: answer}) for answer in range(1, question.alternatives + 1))


def _is_stopped_by_an_unknown(tried: _Tried[T], parent: Outcome) -> bool:
    """As when a fake refuses it for an amount. If that is where the runs part, nothing is known of the rest."""
    now = tried.outcome
    if not (tried.trial.made_unknowns and now.stop) or now.stop == parent.stop or now.is_stop_meant:
        return False
    if any(each.code != "lost-effect" for each in now.findings):
        return False
    differing = {leaf_name(one.field) for each in parent.findings for one in each.differences}
    is_no_earlier = parent.stop is not None and now.sent >= parent.sent
    return bool(now.sent - parent.sent or is_no_earlier or (differing and differing <= now.unknown_fields))


def _is_sweeping(tried: _Tried[T], finding: Finding) -> bool:
    """Whether one answer for a whole loop has lost effects of this kind. The right ones may be some of each."""
    is_for_a_site = any(isinstance(key, str) for key in tried.answers)
    return is_for_a_site and any(kind == finding.kind for _, kind in tried.outcome.lost)


def _count(tried: _Tried[T], finding: Finding) -> int:
    return sum((e.code, e.kind) == (finding.code, finding.kind) and not e.differences for e in tried.outcome.findings)
