"""What one shop holds beside its objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from indoubt.service import Object, Service
from indoubt_fakes.shopify.throttle import Bucket


@dataclass(frozen=True, slots=True)
class Kept:
    """The answer to a mutation, under its idempotency key."""

    field: str
    args: Object
    payload: Object  # ids, so that a replay shows the objects as they are by then
    at: float


class Account(Service):
    # What a test may set before its first request.
    domain = "example.myshopify.com"  # named by webhooks until a request names another
    currency = "USD"
    oldest_version = "2026-01"  # it serves a request for any older one, or for none
    webhook_version = "2026-04"
    bucket_size = 2000.0
    restore_rate = 100.0

    def __init__(self) -> None:
        self._order_numbers = count(1001)
        self._last_domain: str | None = None
        self._primary_location: str | None = None
        self._buckets: dict[str, Bucket] = {}
        self._keys: dict[tuple[str, str], Kept] = {}
        self._customers: dict[str, str] = {}  # by e-mail address
        self._orders_of: dict[str, list[str]] = {}  # by customer
        self._cancellations: dict[str, str] = {}  # each order's latest
        self._expiry: dict[str, float] = {}  # of each token that was issued, and each refresh token that was used
        self._replaces: dict[str, str] = {}  # the refresh token for which each later one was issued

    def currency_of(self, stored: Object) -> str:
        return str(stored.get("currencyCode") or self.currency)

    @cached_property
    def _numbers(self) -> Iterator[int]:
        return count(self.random.randrange(10**12, 9 * 10**12))

    def _domain(self) -> str:
        return self._last_domain or self.domain
