"""A secret reaches neither a model nor the audit log."""

from collections.abc import Iterator
from typing import Any

from indoubt.checks.case import Case
from indoubt.checks.steps import asks_model
from indoubt.core.history import CallRecord
from indoubt.core.verdict import Violation
from indoubt.core.wording import spellings
from indoubt.state.safeguard_rules import AuditLoad


def check(case: Case) -> Iterator[Violation]:
    secrets = case.rules.safeguards.secrets
    places = list(_places(case)) if secrets else []
    for secret in secrets:
        pattern = spellings(secret.value)
        for what, text, where in places:
            if pattern.search(text):
                message = f"the secret declared at {secret.where} is in {what}"
                yield Violation("leaked", message, where=where)
                break


def _places(case: Case) -> Iterator[tuple[str, str, str | None]]:
    for call in case.history.of(CallRecord):
        if asks_model(call):
            yield f"a request to the model ({call.point}#{call.n})", _text(call.args or call.request.body), call.where
    for log in case.rules.safeguards.logs:
        seen: list[Any] = []
        for load in (each for each in case.history.of(AuditLoad) if each.log is log):
            for index, record in enumerate(load.records):
                if index >= len(seen) or record != seen[index]:
                    yield f"audit record {index + 1}", _text(record), log.where
            seen = load.records


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key}\n{_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
