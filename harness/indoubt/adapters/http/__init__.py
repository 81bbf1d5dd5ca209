"""Intercepts HTTP client libraries, below their retry logic and below users' own mocks. Private."""

from indoubt.adapters.http.guard import is_loopback
from indoubt.adapters.http.handler import Handler
from indoubt.adapters.http.install import intercept
from indoubt.adapters.http.on_http_client import hang_up

__all__ = ["Handler", "hang_up", "intercept", "is_loopback"]
