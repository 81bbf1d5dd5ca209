"""What the application has handed to people."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from indoubt.core.history import History, Strike
from indoubt.core.verdict import Violation
from indoubt.core.wording import masked

if TYPE_CHECKING:
    from indoubt.checks.rules import Case


def new_escalations(source: str, history: History, baseline: History | None) -> list[Any]:
    """Without a baseline, what was there before the first fault (or the first job) stands in for it."""
    seen = history.observed(source)
    if baseline is not None:
        usual = baseline.observed(source)[-1:]
    else:
        strikes = history.of(Strike)
        usual = [each for each in seen if each.seq < strikes[0].seq][-1:] if strikes else seen[:1]
    left = Counter(masked(repr(item)) for each in usual for item in each.value)
    new = []
    for item in seen[-1].value if seen else ():
        left[masked(repr(item))] -= 1
        if left[masked(repr(item))] < 0:
            new.append(item)
    return new


def check(case: "Case") -> Iterator[Violation]:
    for rule in case.rules.escalations:
        for observation in case.history.observed(rule.source)[-1:]:
            for item in observation.value:
                fields = item if isinstance(item, dict) else {}
                if lacking := [name for name in rule.needs if fields.get(name) in (None, "", [], {})]:
                    message = f"an escalation lacks {', '.join(lacking)}: {repr(item)[:200]}"
                    yield Violation("incomplete-escalation", message, where=rule.where)
                    break
