"""What the application has handed to people."""

from collections.abc import Iterator

from indoubt.checks.case import Case
from indoubt.core.verdict import Violation


def check(case: Case) -> Iterator[Violation]:
    for rule in case.rules.escalations:
        for observation in case.history.observed(rule.source)[-1:]:
            for item in observation.value:
                fields = item if isinstance(item, dict) else {}
                if lacking := [name for name in rule.needs if fields.get(name) in (None, "", [], {})]:
                    message = f"an escalation lacks {', '.join(lacking)}: {repr(item)[:200]}"
                    yield Violation("incomplete-escalation", message, where=rule.where)
                    break
