"""Replacing a library's method with one that is handed the world's hub and the original."""

from collections.abc import Callable
from typing import Any

from indoubt.adapters.sql.hub import Hub
from indoubt.runtime.patching import SetAttribute


def hook(owner: Any, name: str, replacement: Callable[..., Any]) -> SetAttribute:
    def method(*args: Any, **kwargs: Any) -> Any:
        hub = Hub.current  # None for a reference that outlived the world
        return replacement(hub, patch.original, *args, **kwargs) if hub else patch.original(*args, **kwargs)

    patch = SetAttribute(owner, name, method)
    return patch
