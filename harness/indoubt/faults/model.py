"""The model gets its answer wrong. `llm.answering` works out the wrong answers that it has for a request."""

from indoubt.faults.kind import Arg, Args
from indoubt.faults.vendor import InService
from indoubt.points.http import Send


class _OtherAnswer(InService):
    needs, needs_job = "no model", True
    argument: str | None = "which call"

    def prepare(self, point: Send, arg: Arg) -> None:
        point.call.trace.variant = self.name, arg

    def took_hold(self, point: Send, arg: Arg) -> bool:
        return point.call.trace.varied

    def offers(self, point: Send) -> Args:
        return [arg for name, arg in point.call.trace.variants if name == self.name]


class Repeats(_OtherAnswer):
    """the model issues a tool call again, under a new id"""

    name, rank = "llm_repeats", 290
    advice = {
        "duplicate-effect": "A model can repeat a tool call under a new id. Build the key from business facts, not "
        "from the call id."
    }


class Rephrases(_OtherAnswer):
    """the model issues a tool call again, with its free text in other words. `=afresh`: a conversation that has started
    over has its free text in other words"""

    AFRESH = "afresh"
    name, rank = "llm_rephrases", 300
    argument = f"which call, or {AFRESH}"
    rewords = True
    advice = {
        "duplicate-effect": "A model can reword its arguments. Build the key from ids and amounts, not from free text."
    }


class Strays(_OtherAnswer):
    """the model picks another object, tenant, field or amount, or skips a step"""

    name, rank = "llm_strays", 310
    on_request, argument = True, "how it strays"
    lasts = True
