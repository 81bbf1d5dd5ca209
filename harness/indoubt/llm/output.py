"""One answer, ready for a dialect to spell out."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from indoubt.core.http import Reply
from indoubt.llm.turns import ToolCall

Json = dict[str, Any]
_CHARS_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Output:
    id: str  # without the dialect's prefix
    created: int
    text: str
    calls: dict[str, ToolCall]  # by call id
    tokens_in: int

    @property
    def tokens_out(self) -> int:
        return tokens(self.text + "".join(json.dumps(call.arguments) for call in self.calls.values()))

    def until(self, stops: list[str]) -> tuple["Output", str | None]:
        """The answer as far as the first stop sequence in its text, and that sequence."""
        if not (found := [stop for stop in stops if stop in self.text]):
            return self, None
        first = min(found, key=self.text.index)
        return replace(self, text=self.text.partition(first)[0], calls={}), first


def stop_sequences(given: Any) -> list[str]:
    stops = given if isinstance(given, list) else [given]
    return [each for each in stops if each and isinstance(each, str)]


def tokens(text: str | bytes) -> int:
    return len(text) // _CHARS_PER_TOKEN + 1


def fragments(text: str) -> list[str]:
    """Several, so that code which keeps only one fragment of a stream is seen to be wrong."""
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def event_stream(events: Iterable[Json], end: str = "") -> Reply:
    return Reply(
        200, {"Content-Type": "text/event-stream; charset=utf-8"}, ("".join(map(_event, events)) + end).encode()
    )


def _event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
