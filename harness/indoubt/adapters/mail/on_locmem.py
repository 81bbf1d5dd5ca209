"""Django's locmem backend stands in for its SMTP backend, so that one sends the message, and fails as it would."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from indoubt.adapters.mail.hosts import LOCMEM
from indoubt.adapters.mail.state import State, current, ticket
from indoubt.runtime.patching import Patch, Wrap

_SERVER = {"host": LOCMEM, "port": 25, "username": "", "password": "", "use_tls": False, "use_ssl": False}


def patches(locmem: Any) -> list[Patch]:
    return [Wrap(locmem.EmailBackend, "send_messages", _sending)]


def _sending(original: Callable[[Any, Any], int]) -> Callable[[Any, Any], int]:
    def send_messages(backend: Any, messages: Any) -> int:
        if not (state := current()):
            return original(backend, messages)
        smtp = import_module("django.core.mail.backends.smtp").EmailBackend
        with smtp(**_SERVER, fail_silently=backend.fail_silently) as connection:
            return sum(
                _send(state, connection, each) if each.recipients() else original(backend, [each]) for each in messages
            )

    return send_messages


def _send(state: State, connection: Any, message: Any) -> int:
    token = ticket.set(state.offer(message))
    try:
        return int(connection.send_messages([message]))
    finally:
        ticket.reset(token)
