"""What the fakes make in this run, paired with what the vendors made in the recording."""

import re
from typing import Any

from indoubt.checks.rules import Rules
from indoubt.core.http import Reply, Request
from indoubt.core.objects import Change
from indoubt.engine.journal import Journal
from indoubt.recording.ids import IdMap
from indoubt.replay.business import leaf_name
from indoubt.replay.documents import document_of, id_of, objects_in, swap_tokens, text_of

_NAMES_AN_OBJECT = re.compile(r"(?:.*_)?(?:ids?|sid|ts|ticket|comment|user|requester)")
_ISSUED = re.compile(r"(?:.*_)?(?:tracking_code|number|url|pdf|permalink|secret)|name")
_LONG = 8  # a shorter id could as well be an amount, so it is swapped only where an id belongs


class Pairing:
    def __init__(self, journal: Journal, rules: Rules) -> None:
        self._journal, self._rules = journal, rules
        self.forward: dict[str, str] = {}  # this run's id, by the recorded one; the latest wins
        self._backward: dict[str, str] = {}
        self._born: dict[str, Change] = {}
        self._invented: dict[str, str] = {}
        self._scanned = 0
        self._map: IdMap | None = IdMap()

    @property
    def born(self) -> dict[str, Change]:
        """The objects that calls have made, by id."""
        changes = self._journal.history.of(Change)
        self._born.update((each.ref[1], each) for each in changes[self._scanned :] if not each.before and each.job)
        self._scanned = len(changes)
        return self._born

    @property
    def ids(self) -> IdMap:
        if self._map is None:
            self._map = IdMap()
            for recorded, ours in self.forward.items():
                self._map.pair(recorded, ours)
        return self._map

    def note_invented(self, changes: list[Change], source: str) -> None:
        """A fake gives an id of its own to what an exchange implies and does not name."""
        for change in changes:
            if change.before is None and len(id_ := change.ref[1]) >= _LONG and id_ not in source:
                self._invented[id_] = f"<some {change.ref[0]}>"

    def back(self, value: Any, name: str = "") -> Any:
        """A value of this run in the recording's terms."""
        if not (self.born or self._backward or self._invented):
            return value
        return self._back(value, name)

    def _back(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self._back(item, leaf_name(str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._back(item, name) for item in value]
        if isinstance(value, bool) or not isinstance(value, str | int):
            return value
        text = str(value)
        if (len(text) >= _LONG or _NAMES_AN_OBJECT.fullmatch(name) or text[:1] == "#") and self._swap(text) != text:
            return self._swap(text)
        if name in ("", "path") and "/" in text:
            return "/".join(
                self._swap(part) if part.isdigit() else swap_tokens(part, self._swap) for part in text.split("/")
            )
        return swap_tokens(value, self._swap) if isinstance(value, str) else value

    def _swap(self, ours: str) -> str:
        if ours in self._backward:
            return self._backward[ours]
        return f"<new {self._born[ours].ref[0]}>" if ours in self._born else self._invented.get(ours, ours)

    def pair(self, recorded: str, ours: str) -> None:
        if self.forward.get(recorded, ours) != ours:
            self._map = None  # a retry has made the object again
        elif self._map:
            self._map.pair(recorded, ours)
        self.forward[recorded] = ours
        self._backward.setdefault(ours, recorded)

    def learn_from_write(self, request: Request, recorded: Reply, answer: Reply) -> None:
        self._walk(document_of(recorded), document_of(answer), "", text_of(request))

    def _walk(self, recorded: Any, ours: Any, name: str, sent: str) -> None:
        if isinstance(recorded, dict) and isinstance(ours, dict):
            for key in sorted(recorded.keys() & ours.keys(), key=lambda key: (key != "id", key)):
                self._walk(recorded[key], ours[key], leaf_name(key), sent)
        elif isinstance(recorded, list) and isinstance(ours, list):
            for one, other in self._aligned(recorded, ours):
                self._walk(one, other, name, sent)
        elif type(recorded) is type(ours) and type(ours) in (str, int) and recorded and ours:
            self._leaf(str(recorded), str(ours), name, sent)

    def _aligned(self, recorded: list[Any], ours: list[Any]) -> list[tuple[Any, Any]]:
        if len(recorded) == len(ours):
            return list(zip(recorded, ours, strict=True))
        return [(twins[0], item) for item in ours if (twins := self.look_alikes(item, recorded))]

    def _leaf(self, recorded: str, ours: str, name: str, sent: str) -> None:
        if ours in self._backward or (len(recorded) >= _LONG and recorded in sent):
            return
        if ours in self.born and (len(ours) >= _LONG or _NAMES_AN_OBJECT.fullmatch(name)):
            self.pair(recorded, ours)
        elif recorded != ours and _ISSUED.fullmatch(name) and " " not in ours and re.search(r"\d", ours):
            if name == "tracking_code":
                self.pair(recorded, ours)
            self._backward[ours] = recorded

    def learn_from_read(self, recorded: Reply, answer: Reply) -> None:
        """A read can show what a write made although the write's own reply was lost, or did not name it."""
        shown = {id_of(each): each for each in objects_in(document_of(recorded))}
        for ours in objects_in(document_of(answer)):
            if (id_ := str(id_of(ours))) not in self.born:
                continue
            twin = shown.get(self._backward[id_]) if id_ in self._backward else None
            twin = twin or next(iter(self.look_alikes(ours, list(shown.values()))), None)
            if twin and self._backward.get(id_, id_of(twin)) == id_of(twin):
                self._walk(twin, ours, "", "")

    def look_alikes(self, ours: Any, recorded: list[Any]) -> list[dict[str, Any]]:
        """The recorded objects, so far unaccounted for, that have the identity of one that a call has made."""
        birth = self.born.get(str(id_of(ours)))
        type_ = self._rules.types.get(birth.ref[0]) if birth else None
        names = [name for name in (type_.identity if type_ else ()) if name in ours]
        if not names:
            return []
        had = {change.ref[1] for change in self._journal.history.of(Change) if not change.job}
        mine = [str(self._back(ours[name], name)) for name in names]
        return [
            each
            for each in recorded
            if (id_ := id_of(each)) and id_ not in self.forward and id_ not in had
            if all(name in each for name in names) and [str(each[name]) for name in names] == mine
        ]
