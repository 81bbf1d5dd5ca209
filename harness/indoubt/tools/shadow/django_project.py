"""Starts Django as `manage.py` would, because its models cannot be imported before that."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from indoubt.formats.text import read_text

T = TypeVar("T")

_VARIABLE = "DJANGO_SETTINGS_MODULE"
# The tests' settings come first, since a shadow run writes to the database that they name.
_NAMED_IN = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "manage.py")


def awaits_start() -> bool:
    """The environment names Django's settings, and nothing has loaded them yet."""
    return _VARIABLE in os.environ and not _is_started()


def start_if_used() -> None:
    if _VARIABLE in os.environ or "django" in sys.modules:
        _start()


def started_on_demand(action: Callable[[], T]) -> T:
    """The user's code has the first chance to start Django, with settings of its choice."""
    try:
        return action()
    except Exception as error:
        if type(error).__name__ not in ("AppRegistryNotReady", "ImproperlyConfigured") or not _start():
            raise
    return action()


def _is_started() -> bool:
    return "django.apps" in sys.modules and bool(sys.modules["django.apps"].apps.ready)


def _start() -> bool:
    """False if there is nothing to start."""
    if _is_started():
        return False
    try:
        import django
        from django.conf import settings
    except ImportError:
        return False
    if not settings.configured:
        if (module := os.environ.get(_VARIABLE) or _settings_module()) is None:
            return False
        os.environ[_VARIABLE] = module
    django.setup()
    return True


def _settings_module() -> str | None:
    texts = (read_text(path) for path in map(Path, _NAMED_IN) if path.is_file())
    named = (re.search(rf"""(?m)^[^#\n]*{_VARIABLE}["']?\s*[=,]\s*["']?([\w.]+)""", text) for text in texts)
    return next((found[1] for found in named if found), None)
