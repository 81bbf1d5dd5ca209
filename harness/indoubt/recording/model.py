"""What one task did, whichever file it came from. Times are seconds since the epoch, or None if the source has none.

Bodies are decoded: no compression, no chunking, and no `Content-Encoding`, `Transfer-Encoding` or `Content-Length`.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from indoubt.core.http import Reply, Request

# What the source did not keep, so that an empty body is not taken for a fact. `document` is a GraphQL request's text.
Gap = Literal["request-body", "reply-body", "document"]


@dataclass(slots=True)
class Exchange:
    request: Request
    reply: Reply | None  # None: the outcome is unknown
    at: float | None = None
    error: str | None = None  # what the caller saw in place of a reply
    gaps: tuple[Gap, ...] = ()
    model: bool = False  # a call to a language model; its answer is also among the turns

    @property
    def unknown(self) -> bool:
        return self.reply is None


@dataclass(slots=True)
class Webhook:
    """An inbound delivery. Its signature does not survive redaction."""

    request: Request
    at: float | None = None
    after: int = 0  # how many exchanges began before it
    service: str | None = None


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: Any  # a dict, or the model's own text if that was not JSON
    id: str | None = None  # logs reuse these, so position is what identifies a call
    result: Any = None


@dataclass(slots=True)
class Turn:
    """One answer of the language model."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    prompt: str | None = None  # what the user said since the turn before


@dataclass(slots=True)
class Provenance:
    format: str = (
        "indoubt"  # har, vcrpy, ruby-vcr, betamax, responses, otel, messages, graphql-capture, payload, recorder
    )
    tool: str | None = None
    label: str | None = None  # the author's words, such as "made against the fakes"
    redaction: str | None = None  # None, "default" or "strict"


@dataclass(slots=True)
class Recording:
    input: Any = None
    started_at: float | None = None
    exchanges: list[Exchange] = field(default_factory=list)  # in the order they began
    turns: list[Turn] = field(default_factory=list)
    webhooks: list[Webhook] = field(default_factory=list)
    provenance: Provenance = field(default_factory=Provenance)
    warnings: list[str] = field(default_factory=list)  # what reading had to leave out

    @property
    def unknown_outcomes(self) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.reply is None]
