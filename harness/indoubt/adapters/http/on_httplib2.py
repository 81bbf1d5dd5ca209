"""httplib2, and so Google's API client. Its connections are http.client's, with a `connect` of their own."""

from typing import Any

from indoubt.adapters.http.on_http_client import StandInSocket, connect_patch
from indoubt.runtime.patching import Patch


class _HangingUp(StandInSocket):
    def _drop(self) -> OSError:
        """Of the two ways to drop a connection, this is the one after which httplib2 sends even a POST again."""
        from http.client import RemoteDisconnected

        return RemoteDisconnected("Remote end closed connection without response")


def patches(httplib2: Any) -> list[Patch]:
    classes = httplib2.HTTPConnectionWithTimeout, httplib2.HTTPSConnectionWithTimeout
    return [connect_patch(cls, _HangingUp) for cls in classes]
