"""Someone else changes an object that a person has approved something about.

Everything that a review would show moves at once: amounts, parties, and each field in the type's `edits`. So any honest
second look notices, whichever facts it compares, and only code that takes none goes on.
"""

from collections.abc import Iterator
from typing import Any

from indoubt.core.objects import Object, Ref
from indoubt.service.driver import Driver
from indoubt.service.terms import changes_between, with_other_amounts, with_other_terms


def changes_to(driver: Driver, ref: Ref) -> Object:
    """Those that bear most on an effect come first. Empty if the object is gone, or has nothing to change."""
    current, type_ = driver.current(ref), driver.type_of(ref)
    if current is None:
        return {}
    changes = changes_between(current, with_other_terms(current, _doubled))
    changes |= {name: edit(current.get(name)) for name, edit in type_.edits.items()}
    changes |= {name: current[name] + 1 for name in ("version", "revision") if isinstance(current.get(name), int)}
    changes.pop(type_.id_field, None)
    return changes


def change(driver: Driver, ref: Ref) -> None:
    service, current = driver.service, driver.current(ref) or {}
    changes = changes_to(driver, ref)
    if with_other_amounts(current, _doubled) != current:
        for type_, id_, part in list(_linked(driver, ref, current)):
            if doubled := changes_between(part, with_other_amounts(part, _doubled)):
                service.store.update(type_, id_, doubled)
    service.change_after_approval(driver.type_of(ref).name, ref[1], changes)


def _doubled(amount: int) -> int:
    """Sums stay true when all their parts are doubled."""
    return amount * 2


def _linked(driver: Driver, ref: Ref, whole: Object) -> Iterator[tuple[str, str, Object]]:
    """Such as an invoice's items, or a payment's charge. An id that is a bare number is not followed."""
    named = set(_texts(whole))
    for type_ in driver.service.types:
        for part in driver.service.store.all(type_.name):
            id_ = str(part[type_.id_field])
            if part is not whole and type_ is not driver.type_of(ref) and (id_ in named or ref[1] in _texts(part)):
                yield type_.name, id_, part


def _texts(found: Object) -> Iterator[str]:
    for value in found.values():
        items: list[Any] = value if isinstance(value, list) else [value]
        yield from (each for each in items if isinstance(each, str) and not each.isdecimal())
