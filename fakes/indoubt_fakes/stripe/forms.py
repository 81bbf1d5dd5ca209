"""Stripe's form encoding: `a[b][0]=c` is nested data, and every value is text."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from indoubt.service import Refusal, Request, nested_form
from indoubt_fakes.stripe.errors import invalid


def decode(request: Request) -> dict[str, Any]:
    """An array arrives as a dict keyed by position: only a parameter's type tells it from a hash with such keys."""
    return nested_form(f"{request.query}&{request.body.decode(errors='replace')}", _clash)


def encode(args: dict[str, Any]) -> bytes:
    return urlencode([pair for name, value in args.items() for pair in _pairs(name, value)]).encode()


def _pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pairs(f"{name}[{key}]", item)
    elif value is not None:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


def _clash(name: str) -> Refusal:
    return invalid(f"Invalid hash: {name} is given both as a value and as a hash", name)
