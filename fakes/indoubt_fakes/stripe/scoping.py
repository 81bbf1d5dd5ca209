"""Each object lives on one account, and a request sees only the account that its `Stripe-Account` names."""

from collections.abc import Callable
from typing import Any

from indoubt.service import Object, ObjectType, Store

PLATFORM = ""  # the scope of the key's own account
# The platform manages these for its connected accounts, which can read them too.
_SHARED = frozenset(("account", "bank_account", "person"))


class ScopedStore(Store):
    """`scope()` is the account that is acting, or None for the test itself, which sees them all."""

    def __init__(self, service: Any, scope: Callable[[], str | None]) -> None:
        super().__init__(service)
        self._scope = scope
        self.homes: dict[str, str] = {}  # by id, for what lives on a connected account

    def create(self, type_: str, data: Object) -> Object:
        if (scope := self._scope()) and type_ not in _SHARED and "id" in data:
            self.homes[data["id"]] = scope
        return super().create(type_, data)

    def get(self, type_: str, id_: object) -> Object | None:
        return super().get(type_, id_) if type_ in _SHARED or self.sees(str(id_)) else None

    def anywhere(self, type_: str, id_: object) -> Object | None:
        """For a link that crosses accounts, as from a transfer to the payment that it made."""
        return super().get(type_, id_)

    def all(self, type_: str) -> list[Object]:
        return self._seen(type_, super().all(type_))

    def indexed(self, type_: str) -> list[Object]:
        return self._seen(type_, super().indexed(type_))

    def sees(self, id_: str) -> bool:
        scope = self._scope()
        return scope is None or self.homes.get(id_, PLATFORM) == scope

    def hand_over(self, type_: str) -> None:
        """The test makes objects of this type by a route of its own, so the fake's lifecycle must leave them alone."""
        if type_ in self._types:
            self._types[type_] = ObjectType(type_)

    def _seen(self, type_: str, objects: list[Object]) -> list[Object]:
        if type_ in _SHARED or not (self.homes or self._scope()):
            return objects
        return [each for each in objects if self.sees(each.get("id", ""))]
