"""Which expectations an escalation excuses.

An escalation about one order says nothing of the next order. It does account for the later steps of its own order, and
what those are cannot be seen. So it excuses an expectation unless it is plainly about a rival: another expectation that
asks for a different object in the same field.
"""

import re
from typing import Any

from indoubt.checks.acts import mentions
from indoubt.checks.aliases import Aliases, Name, stated
from indoubt.checks.case import Case
from indoubt.core.effect import Match
from indoubt.core.errors import HarnessError
from indoubt.core.places import describe
from indoubt.core.plain import leaves
from indoubt.state.rules import Escalations

_SHORTEST_LONE_NUMBER = 4  # digits; a shorter number may be a row's own id, or a count of tries


class Coverage:
    def __init__(self, case: Case) -> None:
        self._case, self._aliases = case, Aliases(case)

    def is_anyone_told_of(self, match: Match) -> bool:
        case = self._case
        if not case.faulted:
            return False
        if case.is_told_of_everything:
            return True
        return any(self._covers(place, item, match) for place, item in case.escalations_with_places)

    def _covers(self, place: Escalations, item: Any, match: Match) -> bool:
        if place.covers is None:
            return not self._is_about_a_rival(_Item(item), match)
        try:
            return bool(place.covers(item, match))
        except Exception as error:
            raise HarnessError(f"the covers function of escalates_to raised {describe(error)}") from error

    def _is_about_a_rival(self, item: "_Item", match: Match) -> bool:
        asked = stated(match)
        others = (rule.match for rule in self._case.rules.expectations if rule.least)
        rivals = [other for other in others if _differing(stated(other), asked)]
        if any(item.mentions(name) for rival in rivals for name in _differing(asked, stated(rival))):
            return False
        return any(item.is_only_about(self._aliases.of(rival), self._aliases.of(match)) for rival in rivals)


def _differing(these: set[Name], those: set[Name]) -> list[Name]:
    """Of these, the ones for which those have another value."""
    places = {name.place for name in those}
    return [name for name in these - those if name.place in places]


class _Item:
    """An escalation. Mentioning an expectation's object excuses it, but it takes more to name a rival's."""

    def __init__(self, item: Any) -> None:
        self._values = [str(value).removeprefix("#") for _, value in leaves(item)]
        self._text = "\n".join(f"{field} {value}" for field, value in leaves(item))

    def is_only_about(self, rival: set[Name], own: set[Name]) -> bool:
        """A name that the two share, such as the customer of both orders, says nothing."""
        shared = {name.value for name in rival}
        is_own_mentioned = any(self.mentions(name) for name in own if name.value not in shared)
        return not is_own_mentioned and any(map(self._names, _differing(rival, own)))

    def mentions(self, name: Name) -> bool:
        return mentions(self._text, name.value)

    def _names(self, name: Name) -> bool:
        """A value that could be there by chance must be all that the item holds, or follow the field's name."""
        value = name.value
        if self._values == [value] or (value in self._values and not value.isdigit()):
            return True
        if name.is_linked_id or not self.mentions(name):
            return False
        has_digit = any(map(str.isdigit, value))
        if len(value) >= _SHORTEST_LONE_NUMBER if value.isdigit() else has_digit or "@" in value:
            return True
        labelled = rf"{re.escape(name.field)}([_ ]?(id|no|num|number|ref))?\W+{re.escape(value)}(?![^\W_])"
        return re.search(labelled, self._text, re.IGNORECASE) is not None
