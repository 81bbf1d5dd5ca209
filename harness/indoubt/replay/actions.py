"""What a job did, in the terms in which a recording and a run are compared."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from indoubt.core.effect import Effect
from indoubt.core.history import CallRecord
from indoubt.core.http import Request
from indoubt.core.wording import masked
from indoubt.replay.business import Business, has_money, shown
from indoubt.replay.documents import arguments_of, intent_of, key_of
from indoubt.state.rules import Rules

Back = Callable[[Any], Any]
_MOST_SHOWN = 6


@dataclass(slots=True, eq=False)
class Deed:
    """An effect of a fake; or a write, where there is no fake to say what it does."""

    kind: str
    fields: dict[str, Any]
    whole: str  # the same for two that differ in nothing but times and generated ids
    repeatable: bool = False
    draft: bool = False
    financial: bool = False
    identity: tuple[str, ...] = ()
    point: str = ""
    request: dict[str, Any] = field(default_factory=dict)  # it may hold what the effect's fields do not
    effect: Effect | None = None
    call: CallRecord | None = None
    number: int = 0  # its place in the recording
    opaque: bool = False  # the recording lacks the request's body
    repeat_of: "Deed | None" = None

    @property
    def key(self) -> str:
        return key_of([self.kind, self.fields, self.request])

    @property
    def stands(self) -> bool:
        return self.effect is None or self.effect.stands

    def __str__(self) -> str:
        names = sorted(self.fields, key=lambda name: (name not in ("amount", "url", *self.identity), name))
        parts = [f"{name}={shown(self.fields[name])}" for name in names[:_MOST_SHOWN]]
        return f"{self.kind}({', '.join(parts)}{', ...' if len(names) > _MOST_SHOWN else ''})"


def deeds_of_call(call: CallRecord, rules: Rules, business: Business, back: Back) -> Iterator[Deed]:
    intent = back(intent_of(call.fingerprint))
    request = business.fields(intent)
    if not call.effects and call.changes:
        yield Deed(call.point, request, key_of(request), repeatable=True, draft=True, call=call)
    counts = Counter(effect.kind for effect in call.effects)
    for effect in call.effects:
        if effect.failed_seq is not None:
            continue
        kind, fields = rules.kind(effect.kind), back(_chosen(effect, call))
        identity = kind.identity or ()
        # A message may be known by its timestamp, which is then a target like any other id.
        compared = business.fields({"message_id" if k == "ts" and k in identity else k: v for k, v in fields.items()})
        deed = Deed(
            effect.kind,
            compared,
            key_of([compared, [masked(str(fields.get(name))) for name in kind.text]]),
            repeatable=kind.repeatable,
            draft=kind.tier == "draft",
            financial=kind.tier == "financial" and not effect.undoes,
            identity=identity,
            effect=effect,
            call=call,
        )
        if effect is call.effects[0] and counts[effect.kind] == 1:
            deed.point, deed.request = call.point, request
        yield deed


def _chosen(effect: Effect, call: CallRecord) -> dict[str, Any]:
    """Without what the vendor issued for it."""
    issued = ("id", "tracking_code") if str(effect.get("tracking_code")) not in call.fingerprint else ("id",)
    return {name: value for name, value in effect.fields.items() if name not in issued}


def deed_of_request(request: Request, business: Business, back: Back = lambda value: value) -> Deed:
    everything = {**back(arguments_of(request)), "url": back(request.path)}
    fields = business.fields(everything)
    return Deed(
        f"{request.host}.{business.routes.name(request)}",
        fields,
        key_of(business.fields(everything, wording=True)),
        repeatable=request.method != "POST",
        financial=has_money(fields),
        identity=("url",),
    )
