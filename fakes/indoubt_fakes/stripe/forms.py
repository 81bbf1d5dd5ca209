"""Stripe's form encoding: `a[b][0]=c` is nested data, and every value is text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus, urlencode

from indoubt.service import Request
from indoubt_fakes.stripe.errors import invalid

_NESTED = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\]){1,12})")


def decode(request: Request) -> dict[str, Any]:
    """An array arrives as a dict keyed by position: only a parameter's type tells it from a hash with such keys."""
    args: dict[str, Any] = {}
    for field in f"{request.query}&{request.body.decode(errors='replace')}".split("&"):
        if field:
            name, _, value = field.partition("=")
            _put(args, _path(name), unquote_plus(value) if "%" in value else value.replace("+", " "))
    return args


def encode(args: dict[str, Any]) -> bytes:
    return urlencode([pair for name, value in args.items() for pair in _pairs(name, value)]).encode()


def _pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pairs(f"{name}[{key}]", item)
    elif value is not None:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


@lru_cache(maxsize=1024)
def _path(encoded: str) -> tuple[str, ...]:
    name = unquote_plus(encoded)
    nested = _NESTED.fullmatch(name)
    return (nested[1], *nested[2][1:-1].split("][")) if nested else (name,)


def _put(node: dict[str, Any], path: tuple[str, ...], value: str) -> None:
    for step in path[:-1]:
        node = node.setdefault(step or str(len(node)), {})
        if not isinstance(node, dict):
            raise invalid(f"Invalid hash: {path[0]} is given both as a value and as a hash", path[0])
    node[path[-1] or str(len(node))] = value
