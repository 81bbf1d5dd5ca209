"""Every Zendesk path is served with and without `.json`."""

from collections.abc import Callable
from typing import Any, TypeVar

from indoubt.service import route

_Function = TypeVar("_Function", bound=Callable[..., Any])


def endpoint(method: str, path: str, name: str, takes: str = "", **options: Any) -> Callable[[_Function], _Function]:
    return route(method, f"/api/v2/{path}", name, short_pages=False, takes=takes, **options)


def bare(path: str) -> str:
    return path.rstrip("/").removesuffix(".json")
