"""What every `Service.assume` needs in order to arrange the objects that a recording shows."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from indoubt.core.http import Reply, Request
from indoubt.service.base import Service
from indoubt.service.call import Call, Refusal, UnknownRoute

_Service = TypeVar("_Service", bound=Service)


def from_recording(arrange: Callable[[_Service, Call, int, Any], None]) -> Callable[..., None]:
    """Makes an `assume` out of `arrange(service, call, status, body)`. `body` is JSON, or None after a bare DELETE."""

    def assume(service: _Service, request: Request, reply: Reply) -> None:
        # A recording can be cut short or edited. Whatever cannot be arranged shows when the exchange is played.
        with suppress(UnknownRoute, Refusal, ValueError, LookupError, TypeError, AttributeError):
            body = None if request.method == "DELETE" and not reply.body else json.loads(reply.body)
            arrange(service, service.resolve(request), reply.status, body)

    return assume


def order_with_page(order: list[str], page: list[str], *, after: str | None, before: str | None = None) -> list[str]:
    """A list's ids, with those of a recorded page moved to where its cursor puts them.

    A recording shows objects in another order than they were made in, so the store's own order is not enough.
    """
    others = [id_ for id_ in order if id_ not in page]
    if (cursor := after or before) and cursor not in others:
        others.insert(0, cursor)
    start = others.index(after) + 1 if after else 0
    return [*others[:start], *page, *others[start:]]
