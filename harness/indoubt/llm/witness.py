"""What the model knows of the run beyond the request. It never decides where in a script a conversation is."""

from collections.abc import Mapping
from typing import Any

from indoubt.core.history import Attempt, CallRecord, History, Local, Strike
from indoubt.core.objects import Change
from indoubt.faults.catalog import kind_of


class Witness:
    def __init__(self, service: str, history: History, tenants: Mapping[str, str]) -> None:
        self._prefix, self._history, self._tenants = f"{service}.", history, tenants

    @property
    def seq(self) -> int:
        return len(self._history)

    @property
    def faulted(self) -> bool:
        return bool(self._history.of(Strike))

    @property
    def attempt(self) -> Attempt | None:
        """That of the call being answered."""
        calls = self._history.of(CallRecord)
        return calls[-1].attempt if calls else None

    @property
    def tenants(self) -> list[str]:
        return sorted(set(self._tenants.values()))

    def sent(self) -> list[CallRecord]:
        ours = (call for call in self._history.of(CallRecord) if call.point.startswith(self._prefix))
        return [call for call in ours if kind_of(call.fault).is_sent]

    def troubles_since(self, seq: int) -> list[CallRecord | Local]:
        """The steps of tools whose last try went wrong."""
        last: dict[str, CallRecord | Local] = {}
        for entry in self._history[seq:]:
            if isinstance(entry, CallRecord) and not entry.point.startswith(self._prefix):
                last[entry.fingerprint] = entry
            elif isinstance(entry, Local):
                last[entry.point + entry.detail] = entry
        return [
            step
            for step in last.values()
            if (not (step.heard and step.accepted) if isinstance(step, CallRecord) else step.fault is not None)
        ]

    def siblings(self, id_: object) -> tuple[list[str], list[str]]:
        """The other objects of the type that has this id: those of the same tenant, and those of others."""
        births = {change.ref: change for change in self._history.of(Change) if change.before is None}
        mine = next((change for ref, change in births.items() if ref[1] == str(id_)), None)
        if mine is None:
            return [], []
        others = [change for ref, change in births.items() if ref[0] == mine.ref[0] and change is not mine]
        same = [change.ref[1] for change in others if self._owner(change) == self._owner(mine)]
        return same, [change.ref[1] for change in others if change.ref[1] not in same]

    def fields_of(self, id_: object) -> dict[str, Any]:
        changes = reversed(self._history.of(Change))
        return next((change.after or {} for change in changes if change.ref[1] == str(id_)), {})

    def _owner(self, birth: Change) -> str | None:
        call = None if birth.call is None else self._history[birth.call]
        return self._tenants.get(call.credential or "") if isinstance(call, CallRecord) else None
