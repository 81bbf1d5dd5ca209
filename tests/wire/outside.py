"""A loopback address that the guard takes for another machine. A guard that fails has reached only the test's port."""

import select
import socket
from contextlib import contextmanager

import pytest

from indoubt.adapters.http import guard

HOST = "127.0.0.2"


class Outside:
    def __init__(self, stream, datagrams):
        self._sockets = stream, datagrams
        self.host, self.port = self.address = stream.getsockname()
        self.target, self.url = f"{HOST}:{self.port}", f"http://{HOST}:{self.port}/"
        self.udp = datagrams.getsockname()

    @property
    def was_reached(self):
        return bool(select.select(self._sockets, [], [], 0)[0])


@contextmanager
def another_machine():
    with socket.socket() as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        try:
            stream.bind((HOST, 0))
        except OSError:
            pytest.skip(f"{HOST} is not an address of this machine")
        stream.listen()
        datagrams.bind((HOST, 0))
        guard.treated_as_outside.add(HOST)
        try:
            yield Outside(stream, datagrams)
        finally:
            guard.treated_as_outside.remove(HOST)
