"""What stands under Celery in a world: a kombu transport that publishes to it, and a result backend that it keeps."""

from collections.abc import Callable
from typing import Any

import kombu
from celery.backends.base import KeyValueStoreBackend
from kombu.exceptions import EncodeError
from kombu.transport import virtual

from indoubt.adapters.queues.base import Broker, cannot_serialise


class _Channel(virtual.Channel):  # type: ignore[misc]
    def basic_publish(self, message: dict[str, Any], exchange: str, routing_key: str, **options: Any) -> None:
        message["properties"]["delivery_info"].update(exchange=exchange, routing_key=routing_key)
        self.connection.client.transport_options["send"](message)


class _Transport(virtual.Transport):  # type: ignore[misc]
    Channel = _Channel
    driver_type = driver_name = "indoubt"
    connection_errors = recoverable_connection_errors = (OSError,)


class Producer(kombu.Producer):  # type: ignore[misc]
    """All else is kombu's, and so is the resending of a publish that fails."""

    def __init__(self, broker: Broker, send: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(kombu.Connection(transport=_Transport, transport_options={"send": send}), auto_declare=False)
        self._broker = broker

    def maybe_declare(self, entity: Any, **options: Any) -> None:
        """The world has one queue."""

    def publish(self, body: Any, **options: Any) -> Any:
        try:
            return super().publish(body, **options)
        except EncodeError as error:
            task = (options.get("headers") or {}).get("task") or body["task"]
            self._broker.refuse(cannot_serialise("Celery", task, error))
            raise


class Results(KeyValueStoreBackend):  # type: ignore[misc]
    """It counts the parts of a chord as the Redis backend does: one that runs twice counts once."""

    implements_incr = persistent = True
    supports_native_join = False  # `join` waits for each result in turn

    def __init__(self, app: Any, broker: Broker) -> None:
        super().__init__(app)
        self._broker, self._part = broker, None

    def get(self, key: bytes) -> Any:
        return self._broker.shared(dict.get, key)

    def mget(self, keys: list[bytes]) -> list[Any]:
        return [self.get(key) for key in keys]

    def set(self, key: bytes, value: Any) -> None:
        self._broker.shared(dict.__setitem__, key, value)

    def delete(self, key: bytes) -> None:
        self._broker.shared(dict.pop, key, None)

    def incr(self, key: bytes) -> int:
        self.set(key, parts := {*(self.get(key) or ()), self._part})
        return len(parts)

    def on_chord_part_return(self, request: Any, state: str, result: Any, **options: Any) -> None:
        if request.group and self.get(self.get_key_for_group(request.group)):
            self._part = request.id
            super().on_chord_part_return(request, state, result, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        """A result that a forked job returns is read through its app."""
        return getattr, (self.app, "backend")
