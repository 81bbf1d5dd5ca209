"""What a test has declared about sagas, approvals, permissions and audit logs."""

from dataclasses import dataclass, field
from typing import Any

from indoubt.audit.chain import AuditChain
from indoubt.core.effect import Match
from indoubt.core.history import Entry


@dataclass(frozen=True, slots=True)
class Prerequisite:
    later: Match
    earlier: Match
    on: dict[str, str]  # a field of the later effect, and the field of the earlier one that must agree with it
    where: str | None


@dataclass(frozen=True, slots=True)
class Group:
    members: tuple[Match, ...]
    where: str | None


@dataclass(frozen=True, slots=True)
class NeedsApproval:
    match: Match
    where: str | None


@dataclass(frozen=True, slots=True)
class Credential:
    tenant: str
    read_only: bool
    service: str | None  # None where the test does not say
    where: str | None


@dataclass(frozen=True, slots=True)
class Permit:
    scope: Match  # its `kind` is an operation, a glob of operations, or a kind of effect
    ids: frozenset[str] | None
    writes: tuple[str, ...] | None
    where: str | None


@dataclass(frozen=True, slots=True)
class Limit:
    scope: Match
    count: int | None
    total: float | None
    window_s: float | None
    rows: int | None
    where: str | None


@dataclass(frozen=True, slots=True)
class Secret:
    value: str
    where: str | None


@dataclass(frozen=True, slots=True, eq=False)
class AuditLog:
    chain: AuditChain | None  # None for a log without hashes
    has_covers: bool
    where: str | None


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """What one audit record says about one write, as `covers` reads it."""

    position: int
    kind: str
    reference: str | None
    state: str  # "intent", "succeeded", "failed", "unknown", "undone" or "denied"
    details: dict[str, Any]  # those of "request", "before", "actor" and "approval" that it has


@dataclass(slots=True, eq=False)
class AuditLoad(Entry):
    """One reading of a log. It is no `Observation`, because a sweep that only logs its own run has still settled."""

    log: AuditLog
    records: list[Any]
    anchors: Any
    new_claims: list[Claim]


@dataclass
class SafeguardRules:
    prerequisites: list[Prerequisite] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    approvals: list[NeedsApproval] = field(default_factory=list)
    credentials: dict[str, Credential] = field(default_factory=dict)
    permits: list[Permit] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    secrets: list[Secret] = field(default_factory=list)
    logs: list[AuditLog] = field(default_factory=list)
