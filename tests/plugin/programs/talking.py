"""Each test's name ends in what its one blind spot must name, or in `none`."""

import asyncio
import ftplib
import http.server
import logging.handlers
import socket
import socketserver
import ssl
import threading

import anyio
import httpx
import pytest
import requests
import trustme
import uvloop

pytestmark = pytest.mark.explore(only=["crash_before"], max_faults=1)
AUTHORITY = trustme.CA()


class Store(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for _ in self.rfile:
            self.wfile.write(b"200 stored\r\n")


class EncryptedStore(Store):
    def setup(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
        self.request = context.wrap_socket(self.request, server_side=True)
        super().setup()


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()


def served(handler):
    @pytest.fixture(scope="module")
    def address():
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server.server_address

    return address


store, encrypted_store, site = map(served, (Store, EncryptedStore, Site))


@pytest.fixture(autouse=True)
def a_point(world):
    world.run(lambda: world.emit("order.placed", key="o1"))


class Client:
    def __init__(self, connection):
        self.connection = connection

    def save(self):
        self.connection.sendall(b"set o1 done\r\n")


async def save_by_stream(address):
    _, writer = await asyncio.open_connection(*address)
    writer.write(b"set o1 done\r\n")
    writer.close()


def test_a_library_that_connected_before_the_job__ftplib(world, store):
    with ftplib.FTP() as client:
        client.connect(*store)
        world.run(client.voidcmd, "NOOP")


def test_a_client_of_ones_own__test_it(world, store):
    with socket.create_connection(store) as connection:
        world.run(Client(connection).save)


def test_tls__test_it(world, encrypted_store):
    AUTHORITY.configure_trust(context := ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    with context.wrap_socket(socket.create_connection(encrypted_store), server_hostname="127.0.0.1") as connection:
        world.run(Client(connection).save)


@pytest.mark.parametrize("loop", [asyncio, uvloop])
def test_a_stream__test_it(world, store, loop):
    world.run(lambda: loop.run(save_by_stream(store)))


def test_anyio__test_it(world, store):
    async def job():
        async with await anyio.connect_tcp(*store) as stream:
            await stream.send(b"set o1 done\r\n")

    world.run(job)


def test_behind_a_point_or_outside_a_job__none(world, store):
    with socket.create_connection(store) as connection:
        Client(connection).save()
        world.point(Client, "save")
        world.run(Client(connection).save)


def test_http__none(world, site):
    async def job():
        url = f"http://127.0.0.1:{site[1]}"
        requests.get(url)
        async with httpx.AsyncClient(verify=False) as client:
            await client.get(url)
        with socket.create_connection(site) as connection:
            connection.sendall(b"GET / HTTP/1.0\r\n")
            connection.sendall(b"\r\n")

    world.run(job)


def test_a_jobs_own_server__none(world):
    def job():
        server = socket.create_server(("127.0.0.1", 0))
        with server, socket.create_connection(server.getsockname()), server.accept()[0] as accepted:
            accepted.sendall(b"hello")

    world.run(job)


def test_logs_metrics_and_wake_ups__none(world, store):
    async def job():
        await asyncio.to_thread(logger.warning, "saved")
        metrics.send(b"saved:1|c")

    logger = logging.Logger("shop")
    logger.addHandler(handler := logging.handlers.SysLogHandler(store, socktype=socket.SOCK_STREAM))
    with socket.socket(type=socket.SOCK_DGRAM) as statsd, socket.socket(type=socket.SOCK_DGRAM) as metrics:
        statsd.bind(("127.0.0.1", 0))
        metrics.connect(statsd.getsockname())
        world.run(job)
    handler.close()
