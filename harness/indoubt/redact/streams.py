"""Event streams. A secret can lie across several fragments of a model's answer, so they are joined first."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from indoubt.redact.field_names import Path
from indoubt.redact.redactor import Redactor

EVENT_STREAM = re.compile(r"\s*(?:data|event|id|retry)?:")
_LINE = re.compile(r"(data: ?|(?:event|id|retry): ?|)(.*?)(\r?)", re.DOTALL)
_FRAGMENTS = ("content", "text", "arguments", "partial_json", "thinking", "delta", "refusal", "reasoning_content")
_Slot = tuple[dict[str, Any], str]


def redact_stream(redactor: Redactor, text: str, path: Path) -> str:
    lines = [found.groups() for line in text.split("\n") if (found := _LINE.fullmatch(line))]
    events = {number: event for number, (_, data, _) in enumerate(lines) if (event := _event(data)) is not None}
    supply = _take_fragments(redactor, events.values(), path)
    out = []
    for number, (field, data, end) in enumerate(lines):
        if number in events:
            new = _redact_event(redactor, events[number], path, supply)
            data = data if new == _event(data) else json.dumps(new, separators=(",", ":"))
        elif data != "[DONE]":
            data = redactor.string(data, (*path, field.strip(": ") or "data"))
        out.append(field + data + end)
    return "\n".join(out)


def _take_fragments(redactor: Redactor, events: Iterable[dict[str, Any]], path: Path) -> dict[str, Iterator[str]]:
    """Empties the fragments, so that the rest of each event is redacted without them. Returns them redacted, by run."""
    runs: dict[str, list[_Slot]] = {}
    for event in events:
        for run, slot in _all_fragments(event):
            runs.setdefault(run, []).append(slot)
    supply = {}
    for run, slots in runs.items():
        supply[run] = iter(_redact_run(redactor, [holder[key] for holder, key in slots], (*path, "fragment")))
        for holder, key in slots:
            holder[key] = ""
    return supply


def _redact_event(redactor: Redactor, event: dict[str, Any], path: Path, supply: dict[str, Iterator[str]]) -> Any:
    new = redactor.walk(event, path)
    for (run, _), (_, (holder, key)) in zip(_all_fragments(event), _all_fragments(new), strict=False):
        holder[key] = next(supply[run])
    return new


def _event(data: str) -> dict[str, Any] | None:
    try:
        event = json.loads(data)
    except ValueError:
        return None
    return event if isinstance(event, dict) else None


def _all_fragments(event: dict[str, Any]) -> list[tuple[str, _Slot]]:
    return list(_fragments(event, str(event.get("item_id")), within_delta=False))


def _fragments(node: Any, run: str, *, within_delta: bool) -> Iterator[tuple[str, _Slot]]:
    if isinstance(node, list):
        for child in node:
            yield from _fragments(child, run, within_delta=within_delta)
    elif isinstance(node, dict):
        for key, child in node.items():
            here, delta = f"{run}/{node.get('index')}/{key}", within_delta or key in ("delta", "candidates")
            if delta and key in _FRAGMENTS and isinstance(child, str):
                yield here, (node, key)
            else:
                yield from _fragments(child, here, within_delta=delta)


def _redact_run(redactor: Redactor, pieces: list[str], path: Path) -> list[str]:
    whole = "".join(pieces)
    new = redactor.string(whole, path)
    return pieces if new == whole else [new] + [""] * (len(pieces) - 1)
