"""What the mail clients share: which servers are the world's, and a name for this machine that needs no look-up."""

import errno
import socket
from collections.abc import Callable
from typing import Literal

from indoubt.adapters.http.guard import check_connection, is_loopback
from indoubt.adapters.http.handler import handler_for, plain_host
from indoubt.adapters.on_demand import OnDemand
from indoubt.runtime.patching import Wrap

LOCMEM = "locmem.invalid"  # never let through, whatever `allow_hosts` says


def whose(host: str, port: int) -> Literal["ours", "ours if nothing listens", "theirs"]:
    if OnDemand.current is None:
        return "theirs"
    if is_loopback(plain_host(host)):
        return "ours if nothing listens"
    return "ours" if host == LOCMEM or handler_for(plain_host(host), port) else "theirs"


def is_nobody_there(error: OSError) -> bool:
    """asyncio gives no number when it has tried two addresses."""
    unreachable = (errno.ECONNREFUSED, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.ENETUNREACH)
    return type(error) is socket.gaierror or error.errno in unreachable or (type(error) is OSError and not error.errno)


def stop_if_outside(host: str | None, peer: object, library: str) -> None:
    """For a connection that was opened before the world, which no socket guard sees."""
    if isinstance(peer, tuple) and not is_loopback(peer[0]):
        check_connection(host or peer[0], peer[1], library)


def _without_lookup(original: Callable[[str], str]) -> Callable[[str], str]:
    def getfqdn(name: str = "") -> str:
        own = socket.gethostname()
        if OnDemand.current is None or name.strip() not in ("", "0.0.0.0", "::", own):
            return original(name)
        # Given a name with no dot, smtplib would look up its address.
        return own if "." in own else f"{own}.localdomain"

    return getfqdn


OWN_NAME = Wrap(socket, "getfqdn", _without_lookup)
