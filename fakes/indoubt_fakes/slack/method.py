"""A Web API method answers to GET and POST alike."""

from collections.abc import Callable
from typing import Any, TypeVar

from indoubt.service import route

_Function = TypeVar("_Function", bound=Callable[..., Any])


def method(name: str, takes: str, *, writes: bool = True, **options: Any) -> Callable[[_Function], _Function]:
    """The token is read with the headers, and there is only one team."""

    def mark(handler: _Function) -> _Function:
        for verb in ("POST", "GET"):
            route(verb, f"/api/{name}", name, writes=writes, takes=f"{takes} -token -team_id", **options)(handler)
        return handler

    return mark
