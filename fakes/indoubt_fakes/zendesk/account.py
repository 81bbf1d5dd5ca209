"""What one Zendesk account holds beside its objects."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from indoubt.service import Object, Service, UsageError

Row = Callable[[int], Object]  # takes its index, does its work and returns its result


@dataclass(slots=True)
class Tokens:
    expiry: dict[str, float] = field(default_factory=dict)  # of each access token issued
    access_of: dict[str, str] = field(default_factory=dict)  # by refresh token
    spent: set[str] = field(default_factory=set)


class Account(Service):
    def __init__(self) -> None:
        self.comment_ids: dict[int, list[int]] = defaultdict(list)
        self.audits: dict[int, list[Object]] = defaultdict(list)
        self.user_ids: dict[tuple[str, Any], int] = {}
        self.queued: dict[str, list[Row]] = {}
        self.tokens = Tokens()
        self.last_ticket_id = 35_000
        self._last_id = 910_000_000_000

    def next_ticket_id(self) -> int:
        self.last_ticket_id += 1
        return self.last_ticket_id

    def next_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def ticket(self, ticket_id: int) -> Object:
        """The ticket as it is now."""
        found = self.store.get("ticket", ticket_id)
        if found is None:
            raise UsageError(f"zendesk has no ticket {ticket_id!r}. Make one with add_ticket().")
        return found

    def comments(self, ticket_id: int) -> list[Object]:
        """Oldest first; the first is the ticket's description."""
        return [
            found for id_ in self.comment_ids[self.ticket(ticket_id)["id"]] if (found := self.store.get("comment", id_))
        ]
