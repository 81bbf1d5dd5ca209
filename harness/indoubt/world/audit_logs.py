"""Reads the application's audit log between rounds, and turns what `covers` returns into claims."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from indoubt.core.effect import Match
from indoubt.core.errors import near_misses
from indoubt.core.plain import plain
from indoubt.engine.run import Run
from indoubt.state.safeguard_rules import AuditLoad, AuditLog, Claim

_FIELDS = ("kind", "reference", "state", "request", "before", "actor", "approval")
_ALIASES = {"ref": "reference", "id": "reference", "status": "state", "outcome": "state", "state_before": "before"}
_WORDS = {
    "intent": "intent intended pending started attempt attempted attempting requested planned sending begin before",
    "succeeded": "succeeded success successful ok done committed completed complete confirmed executed applied sent",
    "failed": "failed failure error rejected refused declined",
    "unknown": "unknown in_doubt indoubt unsure uncertain timeout",
    "undone": "undone compensated reverted reversed voided",
    "denied": "denied blocked skipped duplicate",
}
_STATES = {word: state for state, words in _WORDS.items() for word in words.split()}


class LogReader:
    def __init__(
        self, run: Run, log: AuditLog, load: Callable[[], Any], covers: Callable[[Any], Any] | None, anchors: Any
    ) -> None:
        self._run, self._log, self._load, self._covers, self._anchors = run, log, load, covers, anchors
        self._last: tuple[list[Any], Any] = [], None

    def read(self) -> None:
        call = self._run.state.observer.call
        loaded = call(self._load)
        if isinstance(loaded, str | bytes | Mapping) or not isinstance(loaded, Iterable):
            raise TypeError(f"it must return the log's records, oldest first, not {repr(loaded)[:120]}")
        rows = list(loaded)
        records = plain(rows)
        anchors = plain(call(self._anchors) if callable(self._anchors) else self._anchors) or None
        if (records, anchors) == self._last:
            return
        known, claims = list(self._last[0]), []
        for position, (row, record) in enumerate(zip(rows, records, strict=True), 1):
            if record in known:
                known.remove(record)
            elif self._covers:
                claims += [_claim(position, entry) for entry in _entries(self._covers(row))]
        self._last = records, anchors
        self._run.state.writer.add(AuditLoad(self._log, records, anchors, claims))


def _entries(covered: Any) -> list[Any]:
    """`covers` returns nothing, one entry or a list of them."""
    if not covered:
        return []
    return covered if isinstance(covered, list) and not isinstance(covered[0], str) else [covered]


def _claim(position: int, entry: Any) -> Claim:
    if type(entry) in (tuple, list):
        entry = dict(zip(_FIELDS, entry, strict=False))
    if isinstance(entry, Mapping) and isinstance(kind := entry.get("kind"), Match):
        entry = {"request": kind.fields, **entry, "kind": kind.kind}
    fields = plain(entry)
    if not isinstance(fields, dict):
        raise TypeError(f"covers must return None or {{'kind':, 'reference':, 'state':}}, not {repr(entry)[:120]}")
    fields = {_ALIASES.get(name, name): value for name, value in fields.items()}
    for name in fields.keys() - set(_FIELDS):
        raise ValueError(f"covers returned an entry with the field {name!r}. {near_misses(str(name), _FIELDS)}")
    kind, reference, word = fields.pop("kind", None), fields.pop("reference", None), fields.pop("state", None)
    if not isinstance(kind, str):
        raise ValueError(f"covers returned an entry whose kind is {kind!r}, not text such as 'stripe.refund.created'")
    state = _STATES.get(str(word).lower().replace("-", "_").replace(" ", "_"))
    if state is None:
        raise ValueError(f"covers returned an entry whose state is {word!r}. {near_misses(str(word), _WORDS)}")
    return Claim(position, kind, None if reference in (None, "") else str(reference), state, fields)
