"""What the app's workspace holds beside its messages."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from indoubt.service import Object, Service
from indoubt_fakes.slack import webhooks
from indoubt_fakes.slack.channels import Channels


@dataclass(slots=True)
class Click:
    channel: Object
    ts: str
    user: str
    at: float
    responses: int = 0


@dataclass(slots=True)
class Tokens:
    expiry: dict[str, float] = field(default_factory=dict)  # of each access token issued or declared
    refused: dict[str | None, str] = field(default_factory=dict)  # with the error that a recording shows
    spent: dict[str, float] = field(default_factory=dict)  # when each code or refresh token stops working


class Account(Service):
    refresh_grace_s: float = 60  # how long a used refresh token still works; Slack says only that it is short

    def __init__(self) -> None:
        self.channels = Channels()
        self.reply_stamps: dict[str, list[str]] = defaultdict(list)
        self.clicks: dict[str, Click] = {}
        self.emails: dict[str, str] = {}  # by user id
        self.recorded_users: dict[str, Object] = {}  # likewise
        self.tokens = Tokens()
        self.uploads: dict[str, Object] = {}  # files that are not complete yet
        self.contents: dict[str, bytes] = {}  # by file id
        self.spent_triggers: set[str] = set()
        self._subscribed: tuple[str, ...] = webhooks.EVENT_TYPES
        self._last_microsecond = 0

    def next_ts(self) -> str:
        """Unique in the workspace, so that a `ts` alone names a message."""
        self._last_microsecond = max(self._last_microsecond + 1, int(self.now_as_stamp() * 1_000_000))
        return "{}.{:06}".format(*divmod(self._last_microsecond, 1_000_000))

    def tell(self, event_type: str, channel: Object, message: Object, **extra: Any) -> None:
        if event_type in self._subscribed and channel.get("is_member", True):
            self.announce(event_type, message, channel=channel, **extra)
