"""Intercepts HTTP client libraries, below their retry logic and below users' own mocks. Private."""

from indoubt.adapters.http.guard import is_loopback
from indoubt.adapters.http.handler import Handler
from indoubt.adapters.http.install import intercept

__all__ = ["Handler", "intercept", "is_loopback"]
