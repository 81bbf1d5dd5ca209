"""No effect stands more often than in the baseline, or more than once if the baseline lacks it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from indoubt.core.effect import Effect
from indoubt.core.history import History
from indoubt.core.verdict import Violation
from indoubt.invariants.rules import Case, Rules
from indoubt.invariants.sameness import Identities
from indoubt.invariants.stakes import stake, times


def check(case: Case) -> Iterator[Violation]:
    if case.baseline is None:
        return
    usual = _groups(case.baseline, case.rules)
    for loose, group in _groups(case.history, case.rules).items():
        in_baseline = Counter(exact for exact, _ in usual.get(loose, ()))
        alike = [effect for _, effect in group]
        if len(alike) > 1 and _were_only_arranged(alike, loose, case.baseline, case.rules):
            continue
        if in_baseline and len(alike) > in_baseline.total():
            yield _violation(alike, in_baseline.total())
            continue
        allowed = max(in_baseline.values(), default=1)
        for exact, count in Counter(exact for exact, _ in group).items():
            if count > allowed:
                yield _violation([effect for key, effect in group if key == exact], allowed if in_baseline else 0)


def _were_only_arranged(alike: list[Effect], loose: Hashable, baseline: History, rules: Rules) -> bool:
    """The test made them in the baseline too, where a job then undid some. Leaving them in place repeats nothing."""
    if any(effect.job for effect in alike):
        return False
    identities = Identities(baseline, rules)
    arranged = (effect for effect in baseline.of(Effect) if effect.job is None and effect.kind == alike[0].kind)
    return len(alike) <= sum(identities.of(effect, loose=True) == loose for effect in arranged)


def repeats_in_baseline(case: Case) -> Iterator[str]:
    for group in _groups(case.history, case.rules).values():
        for exact, count in Counter(exact for exact, effect in group if effect.job).items():
            effect = next(effect for key, effect in group if key == exact)
            if count > 1 and not any(each.match.matches(effect) for each in case.rules.expectations):
                yield (
                    f"{effect.kind} stands {times(count)} with no fault at all. If that is meant, say so with "
                    "world.expect(..., times=) or world.allow_repeats()."
                )


def _groups(history: History, rules: Rules) -> dict[Hashable, list[tuple[Hashable, Effect]]]:
    """Standing effects with their exact identities, grouped by their loose ones."""
    identities, groups = Identities(history, rules), defaultdict(list)
    for effect in history.of(Effect):
        if effect.stands and not rules.kind(effect.kind).repeatable and not _exempt(effect, rules):
            groups[identities.of(effect, loose=True)].append((identities.of(effect), effect))
    return groups


def _exempt(effect: Effect, rules: Rules) -> bool:
    # What stands only because its undo failed later is for `all_or_undone` to judge.
    return bool(effect.undone_by) or any(match.matches(effect) for match in rules.repeats)


def _violation(effects: list[Effect], usual: int) -> Violation:
    against = f"{times(usual)} with no fault" if usual else "never with no fault"
    message = f"{effects[0].kind} stands {times(len(effects))}, and {against}"
    return Violation("duplicate-effect", message, tuple(effects), stake(each.fields for each in effects[usual or 1 :]))
