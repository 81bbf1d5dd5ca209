"""`@idempotent(key:)`.

A key belongs to one root field, not to the request, so the payloads are remembered here by field. The kit's rule sees
a request's keys together: that tells the world about replays, and about a key whose first request is still in flight.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from indoubt.service import Call, Idempotency, Object, Reply
from indoubt_fakes.shopify.account import Kept
from indoubt_fakes.shopify.errors import FieldError, UserErrors, has_errors, user_error
from indoubt_fakes.shopify.mutations import WRITES

if TYPE_CHECKING:
    from indoubt_fakes.shopify.graph.plan import Root

LIFETIME_S = 86_400
_REQUIRED_FROM = "2026-04"
_MISMATCH = "The same idempotency key cannot be used with different operation parameters."
_CONCURRENT = "This request is currently in progress, please try again."


def demand_key(root: "Root", version: str) -> None:
    if root.key is None and version >= _REQUIRED_FROM:
        raise FieldError("The @idempotent directive is required for this mutation but was not provided.", "BAD_REQUEST")
    if root.key is not None and not root.key.strip():
        raise FieldError("The idempotency key cannot be blank.", "BAD_REQUEST")


def replayed(kept: Kept | None, root: "Root", now: float) -> Object | None:
    if kept is None or now - kept.at >= LIFETIME_S:
        return None
    if (kept.field, kept.args) != (root.name, root.args):
        raise UserErrors(user_error(None, _MISMATCH, "IDEMPOTENCY_KEY_PARAMETER_MISMATCH"))
    return kept.payload


def concurrent() -> UserErrors:
    return UserErrors(user_error(None, _CONCURRENT, "IDEMPOTENCY_CONCURRENT_REQUEST"))


def _keyed(call: Call) -> list[tuple[str, Object, str]]:
    roots = getattr(call, "roots", ())
    return [
        (root.name, root.args, root.key)
        for root in roots
        if root.key and call.operation.writes and WRITES[root.name].keyed
    ]


class FieldKeys(Idempotency):
    """`answer(call, busy)` runs the request; with `busy`, its keyed fields are refused as concurrent."""

    def __init__(self, answer: Callable[[Call, bool], Reply]) -> None:
        super().__init__(lifetime_s=LIFETIME_S)
        self._answer = answer

    def key(self, call: Call) -> str | None:
        keys = [key for _, _, key in _keyed(call)]
        return f"{call.request.host}/{','.join(keys)}" if keys else None

    def mismatch(self, first: Call, call: Call) -> Reply | None:
        return None if _keyed(first) == _keyed(call) else self._answer(call, False)

    def in_use(self, call: Call) -> Reply:
        return self._answer(call, True)

    def keeps(self, call: Call, reply: Reply) -> bool:
        return reply.status == 200 and not has_errors(reply)

    def replay(self, first: Call, call: Call, reply: Reply) -> Reply:
        return self._answer(call, False)
