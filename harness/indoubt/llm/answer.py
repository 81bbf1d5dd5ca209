"""What the model says to one request."""

from dataclasses import dataclass

from indoubt.llm.script import Step


@dataclass(frozen=True, slots=True)
class Answer:
    turn: int
    text: str = ""
    steps: tuple[Step, ...] = ()
    waiting: tuple[Step, ...] = ()
    reports_failure: bool = False
    strayed: bool = False
    rewordings: tuple[tuple[str, str], ...] = ()
