"""Checks the kinds, fields, types and points that a test names. A typo must never make a check pass."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from indoubt.adapters.sql.statements import POINT_NAMES
from indoubt.core.effect import Effect, Match
from indoubt.core.errors import UsageError, near_misses
from indoubt.core.history import History
from indoubt.core.objects import full_type
from indoubt.core.schedule import OWN_POINTS, Fault
from indoubt.service.base import Service
from indoubt.state.rules import Rules
from indoubt.state.services import Services, installed, installed_class

_OTHER_FAMILIES = ("queue", "redis", "smtp", "webhook")


class Names:
    def __init__(self, services: Services, rules: Rules) -> None:
        self._services, self._rules = services, rules
        self._unsure: list[Match] = []  # they may yet be emitted, or belong to a service that is added later

    def match(self, match: Match, *, remember: bool = True) -> Match:
        driver = self._services.owning(match.kind)
        if driver:
            self._services.publish_again(driver, match.kind)
        if not self._check_declared(match):
            known = self._rules.kinds if driver else _installed_kinds(match.kind)
            if get_close_matches(match.kind, known, cutoff=0.8):
                raise _unknown_kind(match.kind, known)
            if remember:
                self._unsure.append(match)
        return match

    def at_end(self, history: History) -> None:
        """For a run with no fault, which has emitted all that the test normally does."""
        for match in self._unsure:
            if self._check_declared(match):
                continue
            emitted = [effect for effect in history.of(Effect) if effect.kind == match.kind]
            known = {effect.kind for effect in history.of(Effect)} | set(self._rules.kinds)
            fields = {name for effect in emitted for name in effect.fields}
            if emitted:
                _check_fields(match, fields)
            elif self._services.owning(match.kind) or _is_misspelt(match.kind, known):
                raise _unknown_kind(match.kind, known)
            elif meant := self._under_its_vendor(match.kind):
                raise _unknown_kind(match.kind, meant)

    def _under_its_vendor(self, kind: str) -> list[str]:
        """The kinds that were meant by one such as `gmail.email.sent`, which names a product of a fake in use."""
        product, _, rest = kind.partition(".")
        vendors = [name for name, driver in self._services.drivers.items() if product in driver.service.products]
        guesses = [f"{name}.{each}" for name in vendors for each in (rest, kind)]
        return [near for guess in guesses for near in get_close_matches(guess, self._rules.kinds, n=1, cutoff=0.8)]

    def _check_declared(self, match: Match) -> bool:
        kind = self._rules.kinds.get(match.kind)
        if kind and kind.fields is not None:
            _check_fields(match, {"id", *kind.fields})
        return kind is not None

    def type(self, name: str) -> str:
        """As the service's objects have it."""
        if driver := self._services.owning(name):
            service = driver.service
            name = full_type(service.name, service.type_named(name[len(service.name) :].removeprefix(".")))
            self._services.publish(service)
        if name not in self._rules.types:
            known = self._rules.types or [
                f"{each}.{t.name}" for each in installed() for t in installed_class(each).types
            ]
            raise UsageError(f"unknown object type {name!r}. {near_misses(name, known)}")
        return name

    def points(self, globs: Iterable[str]) -> list[str]:
        """Those that exist though no job may reach them, since one marker can serve many tests."""
        families = {*installed(), *self._services.drivers, *_OTHER_FAMILIES}
        unused = {glob.partition(".")[0] for glob in globs} & (installed().keys() - self._services.drivers.keys())
        operations = self._operations(installed_class(name)() for name in unused)
        return [*operations, *POINT_NAMES, *OWN_POINTS, *(f"{family}.*" for family in families)]

    def _operations(self, others: Iterable[Service] = ()) -> list[str]:
        services = [*(driver.service for driver in self._services.drivers.values()), *others]
        return [f"{service.name}.{operation.name}" for service in services for operation in service.operations()]

    def never_fired(self, fault: Fault, sends: dict[str, int]) -> str:
        reached = sends.get(fault.point, 0)
        if reached >= fault.n:
            why = f"{fault.place} was reached, but {fault.name} cannot strike there or found nothing to strike."
        elif reached:
            why = f"jobs reached {fault.point} only {reached} time{'s' * (reached > 1)}."
        else:
            operations = self._operations()
            if fault.point in (*operations, *POINT_NAMES):
                why = f"no job reached {fault.point}. Reached: {', '.join(sends) or 'nothing'}."
            else:
                why = f"no job reached a point named {fault.point!r}. {near_misses(fault.point, [*sends, *operations])}"
        return f"{fault} never fired: {why}"


def _unknown_kind(kind: str, known: Collection[str]) -> UsageError:
    """`hubspot.deal.created` is spelt like a stand-in's `hubspot.delete`, but is after a noun and a verb."""
    alike = [each for each in known if each.count(".") >= min(kind.count("."), 2)]
    return UsageError(f"unknown effect kind {kind!r}. {near_misses(kind, alike or known)}")


def _is_misspelt(kind: str, known: set[str]) -> bool:
    """`tool.step_3` is not a typo for `tool.step_2`."""
    letters = re.sub(r"\d", "", kind)
    return any(re.sub(r"\d", "", near) != letters for near in get_close_matches(kind, known, cutoff=0.9))


def _check_fields(match: Match, known: set[str]) -> None:
    for name in match.fields:
        if name not in known and name.partition(".")[0] not in known:
            raise UsageError(f"{match.kind} has no field {name!r}. {near_misses(name, known)}")


def _installed_kinds(kind: str) -> list[str]:
    """Those of the vendor whose name is misspelt or left out at the start of `kind`."""
    vendors = get_close_matches(kind.partition(".")[0], installed(), cutoff=0.7)
    return [f"{name}.{each.name}" for name in vendors for each in installed_class(name).kinds]
