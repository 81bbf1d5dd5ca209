"""Reserved names and documentation addresses only. Were the guard to miss one, the suite's audit hook would fail it."""

import _socket
import asyncio
import smtplib
import socket
from socket import getaddrinfo

import pytest
import requests

from indoubt.adapters.http import guard, intercept, is_loopback
from wire.server import serving
from wire.stacks import OK, Script

NAME, ADDRESS = "db.invalid", "192.0.2.1"


def on_socket(kind, method, *args):
    with socket.socket(socket.AF_INET, kind) as raw:
        getattr(raw, method)(*args)


ATTEMPTS = {
    "getaddrinfo": (lambda: getaddrinfo(NAME, "5432"), (NAME, 5432)),
    "bytes": (lambda: socket.getaddrinfo(NAME.encode(), None), (NAME, None)),
    "gethostbyname": (lambda: socket.gethostbyname(NAME), (NAME, None)),
    "gethostbyname_ex": (lambda: socket.gethostbyname_ex(NAME), (NAME, None)),
    "gethostbyaddr": (lambda: socket.gethostbyaddr(ADDRESS), (ADDRESS, None)),
    "getnameinfo": (lambda: socket.getnameinfo((ADDRESS, 9), 0), (ADDRESS, 9)),
    "connect": (lambda: on_socket(socket.SOCK_STREAM, "connect", (ADDRESS, 9)), (ADDRESS, 9)),
    "connect_ex": (lambda: on_socket(socket.SOCK_STREAM, "connect_ex", (ADDRESS, 9)), (ADDRESS, 9)),
    "sendto": (lambda: on_socket(socket.SOCK_DGRAM, "sendto", b"x", (ADDRESS, 9)), (ADDRESS, 9)),
    "sendmsg": (lambda: on_socket(socket.SOCK_DGRAM, "sendmsg", [b"x"], [], 0, (ADDRESS, 9)), (ADDRESS, 9)),
    "smtplib": (lambda: smtplib.SMTP(NAME, 25), (NAME, 25)),
    "asyncio": (lambda: asyncio.run(asyncio.open_connection(NAME, 9)), (NAME, 9)),
}


@pytest.mark.parametrize(("attempt", "told"), ATTEMPTS.values(), ids=ATTEMPTS)
def test_raw_traffic_is_stopped(attempt, told):
    script = Script()
    with intercept(script), pytest.raises(OSError, match="indoubt stopped"):
        attempt()
    assert script.stopped == [told]


def test_an_allowed_hosts_addresses_are_permitted_only_while_it_is_allowed(monkeypatch):
    reached = []
    monkeypatch.setattr(guard, "_names_by_address", {})
    monkeypatch.setattr(_socket, "getaddrinfo", lambda host, port, *rest: [(2, 1, 6, "", (ADDRESS, port))])
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: reached.append(address))
    with intercept(Script(allowed=[NAME])):
        socket.create_connection((NAME, 5432)).close()
    with intercept(Script()), pytest.raises(OSError, match="indoubt stopped"):
        on_socket(socket.SOCK_STREAM, "connect", (ADDRESS, 5432))
    assert reached == [(ADDRESS, 5432)]


def test_an_allowed_host_is_reached_by_http(monkeypatch):
    resolve = _socket.getaddrinfo
    monkeypatch.setattr(_socket, "getaddrinfo", lambda host, *rest: resolve("127.0.0.1", *rest))
    with serving(OK) as server, intercept(Script(allowed=[NAME])):
        requests.get(f"http://{NAME}:{server.port}/real")
    assert server.seen == ["/real"]


def test_harmless_look_ups_raise_no_alarm():
    script = Script()
    with intercept(script):
        assert socket.getfqdn()
        assert socket.getaddrinfo(None, 80)
        with pytest.raises(socket.gaierror):
            socket.getaddrinfo(NAME, 80, flags=socket.AI_NUMERICHOST)
    assert script.stopped == []


def test_is_loopback():
    local = ["localhost", "LOCALHOST.", "app.localhost", "127.8.9.1", "::1", "[::1]", "::ffff:127.0.0.1", "0.0.0.0"]
    outside = ["localhost.invalid", "127.0.0.1.invalid", "notlocalhost", ADDRESS, "2001:db8::1"]
    assert [host for host in local + outside if is_loopback(host)] == local
