"""What jobs sent, seen the same way whether it was an HTTP call or an emitted effect."""

from fnmatch import fnmatchcase
from typing import Any

from indoubt.checks.case import Case
from indoubt.core.effect import Effect, Match
from indoubt.core.history import CallRecord, History, Local, job_steps
from indoubt.faults.catalog import kind_of

Step = CallRecord | Local


def writes(history: History) -> list[Step]:
    return [step for step in job_steps(history) if is_write(step)]


def is_write(step: Step) -> bool:
    """Asking a model and renewing a token are POSTs that change nothing of the user's."""
    if isinstance(step, Local):
        return bool(step.effects) or (kind_of(step.fault).is_sent and not arrived(step))
    return step.writes and not asks_model(step) and not step.asks_for_token


def asks_model(step: Step) -> bool:
    return step.point.startswith("llm.")


def arrived(step: Step) -> bool:
    return kind_of(step.fault).arrives


def step_of(effect: Effect, history: History) -> Step | None:
    step = None if effect.call is None else history[effect.call]
    return step if isinstance(step, CallRecord | Local) else None


def same_request(one: Step, other: Step) -> bool:
    if one.point != other.point:
        return False
    if isinstance(one, CallRecord) and isinstance(other, CallRecord):
        return one.fingerprint == other.fingerprint
    if one.effects and other.effects:
        return arguments(one) == arguments(other)
    # An emit that a fault stopped left no fields to compare.
    return one.attempt is not None and other.attempt is not None and one.attempt.job == other.attempt.job


def arguments(step: Step) -> dict[str, Any]:
    if isinstance(step, CallRecord):
        return step.args
    fields = step.effects[0].fields if step.effects else {}
    return {name: value for name, value in fields.items() if not (name == "id" and str(value).startswith("emitted_"))}


def kinds_of(step: Step, case: Case) -> tuple[str, ...]:
    """What it committed, or else what it could have."""
    if step.effects:
        return tuple(dict.fromkeys(effect.kind for effect in step.effects))
    return case.rules.kinds_of(step.point) if isinstance(step, CallRecord) else (step.point,)


def is_at(step: Step, scope: Match) -> bool:
    return not scope.fields and (step.point == scope.kind or fnmatchcase(step.point, scope.kind))


def overlap(one: Match, other: Match) -> bool:
    """Whether one effect could match both."""
    return one.kind == other.kind and all(other.fields.get(name, value) == value for name, value in one.fields.items())
