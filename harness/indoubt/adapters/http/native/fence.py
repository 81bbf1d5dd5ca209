"""Which addresses a child process may reach. Whatever ignores the proxy and the start-up hooks is stopped here."""

import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from indoubt.adapters.http import guard
from indoubt.core import blind_spots

DNS_PORT = 53
_REDIRECT = "Have it follow HTTPS_PROXY, or give it a fake's base URL, as in ${INDOUBT_STRIPE_URL}."
_ALLOW = "To let a host through, name it in allow_hosts under [tool.indoubt]."


class Fence:
    def __init__(self, program: str, allow_hosts: Sequence[str], remedy: str | None = None) -> None:
        self._program, self._allow_hosts, self._remedy = program, allow_hosts, remedy or _REDIRECT
        self._stopped: str | None = None
        self._stopped_lookup = False

    def permits(self, sockaddr: bytes | None) -> bool:
        if sockaddr is None:
            self.note_gap("hides its memory, so the addresses that it connects to cannot be checked")
            return True
        address = guard.internet_address(sockaddr, int.from_bytes(sockaddr[:2], sys.byteorder))
        if address is None:
            return True
        host, port = address
        if port == DNS_PORT:  # on loopback too, where a resolver would pass the question on
            self._stopped_lookup = self._stopped_lookup or not self._allow_hosts
            return bool(self._allow_hosts)
        if self._is_allowed(host, port):
            return True
        if any("*" in pattern and any(map(str.isalpha, pattern)) for pattern in self._allow_hosts):
            self.note_gap("connected to an address that may not belong to the wildcard in allow_hosts")
            return True
        self._stopped = self._stopped or f"a connection to {host}:{port}"
        return False

    def _is_allowed(self, host: str, port: int) -> bool:
        if not guard.is_outside(host, port):
            return True
        for pattern in self._allow_hosts:
            if not set(pattern) & set("*?["):
                guard.learn_addresses(pattern.removesuffix(f":{port}"), port)
        return not guard.is_outside(host, port)

    def note_gap(self, why: str) -> None:
        blind_spots.record(
            "network", f"{self._program} {why}", "It may reach the real network: give it test credentials only."
        )

    def complaint(self, *, succeeded: bool) -> str | None:
        # Many runtimes look up the machine's own name as they start, and do without an answer.
        is_lookup_telling = self._stopped_lookup and (not succeeded or _own_name_is_listed())
        what = self._stopped or ("a look-up of a host's name" if is_lookup_telling else None)
        return what and (
            f"{self._program} went round the proxy: {what} was stopped, since nothing leaves the machine while a "
            f"world is open.\n{self._remedy} {_ALLOW}"
        )


def _own_name_is_listed() -> bool:
    with suppress(OSError):
        return socket.gethostname().encode() in Path("/etc/hosts").read_bytes().split()
    return False
