"""Stops the look-ups and connections of every library that is not intercepted, before the system call is made."""

import errno
import ipaddress
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from indoubt.adapters.http.handler import current, handler_for, plain_host
from indoubt.runtime.patching import Patch, Wrap

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_OWN_NAME = plain_host(socket.gethostname())
# Outlives a world, as clients' own DNS caches do. Each world's handler still judges the names afresh.
_names_by_address: dict[str, frozenset[str]] = {}
# Loopback addresses that stand for another machine, so that a test of the guard that fails has still reached nothing.
treated_as_outside: set[str] = set()
# These connect on behalf of the library that the user would know.
_GO_BETWEENS = ("indoubt", "socket", "ssl", "asyncio", "anyio", "trio", "concurrent", "threading", "contextlib")


class BlockedLookup(socket.gaierror):
    pass


class BlockedConnection(ConnectionRefusedError):
    pass


def is_loopback(host: str) -> bool:
    """Whether `host` names this machine, judged without a look-up."""
    return _is_loopback(host) and host not in treated_as_outside


@lru_cache(maxsize=256)
def _is_loopback(host: str) -> bool:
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


def internet_address(sockaddr: bytes, family: int) -> tuple[str, int] | None:
    """The host and port in C's `struct sockaddr`, or None if it is of another family."""
    start, size = (4, 4) if family == socket.AF_INET else (8, 16)
    if family not in _INTERNET or len(sockaddr) < start + size:
        return None
    address = _address(socket.inet_ntop(family, sockaddr[start : start + size]))
    return str(address), int.from_bytes(sockaddr[2:4])


def port_number(port: Any) -> int | None:
    return int(port) if isinstance(port, int) or (isinstance(port, str | bytes) and port.isdigit()) else None


def check_connection(host: str | bytes, port: int | None, library: str | None = None) -> None:
    """Ends the run if the host is outside. The error names `library`, or else the caller's."""
    name = plain_host(host)
    if _stops(name, port, library):
        raise BlockedConnection(errno.ECONNREFUSED, f"indoubt stopped a connection to {name}:{port}")


def check_not_mounted(host: str, port: int, library: str) -> None:
    """For HTTP that is not intercepted. Other clients' requests to this loopback port go to a fake, not its server."""
    if is_loopback(host) and (handler := handler_for(host, port)):
        handler.blocked(host, port, library)
        raise BlockedConnection(errno.ECONNREFUSED, f"indoubt stopped a connection to {host}:{port}")


def before_lookup(host: Any, port: Any, flags: int = 0, library: str | None = None) -> Any:
    """The host to look up, if that may be done."""
    if flags & socket.AI_NUMERICHOST and _address(plain_host(host)) is None:
        # Only a test of whether the host is an address, as trio makes before each look-up.
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    host = _local_if_own(host)
    _check_lookup(host, port_number(port), library)
    return host


def _check_lookup(host: str | bytes, port: int | None, library: str | None = None) -> None:
    name = plain_host(host)
    if _stops(name, port, library):
        raise BlockedLookup(socket.EAI_NONAME, f"indoubt stopped a look-up of {name}")


def is_outside(host: str, port: int) -> bool:
    handler = None if is_loopback(host) else handler_for(host, port)
    return handler is not None and all(handler.intercepts(name, port) for name in _names_by_address.get(host, ()))


def _stops(host: str, port: int | None, library: str | None) -> bool:
    handler = current()
    if handler is None or not is_outside(host, port or 0):
        return False
    handler.blocked(host, port, library or _calling_library())
    return True


def _calling_library() -> str:
    frame: Any = sys._getframe()
    while frame is not None:
        package: str = frame.f_globals.get("__name__", "").partition(".")[0]
        if package and package not in _GO_BETWEENS:
            return package
        frame = frame.f_back
    return "asyncio"  # which looks names up on a thread of its own


def learn_addresses(host: str, port: int | None) -> None:
    """For an allowed host that C code will look up, where we cannot see the answer."""
    if not (is_loopback(host) or _address(host) or handler_for(host, port or 0)):
        with suppress(OSError, UnicodeError):
            socket.getaddrinfo(host, port)


def remember(host: str | bytes, addresses: list[str]) -> None:
    name = plain_host(host)
    if not is_loopback(name):
        for address in addresses:
            _names_by_address[address] = _names_by_address.get(address, frozenset()) | {name}


def _local_if_own(host: Any) -> Any:
    """Mail and logging libraries look up the machine's own name, which may take a DNS query but is no outside call."""
    return "localhost" if plain_host(host) == _OWN_NAME and handler_for(_OWN_NAME, 0) else host


def is_watched(host: Any) -> bool:
    return current() is not None and isinstance(host, str | bytes)


def _guard_getaddrinfo(original: Callable[..., Any]) -> Callable[..., Any]:
    def getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> Any:
        if not is_watched(host):
            return original(host, port, family, type, proto, flags)
        host = before_lookup(host, port, flags)
        found = original(host, port, family, type, proto, flags)
        remember(host, [entry[4][0] for entry in found])
        return found

    return getaddrinfo


def _guard_gethostby(original: Callable[..., Any]) -> Callable[..., Any]:
    def gethostby(host: Any) -> Any:
        if not is_watched(host):
            return original(host)
        host = before_lookup(host, None)
        found = original(host)
        remember(host, [found] if isinstance(found, str) else found[2])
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
    return isinstance(value, tuple) and len(value) >= 2 and is_watched(value[0]) and isinstance(value[1], int)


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
