"""Which expectations an escalation excuses.

An escalation about one order says nothing of the next order. It does account for the later steps of its own order, and
what those are cannot be seen. So it excuses an expectation unless it is plainly about a rival: another expectation that
asks for a different object in the same field.
"""

import re
from collections.abc import Iterator
from typing import Any

from indoubt.checks.acts import mentions
from indoubt.checks.case import Case
from indoubt.core.effect import Match
from indoubt.core.errors import HarnessError
from indoubt.core.places import describe
from indoubt.core.plain import leaves
from indoubt.state.rules import Escalations, Expectation

# Fields that say how or how much, and not of what.
_DESCRIPTIVE = re.compile(
    r"(^|_)(amount|cents|price|total|currency|quantity|delta|count|status|state|type|kind|step|stage|action|reason"
    r"|subject|text|body|html|message|template|channel)$"
)
_SHORTEST_LONE_NUMBER = 4  # digits; a shorter number may be a row's own id, or a count of tries


def is_anyone_told_of(rule: Expectation, case: Case) -> bool:
    if not case.faulted:
        return False
    if case.is_told_of_everything:
        return True
    return any(_covers(place, item, rule, case) for place, item in case.escalations_with_places)


def _covers(place: Escalations, item: Any, rule: Expectation, case: Case) -> bool:
    if place.covers is None:
        return not _is_about_a_rival(item, rule, case)
    try:
        return bool(place.covers(item, rule.match))
    except Exception as error:
        raise HarnessError(f"the covers function of escalates_to raised {describe(error)}") from error


def _is_about_a_rival(item: Any, rule: Expectation, case: Case) -> bool:
    own = list(_objects(rule.match))
    own_fields = {field for field, _ in own}
    others = {each for other in case.rules.expectations if other.least for each in _objects(other.match)}
    rivals = [(field, value) for field, value in others if field in own_fields and (field, value) not in own]
    contested = {field for field, _ in rivals}
    text = "\n".join(f"{name} {value}" for name, value in leaves(item))
    if any(mentions(text, value) for field, value in own if field in contested):
        return False
    return any(_names(item, text, field, value) for field, value in rivals)


def _objects(match: Match) -> Iterator[tuple[str, str]]:
    for name, value in leaves(match.fields):
        field = name.rpartition(".")[2].lower().removesuffix("_id")
        if (
            isinstance(value, str | int)
            and not isinstance(value, bool)
            and str(value)
            and not _DESCRIPTIVE.search(field)
        ):
            yield field, str(value)


def _names(item: Any, text: str, field: str, value: str) -> bool:
    """A value that could be there by chance must be all that the item holds, or follow the field's name."""
    has_digit = any(map(str.isdigit, value))
    is_distinctive = len(value) >= _SHORTEST_LONE_NUMBER if value.isdigit() else has_digit or "@" in value
    if is_distinctive or value in [str(each) for _, each in leaves(item) if not value.isdigit()]:
        return mentions(text, value)
    if [str(each) for _, each in leaves(item)] == [value]:
        return True
    return re.search(rf"{re.escape(field)}(_id)?\W+{re.escape(value)}(?![^\W_])", text, re.IGNORECASE) is not None
