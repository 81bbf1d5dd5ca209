"""Faults in when a queue's workers take a message."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from indoubt.core import blind_spots
from indoubt.faults.kind import Arg, Args, FaultKind, once_if
from indoubt.faults.overlap import is_worth_trying
from indoubt.points.base import Site
from indoubt.points.tasks import ComesDue, Published, TaskOpening
from indoubt.state.tasks import Parcel

_NO_TASK = "no task that can suffer it"
_ITSELF = "itself"
_ONE_CONNECTION = (
    "no task ran inside another's transaction, so a missing on_commit cannot show: the transaction that wraps this "
    "test leaves them one connection",
    "Let the test commit for real, as django_db(transaction=True) does.",
)
_AFTER_COMMIT = (
    "The task ran before its publisher had committed. Publish after the commit, as with Django's "
    "transaction.on_commit, or from an outbox."
)


class TaskEarly(FaultKind):
    """a task runs as soon as it is published, before its publisher's next step or commit"""

    name, rank = "task_early", 250
    at, needs = (Published,), _NO_TASK
    advice = dict.fromkeys(("lost-effect", "never-finished", "diverged", "unexpected-effect"), _AFTER_COMMIT)

    def can_strike(self, point: Published, arg: Arg) -> bool:
        return not point.parcel.message.delay_s and _has_room(point.site)

    def apply(self, point: Published, arg: Arg) -> None:
        point.runs_now = True

    def offers(self, point: Published) -> Args:
        return once_if(self.can_strike(point, None))


class TaskLate(FaultKind):
    """a task runs after those that were published later"""

    name, rank = "task_late", 255
    at, needs = (ComesDue,), _NO_TASK
    advice = dict.fromkeys(
        ("lost-effect", "never-finished", "diverged", "missing-prerequisite"),
        "Workers take messages in any order. Publish the second task from the first, or chain them.",
    )

    def apply(self, point: ComesDue, arg: Arg) -> None:
        point.parcel.is_late = point.is_put_off = True

    def offers(self, point: ComesDue) -> Args:
        due = point.state.tasks.due(point.state.writer.now_ns())
        return once_if(any(each.work != point.parcel.work and not each.is_late for each in due))


class TaskDuplicate(FaultKind):
    """a message runs twice, where the library's settings allow that"""

    name, rank = "task_duplicate", 245
    at, needs = (ComesDue,), _NO_TASK
    advice = {
        "duplicate-effect": "With these settings a message runs at least once. Send an idempotency key built from "
        "business facts, or claim the work under a unique constraint."
    }

    def can_strike(self, point: ComesDue, arg: Arg) -> bool:
        return point.state.tasks.terms(point.parcel).may_repeat

    def apply(self, point: ComesDue, arg: Arg) -> None:
        point.state.tasks.pending.insert(0, replace(point.parcel, is_copy=True, is_redelivery=True))

    def offers(self, point: ComesDue) -> Args:
        return once_if(self.can_strike(point, None))


class TaskOverlap(FaultKind):
    """just before a point inside a task, another worker runs a message that is due (`=TASK`, or `=TASK#2` for the
    second such), or the same one, once it has outlived its visibility timeout (`=itself`)"""

    name, rank = "task_overlap", 260
    at, needs, argument = (TaskOpening,), _NO_TASK, "which message"
    advice = {
        "duplicate-effect": "Two workers passed the check together. Claim the work, by business object, with one "
        "insert under a unique constraint, and act only if yours won."
    }

    def can_strike(self, point: TaskOpening, arg: Arg) -> bool:
        return _choose(point, arg) is not None and _has_room(point.step.site)

    def apply(self, point: TaskOpening, arg: Arg) -> None:
        point.lets_in = _choose(point, arg)

    def offers(self, point: TaskOpening) -> Iterator[Arg]:
        step, host = point.step, point.state.tasks.held_by(point.attempt)
        assert host is not None
        for arg, parcel in _candidates(point).items():
            look = step.name, step.site.path, host.parcel.point, parcel.point
            is_related = _may_be_related(host.parcel, parcel)
            if _has_room(step.site) and is_worth_trying(point.state, look, is_related=is_related):
                yield arg


def _has_room(site: Site) -> bool:
    if site.holds_the_only_connection:
        blind_spots.record("store", *_ONE_CONNECTION)
    return not (site.holds_the_only_connection or site.guest)


def _choose(point: TaskOpening, arg: Arg) -> Parcel | None:
    candidates = _candidates(point)
    return candidates.get(arg) if arg else next(iter(candidates.values()), None)


def _candidates(point: TaskOpening) -> dict[Arg, Parcel]:
    """By the argument that names each."""
    queue, now_ns = point.state.tasks, point.state.writer.now_ns()
    seen: Counter[str] = Counter()
    named: dict[Arg, Parcel] = {}
    for parcel in queue.due(now_ns):
        seen[task := parcel.point.removeprefix("queue.")] += 1
        named[task if seen[task] == 1 else f"{task}#{seen[task]}"] = parcel
    host = queue.held_by(point.attempt)
    if host and host.terms.visible_after_s is not None and not (host.is_visible_again or host.parcel.is_copy):
        has_outlived_it = now_ns - host.since_ns >= host.terms.visible_after_s * 1e9
        named |= {_ITSELF: host.parcel} if has_outlived_it else {}
    return named


def _may_be_related(one: Parcel, other: Parcel) -> bool:
    """False only if both have arguments, and no value in common."""
    ours, theirs = (set(re.findall(r"[\w.@-]+(?![\w.@=-])", each.message.arguments)) for each in (one, other))
    return not (ours and theirs and ours.isdisjoint(theirs))
