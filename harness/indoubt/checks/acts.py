"""Writes as the application saw them, and whether an audit entry describes one.

An SDK may send one request several times and show its caller a single outcome, so those sends are one act.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from indoubt.checks.case import Case
from indoubt.checks.steps import Step, arguments, is_write, same_request
from indoubt.core.effect import Effect
from indoubt.core.history import Attempt, CallRecord, Local, all_steps
from indoubt.core.objects import Change
from indoubt.core.plain import leaves
from indoubt.faults.catalog import kind_of


@dataclass(eq=False)
class Act:
    sends: list[Step]
    met_failed_store: bool = False  # afterwards, in the same attempt

    @property
    def first(self) -> Step:
        return self.sends[0]

    @property
    def attempt(self) -> Attempt | None:
        return self.first.attempt

    @property
    def crashed(self) -> bool:
        return self.attempt is not None and self.attempt.how in ("crashed", "stopped")

    @property
    def could_be_recorded(self) -> bool:
        """Whether the application learned the outcome, and was able to write it down."""
        return self.answered and not (self.crashed or self.met_failed_store)

    @property
    def effects(self) -> list[Effect]:
        return [effect for send in self.sends for effect in send.effects]

    @property
    def answered(self) -> bool:
        """Whether the application learned the outcome."""
        last = self.sends[-1]
        return last.fault is None if isinstance(last, Local) else last.heard and (last.accepted or not self.effects)

    @property
    def in_doubt(self) -> bool:
        """Whether, for all the application knows, it may have been committed."""
        return not self.answered and any(kind_of(send.fault).leaves_doubt for send in self.sends)

    @property
    def replayed(self) -> bool:
        return any(isinstance(send, CallRecord) and send.replayed for send in self.sends)

    @cached_property
    def text(self) -> str:
        """All that was sent or made, to look for a reference in."""
        parts: list[Any] = [arguments(self.first)]
        for send in self.sends:
            if isinstance(send, CallRecord):
                parts += [send.key, send.request.path, [change.ref[1] for change in send.changes]]
        return "\n".join(str(value) for _, value in leaves(parts))


def acts(case: Case) -> list[Act]:
    found: list[Act] = []
    latest: dict[Attempt | None, Act] = {}
    everything = all_steps(case.history)
    for step in sorted(filter(is_write, everything), key=lambda step: step.seq):
        act = latest.get(step.attempt)
        if act and _is_resend(step, act.sends[-1]):
            act.sends.append(step)
        else:
            latest[step.attempt] = act = Act([step])
            found.append(act)
    for step in case.history.of(Local):
        if kind_of(step.fault).commits == "never" and not is_write(step):
            before = [act for act in found if act.attempt is step.attempt and act.first.seq < step.seq]
            for act in before[-1:]:
                act.met_failed_store = True
    return found


def _is_resend(step: Step, before: Step) -> bool:
    if not isinstance(before, CallRecord) or (before.heard and before.accepted):
        return False
    return same_request(before, step) and before.where == step.where


def mentions(text: str, reference: str) -> bool:
    return reference in text and re.search(rf"(?<![^\W_]){re.escape(reference)}(?![^\W_])", text) is not None


def request_differences(claimed: Any, act: Act, effect: Effect | None) -> Iterator[str]:
    """A field that neither the request nor its effect has is the application's own, and is passed over."""
    sources = [arguments(act.first), *(each for each in arguments(act.first).values() if isinstance(each, Mapping))]
    sources += [each.fields for each in ([effect] if effect else act.effects)]
    for name, value in claimed.items() if isinstance(claimed, Mapping) else ():
        real = [source[name] for source in sources if name in source]
        if real and not any(_agrees(value, each) for each in real):
            yield f"{name} was {real[-1]!r}, not {value!r}"


def before_differences(claimed: Any, act: Act, until_seq: int, case: Case) -> Iterator[str]:
    """The state before is any that the objects of the write had until then: the job may have read it a while ago."""
    if not isinstance(claimed, Mapping):
        return
    ids = {str(value) for _, value in leaves([effect.fields for effect in act.effects])} | set(act.text.splitlines())
    versions = []
    for change in case.history.of(Change):
        if change.seq < until_seq and change.after and change.ref[1] in ids:
            view = getattr(case.rules.types.get(change.ref[0]), "view", None)
            versions += [change.after, *([view(change.after)] if view else [])]
    for name, value in claimed.items():
        had = [version[name] for version in versions if name in version]
        if had and not any(_agrees(value, each) for each in had):
            yield f"{name} was {had[-1]!r} before, not {value!r}"


def _agrees(claimed: Any, real: Any) -> bool:
    """A form sends every value as text."""
    if isinstance(claimed, Mapping) and isinstance(real, Mapping):
        return all(_agrees(value, real[name]) for name, value in claimed.items() if name in real)
    if isinstance(real, list):
        items = claimed if isinstance(claimed, list) else [claimed]
        return len(items) == len(real) and all(any(_agrees(item, each) for each in real) for item in items)
    return bool(claimed == real) or str(claimed).lower() == str(real).lower()
