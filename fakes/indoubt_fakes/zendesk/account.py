"""What one Zendesk account holds beside its objects."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from indoubt.service import Object, Service, UsageError

Row = Callable[[int], Object]  # takes its index, does its work and returns its result


@dataclass(slots=True)
class Tokens:
    expiry: dict[str, float] = field(default_factory=dict)  # of each access token issued
    access_of: dict[str, str] = field(default_factory=dict)  # by refresh token
    refresh_expiry: dict[str, float] = field(default_factory=dict)
    spent: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Recording:
    """What a recording has shown of the vendor's timing and order."""

    day: str | None = None
    upload_token: str | None = None  # of the next upload
    unfinished_jobs: dict[str, Object] = field(default_factory=dict)  # as the next read finds each
    ticket_places: dict[int, int] = field(default_factory=dict)  # where a job's tickets sort, by id


class Account(Service):
    time_zone = "America/New_York"  # of new users

    def __init__(self) -> None:
        self.comment_ids: dict[int, list[int]] = defaultdict(list)
        self.audits: dict[int, list[Object]] = defaultdict(list)
        self.holders: dict[tuple[str, str, str], int] = {}  # of each unique value, by type, field and value
        self.removed: set[tuple[str, int]] = set()  # the type and id of each organization that was deleted
        self.deleted_tickets: dict[int, Object] = {}
        self.files: dict[str, bytes] = {}  # by the key in an attachment's link
        self.exported: dict[str, dict[int, tuple[int, Object]]] = defaultdict(dict)  # places in each export's stream
        self.recording = Recording()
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
