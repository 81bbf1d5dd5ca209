"""Find the lost reply, crash or race that makes your code refund, ship or notify twice.

The public names are those below, and those in `indoubt.service`, `indoubt.llm` and `indoubt.strategies`. Every other
module is private. Names load on first use, because pytest imports this package at each start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indoubt.audit.chain import AuditChain
    from indoubt.core.effect import Match
    from indoubt.core.errors import GaveUp, HarnessError, UsageError
    from indoubt.external.command import command
    from indoubt.recording.recorder import record
    from indoubt.world import World

__all__ = ["AuditChain", "GaveUp", "HarnessError", "Match", "UsageError", "World", "command", "record"]

_HOMES = {
    "AuditChain": "indoubt.audit.chain",
    "GaveUp": "indoubt.core.errors",
    "HarnessError": "indoubt.core.errors",
    "Match": "indoubt.core.effect",
    "UsageError": "indoubt.core.errors",
    "World": "indoubt.world",
    "command": "indoubt.external.command",
    "record": "indoubt.recording.recorder",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in ("llm", "service", "strategies"):
        return import_module(f"indoubt.{name}")
    raise AttributeError(f"module 'indoubt' has no attribute {name!r}")
