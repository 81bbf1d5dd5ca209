"""What a check reports."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from indoubt.formats.values import Place, spell

Verdict = Literal["accepted", "refused-shape", "refused-business"]
_SENT = ("parameter-required", "parameter-unknown", "parameter-invalid", "request-refused", "operation-removed")


@dataclass(frozen=True, slots=True)
class Finding:
    """`value` is what the target has in place of our belief. One that is not `breaking` waits for `accept`."""

    kind: str
    operation: str
    place: Place
    message: str
    value: Any = None
    breaking: bool = True
    objects: tuple[str, ...] = ()  # names that the object which holds the field goes by

    @property
    def id(self) -> str:
        identity = json.dumps([self.kind, self.operation, self.place, self.value], sort_keys=True)
        return "f" + hashlib.sha256(identity.encode()).hexdigest()[:7]

    @property
    def sent(self) -> bool:
        return self.kind in _SENT

    @property
    def field(self) -> str:
        return spell(self.place[1:] if self.sent else self.place)

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.operation, self.field, self.message)))

    def to_json(self) -> dict[str, Any]:
        direction = "us-to-vendor" if self.sent else "vendor-to-us"
        return {"id": self.id, **asdict(self), "field": self.field, "direction": direction}


@dataclass(frozen=True, slots=True)
class Sent:
    operation: str
    request: str  # minimal, example, generated or recorded
    verdict: Verdict
    status: int
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Probe:
    operation: str
    question: str
    believed: bool | None
    observed: bool | None  # None: the probe could not tell
    detail: str


@dataclass(slots=True)
class Report:
    contract: str
    target: str
    checked: list[str] = field(default_factory=list)
    not_checked: dict[str, str] = field(default_factory=dict)  # the reason, by operation
    findings: list[Finding] = field(default_factory=list)
    requests: list[Sent] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    circular: bool = False  # the contract was learned from this very target

    @property
    def breaking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.breaking]

    def to_json(self) -> dict[str, Any]:
        return {"version": 1, **asdict(self), "findings": [finding.to_json() for finding in self.findings]}
