"""Stops the look-ups and connections of every library that is not intercepted, before the system call is made."""

import errno
import ipaddress
import socket
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from indoubt.adapters.http.handler import current, handler_for, plain_host
from indoubt.runtime.patching import Patch, Wrap

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_OWN_NAME = plain_host(socket.gethostname())
# Outlives a world, as clients' own DNS caches do. Each world's handler still judges the names afresh.
_names_by_address: dict[str, frozenset[str]] = {}


class BlockedLookup(socket.gaierror):
    pass


class BlockedConnection(ConnectionRefusedError):
    pass


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    """Whether `host` names this machine, judged without a look-up."""
    name = plain_host(host)
    if name in ("", "localhost") or name.endswith(".localhost"):
        return True
    address = _address(name)
    return address is not None and (address.is_loopback or address.is_unspecified)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def check_connection(host: str | bytes, port: int) -> None:
    name = plain_host(host)
    if _stops(name, port):
        raise BlockedConnection(errno.ECONNREFUSED, f"indoubt stopped a connection to {name}:{port}")


def _check_lookup(host: str | bytes, port: int | None) -> None:
    name = plain_host(host)
    if _stops(name, port):
        raise BlockedLookup(socket.EAI_NONAME, f"indoubt stopped a look-up of {name}")


def _stops(host: str, port: int | None) -> bool:
    handler = None if is_loopback(host) else handler_for(host, port or 0)
    if handler is None or any(not handler.intercepts(name, port or 0) for name in _names_by_address.get(host, ())):
        return False
    handler.blocked(host, port)
    return True


def _remember(host: str | bytes, addresses: list[str]) -> None:
    name = plain_host(host)
    if not is_loopback(name):
        for address in addresses:
            _names_by_address[address] = _names_by_address.get(address, frozenset()) | {name}


def _local_if_own(host: Any) -> Any:
    """Mail and logging libraries look up the machine's own name, which may take a DNS query but is no outside call."""
    return "localhost" if plain_host(host) == _OWN_NAME and handler_for(_OWN_NAME, 0) else host


def _is_watched(host: Any) -> bool:
    return current() is not None and isinstance(host, str | bytes)


def _guard_getaddrinfo(original: Callable[..., Any]) -> Callable[..., Any]:
    def getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> Any:
        if not _is_watched(host):
            return original(host, port, family, type, proto, flags)
        if flags & socket.AI_NUMERICHOST and _address(plain_host(host)) is None:
            # Only a test of whether the host is an address, as trio makes before each look-up.
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        host = _local_if_own(host)
        number = int(port) if isinstance(port, int) or (isinstance(port, str | bytes) and port.isdigit()) else None
        _check_lookup(host, number)
        found = original(host, port, family, type, proto, flags)
        _remember(host, [entry[4][0] for entry in found])
        return found

    return getaddrinfo


def _guard_gethostby(original: Callable[..., Any]) -> Callable[..., Any]:
    def gethostby(host: Any) -> Any:
        if not _is_watched(host):
            return original(host)
        host = _local_if_own(host)
        _check_lookup(host, None)
        found = original(host)
        _remember(host, [found] if isinstance(found, str) else found[2])
        return found

    return gethostby


def _guard_getnameinfo(original: Callable[..., Any]) -> Callable[..., Any]:
    def getnameinfo(address: Any, flags: int) -> Any:
        if _is_internet_address(address):
            _check_lookup(address[0], address[1])
        return original(address, flags)

    return getnameinfo


def _guard_last_argument(original: Callable[..., Any]) -> Callable[..., Any]:
    def reach(self: socket.socket, *args: Any) -> Any:
        if args and _is_internet_address(args[-1]) and self.family in _INTERNET:
            check_connection(args[-1][0], args[-1][1])
        return original(self, *args)

    return reach


def _is_internet_address(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) >= 2 and _is_watched(value[0]) and isinstance(value[1], int)


def patches(module: Any) -> list[Patch]:
    methods = [name for name in ("connect", "connect_ex", "sendto", "sendmsg") if hasattr(module.SocketType, name)]
    # Found by descent, because pytest-socket and the like put a class of their own under the name.
    socket_class = next(cls for cls in module.SocketType.__subclasses__() if cls.__module__ == "socket")
    return [
        # The C function, so that `from socket import getaddrinfo` is covered too.
        Wrap(module._socket, "getaddrinfo", _guard_getaddrinfo),
        Wrap(module, "getnameinfo", _guard_getnameinfo),
        *(Wrap(module, name, _guard_gethostby) for name in ("gethostbyname", "gethostbyname_ex", "gethostbyaddr")),
        *(Wrap(socket_class, name, _guard_last_argument) for name in methods),
    ]
