"""Who answers intercepted traffic. Patches look the handler up on each call, so no client is tied to one world."""

from typing import Protocol

from indoubt.core.http import Outcome, Request


class Handler(Protocol):
    def intercepts(self, host: str, port: int) -> bool:
        """False lets the traffic through to the real network. `port` is 0 for a look-up that names none."""

    def send(self, request: Request, timeout_s: float | None) -> Outcome:
        """Called once for each try. `timeout_s` is the client's read timeout, or its total one if that is shorter."""

    async def asend(self, request: Request, timeout_s: float | None) -> Outcome:
        """As `send`, awaited in the caller's own task."""

    def blocked(self, host: str, port: int | None, library: str) -> None:
        """Told of a raw look-up or connection, just before the guard stops it with an `OSError`."""


open_handlers: list[Handler] = []  # innermost last


def current() -> Handler | None:
    return open_handlers[-1] if open_handlers else None


def handler_for(host: str, port: int) -> Handler | None:
    """The handler that answers for this address, or None if the traffic passes through."""
    handler = current()
    return handler if handler is not None and handler.intercepts(host, port) else None


def plain_host(host: str | bytes) -> str:
    text = host if isinstance(host, str) else host.decode("latin-1")
    return text.strip("[]").rstrip(".").lower()
