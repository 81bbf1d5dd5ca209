"""Loaded by a Python process that a test starts, whatever its version or environment, so it imports nothing of ours.

Some SDKs bring their own list of authorities (stripe), and some clients ignore proxy variables (aiohttp, urllib3). So
every TLS context trusts the throwaway authority, and every connection to another machine goes to the fakes or nowhere.
"""

from __future__ import annotations

import errno
import os
import sys
from fnmatch import fnmatchcase
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_stand_ins: dict[str, str] = {}  # an address on loopback for each name that is not really looked up
_let_through: set[str] = set()


def _is_direct(host: str, port: object) -> bool:
    if host in ("", "localhost", "::1", "::", "0.0.0.0") or host.endswith(".localhost") or host in _let_through:
        return True
    if host.startswith(("127.", "::ffff:127.")) and host.rpartition(":")[2].replace(".", "").isdigit():
        return True
    patterns = filter(None, os.environ.get("INDOUBT_ALLOW_HOSTS", "").split(","))
    return any(fnmatchcase(host, pattern) or fnmatchcase(f"{host}:{port}", pattern) for pattern in patterns)


def _redirect(fakes: tuple[str, int], blocked_file: str) -> None:
    import socket

    look_up = socket.getaddrinfo

    def getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> Any:
        name = (host.decode() if isinstance(host, bytes) else host or "").lower().rstrip(".")
        if name == socket.gethostname().lower() or flags & socket.AI_NUMERICHOST:
            return look_up(host, port, family, type, proto, flags)
        if _is_direct(name, port):
            found = look_up(host, port, family, type, proto, flags)
            _let_through.update(str(entry[4][0]) for entry in found)
            return found
        address = _stand_ins.setdefault(name, "127.73.{}.{}".format(*divmod(len(_stand_ins) + 1, 256)))
        return look_up(address, port, socket.AF_INET, type, proto, flags)

    def aimed(connect: Any) -> Any:
        def connect_to_fakes(self: Any, address: Any) -> Any:
            if self.family not in (socket.AF_INET, socket.AF_INET6) or self.type != socket.SOCK_STREAM:
                return connect(self, address)
            host = next((name for name, each in list(_stand_ins.items()) if each == address[0]), address[0])
            if _is_direct(host, address[1]):
                return connect(self, address)
            if address[1] in (80, 443) and self.family == socket.AF_INET:
                return connect(self, fakes)
            with open(blocked_file, "a") as notes:
                notes.write(f"{host} {address[1]}\n")
            raise ConnectionRefusedError(errno.ECONNREFUSED, f"indoubt stopped a connection to {host}:{address[1]}")

        return connect_to_fakes

    socket.getaddrinfo = getaddrinfo
    for method in ("connect", "connect_ex"):
        setattr(socket.socket, method, aimed(getattr(socket.socket, method)))


def _trust(authority: str) -> None:
    import ssl

    load = ssl.SSLContext.load_verify_locations

    def load_verify_locations(self: Any, *args: Any, **kwargs: Any) -> None:
        load(self, *args, **kwargs)
        load(self, authority)

    ssl.SSLContext.load_verify_locations = load_verify_locations  # type: ignore[method-assign]


def _load_the_one_this_hides() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    spec = PathFinder.find_spec("sitecustomize", [each for each in sys.path if os.path.abspath(each) != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    if "INDOUBT_URL" in os.environ and "INDOUBT_CA_FILE" in os.environ:
        _host, _, _port = os.environ["INDOUBT_URL"].partition("//")[2].rpartition(":")
        _redirect((_host, int(_port)), os.path.join(os.path.dirname(os.environ["INDOUBT_CA_FILE"]), "blocked"))
        _trust(os.environ["INDOUBT_CA_FILE"])
    _load_the_one_this_hides()
