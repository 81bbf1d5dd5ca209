"""The steps that all of Stripe's handlers share."""

import string
from collections.abc import Iterable
from datetime import UTC, date, datetime
from functools import cache, cached_property
from typing import Any

from indoubt.service import Effect, Object, Service
from indoubt_fakes.stripe import errors
from indoubt_fakes.stripe.books import Books
from indoubt_fakes.stripe.kinds import KINDS
from indoubt_fakes.stripe.shapes import ID_PREFIXES, SHAPES

_FIELDS_OF_KIND = {kind.name: kind.fields or () for kind in KINDS}
_LETTERS = string.ascii_letters + string.digits


@cache
def _spelling(alphabet: str) -> bytes:
    return (alphabet.encode() * 256)[:256]


class Account(Service):
    api_version: str  # the account's own: for events, and for requests that name none

    @cached_property
    def books(self) -> Books:
        return Books()

    @property
    def version(self) -> str:
        return (self.call and self.call.request.headers.get("stripe-version")) or self.api_version

    def today(self) -> date:
        if day := self.books.recorded_on:
            return date.fromisoformat(day)
        return datetime.fromtimestamp(self.now(), UTC).date()

    def new_id(self, prefix: str = "", length: int = 14, alphabet: str = _LETTERS) -> str:
        """One draw for the whole id, not one for each letter: a refund needs four ids."""
        return prefix + self.random.randbytes(length).translate(_spelling(alphabet)).decode()

    def new(self, type_: str, /, **fields: Any) -> Object:
        """An object with all of its fields, not yet stored."""
        id_ = self.new_id(ID_PREFIXES[type_], 14 if type_ == "customer" else 24)
        return {**SHAPES[type_], "id": id_, "date" if type_ == "invoiceitem" else "created": int(self.now()), **fields}

    def find(self, type_: str, id_: str) -> Object | None:
        if id_ in self.books.deleted_customers and type_ == "customer":
            return {"id": id_, "object": "customer", "deleted": True}
        return self.store.get(type_, id_)

    def need(self, type_: str, id_: str, param: str = "id", status: int | None = None) -> Object:
        """An unknown id is a 404 in the path, and a 400 in a parameter."""
        found = self.store.get(type_, id_)
        if found is None:
            raise errors.no_such(type_, id_, param, status or (404 if param == "id" else 400))
        return found

    def change(self, found: Object, changes: Object, event: str | None = None) -> Object:
        """Updates an object. The event is published only if a value changed."""
        after = self.store.update(found["object"], found["id"], changes)
        if event and (previous := {name: found.get(name) for name in changes if found.get(name) != after.get(name)}):
            self.publish(event, after, previous)
        return after

    def remove(self, found: Object) -> Object:
        self.store.delete(found["object"], found["id"])
        return {"id": found["id"], "object": found["object"], "deleted": True}

    def record(self, kind: str, found: Object, *, undoes: Iterable[Effect] = (), **more: Any) -> None:
        """Commits an effect with the object's fields. The field named after its type is its own id."""
        fields = {
            name: found["id" if name == found["object"] else name] for name in _FIELDS_OF_KIND[kind] if name not in more
        }
        self.effect(kind, undoes=undoes, id=found["id"], **fields, **more)

    def publish(self, type_: str, found: Object, previous: Object | None = None) -> Object:
        key = self.call.request.headers.get("idempotency-key") if self.call else None
        request = self._request_id() if self.call else None
        event = self.announce(type_, found, previous=previous, request=request, key=key, version=self.api_version)
        self.books.events[event.id] = event
        return found

    def intent_succeeded(self, intent: Object) -> None:
        """Billing follows a payment here, since payments know nothing of invoices."""
        raise NotImplementedError

    def _request_id(self) -> str:
        return f"req_{self.books.requests:014d}"
