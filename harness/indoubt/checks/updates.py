"""No write erases someone else's edit, or blanks a field that the job never saw."""

from collections.abc import Iterator
from typing import Any

from indoubt.checks.case import Case
from indoubt.core.history import Attempt, CallRecord
from indoubt.core.objects import Change, Object, Ref
from indoubt.core.verdict import Violation

_BLANK: tuple[Any, ...] = (None, "", [], {})


def check(case: Case) -> Iterator[Violation]:
    last_look: dict[tuple[Attempt, Ref], CallRecord] = {}
    versions: dict[Ref, list[Change]] = {}
    for call in case.history.of(CallRecord):
        if call.attempt is None:
            continue
        for change in call.changes:
            if change.before and change.after and (look := last_look.get((call.attempt, change.ref))):
                if not versions:
                    for each in case.history.of(Change):
                        versions.setdefault(each.ref, []).append(each)
                yield from _judge(case, call, change, look, versions[change.ref])
        if call.heard and call.accepted:
            for ref in (*call.reads, *(change.ref for change in call.changes)):
                last_look[call.attempt, ref] = call


def _judge(
    case: Case, call: CallRecord, change: Change, look: CallRecord, versions: list[Change]
) -> Iterator[Violation]:
    type_ = case.rules.types.get(change.ref[0])
    before: Object = change.before or {}
    after: Object = change.after or {}
    seen, edited = _seen_and_edited(case, call, change, look, versions)
    for name in change.written:
        subject = f"{name} of {change.ref[0]} {change.ref[1]}"
        if name == look.hidden and after.get(name) in _BLANK and before.get(name) not in _BLANK:
            message = f"{call.point} blanked {subject}, which the job never saw: it was {before[name]!r}"
            yield Violation("lost-update", message, where=call.where)
        if type_ is None or name not in type_.edits or name not in edited:
            continue
        could_check = type_.precondition and not look.writes
        if _erases(seen.get(name), before.get(name), after.get(name), could_check=could_check):
            message = (
                f"{call.point} erased someone else's edit to {subject}: {before.get(name)!r} became {after[name]!r}"
            )
            yield Violation("lost-update", message, where=call.where)


def _seen_and_edited(
    case: Case, call: CallRecord, change: Change, look: CallRecord, versions: list[Change]
) -> tuple[Object, set[str]]:
    """The object as the attempt last saw it, and the fields that others wrote between then and this change."""
    seen_at = max([look.seq, *(each.seq for each in look.changes)])
    seen = next((each.after for each in reversed(versions) if each.seq <= seen_at), None) or {}
    others = [each for each in versions if seen_at < each.seq < change.seq and _is_anothers(case, each, call)]
    return seen, {name for each in others for name in each.written}


def _is_anothers(case: Case, change: Change, call: CallRecord) -> bool:
    if change.by == "job" and change.call is not None:
        return getattr(case.history[change.call], "attempt", None) is not call.attempt
    return change.by != "vendor"


def _erases(seen: Any, theirs: Any, written: Any, *, could_check: bool) -> bool:
    if theirs in (seen, written):
        return False
    if isinstance(theirs, list | dict):
        old, new, now = (
            list(each.items()) if isinstance(each, dict) else each or [] for each in (seen, theirs, written)
        )
        dropped = any(item not in old and item not in now for item in new)
        return dropped or any(item not in new and item in now for item in old)
    # A value set on purpose erases theirs only where a precondition would have stopped it.
    return written == seen or could_check
