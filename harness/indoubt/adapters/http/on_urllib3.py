"""urllib3 1.26 and 2, and so requests. Pools, `Retry` and the reply's parsing all run as they are."""

from typing import Any
from weakref import WeakSet

from indoubt.adapters.http.messages import Origin, refused
from indoubt.adapters.http.on_http_client import StandInSocket, connection_patches, real_class
from indoubt.runtime.patching import Patch, Wrap


def patches(urllib3: Any) -> list[Patch]:
    intercepted: WeakSet[Any] = WeakSet()

    class PoolSocket(StandInSocket):
        """Asks the handler only when the reply is read, because urllib3 sets its read timeout no sooner."""

        def __init__(self, connection: Any, origin: Origin) -> None:
            super().__init__(connection, origin)
            connection.is_verified = True
            if getattr(connection, "proxy", None):
                intercepted.add(connection)

        def sendall(self, data: bytes) -> None:
            self._reader.feed(data)

        def _refusal(self) -> Exception:
            # `Retry` tells a connect error by its type, not by where it is raised.
            cause = refused()
            message = f"Failed to establish a new connection: {cause}"
            error: Exception = urllib3.exceptions.NewConnectionError(self._connection, message)
            error.__cause__ = cause
            return error

    def past_the_proxy(original: Any) -> property:
        """Keeps a fault from being blamed on a proxy that was never used."""
        return property(lambda self: self in intercepted or original.fget(self))

    plain = real_class(urllib3.connection.HTTPConnection)
    found = connection_patches(plain, urllib3.connection.HTTPSConnection, PoolSocket)
    if hasattr(plain, "has_connected_to_proxy"):
        found.append(Wrap(plain, "has_connected_to_proxy", past_the_proxy))
    return found
