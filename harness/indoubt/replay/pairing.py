"""What the fakes make in this run, paired with what the vendors made in the recording."""

import re
from typing import Any

from indoubt.core.http import Reply, Request
from indoubt.core.objects import Change
from indoubt.recording.ids import LONG, IdMap, side_by_side
from indoubt.replay.business import leaf_name
from indoubt.replay.documents import document_of, id_of, objects_in, swap_tokens, text_of
from indoubt.state.history_writer import HistoryWriter
from indoubt.state.rules import Rules

_NAMES_AN_OBJECT = re.compile(r"(?:.*_)?(?:ids?|sid|ts|ticket|comment|user|requester)")
_ISSUED = re.compile(r"(?:.*_)?(?:tracking_code|number|url|pdf|permalink|secret)|name")


class Pairing:
    def __init__(self, writer: HistoryWriter, rules: Rules) -> None:
        self._writer, self._rules = writer, rules
        self.ids = IdMap()
        self.forward = self.ids.pairs
        self._backward: dict[str, str] = {}
        self._born: dict[str, Change] = {}
        self._invented: dict[str, str] = {}
        self._scanned = 0

    @property
    def born(self) -> dict[str, Change]:
        """The objects that calls have made, by id."""
        changes = self._writer.history.of(Change)
        self._born.update((each.ref[1], each) for each in changes[self._scanned :] if not each.before and each.job)
        self._scanned = len(changes)
        return self._born

    def note_invented(self, changes: list[Change], source: str) -> None:
        """A fake gives an id of its own to what an exchange implies and does not name."""
        for change in changes:
            if change.before is None and len(id_ := change.ref[1]) >= LONG and id_ not in source:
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
        return self._scalar_back(value, name)

    def _scalar_back(self, value: str | int, name: str) -> str | int:
        text = str(value)
        if (len(text) >= LONG or _NAMES_AN_OBJECT.fullmatch(name) or text[:1] == "#") and self._swap(text) != text:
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

    def learn_from_write(self, request: Request, recorded: Reply, answer: Reply) -> None:
        self._learn(document_of(recorded), document_of(answer), text_of(request))

    def _learn(self, recorded: Any, ours: Any, sent: str) -> None:
        for name, theirs, mine in side_by_side(recorded, ours, self._aligned):
            self._leaf(theirs, mine, leaf_name(name), sent)

    def _aligned(self, recorded: list[Any], ours: list[Any]) -> list[tuple[Any, Any]]:
        if len(recorded) == len(ours):
            return list(zip(recorded, ours, strict=True))
        return [(twins[0], item) for item in ours if (twins := self.look_alikes(item, recorded))]

    def _leaf(self, recorded: str, ours: str, name: str, sent: str) -> None:
        if ours in self._backward or (len(recorded) >= LONG and recorded in sent):
            return
        if ours in self.born and (len(ours) >= LONG or _NAMES_AN_OBJECT.fullmatch(name)):
            self.ids.pair(recorded, ours)
            self._backward[ours] = recorded
        elif recorded != ours and _ISSUED.fullmatch(name) and " " not in ours and re.search(r"\d", ours):
            if name == "tracking_code":
                self.ids.pair(recorded, ours)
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
                self._learn(twin, ours, "")

    def look_alikes(self, ours: Any, recorded: list[Any]) -> list[dict[str, Any]]:
        """The recorded objects, so far unaccounted for, that have the identity of one that a call has made."""
        birth = self.born.get(str(id_of(ours)))
        type_ = self._rules.types.get(birth.ref[0]) if birth else None
        names = [name for name in (type_.identity if type_ else ()) if name in ours]
        if not names:
            return []
        had = {change.ref[1] for change in self._writer.history.of(Change) if not change.job}
        mine = {name: str(self._back(ours[name], name)) for name in names}
        free = [each for each in recorded if (id_ := id_of(each)) and id_ not in self.forward and id_ not in had]
        return [each for each in free if _has_values(each, mine)]


def _has_values(item: dict[str, Any], values: dict[str, str]) -> bool:
    return all(name in item and str(item[name]) == value for name, value in values.items())
