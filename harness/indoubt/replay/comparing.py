"""Holds what a run did against what the recording did.

With no fault the two must agree. Under a fault the job may take another path: something may be missing if someone was
told, and it may send notices and undo its work. It may not repeat an effect, or move money that the recording did not.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from indoubt.checks.case import Case
from indoubt.checks.stakes import times
from indoubt.replay.actions import Deed
from indoubt.replay.business import Business, Difference

_MOST_COMPARED = 30


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    kind: str
    message: str
    differences: tuple[Difference, ...] = ()
    deeds: tuple[Deed, ...] = ()
    number: int = 0  # of the recorded call that is lost or changed


def changed(kind: str, number: int, differences: Iterable[Difference]) -> str:
    return f"{kind} differs from call {number} of the recording: {'; '.join(map(str, differences))}"


class Comparison:
    def __init__(self, expected: list[Deed], done: list[Deed], business: Business, case: Case) -> None:
        self._business, self._case = business, case
        self._missing, self._extra = _once(expected), sorted(_once(done), key=lambda deed: not deed.stands)
        self._matched: list[tuple[Deed, Deed]] = []
        self._match(lambda deed: deed.key, lambda one, other: True)
        self._match(lambda deed: deed.kind, self._surely_agree, most=None)
        self._match(lambda deed: deed.kind, lambda one, other: not self.differences(one, other))
        if any(kind.diverts or kind.rewords for kind in case.struck):
            self._match(lambda deed: deed.kind, self._same_target)

    def differences(self, recorded: Deed, now: Deed) -> list[Difference]:
        if recorded.opaque:
            return self._business.differences({"url": recorded.fields.get("url")}, {"url": now.fields.get("url")})
        found = self._business.differences(recorded.fields, now.fields)
        if found or recorded.point != now.point:
            return found
        return self._business.differences(recorded.request, now.request, presence=False)

    def _surely_agree(self, recorded: Deed, now: Deed) -> bool:
        return self._business.agree(recorded.fields, now.fields) and self._business.agree(recorded.request, now.request)

    def _same_target(self, recorded: Deed, now: Deed) -> bool:
        return all(self._business.agree(recorded.fields.get(name), now.fields.get(name)) for name in now.identity)

    def _match(
        self, group_of: Callable[[Deed], str], fits: Callable[[Deed, Deed], bool], most: int | None = _MOST_COMPARED
    ) -> None:
        groups: dict[str, deque[Deed]] = defaultdict(deque)
        for deed in self._missing:
            groups[group_of(deed)].append(deed)
        pairs = []
        for now in self._extra if groups else ():
            group = groups[group_of(now)]
            if recorded := next((each for each in islice(group, most or 1_000) if fits(each, now)), None):
                group.remove(recorded)
                pairs.append((recorded, now))
        self._settle(pairs)

    def _settle(self, pairs: list[tuple[Deed, Deed]]) -> None:
        paired = {deed for pair in pairs for deed in pair}
        self._matched += pairs
        self._missing = [deed for deed in self._missing if deed not in paired]
        self._extra = [deed for deed in self._extra if deed not in paired]

    def findings(self, may_repeat: Callable[[Deed], bool], is_judged: Callable[[Deed], bool]) -> Iterator[Finding]:
        """`is_judged` is false for a deed of this run that the recording has nothing to say about."""
        faulted = self._case.faulted
        self._extra = [deed for deed in self._extra if is_judged(deed) and (deed.stands or not faulted)]
        yield from self._repeats(may_repeat)
        if faulted:
            self._extra = [deed for deed in self._extra if deed.financial and not self._case.was_diverted]
        yield from self._changes()
        for deed in self._extra:
            yield Finding("unexpected-effect", deed.kind, f"{deed} is not in the recording", deeds=(deed,))
        if self._case.complete and not self._case.excused:
            yield from self._losses()

    def _losses(self) -> Iterator[Finding]:
        untold = ", and nobody was told" if self._case.faulted else ""
        for deed in self._missing:
            if not self._case.faulted or (deed.stands and not deed.draft):
                message = f"{deed}, call {deed.number} of the recording, did not happen{untold}"
                yield Finding("lost-effect", deed.kind, message, number=deed.number)

    def _repeats(self, may_repeat: Callable[[Deed], bool]) -> Iterator[Finding]:
        if not self._extra:
            return
        groups = defaultdict(list)
        for recorded, now in self._matched:
            groups[_sameness(now)].append((recorded, now))
        surplus = defaultdict(list)
        for deed in self._extra:
            if _sameness(deed) in groups and deed.stands:
                surplus[_sameness(deed)].append(deed)
        repeats = {deed for deeds in surplus.values() for deed in deeds}
        self._extra = [deed for deed in self._extra if deed not in repeats]
        for key, deeds in surplus.items():
            recorded, first = groups[key][0]
            standing = [now for _, now in groups[key] if now.stands] + deeds
            if len(standing) > len(groups[key]) and not may_repeat(deeds[0]):
                expected = f"{times(len(groups[key]))} by call {recorded.number} of the recording"
                message = f"{first} stands {times(len(standing))}, expected {expected}"
                yield Finding("duplicate-effect", first.kind, message, deeds=tuple(standing))

    def _changes(self) -> Iterator[Finding]:
        """What is missing and what is extra, taken as one effect that has changed."""
        groups: dict[str, deque[Deed]] = defaultdict(deque)
        for deed in self._missing:
            groups[deed.kind].append(deed)
        pairs = []
        for now in self._extra:
            if alike := list(islice(groups[now.kind], _MOST_COMPARED)):
                recorded, found = min(((each, self.differences(each, now)) for each in alike), key=lambda e: len(e[1]))
                groups[now.kind].remove(recorded)
                pairs.append((recorded, now))
                message = changed(now.kind, recorded.number, found)
                yield Finding("unexpected-effect", now.kind, message, tuple(found), (now,), recorded.number)
        self._settle(pairs)


def _sameness(deed: Deed) -> tuple[str, str]:
    return deed.kind, deed.whole


def _once(deeds: list[Deed]) -> list[Deed]:
    """Doing a repeatable thing again changes nothing."""
    seen: Counter[str] = Counter()
    kept = []
    for deed in deeds:
        if deed.repeatable:
            seen[deed.key] += 1
        if not deed.repeatable or seen[deed.key] == 1:
            kept.append(deed)
    return kept
