"""What one Twilio account holds beside its messages."""

from itertools import count

from indoubt.service import Object, Service


class Account(Service):
    delivery_receipts = True  # False makes `sent` the last word, as it is with some carriers

    def __init__(self) -> None:
        self._sids: list[str] = []  # oldest first, deleted ones included, as page tokens outlive them
        self._unreachable: dict[str, int] = {}
        self._unsubscribed: set[str] = set()
        self._replied_to: set[str] = set()  # incoming messages, by sid
        self._account = "AC" + "0" * 32
        self._token: str | None = None
        self._deliveries: dict[str, tuple[str, int]] = {}  # by event: the URL, and the retries so far
        self._requests = count(1)  # not from `random`, so that an extra read does not change later ids

    def _new_sid(self, prefix: str) -> str:
        return f"{prefix}{self.random.getrandbits(128):032x}"

    def _add(self, made: Object, type_: str = "message") -> Object:
        self._sids.append(made["sid"])
        return self.store.create(type_, made)
