"""What the model answered and what its tools returned, as notes in the history, in no vendor's dialect."""

from dataclasses import dataclass

from indoubt.core.history import History, Note
from indoubt.llm.turns import ToolCall

ANSWERED, RETURNED, REWORDED = "model answered", "tool returned", "reworded"  # topics of notes


@dataclass(frozen=True, slots=True)
class Said:
    request: int  # the `seq` of the call that it answers
    text: str
    calls: dict[str, ToolCall]  # by call id


@dataclass(frozen=True, slots=True)
class Returned:
    id: str
    tool: str
    text: str
    failed: bool

    @property
    def wording(self) -> tuple[str, str]:
        """The same in two runs that give the call different ids."""
        return self.tool, self.text.replace(self.id, "")


def answers(history: History) -> list[Said]:
    return [note.data["said"] for note in history.of(Note) if note.topic == ANSWERED]


def results(history: History) -> list[Returned]:
    return [note.data["returned"] for note in history.of(Note) if note.topic == RETURNED]
