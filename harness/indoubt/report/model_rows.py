"""What a model's row says: each tool that it calls, with the arguments and the result, or else its words."""

from collections.abc import Callable
from typing import NamedTuple

from indoubt.core.history import History
from indoubt.core.wording import shortened
from indoubt.llm import transcript

_SHORTEST_VALUE = 12


class Utterance(NamedTuple):
    tool: str | None  # None for words
    arguments: dict[str, object]
    text: str | None  # the words, or the result once the model has been shown it

    def spelt(self, mask: Callable[[str], str], width: int) -> str:
        """Each part is masked before it is cut, which could leave half a credential."""
        text = None if self.text is None else " ".join(mask(self.text).split())
        if self.tool is None:
            return f'says "{shortened(text or "", width - 7)}"'
        room = width - min(len(text) + 4, width * 2 // 5) if text is not None else width
        values = {mask(name): mask(repr(value)) for name, value in self.arguments.items()}
        for most in range(room, _SHORTEST_VALUE - 1, -1):
            call = f"{mask(self.tool)}({', '.join(f'{name}={shortened(v, most)}' for name, v in values.items())})"
            if len(call) <= room:
                break
        call = shortened(call, room)
        return call if text is None else f"{call} -> {shortened(text, width - len(call) - 4)}"


def utterances(history: History) -> dict[int, tuple[Utterance, ...]]:
    """By the `seq` of the request."""
    results = {each.id: each.text for each in reversed(transcript.results(history))}
    return {
        said.request: (
            *([Utterance(None, {}, said.text)] if said.text else []),
            *(Utterance(call.tool, call.arguments, results.get(id_)) for id_, call in said.calls.items()),
        )
        for said in transcript.answers(history)
    }
